"""When a job starts, runs again and gives up."""

from kuntur.classad import Expr, unparse
from kuntur.model.states import Universe
from kuntur.submit.draft import Draft
from kuntur.submit.kinds import EXPRESSION, constant

LEASE_MIN_S = 20
PREP_TIME_DEFAULT_S = 300
_TIMED_BY = {
    "deferral_time": "DeferralTime",
    "cron_minute": "CronMinute",
    "cron_hour": "CronHour",
    "cron_day_of_month": "CronDayOfMonth",
    "cron_month": "CronMonth",
    "cron_day_of_week": "CronDayOfWeek",
}
_LEASED = (Universe.VANILLA, Universe.JAVA, Universe.PARALLEL, Universe.VM)


def retries(job: Draft) -> None:
    most, success, until = job.copy("max_retries"), job.copy("success_exit_code"), job.value("retry_until")
    if most is None and success is None and until is None:
        return
    job.default("JobMaxRetries", int(job.settings["DEFAULT_JOB_MAX_RETRIES"]))
    job.default("OnExitHold", False)
    reasons = [
        "NumJobCompletions > JobMaxRetries",
        f"ExitCode =?= {0 if success is None else 'JobSuccessExitCode'}",
    ]
    if until is not None:
        text = unparse(until, old=True)
        code = None if isinstance(until, Expr) and until.references.bare else constant(text)
        reasons.append(f"ExitCode =?= {code}" if type(code) is int else f"({text})")
    if (own := job.get("OnExitRemove")) is not None:
        reasons.append(f"({unparse(own, old=True)})")
    job.set("OnExitRemove", job.convert("retry_until", EXPRESSION, " || ".join(reasons)))


def deferring_command(job: Draft) -> str | None:
    return next((command for command, attribute in _TIMED_BY.items() if job.has(attribute)), None)


def deferral(job: Draft) -> None:
    command = deferring_command(job)
    if not command:
        return
    if job.get("JobUniverse") == Universe.SCHEDULER and job.has("DeferralTime"):
        raise job.mistake(command, "the scheduler universe cannot wait for a time; use universe = local")
    job.copy("cron_window")
    job.copy("cron_prep_time")
    job.default("DeferralWindow", 0)
    job.default("DeferralPrepTime", PREP_TIME_DEFAULT_S)


def kill_signal(job: Draft) -> None:
    if job.get("JobUniverse") != Universe.VANILLA:
        job.default("KillSig", "SIGTERM")


def lease(job: Draft) -> None:
    seconds = job.get("JobLeaseDuration")
    if isinstance(seconds, int | float) and 0 < seconds < LEASE_MIN_S:
        job.warn("job_lease_duration", f"the shortest lease, {LEASE_MIN_S} seconds, is used instead")
        job.set("JobLeaseDuration", LEASE_MIN_S)
    elif seconds is None and job.get("JobUniverse") in _LEASED:
        default = job.setting("JOB_DEFAULT_LEASE_DURATION", EXPRESSION)
        if default is not None:
            job.set("JobLeaseDuration", default)
