"""Constructors for the events that an access point writes.

Each takes the job as (cluster, proc) and the time. An event about a whole cluster takes the cluster.
"""

from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from kuntur.classad import Stored, unparse
from kuntur.eventlog.event import Event, EventType, Field
from kuntur.eventlog.parts import one_line

Job = tuple[int, int]

_NOTHING: Mapping[str, Stored] = MappingProxyType({})
# HTCondor's reader refuses a generic event whose whole line, header included, passes 1,023 bytes.
_INFO_BYTES_MAX = 950


class Exit(NamedTuple):
    """How a job's process ended: `code` is its exit code, or the signal that killed it."""

    code: int
    by_signal: bool = False
    core_file: str = ""


class Usage(NamedTuple):
    """What a job used. Bytes are counted from the job's side: it receives input and sends output."""

    user_seconds: float = 0
    system_seconds: float = 0
    sent_bytes: float = 0
    received_bytes: float = 0


class Transfer(IntEnum):
    IN_QUEUED = 1
    IN_STARTED = 2
    IN_FINISHED = 3
    OUT_QUEUED = 4
    OUT_STARTED = 5
    OUT_FINISHED = 6


class Completion(IntEnum):
    """How far a cluster had got with making its jobs when it left the queue."""

    ERROR = -1
    INCOMPLETE = 0
    COMPLETE = 1
    PAUSED = 2


def submitted(
    job: Job,
    now: float,
    host: str,
    *,
    dag_node: str = "",
    notes: str = "",
    user_notes: str = "",
    warnings: str = "",
) -> Event:
    """`host` is an address in angle brackets, here and in the other events."""
    notes = f"DAG Node: {dag_node}" if dag_node else notes
    fields = _given(LogNotes=notes, UserNotes=user_notes, Warnings=warnings)
    return Event(EventType.SUBMIT, *job, now, {"SubmitHost": host, **fields})


def executing(
    job: Job, now: float, host: str, slot_name: str = "", attributes: Mapping[str, Stored] = _NOTHING
) -> Event:
    fields = _given(SlotName=slot_name, ExecuteProps=attributes)
    return Event(EventType.EXECUTE, *job, now, {"ExecuteHost": host, **fields})


def evicted(
    job: Job,
    now: float,
    run: Usage,
    reason: str = "",
    code: int = 0,
    subcode: int = 0,
    *,
    requeued_after: Exit | None = None,
    checkpointed: bool = False,
    resources: Mapping[str, Stored] = _NOTHING,
) -> Event:
    """`requeued_after` is for a job that ended by itself, and that its policy keeps in the queue."""
    fields = {
        "Checkpointed": checkpointed,
        "TerminatedAndRequeued": requeued_after is not None,
        **(_exit_fields(requeued_after) if requeued_after else {}),
        **_run_fields(run),
        **_given(Reason=reason),
        **({"ReasonCode": int(code), "ReasonSubCode": subcode} if code else {}),
        **resources,
    }
    return Event(EventType.JOB_EVICTED, *job, now, fields)


def terminated(
    job: Job, now: float, end: Exit, run: Usage, total: Usage, resources: Mapping[str, Stored] = _NOTHING
) -> Event:
    """`resources` has, for each resource X, any of XUsage, RequestX, X (allocated) and AssignedX."""
    fields = {
        **_exit_fields(end),
        **_run_fields(run),
        "TotalRemoteUsage": _cpu_times(int(total.user_seconds), int(total.system_seconds)),
        "TotalLocalUsage": _cpu_times(0, 0),
        "TotalSentBytes": float(total.sent_bytes),
        "TotalReceivedBytes": float(total.received_bytes),
        **resources,
    }
    return Event(EventType.JOB_TERMINATED, *job, now, fields)


def image_size(job: Job, now: float, size_kb: int, memory_mb: int, resident_kb: int) -> Event:
    fields = {"Size": size_kb, "MemoryUsage": memory_mb, "ResidentSetSize": resident_kb}
    return Event(EventType.IMAGE_SIZE, *job, now, fields)


def generic(job: Job, now: float, info: str) -> Event:
    """One line of free text, cut to what HTCondor's reader takes."""
    info = one_line(info).encode()[:_INFO_BYTES_MAX].decode(errors="ignore")
    # Bare dots would end the event, even on its first line.
    return Event(EventType.GENERIC, *job, now, {"Info": "... " if info == "..." else info})


def aborted(job: Job, now: float, reason: str = "") -> Event:
    return Event(EventType.JOB_ABORTED, *job, now, _given(Reason=reason))


def suspended(job: Job, now: float, processes: int) -> Event:
    return Event(EventType.JOB_SUSPENDED, *job, now, {"NumberOfPIDs": processes})


def unsuspended(job: Job, now: float) -> Event:
    return Event(EventType.JOB_UNSUSPENDED, *job, now, {})


def held(job: Job, now: float, reason: str, code: int, subcode: int = 0) -> Event:
    fields = {**_given(HoldReason=reason), "HoldReasonCode": int(code), "HoldReasonSubCode": subcode}
    return Event(EventType.JOB_HELD, *job, now, fields)


def released(job: Job, now: float, reason: str = "") -> Event:
    return Event(EventType.JOB_RELEASED, *job, now, _given(Reason=reason))


