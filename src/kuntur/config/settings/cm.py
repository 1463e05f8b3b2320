"""Settings of the central manager."""

from kuntur.config.settings.setting import Setting

# fmt: off
SETTINGS = (
    Setting("NEGOTIATOR_PRE_JOB_RANK", "expression",
            "(10000000 * My.Rank) + (1000000 * (RemoteOwner =?= UNDEFINED)) - (100000 * Cpus) - Memory",
            "Orders the slots that match a job, before the job's own Rank does. The default fills the "
            "smallest slot first."),
    Setting("NEGOTIATOR_POST_JOB_RANK", "expression", "",
            "Orders the slots that the job's own Rank leaves equal."),
    Setting("NEGOTIATOR_INTERVAL", "real", "60",
            "The most seconds between tries of a match that reads the time. All others are made at once."),
    Setting("CLASSAD_LIFETIME", "integer", "900",
            "Seconds that an ad from condor_advertise is kept, unless it has a ClassAdLifetime."),
)
# fmt: on
