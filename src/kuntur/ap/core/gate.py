"""The access point's own say in whether a job starts: START_VANILLA_UNIVERSE, and MaxJobsRunning."""

import re
from functools import lru_cache

from kuntur.ap.core.job import Job
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.own_ad import OwnAd
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.shapes import LOCAL, Shape
from kuntur.classad import CLOCK, Ad, Expr, Stored, truth
from kuntur.model.pacing import SLICE_STEPS, Tab
from kuntur.model.scopes import rescoped
from kuntur.model.states import Universe

_SCOPES = {"job": "MY.", "slot": "TARGET.", "owner": "MY._owner_", "schedd": "MY._schedd_"}


@lru_cache(1)
def _of_job_and_slot(gate: Expr) -> Expr:
    """The expression with the job as MY and the slot as TARGET."""
    return rescoped(gate, _SCOPES)


def job_attributes(gate: Expr | None) -> frozenset[str]:
    """Those that it reads, by which jobs must be told apart."""
    references = _of_job_and_slot(gate).references if gate else None
    return frozenset(references.my | references.bare if references else ())


class _Subject:
    """A job, with what OWNER and SCHEDD say."""

    def __init__(self, job: Job, gate: "Gate") -> None:
        self._job, self._gate = job, gate

    def lookup(self, key: str, /) -> Stored | None:
        if key.startswith("_owner_"):
            return self._gate.of_owner(self._job.cluster.owner, key.removeprefix("_owner_"))
        if key.startswith("_schedd_"):
            return self._gate.access_point.lookup(key.removeprefix("_schedd_"))
        return self._job.lookup(key)


class Gate:
    """Only false stops a job. It costs nothing unless the setting or a user's record is there."""

    def __init__(self, queue: Queue, machines: Machines) -> None:
        self._queue, self._machines = queue, machines
        self._was_in_use = False
        self.access_point = OwnAd(queue)
        self._reviewed_in = -1, 0

    def review(self) -> None:
        """Bar the shapes that no slot would help, so that the central manager is not asked for one."""
        queue, shapes = self._queue, self._queue.shapes
        was_in_use, self._was_in_use = self._was_in_use, bool(queue.users or queue.settings.start_vanilla)
        if not (was_in_use or self._was_in_use):
            return
        state = queue.changes, self._machines.attempts_by_universe["slot"]
        is_stale, self._reviewed_in = self._reviewed_in != state, state
        for shape_id in list(shapes.by_id if is_stale else shapes.changed):
            if (shape := shapes.by_id.get(shape_id)) and shape.bar != (bar := self.objection(shape, None)):
                shape.bar = bar
                shapes.changed.add(shape_id)

    def objection(self, shape: Shape, slot: Ad | None) -> str:
        queue, context, job = self._queue, self._queue.context, shape.first
        gate, owner = queue.settings.start_vanilla, job.cluster.owner
        if (record := queue.users.get(owner)) and shape.submitter != LOCAL:
            limit = record.integer("MaxJobsRunning", -1)
            if 0 <= limit <= self._machines.slots_by_owner[owner]:
                return f"{owner} is at the MaxJobsRunning of {limit} that condor_qusers shows"
        if gate is None or job.lookup("jobuniverse") != Universe.VANILLA:
            return ""
        if slot is None and _of_job_and_slot(gate).references.target:
            return ""
        reads = context.reads = set()
        with Tab(context, SLICE_STEPS):
            verdict = truth(_of_job_and_slot(gate).evaluate(_Subject(job, self), slot, context))
        context.reads = None
        if verdict is not False:
            return ""
        if CLOCK in reads:
            queue.alarms.set(job, queue.now.steady + queue.settings.periodic_interval_s)
        return f"the access point's START_VANILLA_UNIVERSE is false: {gate}"

    def of_owner(self, owner: str, key: str) -> Stored | None:
        if counted := re.fullmatch("(?:jobs|num)(idle|running|held)", key):
            return self.access_point.count(owner, counted[1])
        return owner if key in ("name", "owner") else self._queue.users.get(owner, Ad()).lookup(key)
