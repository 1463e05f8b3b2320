"""Settings of the grid universe, annexes and the job router."""

from kuntur.config.settings.setting import Setting

# fmt: off
SETTINGS = (
    Setting("GRIDMANAGER_JOB_PROBE_INTERVAL", "integer", "30",
            "The most seconds between two queries of a batch system. After a change it is asked sooner."),
    Setting("GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE", "integer", "1000",
            "How many of one user's jobs are in one batch system at once."),
    Setting("BATCH_SETUP", "text", "",
            "Lines of shell, such as `module load slurm`, that come before a batch system's commands."),
    Setting("HPC_ANNEX_ENABLED", "boolean", "true", "Whether the central manager lets users make annexes."),
    Setting("ANNEX_NAME", "text", "", "A pilot sets it. Its machine then dials no central manager."),
    Setting("JOB_ROUTER_ROUTE_NAMES", "words", "", "The routes, in the order in which they are tried."),
    Setting("JOB_ROUTER_ROUTE_<Name>", "text", "", "A route, as a transform."),
    Setting("JOB_ROUTER_PRE_ROUTE_TRANSFORM_NAMES", "words", "", "Transforms that come before each route's."),
    Setting("JOB_ROUTER_POST_ROUTE_TRANSFORM_NAMES", "words", "", "Those that come after it."),
    Setting("JOB_ROUTER_TRANSFORM_<Name>", "text", "", "One of those transforms."),
    Setting("JOB_ROUTER_SOURCE_JOB_CONSTRAINT", "expression", "", "Which jobs may be routed at all."),
    Setting("JOB_ROUTER_MAX_JOBS", "integer", "-1", "How many may be on all routes. Negative is no limit."),
    Setting("JOB_ROUTER_DEFAULT_MAX_JOBS_PER_ROUTE", "integer", "100", "For a route with no `MaxJobs`."),
    Setting("JOB_ROUTER_DEFAULT_MAX_IDLE_JOBS_PER_ROUTE", "integer", "50", "Likewise for `MaxIdleJobs`."),
    Setting("JOB_ROUTER_POLLING_PERIOD", "integer", "10",
            "Seconds between looks at a job, for a route that reads the time. Others act at once."),
    Setting("JOB_ROUTER_NAME", "text", "jobrouter", "The `RoutedBy` of routed copies."),
)
# fmt: on
