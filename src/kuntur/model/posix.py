"""Signals and error numbers, for the cores, which may import neither `signal` nor `os`."""

import os
import signal

from kuntur.classad import Context, Scope, evaluate

SIGKILL = signal.SIGKILL.value

strerror = os.strerror


def kill_signal(job: Scope, context: Context, attribute: str = "KillSig") -> int:
    """The signal that asks a job to stop: the attribute's, or else KillSig's, or else SIGTERM."""
    for name in (attribute, "KillSig"):
        value = evaluate(job, name, None, context)
        if isinstance(value, str) and value.upper() in signal.Signals.__members__:
            return signal.Signals[value.upper()].value
        if isinstance(value, int) and 0 < value < signal.NSIG:
            return value
    return signal.SIGTERM.value
