"""The jobs that a verb is about, where they may be many."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Annotated

import typer

from kuntur.client import AccessPoint, Selection
from kuntur.model.errors import KunturError
from kuntur.model.ids import parse_selector

RANGES_MAX = 8
Jobs = Annotated[
    list[str] | None,
    typer.Argument(metavar="JOB", help="Jobs, as 12.3, or clusters, as 12. By default, your latest cluster."),
]


def chosen(access_point: AccessPoint, jobs: list[str] | None) -> list[str]:
    """Each is in the queue or in the history, or its cluster may yet make it."""
    for job in jobs or ():
        if not (selector := parse_selector(job)):
            raise KunturError(f"{job!r} is not the id of a job, as 12.3, or of a cluster, as 12")
        is_queued = access_point.summarize(Selection([str(selector[0])]))
        if not is_queued and not list(access_point.history(Selection([job]), 1).rows(["ProcId"])):
            raise KunturError(f"There is no job {job} in the queue or in the history")
    return jobs or [_latest_cluster(access_point)]


def _latest_cluster(access_point: AccessPoint) -> str:
    """The user's newest in the queue, or that of their job which left it last, whichever is newer."""
    own = Selection(owners=[access_point.user()])
    clusters = [group.cluster for group in access_point.summarize(own)]
    clusters += (int(str(cluster)) for [cluster] in access_point.history(own, 1).rows(["ClusterId"]))
    if not clusters:
        raise KunturError("You have no jobs, in the queue or in the history")
    return str(max(clusters))


def listed(procs: Mapping[int, Sequence[int]]) -> str:
    """Jobs by cluster, in short: 12.0-4, 12.7"""
    spans = [
        f"{cluster}.{first}" + f"-{last}" * (last > first)
        for cluster in procs
        for first, last in ranges(procs[cluster])
    ]
    return ", ".join(spans[:RANGES_MAX]) + ", ..." * (len(spans) > RANGES_MAX)


def ranges(procs: Sequence[int]) -> list[tuple[int, int]]:
    if isinstance(procs, range):
        return [(procs[0], procs[-1])]
    runs = (list(run) for _, run in groupby(enumerate(procs), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
