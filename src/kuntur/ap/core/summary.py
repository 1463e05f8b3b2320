"""Counting jobs by cluster and status, for condor_q's table of batches."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from kuntur.ap.core.factory import Factories
from kuntur.ap.core.job import DERIVED, Cluster, Job
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.veil import Viewer
from kuntur.classad import parse, to_wire, truth
from kuntur.model.pacing import SLICE_ITEMS, sliced
from kuntur.protocol.requests import Summarize


def summarize(
    queue: Queue, factories: Factories, request: Summarize, viewer: Viewer
) -> Iterator[list[dict[str, Any]]]:
    """Slices of what kuntur.client calls groups."""
    constraint = parse(request.constraint) if request.constraint else None
    keys = [name.lower() for name in request.group_by]

    meeting: dict[Cluster, set[int]] = {}

    def test(job: Job) -> None:
        if constraint and truth(constraint.evaluate(viewer.sees(job), None, queue.context)):
            meeting.setdefault(job.cluster, set()).add(job.proc)

    def chosen(job: Job) -> bool:
        return not constraint or job.proc in meeting.get(job.cluster, ())

    def slices() -> Iterator[list[dict[str, Any]]]:
        for _ in sliced(
            test, factories.select(request) if constraint else (), queue.context, may_refuse=True
        ):
            yield []
        ready: list[dict[str, Any]] = []
        for cluster, procs in queue.select(request):
            groups: dict[tuple[Any, ...], dict[str, Any]] = {}
            is_uniform = not any(key in cluster.spellings or key in DERIVED for key in keys)
            if is_uniform and procs is None and not constraint and cluster.jobs:
                first, last = next(iter(cluster.jobs.values())), next(reversed(cluster.jobs))
                counts = Counter({status: count for status, count in enumerate(cluster.counts) if count})
                groups[()] = _group(viewer.sees(first), keys) | {
                    "counts": counts,
                    "first_proc": first.proc,
                    "last_proc": last,
                }
            else:
                for seen, job in enumerate(map(viewer.sees, cluster.listed(procs)), 1):
                    if chosen(job):
                        _count(groups, job, keys, () if is_uniform else tuple(map(job.lookup, keys)))
                    if seen % SLICE_ITEMS == 0:
                        yield []
            if (
                not groups
                and procs is None
                and cluster.factory
                and chosen(template := factories.template(cluster))
            ):
                groups[()] = _group(viewer.sees(template), keys)
            ready += _finish(cluster, list(groups.values()))
            if len(ready) >= SLICE_ITEMS:
                yield ready
                ready = []
        yield ready

    queue.select(request)  # a malformed id is refused before the answer begins
    return slices()


def _group(job: Job, keys: list[str]) -> dict[str, Any]:
    ad = {job.spelling(key): to_wire(value) for key in keys if (value := job.lookup(key)) is not None}
    about_cluster = {"submitted": 0, "departed": 0, "unmaterialized": 0}
    return {
        "cluster": job.cluster.id,
        "ad": ad,
        "counts": Counter(),
        "first_proc": None,
        "last_proc": None,
    } | about_cluster


def _count(
    groups: dict[tuple[Any, ...], dict[str, Any]], job: Job, keys: list[str], values: tuple[Any, ...]
) -> None:
    group = groups.get(values)
    if group is None:
        group = groups[values] = _group(job, keys) | {"first_proc": job.proc}
    group["counts"][int(job.status)] += 1
    group["last_proc"] = job.proc


def _finish(cluster: Cluster, groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for group in groups:
        group["counts"] = list(group["counts"].items())
    if groups:
        groups[0] |= {
            "submitted": cluster.submitted,
            "departed": cluster.departed,
            "unmaterialized": cluster.unmaterialized,
        }
    return groups
