"""The nodes log as facts. The access point writes its jobs' events there, and DAGMan its own."""

import os
import re
import time
from collections.abc import Iterator

from kuntur.dagman.core.facts import Fact, What
from kuntur.eventlog import Event, EventType, Style, events, render
from kuntur.eventlog.event import Field
from kuntur.eventlog.parts import one_line
from kuntur.eventlog.reader import EventLogReader

MASK = "0,1,2,4,5,7,9,10,11,12,13,16,17,24,27,35,36"
REASON_CHARACTERS_MAX = 400

_NODE = "DAG Node: "
_WHATS = {
    EventType.SUBMIT: What.SUBMITTED,
    EventType.CLUSTER_SUBMIT: What.FACTORY_OPENED,
    EventType.CLUSTER_REMOVE: What.FACTORY_CLOSED,
    EventType.EXECUTE: What.STARTED,
    EventType.JOB_EVICTED: What.INTERRUPTED,
    EventType.SHADOW_EXCEPTION: What.INTERRUPTED,
    EventType.JOB_RECONNECT_FAILED: What.INTERRUPTED,
    EventType.JOB_HELD: What.HELD,
    EventType.JOB_RELEASED: What.RELEASED,
    EventType.JOB_TERMINATED: What.ENDED,
    EventType.JOB_ABORTED: What.REMOVED,
    EventType.PRESKIP: What.PRE_SKIPPED,
    EventType.POST_SCRIPT_TERMINATED: What.POST_ENDED,
}
# HTCondor has no event for these two, without which a recovered DAG would lose count of its retries.
_GENERIC = re.compile(_NODE + r"(\S+) (PRE_FAILED|NOT_SUBMITTED) (-?[0-9]{1,9}) ?(.*)")


def read(reader: EventLogReader) -> Iterator[tuple[Fact, EventType]]:
    """All that is there now."""
    return ((_fact(event), event.type) for event in reader.events())


def begin(path: str, keeps_events: bool) -> None:
    with open(path, "ab+" if keeps_events else "wb+") as file:
        # An event that a crash cut short must not swallow the next.
        if (size := file.tell()) and os.pread(file.fileno(), 1, size - 1) != b"\n":
            file.write(b"\n")
            file.flush()
        os.fsync(file.fileno())


def append(path: str, facts: list[Fact]) -> None:
    """In one write, so that the access point's events cannot fall inside one of these."""
    data = "".join(render(_event(fact, time.time()), Style()) for fact in facts).encode()
    with open(path, "ab", buffering=len(data) + 2) as file:
        file.write(data)


def _fact(event: Event) -> Fact:
    fields = event.fields
    if event.type is EventType.GENERIC and (own := _GENERIC.fullmatch(str(fields.get("Info")))):
        return Fact(What[own[2]], own[1], code=int(own[3]), reason=own[4], time=event.time)
    notes = str(fields.get("LogNotes") or fields.get("SkipEventLogNotes") or "")
    node = notes.removeprefix(_NODE) if notes.startswith(_NODE) else str(fields.get("DAGNodeName", ""))
    signal, status = fields.get("TerminatedBySignal"), fields.get("ReturnValue")
    return Fact(
        _WHATS.get(event.type, What.OTHER),
        node,
        event.cluster,
        event.proc,
        event.subproc,
        -signal if isinstance(signal, int) else status if isinstance(status, int) else 0,
        str(fields.get("HoldReason") or fields.get("Reason") or ""),
        event.time,
    )


def _event(fact: Fact, now: float) -> Event:
    job = fact.cluster, fact.proc
    fields: dict[str, Field]
    if fact.what is What.SUBMITTED:
        event = events.submitted(job, now, "<dummy-submit-for-noop-job>", dag_node=fact.node)
    elif fact.what is What.ENDED:
        event = events.terminated(job, now, events.Exit(0), events.Usage(), events.Usage())
    elif fact.what is What.REMOVED:
        event = events.aborted(job, now, fact.reason)
    elif fact.what is What.PRE_SKIPPED:
        event = Event(EventType.PRESKIP, *job, now, {"SkipEventLogNotes": _NODE + fact.node})
    elif fact.what is What.POST_ENDED:
        fields = {"TerminatedBySignal": -fact.code} if fact.code < 0 else {"ReturnValue": fact.code}
        fields |= {"TerminatedNormally": fact.code >= 0, "DAGNodeName": fact.node}
        event = Event(EventType.POST_SCRIPT_TERMINATED, *job, now, fields)
    else:
        reason = one_line(fact.reason)[:REASON_CHARACTERS_MAX]
        info = f"{_NODE}{fact.node} {fact.what.name} {fact.code} {reason}".rstrip()
        event = Event(EventType.GENERIC, *job, now, {"Info": info})
    return event._replace(subproc=fact.serial)
