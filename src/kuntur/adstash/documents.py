"""A record of history as a JSON document."""

import math
from collections.abc import Sequence
from typing import Any

from kuntur.classad import ERROR, UNDEFINED, Ad, Context, to_stored, unparse
from kuntur.model.pacing import SLICE_STEPS, Tab
from kuntur.model.states import JobStatus, Universe

Document = dict[str, Any]

IDENTIFYING = ("GlobalJobId", "ClusterId", "ProcId", "Owner", "JobStatus", "NumShadowStarts")
ADDED = ("RecordTime", "ScheddName", "StartdSlot", "StartdName", "Status", "Universe", "metadata", "_id")
_TIMES = ("EpochWriteDate", "CompletionDate", "EnteredCurrentStatus", "QDate")
_STATUSES = {status.value: status.name.title() for status in JobStatus}
_UNIVERSES = {universe.value: universe.name.title() for universe in Universe}
_DEPTH_MAX = 3


def document_of(ad: Ad, kind: str, projection: Sequence[str] = ()) -> Document:
    """It depends on the record alone, its id above all, so sending it twice changes nothing."""
    time = next((when for name in _TIMES if (when := ad.integer(name)) > 0), 0)
    names = [ad.spelling(name.lower()) for name in (*IDENTIFYING, *projection) if name in ad]
    with Tab(context := Context(time), SLICE_STEPS):
        document = _fields(ad, names if projection else list(ad), context, _DEPTH_MAX)
    job = _text(ad.text("GlobalJobId")) or f"#{ad.integer('ClusterId')}.{ad.integer('ProcId')}#"
    slot, _, machine = _text(ad.text("RemoteHost") or ad.text("LastRemoteHost")).rpartition("@")
    is_attempt = kind in ("epoch", "startd") or "EpochWriteDate" in ad
    return document | {
        "RecordTime": time,
        "ScheddName": job.partition("#")[0] or "UNKNOWN",
        "StartdSlot": slot or "UNKNOWN",
        "StartdName": machine or "UNKNOWN",
        "Status": _STATUSES.get(ad.integer("JobStatus"), "Unknown"),
        "Universe": _UNIVERSES.get(ad.integer("JobUniverse"), "Unknown"),
        "metadata": {"condor_history_source": kind},
        "_id": f"{job}#{time}" + f"#{kind}#{ad.integer('NumShadowStarts')}" * is_attempt,
    }


def _fields(ad: Ad, names: list[str], context: Context, depth: int) -> Document:
    fields: Document = {}
    for spelled in names:
        name, value = _text(spelled), ad.evaluate(spelled, None, context)
        if value is UNDEFINED or value is ERROR:
            fields[f"{name}_EXPR"] = _text(unparse(ad[spelled], old=True))
        elif isinstance(value, Ad) and depth:
            fields[name] = _fields(value, list(value), context, depth - 1)
        elif isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            if value or not name.endswith("Date"):  # HTCondor's 0 stands for never
                fields[name] = value
        else:
            fields[name] = _text(value if isinstance(value, str) else unparse(to_stored(value)))
    return fields


def _text(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
