"""Where a job stands in the access point's lines, which its ad does not show. `kuntur job why` asks."""

import asyncio
from collections.abc import Callable
from typing import Any

from aiohttp import web

from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.job import Job
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.shapes import LOCAL, Shapes
from kuntur.ap.tunnels import job_id_in
from kuntur.model.identity import Level
from kuntur.model.ids import AttemptId, JobId
from kuntur.net.door import needing
from kuntur.net.serving import answer
from kuntur.net.tasks import now

COMPARED_AT_ONCE = 10_000
TransferPlace = Callable[[AttemptId], int | None]


class Standings:
    def __init__(self, core: AccessPointCore, transfer_place: TransferPlace) -> None:
        self._core, self._transfer_place = core, transfer_place

    def routes(self) -> list[web.RouteDef]:
        return needing(Level.READ, web.get("/v1/jobs/{job}/standing", self._on_standing, allow_head=False))

    async def _on_standing(self, request: web.Request) -> web.Response:
        queue = self._core.at(now()).queue
        return answer(await standing_of(queue, job_id_in(request), self._transfer_place))


async def standing_of(queue: Queue, wanted: JobId, transfer_place: TransferPlace) -> dict[str, Any]:
    """The fields of kuntur.client.why.case.Standing that apply."""
    found: dict[str, Any] = {"access_point": queue.settings.name}
    cluster, job = queue.clusters.get(wanted.cluster), queue.find(wanted)
    if cluster and (factory := cluster.factory) and factory.unmaterialized:
        state = factory.state
        found |= {"next_proc": state.next_proc, "unmade": factory.unmaterialized}
        found |= {"paused": state.pause_reason, "is_crowded_out": cluster in queue.crowded_out}
    if job and job.wait:
        found["resumes_in_s"] = max(0.0, job.wait.until - queue.now.steady)
    if job and job.attempt:
        found["transfer_place"] = transfer_place(job.attempt_id)
    if job and (shape := job.leader.shape):
        if shape.submitter == LOCAL or shape.bar or queue.shapes.obstacle:
            found["is_kept_here"] = True
        else:
            found |= {"shape": shape.id, "ahead": await _count_ahead(queue.shapes, job.leader)}
    return found


async def _count_ahead(shapes: Shapes, job: Job) -> int:
    """Jobs that wait for another reason, as for a machine that the pool lacks, are in nobody's way."""
    own, ahead = job.shape, 0
    assert own
    place = -own.priority, job.cluster.id, job.proc
    for shape in [each for each in shapes.by_submitter.get(own.submitter, ()) if each.place < place]:
        if shape.bar or shape.why not in ("", own.why):
            continue
        if shape.priority > own.priority:
            ahead += shape.count
            continue
        jobs = list(shape.jobs())
        for start in range(0, len(jobs), COMPARED_AT_ONCE):
            ahead += sum(each < job for each in jobs[start : start + COMPARED_AT_ONCE])
            await asyncio.sleep(0)
    return ahead
