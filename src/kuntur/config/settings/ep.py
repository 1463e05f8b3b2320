"""Settings of the execution point."""

from kuntur.config.settings.setting import Setting

SETTINGS = (
    Setting("STARTD_NAME", "text", "", "The execution point's name, before `@` and the host's."),
    Setting("NUM_CPUS", "integer", "$(DETECTED_CPUS_LIMIT)", "The cores that are offered to jobs."),
    Setting("MAX_NUM_CPUS", "integer", "0", "If not 0, a cap on the cores that are detected."),
    Setting("MEMORY", "integer", "$(DETECTED_MEMORY)", "The machine's memory, in MiB."),
    Setting(
        "DISK", "integer", "", "KiB of scratch space. By default, what is free in `EXECUTE` at the start."
    ),
    Setting("RESERVED_MEMORY", "integer", "0", "MiB of the memory that are not offered to jobs."),
    Setting("RESERVED_DISK", "integer", "0", "MiB of the scratch space that are not offered to jobs."),
    Setting("NUM_SLOTS", "integer", "", "Divide the machine into this many equal static slots."),
    Setting("NUM_SLOTS_TYPE_<N>", "integer", "", "How many slots there are of a type."),
    Setting("SLOT_TYPE_<N>", "text", "", "What each slot of a type has: `1/4`, or `cpus=2, memory=25%`."),
    Setting("SLOT_TYPE_<N>_PARTITIONABLE", "boolean", "", "Whether jobs take only what they request of it."),
    Setting("SLOT_TYPE_<N>_<Name>", "expression", "", "A policy or an attribute, for the slots of one type."),
    Setting("SLOT<N>_<Name>", "expression", "", "A policy or an attribute, for one slot."),
    Setting(
        "MODIFY_REQUEST_EXPR_REQUESTCPUS",
        "expression",
        "quantize(RequestCpus, {1})",
        "The cores that a job is given of a partitionable slot.",
    ),
    Setting(
        "MODIFY_REQUEST_EXPR_REQUESTMEMORY",
        "expression",
        "quantize(RequestMemory, {128})",
        "The memory that it is given.",
    ),
    Setting(
        "MODIFY_REQUEST_EXPR_REQUESTDISK",
        "expression",
        "quantize(RequestDisk, {TARGET.DiskQuantum ?: 1024})",
        "The scratch space that it is given.",
    ),
    Setting("SLOT_WEIGHT", "expression", "Cpus", "What a slot counts for in its user's usage."),
    Setting("STARTD_ATTRS", "words", "", "Settings that are put in the slots' ads."),
    Setting("STARTD_EXPRS", "words", "", "The older name of `STARTD_ATTRS`."),
    Setting("STARTD_JOB_ATTRS", "words", "", "Attributes of a running job that are put in its slot's ad."),
    Setting("START", "expression", "true", "Which jobs a slot will start."),
    Setting("IS_OWNER", "expression", "false", "While this is true, a free slot takes no match."),
    Setting(
        "MachineMaxVacateTime",
        "expression",
        "$(MaxVacateTime)",
        "The most seconds between asking a job to stop and killing it.",
    ),
    Setting(
        "CLAIM_WORKLIFE", "integer", "1200", "Seconds for which a claim starts job after job; -1 is for ever."
    ),
    Setting(
        "UPDATE_INTERVAL", "integer", "60", "The most seconds between two readings of the machine's load."
    ),
    Setting("POLLING_INTERVAL", "integer", "5", "Seconds between two measurements of a running job."),
    Setting(
        "STARTER_INITIAL_UPDATE_INTERVAL", "integer", "2", "Seconds until a job's usage is first reported."
    ),
    Setting("STARTER_UPDATE_INTERVAL", "integer", "60", "The most seconds between two later reports."),
    Setting("STARTER_JOB_ENVIRONMENT", "text", "", "Variables for all jobs, written as in a submit file."),
    Setting(
        "JOB_INHERITS_STARTER_ENVIRONMENT",
        "text",
        "false",
        "Which of the execution point's own variables jobs get, written as for `getenv`.",
    ),
    Setting("STARTER_SETS_HOME_ENV", "boolean", "true", "Whether jobs are given `HOME`."),
    Setting(
        "STARTER_NUM_THREADS_ENV_VARS",
        "words",
        "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS "
        "OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS "
        "TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS",
        "Variables that are set to the number of a job's cores.",
    ),
    Setting("JOB_RENICE_INCREMENT", "expression", "0", "How much nicer than the keeper a job runs, 0 to 19."),
    Setting(
        "STARTD_HISTORY",
        "path",
        "$(LOG)/startd_history",
        "A record of each attempt that was made here. Empty for none.",
    ),
)
