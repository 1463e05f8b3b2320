"""The queue at a glance: what runs, why the rest does not, and the latest clusters."""

import heapq
import itertools
from collections.abc import Generator, Iterator
from typing import NamedTuple

from kuntur.ap.core.job import HELD, RUNNING, SUSPENDED, Job
from kuntur.ap.core.queue import Queue
from kuntur.model.pacing import SLICE_ITEMS

SHOWN_MAX = 6
_LOOKS_AT_ONCE = 10 * SLICE_ITEMS


class Alike(NamedTuple):
    job: Job
    """One that stands for them all."""
    jobs: int


class Glance(NamedTuple):
    running: list[Job]
    stalled: list[Alike]
    """The largest lots of jobs that wait, or are held, for one reason."""
    latest: list[Job]
    """A job of each cluster, less the nodes of DAGs."""


def glance(queue: Queue) -> Generator[None, None, Glance]:
    running, held = list[Job](), dict[tuple[str, str], list[Job]]()
    for seen, job in enumerate(_maybe_running_or_held(queue), 1):
        if job.status == HELD:
            held.setdefault((job.cluster.owner, str(job.lookup("holdreasoncode"))), []).append(job)
        elif job.attempt:
            running.append(job)
        if seen % _LOOKS_AT_ONCE == 0:
            yield
    lots = [Alike(jobs[-1], len(jobs)) for jobs in held.values()]
    lots += [Alike(shape.first, shape.count) for shape in queue.shapes.by_id.values() if shape.first]
    firsts = (
        next(iter(cluster.jobs.values()))
        for cluster in reversed(queue.clusters.values())
        if cluster.jobs and cluster.ad.lookup("dagmanjobid") is None
    )
    stalled = heapq.nlargest(SHOWN_MAX, lots, lambda lot: lot.jobs)
    return Glance(running, stalled, list(itertools.islice(firsts, SHOWN_MAX)))


def _maybe_running_or_held(queue: Queue) -> Iterator[Job]:
    for cluster in list(queue.clusters.values()):
        counts = cluster.counts
        if counts[RUNNING] or counts[SUSPENDED] or counts[HELD]:
            yield from cluster.listed(None)
