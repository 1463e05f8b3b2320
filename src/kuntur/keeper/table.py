"""The keeper's jobs: what each request, each death and each deadline does to them."""

import math
import os
import signal
import time
from collections import deque
from contextlib import suppress

from kuntur.keeper import marks, processes
from kuntur.keeper.cgroups import Cgroup, Cgroups
from kuntur.keeper.job import Job
from kuntur.keeper.messages import (
    Cause,
    Continue,
    Event,
    Exited,
    Forget,
    Listing,
    Measure,
    Measured,
    Renew,
    Request,
    SetLease,
    SetNote,
    Signal,
    Spawn,
    SpawnFailed,
    Started,
    Stop,
    Suspend,
    boot_time,
)
from kuntur.keeper.tripwires import Tripwires

# A process stuck in the kernel cannot be killed, and must not keep its job's exit from being told.
_DYING_SECONDS_MAX = 5.0
_SUSPEND_PASSES_MAX = 10
_ANY_EXIT = os.WEXITED | os.WNOHANG | os.WNOWAIT


class JobTable:
    """Leaves the jobs to be started in `unborn`, and what the role should hear in `events`."""

    def __init__(self, socket_path: str) -> None:
        self.unborn: deque[Job] = deque()
        self.events: list[Event] = []
        self.due = math.inf  # no deadline is earlier
        self.agents: set[int] = set()  # children that are no job's, and no orphans
        self._keeper = marks.keeper_at(socket_path)
        self._cgroups = Cgroups(self._keeper)
        self._orphanage = processes.Orphanage()
        self._peak = processes.OwnPeak()
        self._serial = 0
        self._by_key: dict[str, Job] = {}  # until forgotten
        self._by_mark: dict[int, Job] = {}  # until ended, oldest first
        self._by_pid: dict[int, Job] = {}  # until ended
        self._by_uid: dict[int | None, Job | None] = {}  # of each slot account, while it has one
        self._dying: dict[Job, float] = {}  # whose first process is gone, and how long to wait for the rest
        self._unmarked: dict[int, float] = {}  # orphans of no known job, and when each was first seen
        self._renewed_at: dict[str, float] = {}
        self._tripwires = Tripwires()

    def listing(self) -> Listing:
        return Listing([job.entry() for job in self._by_key.values()], os.getpid())

    def handle(self, request: Request) -> None:
        if isinstance(request, Spawn):
            self._admit(request)
        elif isinstance(request, Renew):
            last = self._renewed_at.get(request.lease)
            if last is None:
                self.due = 0.0
            self._renewed_at[request.lease] = max(request.at, last or request.at)
        elif isinstance(request, Measure):
            self._measure(request.keys)
        elif (job := self._by_key.get(request.key)) is None:
            return
        elif isinstance(request, Forget):
            del self._by_key[job.key]
            self._kill(job, Cause.KILLED)
        elif isinstance(request, SetNote):
            job.note = request.note
        elif not job.ended:
            self._control(job, request)

    def cgroup_for(self, job: Job) -> Cgroup | None:
        """The one that a job which is about to start is to join."""
        assert job.request
        if host := self._by_key.get(job.request.beside):
            host.had_guests = True
            return host.cgroup
        if job.request.limits and not job.cgroup:
            job.cgroup = self._cgroups.take(job.mark, job.request.limits)
        return job.cgroup

    def forked(self, job: Job, pid: int) -> None:
        """The job has a process, which may not have reached its program yet."""
        if pid != job.pid:
            self._release_process(job)
            job.pid, job.status = pid, None
            job.tripwire = self._tripwires.arm(pid)
            self._by_pid[pid] = job

    def started(self, job: Job) -> None:
        """The job is no longer starting: its program runs, or it was stopped first."""
        job.request = None
        if job.cause is Cause.OWN:
            job.started = Started(job.key, job.pid, time.time())
            self._tell(job, job.started)
        if job.status is not None:
            self._dying[job] = boot_time() + _DYING_SECONDS_MAX
            self._settle()
        elif job.suspended:
            self._suspend(job)

    def failed(self, job: Job, failure: SpawnFailed) -> None:
        self._end(job, failure)

    def abandon(self, job: Job) -> None:
        """End a job that was stopped before it had a process."""
        self._end(job, job.exit(signal.SIGKILL))

    def reap(self) -> None:
        with suppress(ChildProcessError):
            # The child is looked at before it is reaped, while its mark can still be read.
            while dead := os.waitid(os.P_ALL, 0, _ANY_EXIT):
                pid = dead.si_pid
                job = None if pid in self.agents else self._by_pid.get(pid) or self._owner(pid)
                self.agents.discard(pid)
                _, status, used = os.wait4(pid, 0)
                if job is None:
                    continue
                job.count_reaped(used, self._peak)
                if pid == job.pid and job.status is None:
                    job.status = status
                    if job.request is None:
                        self._dying[job] = boot_time() + _DYING_SECONDS_MAX
        self._settle()

    def meet_deadlines(self, now: float) -> None:
        self.due = self._cgroups.expire(now)
        for job in list(self._by_mark.values()):
            if job.cause not in (Cause.OWN, Cause.STOPPED):
                continue
            if now >= self._lease_end(job):
                self._kill(job, Cause.LEASE_EXPIRED)
            elif now >= job.kill_at:
                self._kill(job, Cause.KILLED)
            else:
                self.due = min(self.due, self._lease_end(job), job.kill_at)
        self._settle()

    def _admit(self, request: Spawn) -> None:
        job = self._by_key.get(request.key)
        if job and not job.ended:
            if job.started:
                self.events.append(job.started)
            return
        self._serial += 1
        job = Job(request, marks.make(self._keeper, self._serial), boot_time())
        self._by_key[job.key] = self._by_mark[job.mark] = job
        if job.exclusive_uid is not None:
            self._by_uid[job.exclusive_uid] = job
        self.unborn.append(job)
        self.due = min(self.due, self._lease_end(job))

    def _measure(self, keys: list[str]) -> None:
        orphans = self._orphans()
        jobs = [job for job in map(self._by_key.get, keys) if job and job.started and not job.ended]
        for job in jobs:
            verdict = job.measure(list(processes.family(job.roots(orphans.get(job, [])))))
            if verdict and job.cause is Cause.OWN:
                self._kill(job, verdict)
        self.events.append(Measured({job.key: job.usage for job in jobs}))

    def _control(self, job: Job, request: SetLease | Signal | Stop | Suspend | Continue) -> None:
        match request:
            case SetLease():
                job.lease, job.lease_seconds = request.lease, request.lease_seconds
                self.due = min(self.due, self._lease_end(job))
            case Signal():
                self._signal(job, request.signal)
            case Stop() if request.grace_seconds <= 0 or job.request:
                self._kill(job, Cause.KILLED)
            case Stop():
                if job.cause is Cause.OWN and job.status is None:
                    job.cause = Cause.STOPPED
                job.kill_at = min(job.kill_at, boot_time() + request.grace_seconds)
                self.due = min(self.due, job.kill_at)
                self._signal(job, request.signal)
                self._continue(job)
            case Suspend():
                self._suspend(job)
            case Continue():
                self._continue(job)

    def _lease_end(self, job: Job) -> float:
        return self._renewed_at.get(job.lease, job.asked_at) + job.lease_seconds if job.lease else math.inf

    def _signal(self, job: Job, number: int) -> None:
        if job.started and 0 < number < signal.NSIG:
            first = job.roots([])
            processes.send(map(processes.working_copy, first) if job.forks else first, number)

    def _family(self, job: Job) -> list[int]:
        return list(processes.family(job.roots(self._orphans().get(job, []))))

    def _kill(self, job: Job, cause: Cause) -> None:
        if job.ended or job.status is not None:
            return
        if job.cause is not Cause.LEASE_EXPIRED:
            job.cause = cause
        processes.send(self._family(job), signal.SIGKILL)
        if job.cgroup:
            job.cgroup.kill()

    def _suspend(self, job: Job) -> None:
        job.suspended = True
        stopped: set[int] = set()
        for _ in range(_SUSPEND_PASSES_MAX if job.started else 0):
            fresh = [pid for pid in self._family(job) if pid not in stopped]
            if not fresh:
                break
            processes.send(fresh, signal.SIGSTOP)
            stopped.update(fresh)

    def _continue(self, job: Job) -> None:
        if job.suspended:
            job.suspended = False
            # Children first, or a shell that wakes would find its child stopped, and go on without it.
            processes.send(reversed(self._family(job)), signal.SIGCONT)

    def _owner(self, orphan: int) -> Job | None:
        if self._by_uid and (uid := processes.real_uid(orphan)) in self._by_uid:
            return self._by_uid[uid]  # unlike a mark, a uid can be neither shed nor forged
        job = self._by_mark.get(marks.of(orphan))
        if job is None:
            with suppress(OSError):
                job = self._by_pid.get(os.getsid(orphan))
        return job

    def _orphans(self) -> dict[Job | None, list[int]]:
        orphans: dict[Job | None, list[int]] = {}
        for pid in self._orphanage.pids():
            if pid not in self._by_pid and pid not in self.agents:
                orphans.setdefault(self._owner(pid), []).append(pid)
        return orphans

    def _settle(self) -> None:
        """Kill what outlives a job's first process, and end the job once nothing does."""
        orphans = self._orphans()
        now = boot_time()
        for job, deadline in list(self._dying.items()):
            if left := [*orphans.get(job, []), *(job.cgroup.members() if job.cgroup else [])]:
                processes.send([-job.pid, *processes.family(left)], signal.SIGKILL)
                if now < deadline:
                    self.due = min(self.due, deadline)
                    continue
            del self._dying[job]
            assert job.status is not None
            self._end(job, job.exit(job.status), is_clean=not left and job.cause is Cause.OWN)
        if self._unmarked or None in orphans:
            self._kill_unmarked(orphans.get(None, []), now)

    def _kill_unmarked(self, orphans: list[int], now: float) -> None:
        """An orphan that shed both its mark and its session lives while any job does that may own it."""
        self._unmarked = {pid: self._unmarked.get(pid, now) for pid in orphans}
        oldest = next((job.asked_at for job in self._by_mark.values()), math.inf)
        doomed = [pid for pid, seen_at in self._unmarked.items() if seen_at < oldest]
        doomed += [pid for pid in orphans if self._by_uid and processes.real_uid(pid) in self._by_uid]
        processes.send(list(processes.family(doomed)), signal.SIGKILL)

    def _end(self, job: Job, ending: Exited | SpawnFailed, is_clean: bool = False) -> None:
        job.request, job.ended, job.suspended = None, ending, False
        del self._by_mark[job.mark]
        if self._by_uid.get(job.exclusive_uid) is job:
            self._by_uid[job.exclusive_uid] = None
        self._release_process(job)
        if job.cgroup:
            is_reusable = is_clean and not job.had_guests
            self.due = min(self.due, self._cgroups.give_back(job.cgroup, is_reusable, boot_time()))
            job.cgroup = None
        self._tell(job, ending)

    def _release_process(self, job: Job) -> None:
        if self._by_pid.get(job.pid) is job:
            del self._by_pid[job.pid]
        if job.tripwire:
            self._tripwires.release(job.tripwire)
            job.tripwire = None

    def _tell(self, job: Job, event: Event) -> None:
        if self._by_key.get(job.key) is job:
            self.events.append(event)
