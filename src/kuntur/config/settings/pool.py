"""Settings of the master and the pool as a whole."""

from kuntur.config.settings.setting import Setting

SETTINGS = (
    Setting(
        "DAEMON_LIST",
        "words",
        "MASTER COLLECTOR NEGOTIATOR STARTD SCHEDD",
        "The roles to run: `SCHEDD` (access point), `STARTD` (execution point), and `COLLECTOR` or "
        "`NEGOTIATOR` (central manager).",
    ),
    *(
        Setting(f"{daemon}_ARGS", "words", "", "`-local-name NAME` has the role read `NAME.SETTING` first.")
        for daemon in ("SCHEDD", "STARTD", "COLLECTOR")
    ),
    Setting(
        "SHUTDOWN_GRACEFUL_TIMEOUT",
        "integer",
        "1800",
        "Seconds that a role has to stop gracefully, before it is told to stop fast.",
    ),
    Setting(
        "SHUTDOWN_FAST_TIMEOUT", "integer", "30", "Seconds that a role has to stop fast, before it is killed."
    ),
    Setting(
        "MASTER_BACKOFF_CEILING",
        "integer",
        "60",
        "The most seconds between two tries to start a role that keeps dying.",
    ),
)
