"""The access point's records of jobs and attempts, for condor_adstash."""

import contextlib

from aiohttp import web

from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.intake import size_of
from kuntur.ap.history import History, Past
from kuntur.ap.store import Store
from kuntur.model.identity import Level
from kuntur.net import feed
from kuntur.net.door import needing
from kuntur.protocol.requests import Selection


class HistoryFeed:
    """A cursor is a record's number, cluster, proc and time, since a restored queue uses numbers again."""

    def __init__(self, store: Store) -> None:
        self._store, self._history = store, History(store)

    def routes(self) -> list[web.RouteDef]:
        return needing(Level.READ, web.get(feed.ROUTE, self._on_page))

    async def _on_page(self, request: web.Request) -> web.Response:
        asked, call = feed.Asked.read(request), self._store.call
        kind = RecordKind.EPOCH if "epochs" in request.query else RecordKind.DEPARTURE
        after, has_gap = await call(self._find, *asked.cursor) if asked.cursor else (0, False)
        found: list[Past] = []
        async with contextlib.aclosing(self._history.pages(kind, Selection(), True, after)) as pages:
            async for page in pages:
                found += page[: asked.limit - len(found)]
                if len(found) == asked.limit:
                    break
        times = await call(self._times, [past.number for past in found])
        ads, cursor, size = [], asked.cursor, 0
        for (number, _, job), time in zip(found, times, strict=True):
            ads.append(ad := job.to_ad())
            if kind is RecordKind.EPOCH:
                ad["EpochWriteDate"] = time
            cursor = number, *job.id, time
            if (size := size + size_of(ad)) >= feed.PAGE_BYTES:
                break
        return feed.page(ads, cursor, has_gap)

    def _find(self, number: int, cluster: int, proc: int, time: int) -> tuple[int, bool]:
        """The number after which to go on, and whether records may have been missed."""
        db = self._store.db
        query = "SELECT number, cluster, proc, time FROM records WHERE number >= ? ORDER BY number LIMIT 1"
        row = db.execute(query, [number]).fetchone()
        if row == (number, cluster, proc, time):
            return number, False
        if row and row[0] > number and row[3] >= time:  # it has been pruned
            return number, row[0] > number + 1
        query = "SELECT number FROM records WHERE time <= ? ORDER BY number DESC LIMIT 1"
        return (db.execute(query, [time]).fetchone() or [0])[0], True

    def _times(self, numbers: list[int]) -> list[int]:
        query = "SELECT coalesce(max(time), 0) FROM records WHERE number = ?"
        return [self._store.db.execute(query, [number]).fetchone()[0] for number in numbers]
