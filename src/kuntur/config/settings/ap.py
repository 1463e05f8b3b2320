"""Settings of the access point."""

from kuntur.config.settings.setting import Setting

_EFFECTS = {
    "HOLD": "holds a job that is idle or running",
    "RELEASE": "releases a job that its owner did not hold",
    "REMOVE": "removes a job",
    "VACATE": "sends a running job back to the queue",
}

# fmt: off
_PERIODIC = tuple(
    setting
    for effect, does in _EFFECTS.items()
    for name in [f"SYSTEM_PERIODIC_{effect}"]
    for setting in (
        Setting(name, "expression", "", f"When true, it {does}."),
        Setting(f"{name}_NAMES", "words", "", "The names of more such expressions, which are asked first."),
        Setting(f"{name}_REASON", "expression", "", "The reason to give."),
        *([Setting(f"{name}_SUBCODE", "expression", "", "HoldReasonSubCode.")] if effect == "HOLD" else []),
        Setting(f"{name}_<NAME>", "expression", "", "One of those named. It has the same companions."),
    )
)

_SITE_POLICY = (
    Setting("JOB_TRANSFORM_NAMES", "words", "", "The transforms that rewrite each new job, in order."),
    Setting("JOB_TRANSFORM_<Name>", "text", "", "The rules of one of them."),
    Setting("SUBMIT_REQUIREMENT_NAMES", "words", "", "What each new job must meet once it is transformed."),
    Setting("SUBMIT_REQUIREMENT_<Name>", "expression", "", "One of those. Unless true, it refuses the job."),
    Setting("SUBMIT_REQUIREMENT_<Name>_REASON", "expression", "", "What the user is then told."),
    Setting("SUBMIT_REQUIREMENT_<Name>_IS_WARNING", "boolean", "false", "Whether the job is let in anyway."),
    Setting("IMMUTABLE_JOB_ATTRS", "words", "", "Attributes that nobody can change after submission."),
    Setting("PROTECTED_JOB_ATTRS", "words", "", "Attributes that only QUEUE_SUPER_USERS can change then."),
    Setting("SECURE_JOB_ATTRS", "words", "", "Attributes that only a transform can set."),
    *(Setting(f"SYSTEM_{kind}_JOB_ATTRS", "words", "", f"More names, as for {kind}_JOB_ATTRS.")
      for kind in ("IMMUTABLE", "PROTECTED", "SECURE")),
    Setting("SCHEDD_ATTRS", "words", "", "Settings whose values go into the access point's own ad."),
    Setting("EXTENDED_SUBMIT_COMMANDS", "text", "",
            "An ad of the site's own submit commands, each with a value that shows its type."),
    Setting("EXTENDED_SUBMIT_HELPFILE", "text", "", "A file or a URL, for `condor_submit -capabilities`."),
)

