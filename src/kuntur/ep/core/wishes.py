"""What a job's ad says about when it may start and how it is to end."""

from kuntur.classad import Ad, Context, Value
from kuntur.protocol.claims import Exited

VACATE_DEFAULT_S = 600.0


def number(value: Value) -> float | None:
    return float(value) if isinstance(value, int | float) and value - value == 0 else None


def start_window(job: Ad, context: Context) -> tuple[float, float] | None:
    """The first and the last second at which a deferred job may start. Raises ValueError."""
    if job.lookup("deferraltime") is None:
        return None
    start = number(job.evaluate("DeferralTime", None, context))
    if start is None or start < 0:
        raise ValueError("the job's DeferralTime is not a time")
    window_s = number(job.evaluate("CronWindow", None, context)) or number(
        job.evaluate("DeferralWindow", None, context)
    )
    return start, start + max(0.0, window_s or 0.0)


def vacate_time_s(job: Ad, slot: Ad, context: Context, retirement_s: float = 0.0) -> float:
    """How long a job has between the first signal and SIGKILL.

    It may ask for less than the machine allows, and for more only out of what is left of its retirement.
    """
    allowed_s = number(slot.evaluate("MachineMaxVacateTime", job, context))
    if allowed_s is None:
        allowed_s = VACATE_DEFAULT_S
    for name in ("JobMaxVacateTime", "KillSigTimeout"):
        if (wanted_s := number(job.evaluate(name, slot, context))) is not None:
            return min(wanted_s, max(allowed_s, retirement_s))
    return allowed_s


def is_checkpoint(job: Ad, exited: Exited) -> bool:
    """Whether the program left in order to have its checkpoint taken."""
    if job.lookup("successcheckpointexitbysignal") is not None and job.boolean(
        "SuccessCheckpointExitBySignal"
    ):
        return exited.signal == job.integer("SuccessCheckpointExitSignal", -1)
    if job.lookup("successcheckpointexitcode") is None:
        return False
    return exited.code == job.integer("SuccessCheckpointExitCode", -1)
