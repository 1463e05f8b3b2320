"""What the machine's history says of an attempt."""

import math

from kuntur.classad import Ad, Stored
from kuntur.ep.core.attempt import Attempt
from kuntur.model.states import JobStatus
from kuntur.protocol.claims import Evicted, Exited, Failed


def history_record(attempt: Attempt, wall: float) -> Ad:
    assert attempt.slot is not None
    usage, exited, outcome = attempt.usage, attempt.exited, attempt.outcome
    ended_at = attempt.ended_at or wall
    duration_s = ended_at - (attempt.started_at or ended_at)
    facts: dict[str, Stored] = {
        "ClusterId": attempt.id.cluster,
        "ProcId": attempt.id.proc,
        "JobStatus": (JobStatus.COMPLETED if isinstance(outcome, Exited) else JobStatus.IDLE).value,
        "JobState": "Exited",
        "RemoteHost": attempt.slot.text("Name"),
        "CompletionDate": int(ended_at),
        "JobDuration": duration_s,
        "RemoteWallClockTime": duration_s,
        "RemoteUserCpu": usage.user_cpu_s,
        "RemoteSysCpu": usage.system_cpu_s,
        "ResidentSetSize": usage.resident_kb,
        "MemoryUsage": math.ceil(usage.resident_kb / 1024),
    }
    if attempt.started_at:
        facts["JobStartDate"] = int(attempt.started_at)
    if usage.disk_kb:
        facts["DiskUsage"] = usage.disk_kb
    if exited:
        facts["ExitBySignal"] = exited.signal is not None
        facts["ExitCode" if exited.signal is None else "ExitSignal"] = exited.signal or exited.code or 0
    if isinstance(outcome, Evicted | Failed):
        facts["VacateReason"] = outcome.reason
    record = attempt.job.copy()
    for name, value in facts.items():
        record[name] = value
    return record