SETTINGS = (
    Setting("SCHEDD_NAME", "text", "", "The access point's name, if not the host's."),
    Setting("MAX_JOBS_PER_SUBMISSION", "integer", "1000000",
            "The most jobs in one submission. Those that are materialized late do not count."),
    Setting("MAX_JOBS_PER_OWNER", "integer", "2000000", "The most jobs that one user may have in the queue."),
    Setting("MAX_JOBS_SUBMITTED", "integer", "2147483647", "The most jobs in the queue."),
    Setting("MAX_JOBS_RUNNING", "integer", "200000", "The most jobs on slots at once."),
    Setting("MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER", "integer", "200",
            "The most scheduler universe jobs, such as DAGs, that one user may have running."),
    Setting("ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS", "boolean", "false",
            "Whether an access point claims a whole partitionable slot, and divides it. Both sides need it."),
    Setting("MAX_PARTITIONABLE_SLOT_CLAIM_TIME", "integer", "3600",
            "On an execution point: seconds until such a slot is the pool's again."),
    Setting("JOB_START_COUNT", "integer", "1", "How many jobs start between two of JOB_START_DELAY."),
    Setting("JOB_START_DELAY", "real", "0", "Seconds between groups of JOB_START_COUNT starts."),
    Setting("MAX_NEXT_JOB_START_DELAY", "real", "600", "The most that next_job_start_delay may ask for."),
    Setting("START_LOCAL_UNIVERSE", "expression", "TotalLocalJobsRunning < 200",
            "Whether a local universe job may start."),
    Setting("START_SCHEDULER_UNIVERSE", "expression", "TotalSchedulerJobsRunning < 500",
            "Whether a scheduler universe job may start."),
    Setting("ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY", "boolean", "false",
            "Whether only superusers, and those whom `condor_qusers` has added, may submit."),
    Setting("START_VANILLA_UNIVERSE", "expression", "",
            "A vanilla job does not start while this is false. It sees `JOB`, `SLOT`, `OWNER` and `SCHEDD`."),
    Setting("SYSTEM_ON_VACATE_COOL_DOWN", "expression", "", "Seconds that a job rests after an eviction."),
    Setting("SYSTEM_MAX_RELEASES", "integer", "-1",
            "A job that has been held more often is released only by a superuser. -1 for no limit."),
    Setting("GRACEFULLY_REMOVE_JOBS", "boolean", "true",
            "Whether a removed job gets its signal and its vacate time before it is killed."),
    Setting("SYSTEM_JOB_MACHINE_ATTRS", "words", "",
            "Attributes of a slot that each job records, as MachineAttr<Name>0."),
    Setting("PERIODIC_EXPR_INTERVAL", "real", "60",
            "The most seconds between looks at a periodic expression that reads the time, and the longest "
            "that periodic_release leaves a job on hold. Any change to a job is looked at at once."),
    *_PERIODIC,
    *_SITE_POLICY,
    Setting("DEFAULT_USERLOG_FORMAT_OPTIONS", "words", "",
            "How jobs' event logs are written: any of XML, JSON, ISO_DATE, UTC, SUB_SECOND and LEGACY."),
    Setting("EVENT_LOG", "path", "", "A log of the events of all jobs."),
    Setting("EVENT_LOG_FORMAT_OPTIONS", "words", "", "As DEFAULT_USERLOG_FORMAT_OPTIONS, for EVENT_LOG."),
    Setting("EVENT_LOG_USE_XML", "boolean", "false", "Write EVENT_LOG as XML."),
    Setting("EVENT_LOG_JOB_AD_INFORMATION_ATTRS", "words", "",
            "Attributes of the job to report in EVENT_LOG after each event."),
    Setting("EVENT_LOG_MAX_SIZE", "integer", "$(MAX_EVENT_LOG)",
            "Bytes at which EVENT_LOG is rotated; 0 for never."),
    Setting("MAX_EVENT_LOG", "integer", "1000000", "An older name of EVENT_LOG_MAX_SIZE."),
    Setting("EVENT_LOG_MAX_ROTATIONS", "integer", "1", "How many older parts of EVENT_LOG are kept."),
    Setting("MAX_HISTORY_RECORDS", "integer", "1000000",
            "How many past jobs and attempts condor_history can show. The oldest are forgotten."),
    Setting("HISTORY", "path", "$(SPOOL)/history", "A copy of history for other tools; empty for none."),
    Setting("MAX_HISTORY_LOG", "integer", "20971520", "Bytes at which HISTORY or STARTD_HISTORY is rotated."),
    Setting("MAX_HISTORY_ROTATIONS", "integer", "2", "How many older parts of each are kept."),
    Setting("PER_JOB_HISTORY_DIR", "path", "", "A folder that gets the file history.ID as each job leaves."),
    Setting("JOB_EPOCH_HISTORY", "path", "", "A copy of the record of each attempt, for other tools."),
    Setting("MAX_EPOCH_HISTORY_LOG", "integer", "20971520", "Bytes at which JOB_EPOCH_HISTORY is rotated."),
    Setting("MAX_EPOCH_HISTORY_ROTATIONS", "integer", "2", "How many older parts of it are kept."),
    Setting("MAIL", "path", "/usr/bin/mail", "What sends notifications, as `MAIL -s SUBJECT TO`."),
    Setting("SENDMAIL", "path", "", "A sendmail to use in place of MAIL."),
    Setting("MAIL_FROM", "text", "", "The sender of notifications."),
    Setting("EMAIL_DOMAIN", "text", "$(UID_DOMAIN)", "Completes an address that is only a user's name."),
)
# fmt: on
