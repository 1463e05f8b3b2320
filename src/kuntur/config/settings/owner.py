"""Settings of an execution point's owner: policy, programs that report attributes, and resources."""

from kuntur.config.settings.setting import Setting

SETTINGS = (
    Setting(
        "RANK", "expression", "0", "How much a slot wants a job. One that it wants more preempts another."
    ),
    Setting("WANT_SUSPEND", "expression", "False", "While true, `SUSPEND` is asked instead of `PREEMPT`."),
    Setting("SUSPEND", "expression", "False", "When a running job is frozen."),
    Setting("CONTINUE", "expression", "True", "When it runs on."),
    Setting("PREEMPT", "expression", "False", "When a job must leave, once its retirement is over."),
    Setting("MaxJobRetirementTime", "expression", "0", "Seconds of running that a job is promised."),
    Setting("WANT_VACATE", "expression", "True", "Whether an evicted job is warned before it is killed."),
    Setting("KILL", "expression", "False", "When a job that was warned is killed before its time."),
    *(
        Setting(f"{name}_VANILLA", "expression", "", f"`{name}` for jobs of the vanilla universe.")
        for name in ("WANT_SUSPEND", "SUSPEND", "CONTINUE", "PREEMPT", "WANT_VACATE", "KILL")
    ),
    Setting("WANT_HOLD", "expression", "", "Whether a job that `PREEMPT` evicts is held, with code 21."),
    Setting("WANT_HOLD_REASON", "expression", "", "Its `HoldReason`."),
    Setting("WANT_HOLD_SUBCODE", "expression", "", "Its `HoldReasonSubCode`."),
    Setting("DEFAULT_DRAINING_START_EXPR", "expression", "", "`condor_drain -start`, where none is given."),
    Setting("SLOT_TYPE_<N>_BACKFILL", "boolean", "", "Whether the type uses what the others leave idle."),
    Setting("STARTD_SLOT_ATTRS", "words", "", "Attributes of each slot that all show, as `slot1_State`."),
    Setting("STARTD_LATCH_EXPRS", "words", "", "Attributes whose last change is shown, as `<Name>Time`."),
    Setting("SLOTS_CONNECTED_TO_KEYBOARD", "integer", "0", "How many slots have a real `KeyboardIdle`."),
    Setting("SLOTS_CONNECTED_TO_CONSOLE", "integer", "0", "How many have a real `ConsoleIdle`."),
    Setting(
        "DISCONNECTED_KEYBOARD_IDLE_BOOST",
        "integer",
        "1200",
        "Seconds that the others count as idle before the execution point's start.",
    ),
    Setting(
        "CONSOLE_DEVICES", "words", "mouse, console", "Files in `/dev` whose reading is the owner's work."
    ),
    Setting("USER_JOB_WRAPPER", "path", "", "A program that gets each job's command line, and must exec it."),
    Setting(
        "RUNBENCHMARKS", "expression", "true", "Unless false, benchmarks run as the execution point starts."
    ),
    Setting(
        "BENCHMARKS_JOBLIST", "words", "mips kflops", "The site's own can be added, as for `STARTD_CRON`."
    ),
    Setting(
        "STARTD_CRON_JOBLIST", "words", "", "The names of programs whose output goes into the slots' ads."
    ),
    Setting("STARTD_CRON_<Name>_EXECUTABLE", "path", "", "The program."),
    Setting("STARTD_CRON_<Name>_ARGS", "text", "", "Its arguments, written as in a submit file."),
    Setting("STARTD_CRON_<Name>_ENV", "text", "", "Variables that it gets besides the execution point's."),
    Setting("STARTD_CRON_<Name>_CWD", "path", "", "Where it runs."),
    Setting("STARTD_CRON_<Name>_MODE", "text", "", "`Periodic` (the default), `WaitForExit` or `OneShot`."),
    Setting(
        "STARTD_CRON_<Name>_PERIOD", "text", "", "From start to start, or exit to start: `30`, `5m`, `1h`."
    ),
    Setting("STARTD_CRON_<Name>_PREFIX", "text", "", "Put before the names of its attributes."),
    Setting("STARTD_CRON_<Name>_SLOTS", "words", "", "The numbers of the slots that get them, if not all."),
    Setting(
        "STARTD_CRON_<Name>_CONDITION", "expression", "", "It starts only while this is true of the machine."
    ),
    Setting("STARTD_CRON_<Name>_KILL", "boolean", "", "Whether a run that outlasts its period is killed."),
    Setting("STARTD_CRON_<Name>_RECONFIG", "boolean", "", "Whether it gets SIGHUP at a reconfig."),
    Setting("STARTD_CRON_<Name>_RECONFIG_RERUN", "boolean", "", "Whether a `OneShot` runs again then."),
    Setting("STARTD_CRON_<Name>_JOB_LOAD", "real", "", "The load that it counts as; by default 0.01."),
    Setting(
        "STARTD_CRON_<Name>_METRICS", "words", "", "`SUM:Name` and `PEAK:Name`, which it measures for jobs."
    ),
    Setting("STARTD_CRON_MAX_JOB_LOAD", "real", "0.1", "The most load of such programs at once."),
    Setting(
        "STARTD_CRON_LOG_NON_ZERO_EXIT",
        "boolean",
        "true",
        "Whether one's failure is logged, with its stderr.",
    ),
    Setting("STARTD_CRON_CONFIG_VAL", "path", "$(BIN)/condor_config_val", "Given to them as a variable."),
    Setting("MACHINE_RESOURCE_<Name>", "text", "", "A resource of the site's: how many, or their ids."),
    Setting(
        "MACHINE_RESOURCE_INVENTORY_<Name>", "text", "", "A command that prints that as `Detected<Name>`."
    ),
    Setting("MACHINE_RESOURCE_NAMES", "words", "", "If set, only these resources count."),
    Setting("OFFLINE_MACHINE_RESOURCE_<Name>", "words", "", "Ids that no new job is given."),
    Setting(
        "ENVIRONMENT_FOR_Assigned<Name>",
        "text",
        "",
        "Variables that list a job's ids: `VAR` or `VAR=/old/new/`.",
    ),
    Setting("ENVIRONMENT_VALUE_FOR_UnAssigned<Name>", "text", "", "Their value for a job that has none."),
    Setting(
        "ENVIRONMENT_FOR_AssignedGPUs",
        "text",
        "GPU_DEVICE_ORDINAL=/(CUDA|OCL)// CUDA_VISIBLE_DEVICES",
        "Those for GPUs.",
    ),
    Setting("ENVIRONMENT_VALUE_FOR_UnAssignedGPUs", "text", "10000", "An index that no GPU has."),
    Setting(
        "STARTD_DETECT_GPUS",
        "text",
        "-properties -extra $(GPU_DISCOVERY_EXTRA)",
        "Options of `condor_gpu_discovery`, where no setting declares GPUs; false for no discovery.",
    ),
    Setting("GPU_DISCOVERY_EXTRA", "text", "", "More such options, also for `use FEATURE : GPUs`."),
    Setting(
        "GPU_OUTSIDE_MEMORY_MAX",
        "integer",
        "64",
        "A free GPU is passed over while some program computes on it with more MiB than this; -1 for never.",
    ),
    Setting(
        "GPU_RESPONSE_TIMEOUT", "integer", "60", "Seconds of silence after which a GPU is taken offline."
    ),
)
