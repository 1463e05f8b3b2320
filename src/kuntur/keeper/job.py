"""One process that the keeper was asked to start, with all that it started in turn."""

import math
import os
import resource
import time

from kuntur.keeper import processes
from kuntur.keeper.cgroups import Cgroup
from kuntur.keeper.messages import Cause, Entry, Exited, Spawn, SpawnFailed, Started, Usage
from kuntur.keeper.tripwires import Tripwire

_RESIDENT_COUNT_ERROR_KIB = 2048


class Job:
    __slots__ = (
        "asked_at",
        "cause",
        "cgroup",
        "ended",
        "exclusive_uid",
        "forks",
        "had_guests",
        "key",
        "kill_at",
        "lease",
        "lease_seconds",
        "mark",
        "memory_limit_mb",
        "note",
        "pid",
        "reaped_system_seconds",
        "reaped_user_seconds",
        "request",
        "started",
        "status",
        "suspended",
        "tripwire",
        "usage",
    )

    def __init__(self, request: Spawn, mark: int, now: float) -> None:
        self.key = request.key
        self.note = request.note
        self.lease = request.lease
        self.lease_seconds = request.lease_seconds
        self.mark = mark
        self.exclusive_uid = request.uid if request.exclusive else None
        self.forks = request.forks
        self.asked_at = now
        self.cgroup: Cgroup | None = None
        self.had_guests = False  # other jobs were started in its cgroup
        self.memory_limit_mb = request.limits.memory_mb if request.limits else 0
        self.request: Spawn | None = request  # only while it is starting
        self.pid = 0
        self.tripwire: Tripwire | None = None
        self.started: Started | None = None
        self.suspended = False
        self.cause = Cause.OWN
        self.kill_at = math.inf
        self.status: int | None = None  # of the first process, once it is reaped
        self.ended: Exited | SpawnFailed | None = None
        self.usage = Usage()
        self.reaped_user_seconds = 0.0
        self.reaped_system_seconds = 0.0

    def roots(self, orphans: list[int]) -> list[int]:
        return [self.pid, *orphans] if self.pid and self.status is None else orphans

    def entry(self) -> Entry:
        stopping = self.cause is not Cause.OWN
        return Entry(self.key, self.note, self.started, self.ended, self.suspended, stopping)

    def count_reaped(self, used: resource.struct_rusage, keepers_peak: processes.OwnPeak) -> None:
        self.reaped_user_seconds += used.ru_utime
        self.reaped_system_seconds += used.ru_stime
        # The kernel's peak includes the keeper's own memory, which the process had until its exec.
        if keepers_peak.is_below(used.ru_maxrss - _RESIDENT_COUNT_ERROR_KIB):
            self.usage.peak_resident_kib = max(self.usage.peak_resident_kib, used.ru_maxrss)

    def measure(self, family: list[int]) -> Cause | None:
        """Bring `usage` up to date. Returns why the job must be killed, if it must."""
        living = {pid: reading for pid in family if (reading := processes.measure(pid))}
        resident_kib = sum(reading.resident_kib for reading in living.values())
        limit_kib, verdict = self.memory_limit_mb << 10, None
        with_memory = {pid for pid, reading in living.items() if reading.resident_kib}
        if self.cgroup and self.cgroup.counts_memory_of(with_memory):
            resident_kib = self.cgroup.resident_kib()
        elif 0 < limit_kib < resident_kib:  # the sum counts shared pages many times, so look closer
            resident_kib = sum(map(processes.own_share_kib, living))
            verdict = Cause.OVER_MEMORY if resident_kib > limit_kib else None
        self._update_usage(list(living.values()), resident_kib)
        return verdict or (self.cgroup.killing() if self.cgroup else None)

    def exit(self, status: int) -> Exited:
        signalled = os.WIFSIGNALED(status)
        if self.cgroup and self.cause is Cause.OWN:
            self.cause = self.cgroup.killing() or Cause.OWN
        if self.cause is Cause.OVER_MEMORY:
            self.usage.peak_resident_kib = max(self.usage.peak_resident_kib, self.memory_limit_mb << 10)
        return Exited(
            key=self.key,
            code=None if signalled else os.WEXITSTATUS(status),
            signal=os.WTERMSIG(status) if signalled else None,
            core_dumped=os.WCOREDUMP(status),
            cause=self.cause,
            usage=self._update_usage([], 0),
            at=time.time(),
            memory_limit_mb=self.memory_limit_mb,
        )

    def _update_usage(self, living: list[processes.Reading], resident: int) -> Usage:
        before = self.usage
        user, system, image = self.reaped_user_seconds, self.reaped_system_seconds, 0
        peak = max(before.peak_resident_kib, resident)
        for reading in living:
            user += reading.user_seconds
            system += reading.system_seconds
            image += reading.image_kib
            peak = max(peak, reading.peak_resident_kib)
        if self.cgroup:  # which also counts children that nobody waited for
            user, system = max((user, system), self.cgroup.cpu_seconds(), key=sum)
        self.usage = Usage(
            user_seconds=max(before.user_seconds, user),
            system_seconds=max(before.system_seconds, system),
            resident_kib=resident,
            peak_resident_kib=peak,
            peak_image_kib=max(before.peak_image_kib, image, peak),
            processes=len(living),
        )
        return self.usage
