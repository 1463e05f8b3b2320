"""Measuring what running jobs use, and what becomes of those that use too much."""

import math

from msgspec.structs import replace

from kuntur.classad import Ad
from kuntur.ep.core.actions import MeasureDisk
from kuntur.ep.core.attempt import Attempt, Stage
from kuntur.ep.core.lifecycle import Lifecycle
from kuntur.ep.core.notes import Stopping
from kuntur.ep.core.spawning import failure_at
from kuntur.ep.core.turn import Turn
from kuntur.keeper import messages as keeper
from kuntur.model.holds import DISK_SUBCODE, MEMORY_SUBCODE, HoldCode
from kuntur.model.posix import SIGKILL
from kuntur.protocol.claims import Evicted, Failed, Usage

WATCHED_POLL_S = 1.0
NOTABLE_GROWTH = 1.1
"""Memory that has grown by this factor is reported at once, since users' policies act on it."""

_LIMITS = {"Memory": ("MB", MEMORY_SUBCODE), "Disk": ("KB", DISK_SUBCODE)}


def count(attempt: Attempt, used: keeper.Usage) -> None:
    """Take in what the attempt has used since its last start."""
    earlier, before = attempt.earlier, attempt.usage
    attempt.usage = Usage(
        earlier.user_cpu_s + used.user_seconds,
        earlier.system_cpu_s + used.system_seconds,
        max(before.resident_kb, used.peak_resident_kib),
        max(before.image_kb, used.peak_image_kib),
        before.disk_kb,
    )


def over_limit(job: Ad, resource: str, given: int, used: int) -> str:
    unit, asked = _LIMITS[resource][0], job.integer(f"Request{resource}")
    return (
        f"Job has gone over its {resource.lower()} limit: it asked for {asked} {unit},"
        f" was given {given} {unit} and used {used} {unit}"
    )


def _held(attempt: Attempt, resource: str, given: int, used: int) -> Failed:
    reason = over_limit(attempt.job, resource, given, used)
    return failure_at(attempt, reason, HoldCode.JobOutOfResources, _LIMITS[resource][1])


def close_account(attempt: Attempt, exited: keeper.Exited) -> None:
    """Take in the last figures, and what it means if the program was killed for memory."""
    count(attempt, exited.usage)
    if attempt.stopping or exited.cause not in (keeper.Cause.OVER_MEMORY, keeper.Cause.SHORT_OF_MEMORY):
        return
    used_mb = math.ceil(attempt.usage.resident_kb / 1024)
    outcome: Failed | Evicted = _held(attempt, "Memory", exited.memory_limit_mb, used_mb)
    if exited.cause is keeper.Cause.SHORT_OF_MEMORY:
        outcome = Evicted("The machine ran out of memory and killed the job, which was within its request")
    attempt.stopping = Stopping(outcome, SIGKILL, will_rerun=False)


class Meter:
    def __init__(self, turn: Turn, lifecycle: Lifecycle) -> None:
        self._turn = turn
        self._lifecycle = lifecycle

    def begin(self, attempt: Attempt) -> None:
        """A program has started."""
        turn = self._turn
        attempt.measured_at = turn.steady
        if attempt.measure_at == math.inf:
            attempt.report_usage_at = attempt.measure_disk_at = self._after(turn.terms.first_report_s)
        self._plan(attempt)
        turn.wake_at(attempt.measure_disk_at)

    def _after(self, seconds: float) -> float:
        """A whole second, so that jobs share a tick and a request."""
        return math.floor(self._turn.steady) + seconds

    def _plan(self, attempt: Attempt) -> None:
        turn = self._turn
        gap_s = WATCHED_POLL_S if attempt.job.lookup("retryrequestmemory") is not None else turn.terms.poll_s
        attempt.measure_at = self._after(gap_s)
        if attempt.report_usage_at > turn.steady:
            attempt.measure_at = min(attempt.measure_at, attempt.report_usage_at)
        turn.wake_at(attempt.measure_at)

    def tick(self) -> None:
        turn = self._turn
        keys = []
        for attempt in self._lifecycle.attempts.values():
            if attempt.stage is not Stage.RUNNING:
                continue
            if turn.reached(attempt.measure_at):
                keys.append(attempt.key)
                self._plan(attempt)
            if turn.reached(attempt.measure_disk_at):
                attempt.measure_disk_at = math.inf  # until the answer, so that slow walks do not pile up
                turn.actions.append(MeasureDisk(attempt.key))
        if keys:
            turn.actions.append(keeper.Measure(keys))

    def measured(self, attempt: Attempt, used: keeper.Usage) -> None:
        turn, before = self._turn, attempt.usage
        count(attempt, used)
        usage, told = attempt.usage, attempt.reported_usage
        if turn.steady > attempt.measured_at:
            cpu_s = usage.user_cpu_s + usage.system_cpu_s - before.user_cpu_s - before.system_cpu_s
            attempt.load = max(0.0, cpu_s / (turn.steady - attempt.measured_at))
        attempt.measured_at = turn.steady
        grown = usage.resident_kb > told.resident_kb * NOTABLE_GROWTH
        if grown or turn.steady >= attempt.report_usage_at:
            attempt.report_usage_at = self._after(turn.terms.report_s)
            if usage != told:
                self._lifecycle.report(attempt)
        self._enforce(attempt, "Memory", math.ceil(usage.resident_kb / 1024))

    def disk_measured(self, attempt: Attempt, disk_kb: int) -> None:
        turn = self._turn
        gap_s = turn.terms.report_s
        if self._is_watched(attempt, "Disk"):
            gap_s = min(gap_s, turn.terms.poll_s)
        attempt.measure_disk_at = self._after(gap_s)
        turn.wake_at(attempt.measure_disk_at)
        if attempt.stage is Stage.RUNNING and disk_kb > attempt.usage.disk_kb:
            attempt.usage = replace(attempt.usage, disk_kb=disk_kb)
            self._lifecycle.report(attempt)
            self._enforce(attempt, "Disk", disk_kb)

    def _is_watched(self, attempt: Attempt, resource: str) -> bool:
        """Memory is otherwise the keeper's to enforce."""
        is_enforced = resource == "Disk" and self._turn.terms.machine.get("IsEnforcingDiskUsage") is True
        return is_enforced or f"RetryRequest{resource}" in attempt.job

    def _enforce(self, attempt: Attempt, resource: str, used: int) -> None:
        if attempt.claim is None or attempt.stopping or not self._is_watched(attempt, resource):
            return
        given = attempt.claim.slot.amounts[resource]
        if used > given:
            failed = _held(attempt, resource, given, used)
            self._lifecycle.stop(attempt, Stopping(failed, SIGKILL, will_rerun=False))
