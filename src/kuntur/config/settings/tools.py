"""Settings of the commands."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = (
    Setting(
        "CONDOR_Q_DASH_BATCH_IS_DEFAULT",
        "boolean",
        "true",
        "Whether plain condor_q shows a row for each batch. If false, it shows one for each job.",
    ),
    Setting(
        "CONDOR_Q_ONLY_MY_JOBS",
        "boolean",
        "true",
        "Whether condor_q, given no job or owner, leaves out other users' jobs. Root always sees all.",
    ),
    Setting("TOOL_LOG", "path", "", "Where the Python API's `enable_log` writes."),
)
