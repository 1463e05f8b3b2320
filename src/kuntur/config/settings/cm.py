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
            "The most seconds between tries of a match that reads the time, and between reviews of who is "
            "owed what. All other matches are made at once."),
    Setting("CLASSAD_LIFETIME", "integer", "900",
            "Seconds that an ad from condor_advertise is kept, unless it has a ClassAdLifetime. For as long, "
            "the jobs of a machine that has dropped out count against concurrency limits."),

    Setting("PRIORITY_HALFLIFE", "real", "86400", "Seconds after which past usage counts half."),
    Setting("DEFAULT_PRIO_FACTOR", "real", "1000",
            "The priority factor of a submitter for whom condor_userprio has set none. Lower is better."),
    Setting("NICE_USER_PRIO_FACTOR", "real", "10000000000", "The same for nice_user jobs."),
    Setting("REMOTE_PRIO_FACTOR", "real", "10000000", "The same outside ACCOUNTANT_LOCAL_DOMAIN."),
    Setting("ACCOUNTANT_LOCAL_DOMAIN", "text", "", "The domain of local submitters. Unset, all are local."),
    Setting("NEGOTIATOR_USE_SLOT_WEIGHTS", "boolean", "true",
            "Whether a slot counts for its SlotWeight. Otherwise each counts for 1."),
    Setting("FORCE_NEGOTIATOR_SLOT_WEIGHT", "boolean", "false",
            "Whether the central manager's SLOT_WEIGHT stands in for each machine's."),
    Setting("NEGOTIATOR_DISCOUNT_SUSPENDED_RESOURCES", "boolean", "false",
            "Whether a slot whose job is suspended counts for nothing."),

    Setting("GROUP_NAMES", "words", "", "The accounting groups that have quotas. `a.b` is part of `a`."),
    Setting("GROUP_QUOTA_<group>", "real", "", "A group's quota, in slot weight."),
    Setting("GROUP_QUOTA_DYNAMIC_<group>", "real", "",
            "A group's quota, as a fraction of what static quotas leave of its parent's."),
    Setting("GROUP_ACCEPT_SURPLUS", "boolean", "false", "Whether groups may use quota that others leave."),
    Setting("GROUP_ACCEPT_SURPLUS_<group>", "boolean", "", "The same for one group."),
    Setting("GROUP_AUTOREGROUP", "boolean", "false",
            "Whether the members of a group at its quota go on to compete with submitters of no group."),
    Setting("GROUP_AUTOREGROUP_<group>", "boolean", "", "The same for one group."),
    Setting("GROUP_PRIO_FACTOR_<group>", "real", "", "DEFAULT_PRIO_FACTOR for a group's members."),
    Setting("GROUP_SORT_EXPR", "expression", "",
            "Orders sibling groups that are under their quotas, lowest first. Unset, it is the part of its "
            "quota that each uses."),
    Setting("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", "boolean", "true",
            "Whether static quotas stay as they are when they exceed their parent's. Otherwise they shrink."),
    Setting("NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT", "expression", "$(GROUP_DYNAMIC_MACH_CONSTRAINT)",
            "The slots that count towards the size of the pool, of which dynamic quotas are fractions."),
    Setting("GROUP_DYNAMIC_MACH_CONSTRAINT", "expression", "", "The older name of that."),

    Setting("CONCURRENCY_LIMIT_DEFAULT", "real", "",
            "How much there is of a concurrency limit `name` for which no `name_LIMIT` is set. Unset, there "
            "is no end to it."),
    Setting("CONCURRENCY_LIMIT_DEFAULT_<set>", "real", "", "The same for the limits named `set.name`."),

    Setting("NEGOTIATOR_CONSIDER_PREEMPTION", "boolean", "true",
            "Whether a machine's RANK and PREEMPTION_REQUIREMENTS may evict jobs at all."),
    Setting("PREEMPTION_REQUIREMENTS", "expression", "false",
            "Whether a submitter with a better priority may evict the job on a slot."),
    Setting("PREEMPTION_RANK", "expression", "RemoteUserPrio * 1000000 - (TotalJobRunTime ?: 0)",
            "Orders the jobs that could be evicted, highest first."),
    Setting("NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", "boolean", "false",
            "Whether a job waits for a slot whose job still has retirement time."),
    Setting("ALLOW_PSLOT_PREEMPTION", "boolean", "false",
            "Whether several jobs on a partitionable slot may be evicted to make room for one."),

    Setting("JOB_RUNTIME_LIMIT", "expression", "MaxWallTime ?: AllowedExecuteDuration ?: AllowedJobDuration",
            "The most seconds that a job will run, from its ad. Draining plans by it. It is not enforced."),
    Setting("NEGOTIATOR_DRAIN_AFTER", "real", "30",
            "Seconds for which smaller jobs may overtake a large one before a machine drains for it."),
    Setting("NEGOTIATOR_DRAIN_FRACTION", "real", "0.05",
            "No further drain begins while drains keep this part of the pool idle, or are for four times as "
            "much. 0 allows none."),

    Setting("NEGOTIATOR", "path", "condor_negotiator",
            "Another name in DAEMON_LIST that is set to this is a further negotiator."),
    Setting("NEGOTIATOR_ARGS", "words", "", "`-local-name NAME`, for settings written as `NAME.SETTING`."),
    Setting("NEGOTIATOR_NAME", "text", "", "The negotiator's name in ads, and for `condor_userprio -name`."),
    Setting("NEGOTIATOR_SLOT_CONSTRAINT", "expression", "", "The slots that the negotiator gives out."),
    Setting("NEGOTIATOR_JOB_CONSTRAINT", "expression", "",
            "The jobs that it matches, and that its claims may go on to run."),
    Setting("NEGOTIATOR_SUBMITTER_CONSTRAINT", "expression", "",
            "The submitters that it serves, by their Name, ScheddName and Machine."),
)
# fmt: on
