"""Holding a pool to its promises at every step, by what really happened and not by the cores' own books."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kuntur.ap.core.batch import Batch
from kuntur.ap.core.job import COMPLETED, REMOVED, Job
from kuntur.classad import Ad
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.states import JobStatus
from kuntur.protocol.claims import Stop
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.delegated import Delegated, copies_among
from kuntur.sim.network import REDIAL_MAX_S
from kuntur.sim.observer import Observer
from kuntur.sim.sandboxes import Sandbox
from kuntur.sim.sharing import GUEST
from kuntur.sim.world import Process, World

RECOVERY_S = 3 * REDIAL_MAX_S
"""How long after a fault the roles may take to find each other again."""
LEASE_SURE = 0.6
"""Renewals are a third of a lease apart, so trouble that is shorter than this part of it costs nothing."""


class Seen(NamedTuple):
    """A job, as a transaction left it."""

    status: JobStatus
    epoch: int
    has_attempt: bool
    holds: object
    completions: object
    exit_code: object
    is_follower: bool
    """It is part of a parallel job, whose first job has all the events and the history."""


class Ledger:
    """What one access point has committed."""

    def __init__(self) -> None:
        self.queue: dict[JobId, Seen] = {}
        self.departed: dict[JobId, Seen] = {}
        self.factories: set[int] = set()
        self.events: dict[str, list[str]] = {}
        self.fates: dict[AttemptId, Fate] = {}
        self.stopped: set[AttemptId] = set()
        """An attempt may be stopped before it has reached its machine, and so before it has a fate."""
        self.delegated = Delegated()

    def latest(self, job: JobId) -> Seen | None:
        return self.queue.get(job) or self.departed.get(job)


class Fate:
    """What really became of an attempt that reached a machine."""

    def __init__(self, sandbox: Sandbox, began_at: float) -> None:
        self.sandbox, self.began_at = sandbox, began_at
        self.has_run = self.is_spoiled = self.was_held = self.is_delivered = self.is_accepted = False
        self.code: int | None = None


class _Trouble(NamedTuple):
    processes: list[Process]
    start: float
    end: float
    is_freeze: bool


class Referee(Observer):
    checks_cores = True

    def __init__(self, world: World) -> None:
        self._world = world
        self.on_turning_point: Callable[[Sandbox], None] = lambda _: None
        """Is told when an attempt reaches a machine, and when its program ends."""
        self._ledgers: dict[AccessPoint, Ledger] = {}
        self._running: dict[Sandbox, None] = {}
        self._troubles: list[_Trouble] = []

    def ledger(self, access_point: AccessPoint) -> Ledger:
        if access_point not in self._ledgers:
            self._ledgers[access_point] = Ledger()
        return self._ledgers[access_point]

    def troubled(self, processes: Iterable[Process], seconds: float, is_freeze: bool = False) -> None:
        """These processes are out of touch from now, which may cost their jobs a lease."""
        now = self._world.time
        self._troubles.append(_Trouble(list(processes), now, now + seconds + RECOVERY_S, is_freeze))

    def acknowledged(self, access_point: AccessPoint, cluster: int, count: int) -> None:
        ledger = self.ledger(access_point)
        is_there = all(ledger.latest(JobId(cluster, proc)) for proc in range(count))
        assert is_there or cluster in ledger.factories, (
            f"cluster {cluster} was acknowledged, and is not stored"
        )

    def removed(self, access_point: AccessPoint, job: JobId) -> None:
        seen = self.ledger(access_point).latest(job)
        assert seen and seen.status == REMOVED, f"{job} was said to be removed, and is stored as {seen}"

    def restored(self, access_point: AccessPoint) -> None:
        found, wanted = _see(_jobs_of(access_point)), self.ledger(access_point).queue
        assert found == wanted, f"the queue was committed as {wanted}, and came back as {found}"

    def decided(self, access_point: AccessPoint, batch: Batch) -> Callable[[], None]:
        queue, departed = _see(_jobs_of(access_point)), _see(batch.departed)
        copies = copies_among([*_jobs_of(access_point), *batch.departed])

        def on_commit() -> None:
            delegated = self.ledger(access_point).delegated
            delegated.note_copies(copies)
            self._committed(access_point, batch, queue, departed)
            delegated.check_copies(job for job in queue if queue[job].status not in (COMPLETED, REMOVED))

        return on_commit

    def delivered(self, access_point: AccessPoint, attempt: AttemptId, is_whole: bool) -> None:
        ledger = self.ledger(access_point)
        fate, seen = ledger.delegated.tasks.get(attempt) or ledger.fates[attempt], ledger.latest(attempt.job)
        run = fate.sandbox.run if isinstance(fate, Fate) else attempt
        assert is_whole, f"the output of {attempt} was not whole when it was put in place"
        assert seen and seen.epoch == run.epoch, f"the output of {attempt} is stale, and was put in place"
        fate.is_delivered = True

    def opened(self, sandbox: Sandbox) -> None:
        ledger, attempt = self.ledger(sandbox.access_point), sandbox.attempt
        assert attempt not in ledger.fates, f"{attempt} was sent out twice"
        ledger.fates[attempt] = Fate(sandbox, self._world.time)
        seen = ledger.latest(attempt.job)
        assert seen and seen.epoch >= attempt.epoch, f"{attempt} was sent out before it was committed"
        self.on_turning_point(sandbox)

    def spawned(self, sandbox: Sandbox) -> None:
        fate, machine = self._fate(sandbox), sandbox.machine
        fate.has_run, fate.code = True, None
        for other in self._running:
            is_same_job = (other.access_point, other.attempt.job) == (
                sandbox.access_point,
                sandbox.attempt.job,
            )
            if is_same_job and (other.run != sandbox.run or other is sandbox):
                may_overlap = self._may_outlive_lease(other) or self._may_outlive_lease(sandbox)
                assert may_overlap, f"{other.attempt} and {sandbox.attempt} are running at once"
        self._running[sandbox] = None
        for resource in () if machine.terms.local else ("Cpus", "Memory"):
            jobs = [each.job for each in self._running if each.machine is machine]
            used = sum(job.integer(f"Request{resource}") for job in jobs)
            total = sum(slot.amounts[resource] for slot in machine.terms.slots)
            assert used <= total, f"{machine.name} is overcommitted: {used} of {total} {resource}"

    def exited(self, sandbox: Sandbox, code: int | None) -> None:
        del self._running[sandbox]
        self._fate(sandbox).code = code
        self.on_turning_point(sandbox)

    def spoiled(self, sandbox: Sandbox) -> None:
        self._fate(sandbox).is_spoiled = True

    def _fate(self, sandbox: Sandbox) -> Fate:
        return self._ledgers[sandbox.access_point].fates[sandbox.attempt]

    def _committed(
        self, access_point: AccessPoint, batch: Batch, queue: dict[JobId, Seen], departed: dict[JobId, Seen]
    ) -> None:
        ledger = self.ledger(access_point)
        ledger.factories.update(batch.writes.factories)
        for path, texts in batch.writes.events.items():
            ledger.events.setdefault(path, []).extend(texts)
        for _, message in batch.sends:
            if isinstance(message, Stop):
                ledger.stopped.add(message.attempt)
        for job, now in (queue | departed).items():
            before = ledger.queue.pop(job, None)
            if now != before:
                assert job not in ledger.departed, f"{job} came back after it had left the queue"
                access_point.note("commits", job, now.status.name.lower(), "in epoch", now.epoch)
                if before:
                    self._judge(ledger, job, before, now)
        assert not ledger.queue, f"{list(map(str, ledger.queue))} vanished"
        for job, now in departed.items():
            assert now.status in (COMPLETED, REMOVED), f"{job} left the queue without ending"
        ledger.queue = queue
        ledger.departed |= departed

    def _judge(self, ledger: Ledger, job: JobId, before: Seen, now: Seen) -> None:
        attempt = AttemptId(*job, before.epoch)
        fate = ledger.fates.get(attempt)
        if before.status in (COMPLETED, REMOVED):
            assert now.status in (before.status, REMOVED), f"{job} went on after its end"
        if not fate:
            if now.completions != before.completions:
                ledger.delegated.accept(attempt, now.exit_code)
            ledger.delegated.judge(attempt, now.holds != before.holds, now.epoch != before.epoch)
            return
        if now.completions != before.completions:
            assert fate.code is not None, f"a result was accepted that {attempt} did not produce"
            assert not fate.is_accepted, f"the result of {attempt} was accepted twice"
            assert now.exit_code == fate.code, f"{attempt} exited with {fate.code}, not {now.exit_code}"
            assert fate.is_delivered or not fate.sandbox.transfers, f"{attempt} was accepted without output"
            fate.is_accepted = True
        if now.holds != before.holds:
            fate.was_held = True
        if now.epoch == before.epoch or fate.is_accepted or fate.is_spoiled:
            return
        if (nodes := fate.sandbox.job.integer("CurrentHosts")) > 1:
            self._judge_nodes(fate, nodes)
            return
        assert not fate.is_delivered, f"{job} runs again, though the output of {attempt} was put in place"
        assert self._is_excused(fate), f"{job} runs again, though nothing was wrong with {attempt}"

    def _judge_nodes(self, first: Fate, nodes: int) -> None:
        """A parallel job runs again."""
        attempt, known = first.sandbox.attempt, self.ledger(first.sandbox.access_point).fates
        fates = [known.get(attempt._replace(epoch=attempt.epoch - index)) for index in range(nodes)]
        has_won = first.is_delivered and "ParallelShutdownPolicy" not in first.sandbox.job
        assert not has_won or first.was_held, f"{attempt.job} runs again, though node 0 ended it"
        if first.code and self._troubles:
            return  # another node may have been out of touch as it failed
        is_excused = any(each is None or each.is_spoiled or self._is_excused(each) for each in fates)
        assert is_excused, f"{attempt.job} runs again, though nothing was wrong with any node of {attempt}"

    def _is_excused(self, fate: Fate) -> bool:
        may_outgrow = "RetryRequestMemory" in fate.sandbox.job
        is_unwanted = Ad(fate.sandbox.machine.terms.machine).evaluate("MayEvict", fate.sandbox.job) is True
        is_unwanted = is_unwanted or fate.sandbox.job.lookup("acctgroupuser") == GUEST
        is_stopped = fate.was_held or fate.sandbox.attempt in self.ledger(fate.sandbox.access_point).stopped
        return not fate.has_run or is_stopped or may_outgrow or is_unwanted or self._may_have_lost_lease(fate)

    def _may_have_lost_lease(self, fate: Fate) -> bool:
        sandbox = fate.sandbox
        ours = (sandbox.machine, sandbox.access_point)
        troubles = [each for each in self._troubles if any(process in ours for process in each.processes)]
        lease_s = sandbox.job.real("JobLeaseDuration")
        troubles = [each for each in troubles if each.end > fate.began_at - lease_s]
        if _is_at_home(sandbox) and all(each.is_freeze for each in troubles):
            return False  # closing a laptop loses nothing
        return sum(min(each.end, self._world.time) - each.start for each in troubles) > lease_s * LEASE_SURE

    def _may_outlive_lease(self, sandbox: Sandbox) -> bool:
        """A frozen keeper kills nothing, and a job under its access point's own master has no lease."""
        is_frozen = sandbox.machine.host.frozen_until + RECOVERY_S > self._world.time
        return is_frozen or (_is_at_home(sandbox) and self._may_have_lost_lease(self._fate(sandbox)))


def _is_at_home(sandbox: Sandbox) -> bool:
    return sandbox.machine.host is sandbox.access_point.host


def _jobs_of(access_point: AccessPoint) -> list[Job]:
    return [job for cluster in access_point.core.queue.clusters.values() for job in cluster.jobs.values()]


def _see(jobs: list[Job]) -> dict[JobId, Seen]:
    return {
        job.id: Seen(
            job.status,
            job.epoch,
            job.attempt is not None,
            job.lookup("numholds"),
            job.lookup("numjobcompletions"),
            job.lookup("exitcode"),
            job is not job.leader,
        )
        for job in jobs
    }
