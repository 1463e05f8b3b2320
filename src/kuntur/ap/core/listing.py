"""Searching the queue and paging through it. Work goes by the cluster wherever its jobs cannot differ."""

import itertools
from collections.abc import Generator, Iterator

from kuntur.ap.core.job import Cluster, Job
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.veil import Viewer
from kuntur.classad import Context, parse, truth
from kuntur.model.pacing import SLICE_ITEMS, sliced
from kuntur.model.states import JobStatus
from kuntur.protocol.overviews import Listing

_SEARCHED = (
    "cmd", "arguments", "args", "jobbatchname", "dagnodename", "owner", "remotehost", "lastremotehost",
    "holdreason",
)  # fmt: skip


class Sieve:
    """A listing's tests, but for its ids, owners and statuses."""

    def __init__(self, listing: Listing, viewer: Viewer, context: Context) -> None:
        self._words = [word.lower() for word in listing.words]
        self._constraint = parse(listing.constraint) if listing.constraint else None
        self._universe, self._viewer, self._context = listing.universe, viewer, context
        self._cluster: Cluster | None = None
        self._unfound: list[str] = []
        self._varying: list[str] = []

    def of_cluster(self, job: Job) -> bool | None:
        """Whether all of this job's cluster passes, or none of it. None if each job must be asked."""
        cluster = job.cluster
        if self._universe is not None and cluster.ad.lookup("jobuniverse") != self._universe:
            return False
        if self._words and cluster is not self._cluster:
            self._cluster, self._varying = cluster, [key for key in _SEARCHED if key in cluster.spellings]
            text = self._text(job, [key for key in _SEARCHED if key not in cluster.spellings])
            self._unfound = [word for word in self._words if word not in text]
        if self._unfound and not self._varying:
            return False
        return None if self._unfound or self._constraint else True

    def passes(self, job: Job) -> bool:
        if (verdict := self.of_cluster(job)) is not None:
            return verdict
        if self._unfound and not all(map(self._text(job, self._varying).__contains__, self._unfound)):
            return False
        constraint = self._constraint
        return not constraint or bool(truth(constraint.evaluate(self._viewer.sees(job), None, self._context)))

    def _text(self, job: Job, keys: list[str]) -> str:
        text = _joined(job, keys)
        if "://" in text:  # nothing else of these is veiled
            text = _joined(self._viewer.sees(job), keys)
        return text.lower()


def _joined(job: Job, keys: list[str]) -> str:
    return "\n".join([value for key in keys if type(value := job.lookup(key)) is str])


def page_of_queue(
    queue: Queue, listing: Listing, viewer: Viewer
) -> Generator[None, None, tuple[list[Job], list[int]]]:
    """The page, the latest cluster first, and how many jobs of each status pass the other tests."""
    sieve, statuses = Sieve(listing, viewer, queue.context), set(listing.statuses or JobStatus)
    page, counts, passed = list[Job](), [0] * (len(JobStatus) + 1), 0
    end = listing.start + listing.limit

    def consider(job: Job) -> None:
        nonlocal passed
        if sieve.passes(job):
            counts[job.status] += 1
            if job.status in statuses:
                if listing.start <= passed < end:
                    page.append(job)
                passed += 1

    def doubtful(clusters: list[tuple[Cluster, list[int] | None]]) -> Iterator[Job]:
        nonlocal passed
        for cluster, procs in clusters:
            first = next(iter(cluster.jobs.values()), None)
            if first is None or (verdict := sieve.of_cluster(first)) is False:
                continue
            if verdict is None or procs is not None:
                yield from cluster.listed(procs)
                continue
            wanted = sum([count for status, count in enumerate(cluster.counts) if status in statuses])
            if wanted and passed < end and passed + wanted > listing.start:
                jobs = (job for job in cluster.jobs.values() if job.status in statuses)
                page.extend(itertools.islice(jobs, max(0, listing.start - passed), end - passed))
            passed += wanted
            counts[:] = map(int.__add__, counts, cluster.counts)

    selected = list(queue.select(listing))[::-1]
    for start in range(0, len(selected), SLICE_ITEMS):
        yield from sliced(consider, doubtful(selected[start : start + SLICE_ITEMS]), queue.context, True)
        yield
    return page, counts
