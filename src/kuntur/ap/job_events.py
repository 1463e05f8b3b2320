"""One job's events over HTTP, as they reach its log."""

import os
from collections.abc import AsyncIterator
from typing import Any

from aiohttp import web

from kuntur.ap.agents import Agents
from kuntur.ap.committer import Committer
from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.job import Job
from kuntur.ap.history import History
from kuntur.ap.tunnels import check_ownership, job_id_in
from kuntur.classad import ad_to_wire
from kuntur.eventlog import EventType
from kuntur.eventlog.codec import to_ad
from kuntur.eventlog.records import EVENT_BYTES_MAX, split_records
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.model.ids import JobId
from kuntur.net.door import needing
from kuntur.net.serving import USER, stream
from kuntur.net.tasks import Backoff
from kuntur.protocol.requests import Selection
from kuntur.transfer.agents.base import CHORE_ERRORS, Kept
from kuntur.transfer.chores.tails import Tail, open_tail, read_tail

LOOK_FIRST_S, LOOK_MAX_S = 0.01, 1.0


class JobEvents:
    def __init__(self, core: AccessPointCore, committer: Committer, history: History, agents: Agents) -> None:
        self._core, self._committer, self._history, self._agents = core, committer, history, agents

    def routes(self) -> list[web.RouteDef]:
        return needing(Level.READ, web.get("/v1/jobs/{job}/events", self._on_events, allow_head=False))

    async def _on_events(self, request: web.Request) -> web.StreamResponse:
        job = await self._find(job_id_in(request))
        check_ownership(self._core, job, request[USER])
        context, tail = self._core.queue.context, Kept(Tail)
        if not (name := job.text("UserLog", context)):
            raise Refused(f"Job {job.id} has no event log: submit it with UserLog", 404)
        path = os.path.join(job.text("SUBMIT_Iwd", context) or job.text("Iwd", context), name)
        try:
            await self._agents.of(job.cluster.owner).run(open_tail, tail, path, "/", 0)
        except (*CHORE_ERRORS, ValueError) as error:
            raise Refused(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}", 404) from None
        return await stream(request, self._events(job, tail))

    async def _find(self, wanted: JobId) -> Job:
        if job := self._core.queue.find(wanted):
            return job
        await self._committer.committed_unless_troubled()
        async for page in self._history.pages(RecordKind.DEPARTURE, Selection(ids=[str(wanted)]), False):
            if page:
                return page[0].job
        raise Refused(f"Job {wanted} is neither in the queue nor in the history", 404)

    async def _events(self, job: Job, tail: Kept[Tail]) -> AsyncIterator[list[Any]]:
        agent, unfinished = self._agents.of(job.cluster.owner), b""
        backoff, has_left = Backoff(LOOK_FIRST_S, LOOK_MAX_S), False
        since = job.integer("QDate", self._core.queue.context)  # an old log may hold another job of this id
        while not (has_left and backoff.is_at_longest):
            try:
                more = await agent.run(read_tail, tail, True)
            except CHORE_ERRORS as error:
                raise Refused(f"Cannot read the job's log: {error}", 502) from None
            data = unfinished[-EVENT_BYTES_MAX:] + more
            records, used = split_records(data)
            unfinished = data[used:]
            for record in (each for each in records if (each.cluster, each.proc) == job.id):
                try:
                    event = record.event()
                except ValueError:
                    continue
                if event.time >= since:
                    yield [ad_to_wire(to_ad(event))]
                    if event.type in (EventType.JOB_TERMINATED, EventType.JOB_ABORTED):
                        return
            yield []  # which notices a caller that has left
            was_queued, has_left = not has_left, self._core.queue.find(job.id) is None
            if more or (was_queued and has_left):  # its last event is written after it has left
                backoff.reset()
            else:
                await backoff.pause()
