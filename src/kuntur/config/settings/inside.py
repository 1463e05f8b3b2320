"""Settings of parallel jobs, and of looking inside a running job."""

from kuntur.config.settings.setting import Setting

# fmt: off
PARALLEL = (
    Setting("DedicatedScheduler", "expression", "",
            "In `STARTD_ATTRS`: the one access point whose parallel jobs the machine runs."),
    Setting("ParallelSchedulingGroup", "expression", "",
            "In `STARTD_ATTRS`: the group that a job with `WantParallelSchedulingGroups` stays within."),
    Setting("CONDOR_SSHD", "path", "/usr/sbin/sshd", "For MPI scripts that ask `condor_config_val`."),
    Setting("CONDOR_SSH_KEYGEN", "path", "/usr/bin/ssh-keygen", "The same."),
)

SSH = (
    Setting("ENABLE_SSH_TO_JOB", "expression", "true", "Which jobs (TARGET) a slot (MY) lets owners enter."),
    Setting("SCHEDD_ENABLE_SSH_TO_JOB", "expression", "true", "Which jobs the access point lets them enter."),
    Setting("SSH_TO_JOB_SSHD", "path", "/usr/sbin/sshd", "The sshd that is started beside a job."),
    Setting("SSH_TO_JOB_SSH_KEYGEN", "path", "/usr/bin/ssh-keygen", "What makes its host key."),
    Setting("INTERACTIVE_SUBMIT_FILE", "path", "", "What `condor_submit -i` reads when given no file."),
)
