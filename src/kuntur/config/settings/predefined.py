"""Macros that are there to be used in the values of other settings."""

from kuntur.config.settings.setting import Setting

SETTINGS = (
    Setting("SUBSYSTEM", "text", "", "Who is reading: MASTER, SCHEDD, COLLECTOR, STARTD, SUBMIT or TOOL."),
    Setting("LOCALNAME", "text", "$(SUBSYSTEM)", "The reader's local name."),
    Setting("CONFIG_ROOT", "path", "", "The folder of the main configuration file."),
    Setting("CONDOR_VERSION", "text", "", "The version of HTCondor that Kuntur follows."),
    Setting(
        "FULL_HOSTNAME",
        "text",
        "",
        "This machine's name, with the domain if the system or `/etc/hosts` has it.",
    ),
    Setting("HOSTNAME", "text", "", "That name up to its first dot."),
    Setting("IP_ADDRESS", "text", "", "This machine's address on its default route."),
    Setting("IP_ADDRESS_IS_V6", "boolean", "", "Whether that is an IPv6 address."),
    Setting("IPV4_ADDRESS", "text", "", "Its IPv4 address, if any."),
    Setting("IPV6_ADDRESS", "text", "", "Its IPv6 address, if any."),
    Setting("ARCH", "text", "", "The processor, such as X86_64."),
    Setting("OPSYS", "text", "", "The operating system: LINUX."),
    Setting("OPSYSLEGACY", "text", "$(OPSYS)", "The same."),
    Setting("OPSYSNAME", "text", "", "The distribution, such as Debian."),
    Setting("OPSYSSHORTNAME", "text", "$(OPSYSNAME)", "The same."),
    Setting("OPSYSLONGNAME", "text", "", "The distribution's own full name."),
    Setting("OPSYSMAJORVER", "integer", "", "Its major version."),
    Setting("OPSYSVER", "integer", "", "100 times its major version, plus the minor."),
    Setting("OPSYS_VER", "integer", "$(OPSYSVER)", "The same."),
    Setting("OPSYSANDVER", "text", "", "Its name and major version, such as Debian12."),
    Setting("OPSYS_AND_VER", "text", "$(OPSYSANDVER)", "The same."),
    Setting("UNAME_ARCH", "text", "", "What `uname -m` prints."),
    Setting("UNAME_OPSYS", "text", "", "What `uname -s` prints."),
    Setting("UTSNAME_MACHINE", "text", "", "What `uname -m` prints."),
    Setting("UTSNAME_NODENAME", "text", "", "What `uname -n` prints."),
    Setting("UTSNAME_RELEASE", "text", "", "What `uname -r` prints."),
    Setting("UTSNAME_SYSNAME", "text", "", "What `uname -s` prints."),
    Setting("UTSNAME_VERSION", "text", "", "What `uname -v` prints."),
    Setting("DETECTED_CORES", "integer", "", "Hardware threads."),
    Setting("DETECTED_PHYSICAL_CPUS", "integer", "", "Physical cores."),
    Setting("DETECTED_CPUS", "integer", "", "One of those two, as `COUNT_HYPERTHREAD_CPUS` says."),
    Setting(
        "DETECTED_CPUS_LIMIT", "integer", "", "That, capped by `OMP_THREAD_LIMIT` and `SLURM_CPUS_ON_NODE`."
    ),
    Setting("DETECTED_MEMORY", "integer", "", "Physical memory, in MiB."),
    Setting("USERNAME", "text", "", "The user who is reading the configuration."),
    Setting("REAL_UID", "integer", "", "That user's id."),
    Setting("REAL_GID", "integer", "", "That user's group id."),
    Setting("PID", "integer", "", "The reader's process id."),
    Setting("PPID", "integer", "", "Its parent's."),
    Setting("TILDE", "path", "", "The home of the user `condor`, if there is one."),
    Setting("RELEASE_DIR", "path", "", "The Python environment that Kuntur is installed in."),
    Setting("BIN", "path", "", "The folder of Kuntur's commands."),
    Setting("SBIN", "path", "$(BIN)", "The same."),
    Setting("LIBEXEC", "path", "$(BIN)", "The same."),
    Setting("ETC", "path", "$(CONFIG_ROOT)", "A place for a site's own files."),
    Setting("MINUTE", "integer", "60", "Seconds in a minute."),
    Setting("HOUR", "integer", "3600", "Seconds in an hour."),
    *(
        Setting(f"Is{name}", "boolean", "false", f"Whether the reader is the subsystem {name.upper()}.")
        for name in ("Master", "Schedd", "Collector", "Negotiator", "Startd", "Submit", "Tool")
    ),
    Setting("IsLinux", "boolean", "true", "Kuntur runs on Linux alone."),
    Setting("IsWindows", "boolean", "false", "For the same reason."),
    Setting("VANILLA", "integer", "5", "The number of that universe."),
    Setting("VM", "integer", "13", "The number of that universe."),
    Setting(
        "IsVanilla",
        "expression",
        "(TARGET.JobUniverse == $(VANILLA))",
        "Whether the job is of that universe.",
    ),
    Setting("IsVM", "expression", "(TARGET.JobUniverse == $(VM))", "Whether the job is of that universe."),
    Setting("SmallJob", "expression", "(TARGET.ImageSize < 15360)", "A job under 15 MiB."),
    Setting("MediumJob", "expression", "(!$(SmallJob) && !$(BigJob))", "A job neither small nor big."),
    Setting("BigJob", "expression", "(TARGET.ImageSize >= 51200)", "A job of 50 MiB or more."),
    Setting("StateTimer", "expression", "(time() - EnteredCurrentState)", "A slot's seconds in its state."),
    Setting(
        "ActivityTimer", "expression", "(time() - EnteredCurrentActivity)", "Its seconds in its activity."
    ),
    Setting(
        "BackgroundLoad", "real", "0.3", "The load up to which the desktop policies call a machine idle."
    ),
    Setting("HighLoad", "real", "0.5", "The load from which they call it busy."),
    Setting("StartIdleTime", "integer", "15 * $(MINUTE)", "Seconds without typing before they start a job."),
    Setting("ContinueIdleTime", "integer", "5 * $(MINUTE)", "Seconds without typing before they resume one."),
    Setting("MaxSuspendTime", "integer", "10 * $(MINUTE)", "Seconds that they keep a job suspended."),
    Setting("MaxVacateTime", "integer", "10 * $(MINUTE)", "Seconds that a job is given to leave."),
)
