"""Settings of DAGMan. A DAG's own CONFIG file may set them too."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = (
    Setting(
        "DAGMAN_MAX_JOBS_IDLE",
        "integer",
        "1000",
        "No node is submitted while this many of the DAG's jobs are idle or held. 0 is no limit.",
    ),
    Setting(
        "DAGMAN_MAX_JOBS_SUBMITTED", "integer", "0", "The most nodes with jobs in the queue. 0 is no limit."
    ),
    Setting("DAGMAN_MAX_PRE_SCRIPTS", "integer", "20", "The most PRE scripts at once. 0 is no limit."),
    Setting("DAGMAN_MAX_POST_SCRIPTS", "integer", "20", "The most POST scripts at once. 0 is no limit."),
    Setting("DAGMAN_MAX_HOLD_SCRIPTS", "integer", "20", "The most HOLD scripts at once. 0 is no limit."),
    Setting(
        "DAGMAN_MAX_SUBMITS_PER_INTERVAL",
        "integer",
        "100",
        "The most nodes on their way to the queue at once. It sets no rate.",
    ),
    Setting("DAGMAN_SUBMIT_DELAY", "integer", "0", "Seconds between one node's submission and the next."),
    Setting(
        "DAGMAN_MAX_SUBMIT_ATTEMPTS",
        "integer",
        "6",
        "How often to try a submission that is refused, after pauses that double from 1 second. 1 to 16.",
    ),
    Setting("DAGMAN_DEFAULT_PRIORITY", "integer", "0", "Added to every node's priority."),
    Setting(
        "DAGMAN_SUBMIT_DEPTH_FIRST",
        "boolean",
        "false",
        "Whether the node that became ready last goes first, among those of one priority.",
    ),
    Setting(
        "DAGMAN_RETRY_NODE_FIRST", "boolean", "false", "Whether a retried node goes before other ready ones."
    ),
    Setting(
        "DAGMAN_RETRY_SUBMIT_FIRST", "boolean", "true", "The same, for one whose submission was refused."
    ),
    Setting(
        "DAGMAN_ALWAYS_RUN_POST", "boolean", "false", "Whether a POST script runs after a PRE script fails."
    ),
    Setting("DAGMAN_NODE_JOB_FAILURE_TOLERANCE", "integer", "0", "How many of a node's jobs may fail."),
    Setting(
        "DAGMAN_REMOVE_JOB_LIST_ON_FAILURE",
        "boolean",
        "true",
        "Whether a node's other jobs are removed once too many have failed.",
    ),
    Setting(
        "DAGMAN_PUT_FAILED_JOBS_ON_HOLD",
        "boolean",
        "false",
        "Whether a node whose job fails with no retry left is submitted again, held.",
    ),
    Setting(
        "DAGMAN_MAX_JOB_HOLDS",
        "integer",
        "100",
        "A node's jobs are removed when they have been held this often. 0 is no limit.",
    ),
    Setting("DAGMAN_PROHIBIT_MULTI_JOBS", "boolean", "false", "Whether a node may have only one job."),
    Setting(
        "DAGMAN_DEFAULT_APPEND_VARS",
        "boolean",
        "false",
        "Whether plain `VARS` override the submit description.",
    ),
    Setting("DAGMAN_SUPPRESS_JOB_LOGS", "boolean", "false", "Whether the `log` of nodes' jobs is dropped."),
    Setting("DAGMAN_SUPPRESS_NOTIFICATION", "boolean", "false", "Whether nodes' jobs send no mail."),
    Setting(
        "DAGMAN_NODE_RECORD_INFO", "words", "", "With `RETRY`, jobs get the attribute `DAGManNodeRetry`."
    ),
    Setting(
        "DAGMAN_RECORD_MACHINE_ATTRS",
        "words",
        "",
        "Attributes of the slot to record in each job's ad and event logs.",
    ),
    Setting("DAGMAN_INHERIT_ATTRS", "words", "", "Attributes of the DAGMan job that its jobs get too."),
    Setting("DAGMAN_INHERIT_ATTRS_PREFIX", "text", "", "Put before the names of those attributes."),
    Setting(
        "DAGMAN_GENERATE_SUBDAG_SUBMITS",
        "boolean",
        "true",
        "Whether DAGMan writes a sub-DAG's submit file, or uses the one that is there.",
    ),
    Setting(
        "DAGMAN_MUNGE_NODE_NAMES",
        "boolean",
        "true",
        "Whether the nodes of several DAG files are named `0.A`, `1.A` and so on.",
    ),
    Setting(
        "DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS", "boolean", "false", "Whether a node's name may hold `+`."
    ),
    Setting(
        "DAGMAN_USE_STRICT",
        "integer",
        "1",
        "With 0, a rescue file may name a node that is gone from the DAG.",
    ),
    Setting("DAGMAN_AUTO_RESCUE", "boolean", "true", "Whether a DAG resumes from its latest rescue file."),
    Setting(
        "DAGMAN_MAX_RESCUE_NUM",
        "integer",
        "100",
        "The highest number of a rescue file, up to 999. With 0 none is written.",
    ),
    Setting(
        "DAGMAN_RESET_RETRIES_UPON_RESCUE",
        "boolean",
        "true",
        "Whether a resumed node has all its retries again, or those that were left.",
    ),
    Setting(
        "DAGMAN_DEFAULT_NODE_LOG",
        "text",
        "@(DAG_DIR)/@(DAG_FILE).nodes.log",
        "The nodes log. It may also use `@(CLUSTER)`, `@(OWNER)` and `@(NODE_NAME)`.",
    ),
    Setting(
        "DAGMAN_CHECK_QUEUE_INTERVAL",
        "integer",
        "3600",
        "Seconds between looks for jobs that left the queue unlogged, whose nodes then fail. 0 is never.",
    ),
    Setting("DAGMAN_VERBOSITY", "integer", "3", "What dagman.out holds: 0 its banners, 1 errors too, 3 all."),
    Setting("DAGMAN_METRICS_FILE_VERSION", "integer", "2", "With 1, the metrics file says jobs for nodes."),
    Setting("DAGMAN_REPORT_GRAPH_METRICS", "boolean", "false", "Whether it also gives the graph's shape."),
    Setting(
        "DAGMAN_MANAGER_JOB_APPEND_GETENV",
        "words",
        "",
        "More variables for DAGMan to get from its submitter, or `true` for all.",
    ),
    Setting("DAGMAN_INSERT_SUB_FILE", "path", "", "A file of lines for every DAGMan job's submit file."),
    Setting(
        "DAGMAN_ON_EXIT_REMOVE",
        "text",
        "(ExitSignal =?= 11 || (ExitCode =!= UNDEFINED && ExitCode >= 0 && ExitCode <= 2)"
        " || DAG_Finished =?= true)",
        "When the DAGMan job leaves the queue. After any other exit it runs again, and recovers.",
    ),
    Setting("DAGMAN_CONFIG_FILE", "path", "", "The configuration file of a DAG that names none."),
    Setting("DAGMAN_LOG", "path", "", "The dagman.out file. condor_submit_dag sets it."),
)
