"""What jobs asked for, beside what they used."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from kuntur.classad import Stored
from kuntur.client import AccessPoint, Selection
from kuntur.model.holds import DISK_SUBCODE, MEMORY_SUBCODE, HoldCode
from kuntur.model.states import JobStatus
from kuntur.model.wording import MB, UNIT_BYTES

HEADROOM = 1.2
WASTEFUL = 1.5
"""A request is left alone unless it is this many times the suggestion."""
CPU_JUDGED_AFTER_S = 10
"""Times are in whole seconds, so a shorter run says little of how many CPUs it kept busy."""
_LEAST_BYTES = {"Memory": 128 * MB, "Disk": 1024 * MB}

_RUN_S = f"JobStatus == {JobStatus.RUNNING} ? time() - JobCurrentStartExecutingDate : LastRemoteWallClockTime"
_USED = {
    "Cpus": f"({_RUN_S}) >= {CPU_JUDGED_AFTER_S} ? (RemoteUserCpu + RemoteSysCpu) / ({_RUN_S}) : undefined",
    "Memory": "MemoryUsage",
    "Disk": 'ShouldTransferFiles is "NO" ? undefined : DiskUsage',
    "GPUs": "GPUsAverageUsage",
}
_SUBCODES = {"Memory": MEMORY_SUBCODE, "Disk": DISK_SUBCODE}


class Use(NamedTuple):
    """Of one resource, in the unit of its attribute. Use is None where none was measured."""

    resource: str
    requested: float
    """The most that any job asked for."""
    median: float | None
    peak: float | None
    stopped: int
    """How many jobs are held for going over, and so would have used more."""
    suggested: int | None
    """None if the request is about right, or too little is known."""


class Usage(NamedTuple):
    jobs: int
    """Those that have started."""
    running: int
    uses: list[Use]
    median_s: float | None
    longest_s: float | None


def usage_of(access_point: AccessPoint, ids: Sequence[str]) -> Usage:
    selection = Selection(ids, constraint="NumJobStarts > 0")
    columns = {
        "id": "GlobalJobId",
        "status": "JobStatus",
        "run": _RUN_S,
        "over": f"HoldReasonCode == {HoldCode.JobOutOfResources} ? HoldReasonSubCode : 0",
        **{f"Request{resource}": f"Request{resource}" for resource in _USED},
        **_USED,
    }
    jobs = {
        row[0]: dict(zip(columns, row, strict=True))
        for query in (access_point.query(selection), access_point.history(selection))
        for row in query.rows(list(columns.values()))
    }.values()

    def numbers(name: str) -> list[float]:
        return _numbers([job[name] for job in jobs])

    uses = []
    for resource in _USED:
        if requested := max(numbers(f"Request{resource}"), default=0):
            stopped = numbers("over").count(_SUBCODES.get(resource, -1))
            uses.append(_use(resource, requested, numbers(resource), stopped))
    runs, running = numbers("run"), numbers("status").count(JobStatus.RUNNING)
    return Usage(len(jobs), running, uses, median(runs) if runs else None, max(runs, default=None))


def roomier(resource: str, amount: float) -> int:
    """The next round size, in the unit of the resource's attribute: 1, 1.5, 2, 3, 4, 6... MB, GB or TB."""
    wanted = max(amount * UNIT_BYTES[resource], _LEAST_BYTES[resource])
    power: int = 2 ** math.floor(math.log2(wanted))
    rounded = next(step for step in (power, power * 3 // 2, power * 2) if step >= wanted)
    return rounded // UNIT_BYTES[resource]


def _use(resource: str, requested: float, used: list[float], stopped: int) -> Use:
    peak, suggested = max(used, default=None), None
    if stopped:
        suggested = roomier(resource, max(2 * requested, peak or 0))
    elif peak is not None and resource != "GPUs":
        enough = (
            roomier(resource, peak * HEADROOM) if resource in UNIT_BYTES else max(1, math.ceil(peak - 0.25))
        )
        is_too_little = peak > requested and enough > requested
        suggested = enough if is_too_little or requested >= enough * WASTEFUL else None
    return Use(resource, requested, median(used) if used else None, peak, stopped, suggested)


def _numbers(values: list[Stored]) -> list[float]:
    return [value for value in values if isinstance(value, int | float) and abs(value) < 2**62]
