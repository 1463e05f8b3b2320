"""Asking the pool about jobs, and grouping them by cause."""

import re
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from statistics import mean
from typing import NamedTuple

from kuntur.classad import Ad, Stored
from kuntur.client import AccessPoint, CentralManager, Selection
from kuntur.client.mismatch import empty_slots
from kuntur.client.why import phases, waiting
from kuntur.client.why.case import Answer, Case, Standing, State
from kuntur.model.errors import Refused, Unreachable
from kuntur.model.ids import parse_selector
from kuntur.model.states import JobStatus, Phase
from kuntur.model.waits import Cause, Wait

GROUPS_MAX = 20
"""Of a cluster with more causes, the smallest groups go unexplained."""
PACE_JOBS = 100

_CAUSE_COLUMN = f"""
    Phase == "{Phase.MATCHING}" ? PhaseReason :
    Phase == "{Phase.HELD}" ? strcat(HoldReasonCode ?: 0, "/", HoldReasonSubCode ?: 0) :
    Phase != "{Phase.COMPLETED}" ? "" : ExitBySignal ? strcat("signal ", ExitSignal) : ExitCode
"""


class Group(NamedTuple):
    """Jobs of one cluster that have one cause. The answer is about the first."""

    cluster: int
    procs: Sequence[int]
    answer: Answer


class Explanation(NamedTuple):
    groups: list[Group]
    """Those that most need their owner come first."""
    unexplained: int = 0

    def counts(self) -> Counter[State]:
        counts = Counter[State]()
        for group in self.groups:
            counts[group.answer.state] += len(group.procs)
        return counts


def explain(access_point: AccessPoint, manager: CentralManager, job: str) -> Explanation:
    """`job` is an id such as 12.3, or a cluster's. Jobs that have left the queue count too."""
    return _Inquiry(access_point, manager).explain(job)


class _Inquiry:
    def __init__(self, access_point: AccessPoint, manager: CentralManager) -> None:
        self._access_point, self._manager = access_point, manager

    def explain(self, job: str) -> Explanation:
        if not (selector := parse_selector(job)):
            raise Refused(f"{job!r} is not the id of a job or a cluster")
        cluster, proc = selector
        alike = sorted(self._sort(job, is_one=proc is not None), key=len, reverse=True)
        unmade = list(self._unmade(cluster, proc))
        if not alike and not unmade:
            raise Refused(f"There is no job {job} in the queue or in the history", 404)
        is_whole = proc is None and len(alike) == 1
        groups = [self._group(cluster, procs, is_whole) for procs in alike[:GROUPS_MAX]] + unmade
        groups.sort(key=lambda group: (list(State).index(group.answer.state), group.procs[0]))
        return Explanation(groups, sum(map(len, alike[GROUPS_MAX:])))

    def _sort(self, job: str, is_one: bool) -> list[list[int]]:
        """The queue is read first, so that a job which leaves it meanwhile is seen twice and not never."""
        selection, causes = Selection([job]), dict[Stored, Hashable]()
        for query in (self._access_point.query(selection), self._access_point.history(selection)):
            for proc, phase, cause in query.rows(["ProcId", "Phase", _CAUSE_COLUMN]):
                # Jobs that ask for 60 and for 70 GB wait for one reason.
                causes[proc] = phase, re.sub("[0-9]+", "", str(cause)) if phase == Phase.MATCHING else cause
            if is_one and causes:
                break
        alike: dict[Hashable, list[int]] = {}
        for proc, key in causes.items():
            alike.setdefault(key, []).append(int(str(proc)))
        return list(map(sorted, alike.values()))

    def _group(self, cluster: int, procs: list[int], is_whole: bool) -> Group:
        job = f"{cluster}.{procs[0]}"
        ad = self._access_point.find(job)
        if ad is None:
            raise Refused(f"Job {job} has left the queue, and the history does not have it", 404)
        case = Case(ad, time.time(), procs, is_whole and len(procs) > 1)
        if ad.integer("JobStatus") not in (JobStatus.HELD, JobStatus.REMOVED, JobStatus.COMPLETED):
            case = case._replace(standing=self._standing(case.id))
        if case.standing.shape is not None:
            with suppress(Unreachable):  # the access point has what the central manager last said
                case = self._with_wait(case, case.standing.shape)
        return Group(cluster, procs, phases.answer(case))

    def _standing(self, job: str) -> Standing:
        return Standing(**self._access_point.connection.call("GET", f"/v1/jobs/{job}/standing"))

    def _with_wait(self, case: Case, shape: int) -> Case:
        for said in self._manager.waits(case.standing.access_point, [shape]):
            case = case._replace(wait=Wait(Cause(said["cause"]), said["text"], said["facts"]))
        if case.wait and case.wait.cause in waiting.MISMATCHES:
            return case._replace(slots=self._slots)
        if case.wait and case.wait.cause in (Cause.BUSY, Cause.OTHERS_OWED):
            return case._replace(seconds_per_end=self._pace(case.ad.text("Owner")))
        return case

    @cached_property
    def _slots(self) -> list[Ad]:
        return empty_slots(self._manager)

    def _pace(self, owner: str) -> float | None:
        """Running jobs are taken to last as long as the latest of their clusters did."""
        groups = self._access_point.summarize(Selection(owners=[owner]))
        running = {group.cluster: count for group in groups if (count := group.counts.get(JobStatus.RUNNING))}
        if not running:
            return None
        done = Selection(list(map(str, running)), constraint=f"JobStatus == {JobStatus.COMPLETED}")
        rows = self._access_point.history(done, PACE_JOBS).rows(["LastRemoteWallClockTime"])
        lengths = [length for [length] in rows if isinstance(length, int | float)]
        return mean(lengths) / sum(running.values()) if lengths else None

    def _unmade(self, cluster: int, proc: int | None) -> Iterator[Group]:
        standing = self._standing(f"{cluster}.0")
        procs = range(standing.next_proc, standing.next_proc + standing.unmade)
        if proc is not None:
            procs = range(proc, proc + (proc in procs))
        if procs:
            limits = ["ClusterId", "JobMaterializeMaxIdle", "JobMaterializeLimit"]
            for group in self._access_point.summarize(Selection([str(cluster)]), limits)[:1]:
                yield Group(
                    cluster, procs, waiting.unmade(Case(group.ad, time.time(), procs, False, standing))
                )
