"""The access point's HTTP routes for users."""

import asyncio
import contextlib
import itertools
import pwd
import weakref
from collections.abc import AsyncIterator, Generator, Iterable, Iterator
from typing import Any, TypeVar

from aiohttp import web

from kuntur.ap.committer import Committer
from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.job import Job
from kuntur.ap.core.submissions import Accepted
from kuntur.ap.core.summary import summarize
from kuntur.ap.core.veil import Viewer
from kuntur.ap.event_logs import EventLogs
from kuntur.ap.history import History, Past, is_selected
from kuntur.ap.store import Store
from kuntur.classad import Context, parse, truth
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.model.service import service_uid
from kuntur.net.door import needing
from kuntur.net.query import Answerer
from kuntur.net.serving import AUDITED, USER, answer, read, stream
from kuntur.net.tasks import now
from kuntur.protocol import requests

SUBMISSION_BYTES_MAX = 512 << 20

Result = TypeVar("Result")


class Api:
    def __init__(self, core: AccessPointCore, store: Store, committer: Committer, logs: EventLogs) -> None:
        self._core, self._store, self._committer, self._logs = core, store, committer, logs
        self._history = History(store)
        self._submitting: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    def routes(self) -> list[web.RouteDef]:
        return needing(
            Level.WRITE,
            web.post("/v1/clusters", self._reserve),
            web.post("/v1/clusters/lot", self._reserve_lot),
            web.post("/v1/jobs", self._submit),
            web.post("/v1/jobs/lot", self._submit_lot),
            web.post("/v1/jobs/act", self._act),
            web.post("/v1/jobs/edit", self._edit),
        ) + needing(
            Level.READ,
            web.post("/v1/jobs/query", self._query),
            web.post("/v1/jobs/summary", self._summarize),
            web.post("/v1/history/query", self._query_history),
        )

    async def _reserve(self, request: web.Request) -> web.Response:
        return answer({"cluster": (await self._reserved(request[USER], 1))[0]})

    async def _reserve_lot(self, request: web.Request) -> web.Response:
        return answer(await self._reserved(request[USER], (await read(request, requests.Reservations)).count))

    async def _reserved(self, user: str, count: int) -> list[int]:
        _check_owner(user)
        self._refuse_if_troubled()
        clusters = [self._committer.core().submissions.reserve(user) for _ in range(count)]
        await self._committer.committed_unless_troubled()
        self._refuse_if_troubled()
        return clusters

    async def _submit(self, request: web.Request) -> web.Response:
        submission = await read(request, requests.Submission, SUBMISSION_BYTES_MAX)
        [fate] = await self._queue_each(request, [submission])
        if isinstance(fate, Refused):
            raise fate
        return answer(fate._asdict())

    async def _submit_lot(self, request: web.Request) -> web.Response:
        lot = await read(request, requests.Submissions, SUBMISSION_BYTES_MAX)
        return answer(
            [
                {"error": str(fate), "status": fate.status} if isinstance(fate, Refused) else fate._asdict()
                for fate in await self._queue_each(request, lot.submissions)
            ]
        )

    async def _queue_each(
        self, request: web.Request, submissions: list[requests.Submission]
    ) -> list[Accepted | Refused]:
        since, user, ids = self._logs.latest, request[USER], sorted({each.id for each in submissions})
        request[AUDITED] = f"cluster {' '.join(str(each.cluster) for each in submissions)}"
        self._refuse_if_troubled()
        async with contextlib.AsyncExitStack() as held:
            for name in ids:  # in order, so that two lots cannot wait for each other
                await held.enter_async_context(self._submitting.setdefault(name, asyncio.Lock()))
            earlier = await self._store.call(self._store.find_submissions, ids, user)
            fates = await self._change(self._core.submissions.submit_each(submissions, user, earlier))
        await self._logs.written(user, since)
        return fates

    async def _act(self, request: web.Request) -> web.Response:
        since = self._logs.latest
        act = await read(request, requests.Act)
        acted = await self._change(self._core.commands.act(act, request[USER]))
        request[AUDITED] = _described(
            act.action, act, " ".join(f"{n} {it}" for it, n in acted.totals.items() if n)
        )
        await self._logs.written(request[USER], since)
        return answer({"totals": dict(acted.totals), "results": acted.results})

    async def _edit(self, request: web.Request) -> web.Response:
        edit = await read(request, requests.Edit)
        request[AUDITED] = _described("edit", edit, " ".join(edit.changes))
        return answer({"count": await self._change(self._core.commands.edit(edit, request[USER]))})

    async def _change(self, slices: Generator[None, None, Result]) -> Result:
        self._refuse_if_troubled()
        while True:
            self._committer.core()
            try:
                next(slices)
            except StopIteration as done:
                if not await self._committer.committed_unless_troubled():
                    fate = "The request takes effect if that is mended before the access point next stops"
                    raise Refused(f"{self._committer.trouble}. {fate}", 507) from None
                result: Result = done.value
                return result
            await asyncio.sleep(0)

    def _refuse_if_troubled(self) -> None:
        if self._committer.trouble:
            raise Refused(self._committer.trouble, 507)

    def _context(self) -> Context:
        return Context(now().wall, user_maps=self._core.queue.settings.user_maps)

    async def _query(self, request: web.Request) -> web.StreamResponse:
        query = await read(request, requests.Query)
        queue = self._core.at(now()).queue
        answerer = Answerer(query, self._context())
        jobs = itertools.chain.from_iterable(cluster.listed(procs) for cluster, procs in queue.select(query))
        slices = answerer.slices(map(self._viewer(request).sees, filter(queue.holds, jobs)))
        return await stream(request, self._once_committed(slices))

    async def _summarize(self, request: web.Request) -> web.StreamResponse:
        body = await read(request, requests.Summarize)
        core = self._core.at(now())
        slices = summarize(core.queue, core.factories, body, self._viewer(request))
        return await stream(request, self._once_committed(slices))

    def _viewer(self, request: web.Request) -> Viewer:
        return Viewer(request[USER], request[USER] in self._core.queue.settings.superusers)

    async def _once_committed(self, slices: Iterable[list[Any]]) -> AsyncIterator[list[Any]]:
        """Memory runs ahead of the disk, and nobody is told what a crash could take back.

        With a full disk that would mean no answer at all, just when people most need one.
        """
        for items in slices:
            await self._committer.committed_unless_troubled()
            yield items

    async def _query_history(self, request: web.Request) -> web.StreamResponse:
        query, context = await read(request, requests.HistoryQuery), self._context()
        answerer, viewer = Answerer(query, context), self._viewer(request)
        query.owners = list(map(self._core.queue.owner_named, query.owners))
        until = parse(query.until) if query.until else None
        sees_all = until is not None or query.scan_limit is not None
        kind = RecordKind.EPOCH if query.epochs else RecordKind.DEPARTURE
        pages = self._history.pages(kind, requests.Selection() if sees_all else query, query.forwards)
        self._core.queue.select(query)  # refuses a malformed id before the answer begins

        scanned, has_ended = 0, False

        def scan(page: list[Past]) -> Iterator[Job]:
            nonlocal scanned, has_ended
            for job in (viewer.sees(past.job) for past in page):
                if scanned == query.scan_limit or (until and truth(until.evaluate(job, None, context))):
                    has_ended = True
                    return
                if until and context.overrun is until:  # records that are passed over are not paced
                    raise Refused("The expression that ends the scan takes too many steps to evaluate", 422)
                scanned += 1
                if not sees_all or is_selected(job, query):
                    yield job

        async def slices() -> AsyncIterator[list[Any]]:
            async for page in pages:
                for items in answerer.slices(scan(page)):
                    yield items
                if answerer.done or has_ended:
                    return

        return await stream(request, slices())


def _check_owner(user: str) -> None:
    """In a shared pool a job's files are touched as its owner, who must be an ordinary user here."""
    if "@" in user:
        raise Refused(f"{user} is not of this access point's UID_DOMAIN, so cannot own jobs here", 403)
    if service_uid() is None:
        return
    try:
        uid = pwd.getpwnam(user).pw_uid
    except KeyError:
        raise Refused(f"{user} has no account on this access point, so cannot own jobs here", 403) from None
    if uid in (0, service_uid()):
        raise Refused(f"A shared pool runs no job as {user}: submit as an ordinary user", 403)


def _described(verb: str, selection: requests.Selection, more: str) -> str:
    """Values and constraints are left out, since they may hold secrets."""
    named = [*selection.ids[:20], *selection.owners[:20], *["by constraint"] * bool(selection.constraint)]
    return f"{verb} {' '.join(named)}: {more}"
