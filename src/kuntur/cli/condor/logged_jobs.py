"""The jobs that an event log tells of, as far as it tells."""

import os
import pwd
from collections.abc import Iterator
from contextlib import suppress

from kuntur.classad import Ad, Stored
from kuntur.eventlog import Event, EventType
from kuntur.eventlog.reader import EventLogReader
from kuntur.model.states import JobStatus

STATUS_AFTER = {
    EventType.SUBMIT: JobStatus.IDLE,
    EventType.EXECUTE: JobStatus.RUNNING,
    EventType.JOB_EVICTED: JobStatus.IDLE,
    EventType.SHADOW_EXCEPTION: JobStatus.IDLE,
    EventType.JOB_RECONNECT_FAILED: JobStatus.IDLE,
    EventType.JOB_TERMINATED: JobStatus.COMPLETED,
    EventType.JOB_ABORTED: JobStatus.REMOVED,
    EventType.JOB_SUSPENDED: JobStatus.SUSPENDED,
    EventType.JOB_UNSUSPENDED: JobStatus.RUNNING,
    EventType.JOB_HELD: JobStatus.HELD,
    EventType.JOB_RELEASED: JobStatus.IDLE,
}
_SAME_NAME = (
    "SubmitHost",
    "HoldReason",
    "HoldReasonCode",
    "HoldReasonSubCode",
    "MemoryUsage",
    "ResidentSetSize",
)
_ATTRIBUTE_OF_FIELD = {name: name for name in _SAME_NAME} | {
    "ExecuteHost": "LastRemoteHost",
    "Size": "ImageSize",
    "ReturnValue": "ExitCode",
    "TerminatedBySignal": "ExitSignal",
    "TotalSentBytes": "BytesSent",
    "TotalReceivedBytes": "BytesRecvd",
}
_REASONS = {EventType.JOB_ABORTED: "RemoveReason", EventType.JOB_RELEASED: "ReleaseReason"}
ON_A_SLOT = (JobStatus.RUNNING, JobStatus.SUSPENDED)


def jobs_in_log(path: str) -> Iterator[Ad]:
    """In order of id. A log does not name its jobs' owner, so its own stands in."""
    common: dict[str, Stored] = {"MyType": "Job", "Cmd": "???", "UserLog": path, "NumJobStarts": 0}
    with suppress(KeyError):
        common["Owner"] = pwd.getpwuid(os.stat(path).st_uid).pw_name
    parent = Ad(common)
    jobs: dict[tuple[int, int], Ad] = {}
    with EventLogReader(path) as reader:
        for event in reader.events():
            key = event.cluster, event.proc
            if key not in jobs and event.type in STATUS_AFTER:
                jobs[key] = Ad(
                    {"ClusterId": event.cluster, "ProcId": event.proc, "QDate": int(event.time)}, parent
                )
            if key in jobs:
                _apply(event, jobs[key])
    return (jobs[key] for key in sorted(jobs))


def _apply(event: Event, job: Ad) -> None:
    for field, value in event.fields.items():
        name = _REASONS.get(event.type) if field == "Reason" else _ATTRIBUTE_OF_FIELD.get(field)
        if name and isinstance(value, (str, int, float)):
            job[name] = value
    status = STATUS_AFTER.get(event.type)
    if status is None:
        return
    now, before = int(event.time), job.integer("JobStatus")
    job.update(JobStatus=status.value, LastJobStatus=before, EnteredCurrentStatus=now)
    if event.type is EventType.EXECUTE:
        job.update(JobCurrentStartDate=now, NumJobStarts=job.integer("NumJobStarts") + 1)
    elif before in ON_A_SLOT and status not in ON_A_SLOT:
        seconds = float(now - job.integer("JobCurrentStartDate", now))
        job.update(
            LastRemoteWallClockTime=seconds, RemoteWallClockTime=job.real("RemoteWallClockTime") + seconds
        )
    if status is JobStatus.COMPLETED:
        job.update(CompletionDate=now, ExitBySignal=not event.fields.get("TerminatedNormally"))
    elif before == JobStatus.HELD != status:
        for name in ("HoldReason", "HoldReasonCode", "HoldReasonSubCode"):
            job.pop(name, None)
