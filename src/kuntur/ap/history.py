"""Reading and bounding the records of past jobs and attempts."""

import itertools
import json
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any, NamedTuple

import msgspec

from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.job import Cluster, Job
from kuntur.ap.core.narrowing import narrowing_of
from kuntur.ap.store import DELETE_CLUSTER_IF_UNUSED, Store
from kuntur.classad import ad_from_wire
from kuntur.model.errors import KunturError, Refused
from kuntur.model.ids import parse_selector
from kuntur.model.states import JobStatus
from kuntur.protocol.requests import Selection

PAGE_FIRST, PAGE_MAX = 16, 500
PRUNE_AT_ONCE = 1000
# A record is made no earlier than the times that these attributes tell of.
_PAST_AT_DEPARTURE = (
    "completiondate",
    "enteredcurrentstatus",
    "qdate",
    "jobstartdate",
    "jobcurrentstartdate",
)
# Each owner once, by hopping through their index.
_OWNERS = """
    WITH RECURSIVE owners (name) AS (
        SELECT min(owner) FROM records
        UNION ALL SELECT (SELECT min(owner) FROM records WHERE owner > name) FROM owners WHERE name NOT NULL
    )"""

Tests = dict[str, list[int | str]]
"""SQL conditions that a record must all meet, each with its parameters."""
Searches = list[Tests]
"""A record is wanted if one finds it. Each has an index that is in order of number, which an OR would not."""


class Past(NamedTuple):
    number: int
    kind: int
    job: Job


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def pages(
        self, kinds: RecordKind, selection: Selection, forwards: bool, after: int | None = None
    ) -> AsyncGenerator[list[Past], None]:
        """The records with the selection's ids or owners, less some that cannot meet its constraint.

        Commits get their turn between pages.
        """
        tests, floors = _implied_by(selection.constraint), narrowing_of(selection.constraint).floors
        named = _named_by(selection)
        try:
            with self._store.reporting_damage():
                if times := [floors[key] for key in _PAST_AT_DEPARTURE if key in floors]:
                    tests["number >= ?"] = [await self._store.call(self._first_since, max(times))]
                searches = [each | tests for each in named] or [tests]
                async for page in self._pages(int(kinds), searches, forwards, after):
                    yield page
        except KunturError as error:
            raise Refused(str(error), 500) from None

    async def _pages(
        self, kinds: int, searches: Searches, forwards: bool, after: int | None
    ) -> AsyncIterator[list[Past]]:
        size, clusters = PAGE_FIRST, dict[int, Cluster]()
        while rows := await self._store.call(
            self._page, kinds, searches, forwards, after, size, set(clusters)
        ):
            page = []
            for number, kind, cluster_id, proc, status, own, ad in rows:
                if cluster_id not in clusters:
                    clusters[cluster_id] = Cluster(cluster_id, ad_from_wire(msgspec.json.decode(ad)))
                page.append(
                    Past(
                        number,
                        kind,
                        Job(clusters[cluster_id], proc, JobStatus(status), msgspec.json.decode(own)),
                    )
                )
            yield page
            after, size = page[-1].number, min(size * 4, PAGE_MAX)
            clusters = {past.job.cluster.id: past.job.cluster for past in page}

    def last_number(self) -> int:
        return int(self._store.db.execute("SELECT coalesce(max(number), 0) FROM records").fetchone()[0])

    def prune(self, keep: int, not_after: int) -> bool:
        """Delete some of the oldest records beyond `keep`, with the clusters that only they needed."""
        db = self._store.db
        oldest = db.execute("SELECT coalesce(min(number), 0) FROM records").fetchone()[0]
        last = min(self.last_number() - max(keep, 1), not_after, oldest + PRUNE_AT_ONCE)
        if not oldest or last < oldest:
            return False
        with self._store.transaction():
            clusters = db.execute("SELECT DISTINCT cluster FROM records WHERE number <= ?", [last]).fetchall()
            db.execute("DELETE FROM records WHERE number <= ?", [last])
            db.executemany(DELETE_CLUSTER_IF_UNUSED, clusters)
        return True

    def _first_since(self, time: int) -> int:
        query = "SELECT min(number + 0) FROM records WHERE time >= ?"  # + 0 has it use the index of times
        return int(self._store.db.execute(query, [time]).fetchone()[0] or self.last_number() + 1)

    def _page(
        self, kinds: int, searches: Searches, forwards: bool, after: int | None, size: int, known: set[int]
    ) -> list[tuple[Any, ...]]:
        found = {
            row[0]: row for tests in searches for row in self._search(kinds, tests, forwards, after, size)
        }
        rows = [found[number] for number in sorted(found, reverse=not forwards)[:size]]
        ads = {
            cluster: self._store.db.execute("SELECT ad FROM clusters WHERE id = ?", [cluster]).fetchone()[0]
            for cluster in {row[2] for row in rows} - known
        }
        return [(*row, ads.get(row[2])) for row in rows]

    def _search(
        self, kinds: int, tests: Tests, forwards: bool, after: int | None, size: int
    ) -> list[tuple[Any, ...]]:
        conditions = ["kind & ?", *tests]
        values = [kinds, *itertools.chain.from_iterable(tests.values())]
        if after is not None:
            conditions.append("number > ?" if forwards else "number < ?")
            values.append(after)
        query = (
            f"SELECT number, kind, cluster, proc, status, own FROM records WHERE {' AND '.join(conditions)}"
        )
        return self._store.db.execute(
            f"{query} ORDER BY number {'ASC' if forwards else 'DESC'} LIMIT ?", [*values, size]
        ).fetchall()


def is_selected(job: Job, selection: Selection) -> bool:
    """What `pages` leaves to the database, for a scan that must see every record."""
    if not selection.ids and not selection.owners:
        return True
    ids = {(job.cluster.id, None), (job.cluster.id, job.proc)}
    return not ids.isdisjoint(map(parse_selector, selection.ids)) or job.cluster.owner in selection.owners


def _named_by(selection: Selection) -> Searches:
    selectors = [parse_selector(text) for text in selection.ids]
    if None in selectors:
        raise Refused(f"{selection.ids[selectors.index(None)]!r} is not the id of a job or a cluster")
    lists: dict[str, list[Any]] = {
        "cluster IN (SELECT value FROM json_each(?))": [s[0] for s in selectors if s and s[1] is None],
        "(cluster, proc) IN (SELECT value >> 32, value & 0xFFFFFFFF FROM json_each(?))": [
            s[0] << 32 | s[1] for s in selectors if s and s[1] is not None
        ],
        "owner IN (SELECT value FROM json_each(?))": selection.owners,
    }
    return [{test: [json.dumps(values)]} for test, values in lists.items() if values]


def _implied_by(constraint: str | None) -> Tests:
    tests: Tests = {}
    narrowing = narrowing_of(constraint)
    for key, column in (("clusterid", "cluster"), ("procid", "proc")):
        if key in narrowing.integers:
            tests[f"{column} = ?"] = [narrowing.integers[key]]
    if (owner := narrowing.texts.get("owner")) and owner.isascii():
        tests[f"owner IN ({_OWNERS} SELECT name FROM owners WHERE name = ? COLLATE NOCASE)"] = [owner]
    return tests