def remote_error(job: Job, now: float, slot_name: str, message: str, code: int, subcode: int) -> Event:
    fields: dict[str, Field] = {"Daemon": "starter", "ExecuteHost": slot_name, "ErrorMsg": message}
    fields |= {"HoldReasonCode": int(code), "HoldReasonSubCode": subcode}
    return Event(EventType.REMOTE_ERROR, *job, now, fields)


def attribute_update(job: Job, now: float, name: str, old: Stored, new: Stored) -> Event:
    fields = {"Attribute": name, "OldValue": unparse(old, old=True), "Value": unparse(new, old=True)}
    return Event(EventType.ATTRIBUTE_UPDATE, *job, now, fields)


def dataflow_skipped(job: Job, now: float) -> Event:
    return Event(EventType.DATAFLOW_JOB_SKIPPED, *job, now, {})


def disconnected(job: Job, now: float, slot_name: str, host: str, reason: str) -> Event:
    fields = {"StartdName": slot_name, "StartdAddr": host, "DisconnectReason": reason}
    return Event(EventType.JOB_DISCONNECTED, *job, now, fields)


def reconnected(job: Job, now: float, slot_name: str, host: str) -> Event:
    fields = {"StartdName": slot_name, "StartdAddr": host, "StarterAddr": host}
    return Event(EventType.JOB_RECONNECTED, *job, now, fields)


def reconnect_failed(job: Job, now: float, slot_name: str, reason: str) -> Event:
    return Event(EventType.JOB_RECONNECT_FAILED, *job, now, {"StartdName": slot_name, "Reason": reason})


def grid_submitted(job: Job, now: float, resource: str, known_as: str) -> Event:
    return Event(EventType.GRID_SUBMIT, *job, now, {"GridResource": resource, "GridJobId": known_as})


def grid_availability(job: Job, now: float, resource: str, is_up: bool) -> Event:
    kind = EventType.GRID_RESOURCE_UP if is_up else EventType.GRID_RESOURCE_DOWN
    return Event(kind, *job, now, {"GridResource": resource})


def job_ad_information(trigger: Event, attributes: Mapping[str, Stored]) -> Event:
    """The event that follows `trigger` to report some evaluated attributes of its job."""
    fields = {
        **trigger.fields,
        **attributes,
        "Cluster": trigger.cluster,
        "Proc": trigger.proc,
        "Subproc": trigger.subproc,
        "TriggerEventTypeName": f"ULOG_{trigger.type.name}",
        "TriggerEventTypeNumber": trigger.type.value,
    }
    return trigger._replace(type=EventType.JOB_AD_INFORMATION, fields=fields)


def file_transfer(
    job: Job, now: float, step: Transfer, host: str = "", queued_seconds: int | None = None
) -> Event:
    fields = {"Type": step.value, **_given(Host=host)}
    if queued_seconds is not None:
        fields["QueueingDelay"] = queued_seconds
    return Event(EventType.FILE_TRANSFER, *job, now, fields)


def cluster_submitted(
    cluster: int, now: float, host: str, *, dag_node: str = "", notes: str = "", user_notes: str = ""
) -> Event:
    event = submitted((cluster, -1), now, host, dag_node=dag_node, notes=notes, user_notes=user_notes)
    return event._replace(type=EventType.CLUSTER_SUBMIT)


def cluster_removed(
    cluster: int, now: float, jobs: int, items: int, completion: Completion, notes: str = ""
) -> Event:
    fields = {"NextProcId": jobs, "NextRow": items, "Completion": completion.value, **_given(Notes=notes)}
    return Event(EventType.CLUSTER_REMOVE, cluster, -1, now, fields)


def factory_paused(cluster: int, now: float, reason: str, pause_code: int, hold_code: int = 0) -> Event:
    fields = _given(Reason=reason, PauseCode=int(pause_code), HoldCode=int(hold_code))
    return Event(EventType.FACTORY_PAUSED, cluster, -1, now, fields)


def factory_resumed(cluster: int, now: float, reason: str = "") -> Event:
    return Event(EventType.FACTORY_RESUMED, cluster, -1, now, _given(Reason=reason))


def _given(**fields: Field) -> dict[str, Field]:
    return {name: value for name, value in fields.items() if value}


def _exit_fields(end: Exit) -> dict[str, Field]:
    if end.by_signal:
        return {"TerminatedNormally": False, "TerminatedBySignal": end.code, **_given(CoreFile=end.core_file)}
    return {"TerminatedNormally": True, "ReturnValue": end.code}


def _run_fields(run: Usage) -> dict[str, Field]:
    return {
        "RunRemoteUsage": _cpu_times(int(run.user_seconds), int(run.system_seconds)),
        "RunLocalUsage": _cpu_times(0, 0),
        "SentBytes": float(run.sent_bytes),
        "ReceivedBytes": float(run.received_bytes),
    }


@lru_cache(maxsize=256)
def _cpu_times(user_seconds: int, system_seconds: int) -> str:
    user, system = (
        f"{seconds // 86400} {seconds // 3600 % 24:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"
        for seconds in (user_seconds, system_seconds)
    )
    return f"Usr {user}, Sys {system}"
