"""Running again the jobs that failed or are held, with no need of their submit file."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kuntur.classad import Ad, Stored
from kuntur.client import AccessPoint, Selection
from kuntur.client.job_facts import has_failed, id_of, is_dag
from kuntur.model.holds import HoldCode
from kuntur.model.ids import JobId
from kuntur.model.run_attributes import is_of_a_run
from kuntur.model.states import Action, JobStatus, Universe
from kuntur.submit.maker import changes_between
from kuntur.submit.rules.bookkeeping import NEW_JOB

_HELD = f"JobStatus == {JobStatus.HELD} && HoldReasonCode isnt {HoldCode.SpoolingInput}"
_FAILED = f"JobStatus == {JobStatus.COMPLETED} && (ExitBySignal || ExitCode != (JobSuccessExitCode ?: 0))"
_OF_A_FACTORY = ("jobmaterializelimit", "jobmaterializemaxidle")


class Growth(NamedTuple):
    """A new request: so much, in the attribute's unit, or so many times the old one."""

    amount: float
    is_factor: bool = False

    def of(self, request: float) -> int:
        return math.ceil(request * self.amount if self.is_factor else self.amount)


class Plan(NamedTuple):
    held: list[Ad]
    failed: list[Ad]
    passed_over: dict[str, list[str]]
    """The ids of jobs that failed and are not run again, by the reason."""


def plan(access_point: AccessPoint, ids: Sequence[str]) -> Plan:
    """A job that has been retried before stands for its latest try, so that nothing runs twice."""
    selection = Selection(ids, constraint=f"({_HELD}) || ({_FAILED})")
    queued, departed = list(access_point.query(selection).ads()), list(access_point.history(selection).ads())
    retries = _retries(access_point, queued, departed)
    found, user = Plan([], [], {}), access_point.user()
    latest = {id_of(last): last for ad in (*queued, *departed) if (last := _latest(ad, retries))}
    for ad in sorted(latest.values(), key=JobId.of):
        if ad.integer("JobStatus") == JobStatus.HELD:
            found.held.append(ad)
        elif obstacle := _obstacle(ad, user):
            found.passed_over.setdefault(obstacle, []).append(id_of(ad))
        else:
            found.failed.append(ad)
    return found


def release(access_point: AccessPoint, held: Sequence[Ad], growths: Mapping[str, Growth]) -> list[str]:
    """Returns the ids of those that were released."""
    alike: dict[tuple[tuple[str, Stored], ...], list[str]] = {}
    for ad in held:
        alike.setdefault(tuple(_requests(ad, growths).items()), []).append(id_of(ad))
    for changes, ids in alike.items():
        if changes:
            access_point.edit(Selection(ids), dict(changes))
    selection = Selection(list(map(id_of, held)))
    results = access_point.act(Action.RELEASE, selection, "via kuntur job retry").results
    return [job for job in selection.ids if results[job] == "success"]


def resubmit(
    access_point: AccessPoint, failed: Sequence[Ad], growths: Mapping[str, Growth]
) -> tuple[int, list[str]]:
    """Queue copies of the jobs, in their order. Returns the new cluster, and the access point's warnings."""
    copies = [_as_new(ad, growths) for ad in failed]
    cluster, common = access_point.reserve_cluster(), copies[0]
    jobs = [changes_between(copy, common) for copy in copies]
    return cluster, access_point.submit(cluster, common, jobs).warnings


def _retries(access_point: AccessPoint, queued: list[Ad], departed: list[Ad]) -> dict[str, Ad]:
    """Later tries, by the id of the job that each stands in for. Of several for one job, the newest."""
    ended = [ad for ad in queued if ad.integer("JobStatus") == JobStatus.COMPLETED]
    if not ended and not departed:
        return {}
    # No retry left the queue before the job that it is of.
    until = None if ended else "ClusterId == {} && ProcId == {}".format(*id_of(departed[-1]).split("."))
    selection = Selection(constraint="RetryOf isnt undefined")
    queries = access_point.query(selection), access_point.history(selection, until=until)
    owners = {ad.text("Owner") for ad in (*ended, *departed)}
    found = sorted((ad for query in queries for ad in query.ads()), key=lambda ad: ad.integer("ClusterId"))
    return {ad.text("RetryOf"): ad for ad in found if ad.text("Owner") in owners}


def _latest(ad: Ad, retries: dict[str, Ad]) -> Ad:
    while (later := retries.get(id_of(ad))) and later.integer("ClusterId") > ad.integer("ClusterId"):
        if later.integer("JobStatus") == JobStatus.REMOVED and id_of(later) not in retries:
            break
        ad = later
    return ad


def _obstacle(ad: Ad, user: str) -> str:
    if ad.integer("JobStatus") != JobStatus.COMPLETED:
        return "an earlier retry is still in the queue"
    if not has_failed(ad):
        return "an earlier retry has succeeded"
    if ad.text("Owner") != user:
        return f"only {ad.text('Owner')} can submit it again"
    if is_dag(ad) or "DAGManJobId" in ad:
        return "condor_submit_dag runs again what is left of a DAG"
    if "SUBMIT_Iwd" in ad:
        return "its input was spooled, so submit it again"
    if ad.integer("JobUniverse") == Universe.PARALLEL:
        return "the nodes of a parallel job run together, so submit it again"
    return ""


def _requests(ad: Ad, growths: Mapping[str, Growth]) -> dict[str, Stored]:
    changes: dict[str, Stored] = {
        f"Request{resource}": growth.of(ad.real(f"Request{resource}")) for resource, growth in growths.items()
    }
    return changes | ({"RequestMemoryIsExplicit": True} if "Memory" in growths else {})


def _as_new(ad: Ad, growths: Mapping[str, Growth]) -> Ad:
    new = Ad((name, value) for name, value in ad.items() if not is_of_a_run(name))
    new.update({name: value for name, value in NEW_JOB.items() if name not in new})
    new.update(_requests(ad, growths), RetryOf=id_of(ad))
    is_overdue = new.real("DeferralTime") < time.time()
    for name in ("ClusterId", "ProcId", *_OF_A_FACTORY, *["DeferralTime"] * is_overdue):
        new.pop(name, None)
    return new
