"""How a job is doing, as data."""

import os
from typing import Any

from kuntur.classad import Ad
from kuntur.model.ids import JobId
from kuntur.model.states import ACTIVE, JobStatus, Universe

Facts = dict[str, Any]

REASONS = {"held": "HoldReason", "removed": "RemoveReason"}


def id_of(ad: Ad) -> str:
    return str(JobId.of(ad))


def has_failed(ad: Ad) -> bool:
    """Of a job that has exited."""
    return ad.boolean("ExitBySignal") or ad.integer("ExitCode") != ad.integer("JobSuccessExitCode")


def is_dag(ad: Ad) -> bool:
    return os.path.basename(ad.text("Cmd")) == "condor_dagman"


def host_of(ad: Ad) -> str:
    if ad.integer("JobUniverse") in (Universe.SCHEDULER, Universe.LOCAL):
        return ad.text("GlobalJobId").partition("#")[0].rpartition("@")[2]
    return ad.text("RemoteHosts") or ad.text("RemoteHost") or ad.text("GridResource")


def facts_of(ad: Ad, now: float) -> Facts:
    state = JobStatus(ad.integer("JobStatus"))
    name = state.name.lower().replace("_", " ")
    began = ad.integer("ShadowBday") or ad.integer("JobCurrentStartDate")
    wall_s, good_s = float(ad.integer("RemoteWallClockTime")), float(ad.integer("CommittedTime"))
    if state in ACTIVE and began:
        # The present run counts as good until it is lost. Its part up to a checkpoint is committed already.
        wall_s += max(0, now - began)
        good_s += max(0, now - max(began, ad.integer("JobLastCheckpointTime")))

    def number(attribute: str) -> float | None:
        value = ad.evaluate(attribute)
        return value if isinstance(value, int | float) and abs(value) < 2**63 else None

    return {
        "id": id_of(ad),
        "status": name,
        "phase": ad.text("Phase") or None,
        "reason": ad.text(REASONS.get(name, "PhaseReason")) or None,
        "host": (host_of(ad).rpartition("@")[2] or None) if state in ACTIVE else None,
        "submitted_at": ad.integer("QDate"),
        "since": ad.integer("EnteredCurrentStatus"),
        "started_at": began or None,
        "starts": ad.integer("NumJobStarts"),
        "holds": ad.integer("NumHolds"),
        "exit_code": None if ad.boolean("ExitBySignal") else number("ExitCode"),
        "exit_signal": number("ExitSignal") if ad.boolean("ExitBySignal") else None,
        "memory_mb": {"used": number("MemoryUsage"), "requested": number("RequestMemory")},
        "disk_kb": {"used": number("DiskUsage"), "requested": number("RequestDisk")},
        "goodput_s": round(min(good_s, wall_s)),
        "badput_s": round(max(0, wall_s - good_s)),
    }
