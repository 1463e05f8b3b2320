"""A batch system that runs its tasks in time, and all that goes wrong between it and the access points."""

import functools
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from kuntur.ap.core.grid_sites import Collect, Errand, Submit, Survey
from kuntur.grid.terms import TaskState, Trouble
from kuntur.model.holds import HoldCode
from kuntur.model.ids import AttemptId, JobId
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.batch_system import DOWN, Answer, BatchSystem
from kuntur.sim.delegated import TaskFate
from kuntur.sim.faults import OUTAGE_MAX_S, Faults
from kuntur.sim.referee import Referee
from kuntur.sim.world import Host, Process, Sleep

ROUTES = """
DAEMON_LIST = SCHEDD JOB_ROUTER
GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE = 3
JOB_ROUTER_ROUTE_NAMES = Near Far
JOB_ROUTER_ROUTE_Near @=end
UNIVERSE vanilla
MaxJobs = 3
REQUIREMENTS Route =?= "near"
@end
JOB_ROUTER_ROUTE_Far @=end
GridResource = "batch slurm"
MaxIdleJobs = 1
REQUIREMENTS Route =?= "far"
@end
"""
GRID = "universe = grid\ngrid_resource = batch slurm"
WAYS = (GRID, GRID, '+Route = "near"', '+Route = "far"')

_LOST = Trouble("the connection was closed")
_REFUSAL = Trouble("no such partition", hold_code=HoldCode.Unspecified)
_BAD_ENDS: tuple[TaskState, ...] = ("lost", "failed", "missing")
_RECORD = "record a submission"


class _Sent(NamedTuple):
    access_point: AccessPoint
    owner: str
    attempt: AttemptId


class OtherCluster(Process):
    """All the access points of a pool share it."""

    def __init__(self, faults: Faults, referee: Referee, random: Random) -> None:
        super().__init__(Host(faults.world, "cluster"), "batch")
        self._faults, self._referee, self._random = faults, referee, random
        self.on_turning_point: Callable[[AccessPoint, JobId], None] = lambda *_: None
        """Is told when a task arrives, and when it ends."""
        self._system = BatchSystem()
        self._sent: dict[str, _Sent] = {}
        self._fault_rate = random.choice((0, 0.05, 0.2))
        self._latency_max_s = random.choice((0.05, 0.5, 3))
        self._down_until = 0.0
        self._let_down: set[AccessPoint] = set()

    def serve(self, access_point: AccessPoint) -> None:
        access_point.on_errand = lambda errand: access_point.begin(self._run(access_point, errand))

    def heal(self) -> None:
        self._fault_rate = 0

    def leftovers(self) -> dict[str, _Sent]:
        return {tag: self._sent[tag] for tag in self._system.tasks}

    def may_have_litter_of(self, access_point: AccessPoint) -> bool:
        """What a crash or an outage leaves there is cleared away only when the system is next used."""
        return access_point.life > 0 or access_point in self._let_down

    def _goes_wrong(self, weight: float = 1) -> bool:
        return self._random.random() < self._fault_rate * weight

    async def _run(self, access_point: AccessPoint, errand: Errand) -> None:
        await Sleep(self._random.uniform(0.001, self._latency_max_s))
        access_point.step("run an errand")
        answer = self._answer(access_point, errand)
        await Sleep(self._random.uniform(0.001, self._latency_max_s))
        if self._goes_wrong():
            self.note("loses an answer to", access_point.name)
            answer = Answer(errand, _LOST)
        if answer.trouble:
            self._let_down.add(access_point)
        elif isinstance(errand, Collect):
            answer.moves = [access_point.files.fetch(errand.task.attempt)]
        access_point.step(_RECORD if answer.task_id else "hear an answer")
        answer.give(access_point.ready().delegation.grid)

    def _answer(self, access_point: AccessPoint, errand: Errand) -> Answer:
        system, now = self._system, self.world.time
        if now >= self._down_until and self._goes_wrong():
            seconds = self._random.uniform(0, self._random.choice((3, OUTAGE_MAX_S)))
            self.note("is unreachable", f"for {seconds:.2f} s")
            self._down_until = now + seconds
        system.trouble = DOWN if now < max(self._down_until, access_point.host.unplugged_until) else None
        if system.trouble:
            return system.answer(errand)
        if isinstance(errand, Survey):
            if self._goes_wrong(3):  # its tasks ignore a warning
                errand = errand._replace(orders=errand.orders._replace(warn={}))
            self.note(
                "is surveyed by", access_point.name, "with orders to warn, kill, forget:", list(errand.orders)
            )
        elif isinstance(errand, Collect):
            assert errand.task.tag in system.tasks or not errand.task.is_current, "an output was deleted"
        elif self._goes_wrong():
            self.note("refuses", errand.task.attempt)
            return Answer(errand, _REFUSAL)
        else:
            self._admit(access_point, errand)
        return system.answer(errand)

    def _admit(self, access_point: AccessPoint, submit: Submit) -> None:
        tag, attempt, ledger = submit.task.tag, submit.task.attempt, self._referee.ledger(access_point)
        delegated, seen = ledger.delegated, ledger.latest(attempt.job)
        self.note("takes", attempt, "of", access_point.name, "as", tag)
        assert seen and seen.epoch >= attempt.epoch, f"{attempt} was sent out before it was committed"
        assert attempt not in delegated.tasks, f"{attempt} was submitted twice"
        for other in filter(self._system.is_live, self._system.tasks):
            its_access_point, _, rival = self._sent[other]
            if its_access_point is access_point and rival.cluster not in delegated.forced:
                is_same_job = delegated.original(rival.job) == delegated.original(attempt.job)
                assert not is_same_job, f"{rival} and {attempt} are in the batch system at once"
        self._sent[tag] = _Sent(access_point, submit.site.owner, attempt)
        fate = delegated.tasks[attempt] = TaskFate()
        self.begin(self._live(tag, fate, submit.job.text("Args")))
        self.on_turning_point(access_point, attempt.job)
        if self._goes_wrong(3):
            self._faults.crash_before(access_point, _RECORD)

    async def _live(self, tag: str, fate: TaskFate, arguments: str) -> None:
        """The arguments are the seconds that it runs for, and the exit codes that it picks from."""
        random, (seconds, *codes), sent = self._random, arguments.split(), self._sent[tag]
        # Decided now, since most tasks end after the pool has healed.
        ends_badly, is_late = self._goes_wrong(2), self._goes_wrong(2)
        await Sleep(random.uniform(0.001, random.choice((1, 15))))
        if not self._system.is_live(tag):
            return
        self._become(tag, "running")
        await Sleep(float(seconds))
        if not self._system.is_live(tag):
            return
        self.on_turning_point(sent.access_point, sent.attempt.job)
        if ends_badly:
            fate.is_spoiled = True
            self._become(tag, random.choice(_BAD_ENDS))
            return
        fate.code = int(random.choice(codes))
        show_result = functools.partial(self._become, tag, "exited", fate.code)
        if is_late:  # as on a network file system
            self._become(tag, "missing")
            self.after(random.uniform(1, 20), show_result)
        else:
            show_result()

    def _become(self, tag: str, state: TaskState, code: int | None = None) -> None:
        if tag in self._system.tasks:
            self.note("has", tag, state)
            self._system.become(tag, state, code)
