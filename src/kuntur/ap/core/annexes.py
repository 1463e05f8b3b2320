"""Pilots: the grid jobs that run an annex's execution points. Some wait until there is work for them."""

import math
import re

from kuntur.ap.core.job import IDLE, RUNNING, Cluster, Job, Wait
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.shapes import LOCAL, Shape
from kuntur.classad import Ad, accepts, evaluate
from kuntur.grid.terms import UNUSED
from kuntur.model.identity import annex_owner
from kuntur.model.ids import JobId
from kuntur.model.pacing import SLICE_STEPS, Tab
from kuntur.model.states import Phase
from kuntur.protocol.claims import Evicted

LOOK_EVERY_S = 2.0
SETTLING_S = 5
"""For so long after it has attached, a pilot is still taken to have room."""
REST_AFTER_NO_USE_S = 900
"""For a pilot that was woken and got no job: it may be misjudged, and each try costs its owner."""

_DORMANT = Wait(Phase.SCHEDULED, float("-inf"), "this pilot starts when jobs are waiting that it could run")
_PILOT = re.compile(r"pilot([0-9]{1,10})\.([0-9]{1,10})@")
_REQUESTS = ("Cpus", "Memory", "GPUs")


class Annexes:
    def __init__(self, queue: Queue, machines: Machines, outcomes: Outcomes) -> None:
        self._queue, self._machines, self._outcomes = queue, machines, outcomes
        self._growing: dict[Cluster, None] = {}
        self._look_at = float("-inf")

    @property
    def due(self) -> float | None:
        return self._look_at if self._growing and self._queue.shapes.by_id else None

    def pilot_of(self, peer: str, credential: str) -> Job | None:
        """The one that an annex's link comes from. A credential is good only while its pilots run."""
        named = _PILOT.match(peer)
        job = self._queue.find(JobId(int(named[1]), int(named[2]))) if named else None
        if job and job.attempt and job.cluster.owner == annex_owner(peer):
            return job if job.lookup("annexcredentialid") == credential else None
        return None

    def attached(self, pilot: Job) -> None:
        self._queue.set(pilot, {"AnnexAttachDate": int(self._queue.now.wall)})

    def keeps_back(self, job: Job) -> bool:
        if job.lookup("annexisawake") is True or not job.boolean("AnnexOnDemand", self._queue.context):
            return False
        job.wait, self._growing[job.cluster] = _DORMANT, None
        return True

    def ended(self, job: Job) -> None:
        """Its task has. Whatever its execution point was running has too, so no lease need run out."""
        if job.lookup("annexcredentialid") is None:
            return
        was_woken = job.lookup("annexisawake") is True
        self._queue.set(job, {"AnnexAttachDate": None, "AnnexIsAwake": False if was_woken else None})
        for machine in list(self._machines.by_name.values()):
            if machine.name.startswith(f"pilot{job.id}@") and annex_owner(machine.name) == job.cluster.owner:
                for guest in [each for each in machine.jobs if each.attempt and not each.attempt.outcome]:
                    self._outcomes.conclude(guest, Evicted(f"the annex's pilot, job {job.id}, has ended"))
                for claim in list(machine.claims.values()):
                    self._machines.release_claim(claim)

    def tend(self) -> None:
        queue = self._queue
        if (due := self.due) is None or due > queue.now.steady:
            return
        self._look_at = queue.now.steady + LOOK_EVERY_S
        for cluster in list(self._growing):
            dormant = [job for job in cluster.jobs.values() if job.wait is _DORMANT and job.status == IDLE]
            if not dormant:
                del self._growing[cluster]
                continue
            with Tab(queue.context, SLICE_STEPS):
                wanted = self._wanted(dormant[0]) - sum(map(self._is_coming, cluster.jobs.values()))
                for job in list(filter(self._has_rested, dormant))[: max(0, wanted)]:
                    queue.set(job, {"AnnexIsAwake": True})

    def _wanted(self, pilot: Job) -> int:
        """How many like it would hold those of its owner's jobs that the pool leaves waiting."""
        slot = evaluate(pilot, "AnnexSlot", None, self._queue.context)
        if not isinstance(slot, Ad):
            return 0
        shapes = [shape for shape in self._queue.shapes.by_id.values() if self._suits(shape, slot, pilot)]
        if not pilot.boolean("AnnexSizeIsKnown", self._queue.context):
            return min(1, len(shapes))
        return math.ceil(sum(shape.count * self._share(shape.first, slot) for shape in shapes) - 1e-9)

    def _suits(self, shape: Shape, slot: Ad, pilot: Job) -> bool:
        job, context = shape.first, self._queue.context
        if not shape.why or shape.submitter == LOCAL or job.cluster.owner != pilot.cluster.owner:
            return False
        return accepts(job, slot, context) and accepts(slot, job, context)

    def _share(self, job: Job, slot: Ad) -> float:
        context = self._queue.context
        shares = (job.number(f"Request{name}", context) / max(1, slot.integer(name)) for name in _REQUESTS)
        return min(1.0, max(1 / max(1, slot.integer("Cpus")), *shares))

    def _is_coming(self, job: Job) -> bool:
        if job.status not in (IDLE, RUNNING) or job.wait is _DORMANT:
            return False
        now = self._queue.now.wall
        return now < job.number("AnnexAttachDate", self._queue.context, now) + SETTLING_S

    def _has_rested(self, job: Job) -> bool:
        since_s = self._queue.now.wall - job.number("EnteredCurrentStatus", self._queue.context)
        was_in_vain = job.lookup("annexisawake") is False and job.lookup("exitcode") == UNUSED
        return not was_in_vain or since_s > REST_AFTER_NO_USE_S
