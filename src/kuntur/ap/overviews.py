"""The private routes behind the dashboard. They keep no state, so they cost nothing between requests."""

import asyncio
import functools
from collections import Counter
from collections.abc import Generator
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.glance import glance
from kuntur.ap.core.job import Job
from kuntur.ap.core.listing import Sieve, page_of_queue
from kuntur.ap.core.veil import Viewer
from kuntur.ap.history import History, Past
from kuntur.ap.store import Store
from kuntur.classad import Context
from kuntur.model.identity import Level
from kuntur.model.pacing import sliced
from kuntur.model.states import JobStatus
from kuntur.net.door import needing
from kuntur.net.query import project
from kuntur.net.serving import USER, answer, read
from kuntur.net.tasks import now
from kuntur.protocol.overviews import Listing, Runs

Result = TypeVar("Result")

SEARCHED_AT_ONCE = 10_000
RUNS_AT_ONCE = 4000
"""Commits wait while the database reads these."""
_OF_RUNS = ("jobcurrentstartdate", "cpusprovisioned", "gpusprovisioned")
_OF_LOTS = ["clusterid", "procid", "owner", "jobstatus", "phasereason", "holdreasoncode"]
_OF_CLUSTERS = ["clusterid", "owner", "cmd", "jobbatchname", "qdate", "dag_nodestotal", "dag_nodesdone"]


class _Run(msgspec.Struct):
    """What is read of a record's own attributes. Users can edit them, so they may be anything."""

    began_at: Any = msgspec.field(name="JobCurrentStartDate", default=None)
    cores: Any = msgspec.field(name="CpusProvisioned", default=None)
    gpus: Any = msgspec.field(name="GPUsProvisioned", default=None)
    exit_code: Any = msgspec.field(name="ExitCode", default=None)


class _Verdict(msgspec.Struct):
    """What is read of a cluster's attributes."""

    success_code: Any = msgspec.field(name="JobSuccessExitCode", default=0)


class Overviews:
    def __init__(self, core: AccessPointCore, store: Store) -> None:
        self._core, self._store, self._history = core, store, History(store)

    def routes(self) -> list[web.RouteDef]:
        return needing(
            Level.READ,
            web.post("/v1/jobs/glance", self._glance),
            web.post("/v1/jobs/listing", self._list_queue),
            web.post("/v1/history/listing", self._list_history),
            web.post("/v1/history/runs", self._runs),
        )

    def _viewer(self, request: web.Request) -> Viewer:
        return Viewer(request[USER], request[USER] in self._core.queue.settings.superusers)

    async def _glance(self, request: web.Request) -> web.Response:
        viewer, seen = self._viewer(request), await _in_turns(glance(self._core.at(now()).queue))
        running = Counter(
            (job.cluster.owner, tuple(_amount(job.lookup(key)) for key in _OF_RUNS)) for job in seen.running
        )
        return answer(
            {
                "running": [
                    (owner, began_at, cores * count, gpus * count)
                    for (owner, (began_at, cores, gpus)), count in running.items()
                ],
                "stalled": [(project(viewer.sees(job), _OF_LOTS), count) for job, count in seen.stalled],
                "latest": [_cluster_of(viewer.sees(job)) for job in seen.latest],
            }
        )

    async def _list_queue(self, request: web.Request) -> web.Response:
        listing, viewer = await read(request, Listing), self._viewer(request)
        jobs, counts = await _in_turns(page_of_queue(self._core.at(now()).queue, listing, viewer))
        total = sum(counts[status] for status in JobStatus if status in (listing.statuses or JobStatus))
        end = listing.start + listing.limit
        return _page(jobs, listing, viewer, counts, end if end < total else None)

    async def _list_history(self, request: web.Request) -> web.Response:
        """Here `start` is a record's number. A page may be short, as a search goes only so far at once."""
        listing, viewer, queue = await read(request, Listing), self._viewer(request), self._core.queue
        listing.owners = list(map(queue.owner_named, listing.owners))
        context = Context(now().wall, user_maps=queue.settings.user_maps)
        sieve, found, searched = Sieve(listing, viewer, context), list[Past](), 0

        def consider(past: Past) -> None:
            if past.job.status in (listing.statuses or JobStatus) and sieve.passes(past.job):
                found.append(past)

        resumes_at = None
        async for page in self._history.pages(RecordKind.DEPARTURE, listing, False, listing.start or None):
            for _ in sliced(consider, page, context, may_refuse=True):
                await asyncio.sleep(0)
            searched += len(page)
            if len(found) > listing.limit or searched >= SEARCHED_AT_ONCE:
                is_full = len(found) > listing.limit
                resumes_at = found[listing.limit].number + 1 if is_full else page[-1].number
                break
        return _page([past.job for past in found[: listing.limit]], listing, viewer, None, resumes_at)

    async def _runs(self, request: web.Request) -> web.Response:
        return answer(await self._store.call(self._read_runs, await read(request, Runs)))

    def _read_runs(self, wanted: Runs) -> dict[str, Any]:
        """Rows of number, time, owner, how the job left if it did, and the start, cores and GPUs of a run."""
        last, decode = self._history.last_number(), msgspec.json.Decoder(_Run).decode
        if wanted.after is None:
            which, bound = "number < ? ORDER BY number DESC", wanted.before or last + 1
        else:
            which, bound = "number > ? ORDER BY number", wanted.after
        query = f"SELECT number, time, owner, kind, status, cluster, own FROM records WHERE {which} LIMIT ?"
        success_code = functools.cache(self._success_code)
        rows, departure, epoch = [], int(RecordKind.DEPARTURE), int(RecordKind.EPOCH)
        with self._store.reporting_damage():
            for number, time, owner, kind, status, cluster, own in self._store.db.execute(
                query, [bound, RUNS_AT_ONCE]
            ):
                run = decode(own)
                ending = _ending(status, run.exit_code == success_code(cluster)) if kind & departure else None
                used = (_amount(run.cores), _amount(run.gpus)) if kind & epoch else (0, 0)
                rows.append((number, time, owner, ending, _amount(run.began_at), *used))
        return {"rows": rows, "last": last, "has_more": len(rows) == RUNS_AT_ONCE}

    def _success_code(self, cluster: int) -> object:
        [ad] = self._store.db.execute("SELECT ad FROM clusters WHERE id = ?", [cluster]).fetchone()
        return msgspec.json.decode(ad, type=_Verdict).success_code


def _amount(value: object) -> float:
    return value if isinstance(value, (int, float)) and 0 <= value < 2**40 else 0


def _ending(status: int, has_succeeded: bool) -> str:
    return "removed" if status == JobStatus.REMOVED else "succeeded" if has_succeeded else "failed"


def _cluster_of(job: Job) -> dict[str, Any]:
    cluster = job.cluster
    left, unmade = cluster.departed, cluster.unmaterialized
    return {"ad": project(job, _OF_CLUSTERS), "counts": cluster.counts, "left": left, "unmade": unmade}


def _page(
    jobs: list[Job], listing: Listing, viewer: Viewer, counts: list[int] | None, following: int | None
) -> web.Response:
    keys = [name.lower() for name in listing.projection]
    ads = [project(viewer.sees(job), keys) for job in jobs]
    return answer({"jobs": ads, "counts": counts, "next": following})


async def _in_turns(slices: Generator[None, None, Result]) -> Result:
    while True:
        try:
            next(slices)
        except StopIteration as done:
            result: Result = done.value
            return result
        await asyncio.sleep(0)
