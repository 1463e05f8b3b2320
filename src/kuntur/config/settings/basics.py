"""Settings that every role and command shares: where files are, and what this machine is called."""

from kuntur.config.settings.setting import Setting

SETTINGS = (
    Setting(
        "LOCAL_CONFIG_DIR", "words", "", "Folders whose files are read, in name order, after the main file."
    ),
    Setting(
        "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP",
        "text",
        r"^[.#]|~$|\.(pl|py|sh|rpmsave|rpmnew|dpkg-old|dpkg-dist|cfsaved)$",
        "File names in those folders that are passed over.",
    ),
    Setting(
        "LOCAL_CONFIG_FILE", "words", "", "Files read after those folders, or one command ending in `|`."
    ),
    Setting(
        "REQUIRE_LOCAL_CONFIG_FILE", "boolean", "true", "Whether a missing one of those files is an error."
    ),
    Setting(
        "USER_CONFIG_FILE", "path", "user_config", "The last file read, from `~/.condor`. Root has none."
    ),
    Setting("AUTO_USE_<Category>_<Template>", "boolean", "", "Apply that template after all files are read."),
    Setting(
        "LOCAL_DIR", "path", "", "The pool's state on this host: a folder named after it in Kuntur's home."
    ),
    Setting("LOG", "path", "$(LOCAL_DIR)/log", "The roles' logs."),
    Setting("SPOOL", "path", "$(LOCAL_DIR)/spool", "The queue, the history and spooled files."),
    Setting("EXECUTE", "path", "$(LOCAL_DIR)/execute", "Jobs' sandboxes."),
    Setting("LOCK", "path", "$(LOCAL_DIR)/lock", "Lock files."),
    Setting("RUN", "path", "$(LOCAL_DIR)/run", "What describes the running pool."),
    Setting(
        "DAEMON_SOCKET_DIR", "path", "", "The roles' sockets: `/tmp/kuntur-UID/` and a hash of `LOCAL_DIR`."
    ),
    Setting(
        "NETWORK_HOSTNAME", "text", "", "This machine's name, in place of the one that the system gives."
    ),
    Setting("DEFAULT_DOMAIN_NAME", "text", "", "Added to a host name that has no domain."),
    Setting("UID_DOMAIN", "text", "$(FULL_HOSTNAME)", "Machines that agree on this have the same users."),
    Setting(
        "FILESYSTEM_DOMAIN", "text", "$(FULL_HOSTNAME)", "Machines that agree on this share their files."
    ),
    Setting("COUNT_HYPERTHREAD_CPUS", "boolean", "true", "Whether `DETECTED_CPUS` counts hardware threads."),
    Setting("<Subsystem>_CLASSAD_USER_MAP_NAMES", "words", "", "The maps that `userMap()` knows there."),
    Setting("CLASSAD_USER_MAPFILE_<Name>", "path", "", "The file that holds a map."),
    Setting("CLASSAD_USER_MAPDATA_<Name>", "text", "", "The lines of a map that has no file."),
    Setting("CLASSAD_USER_MAP_PREFIX_<Name>", "boolean", "false", "Whether its keys match as prefixes."),
)
