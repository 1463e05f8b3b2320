"""`kuntur job`"""

from kuntur.cli.verbs import group

app = group(
    "Submit jobs, and see how they are doing.\n\n"
    "condor_q and condor_history list them. condor_rm, condor_hold and condor_release act on them.",
    {
        "submit": "job_submit:submit",
        "status": "job_status:status",
        "why": "why:why",
        "retry": "job_retry:retry_jobs",
        "usage": "job_usage:usage",
        "resources": "job_status:resources",
        "out": "job_files:out",
        "error": "job_files:error",
        "err": "-job_files:error",
        "log": "job_files:log",
    },
)
