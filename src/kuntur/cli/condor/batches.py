"""Jobs counted by batch: a whole DAG, the clusters that share a batch name, or else one cluster."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.cli.condor import cells
from kuntur.cli.condor.job_tables import batch_name
from kuntur.cli.condor.table import Heading, render
from kuntur.client import Group
from kuntur.model.ids import JobId
from kuntur.model.states import ACTIVE, JobStatus, Universe

GROUPED_BY = (
    "Owner", "QDate", "JobBatchName", "JobUniverse", "DAGManJobId", "DAG_NodesTotal", "DAG_NodesDone",
)  # fmt: skip
COUNTED_BY = (*GROUPED_BY, "ClusterId", "ProcId", "JobStatus", "TotalSubmitProcs")


class Batch(NamedTuple):
    owner: str
    name: str
    submitted_at: int
    done: int
    counts: Counter[int]
    total: int
    ids: tuple[JobId, JobId] | None


class Tally:
    """Makes, from jobs that pass by, the groups that an access point's summary would give."""

    def __init__(self) -> None:
        self._groups: dict[int, Group] = {}

    def count(self, ads: Iterable[Ad]) -> Iterator[Ad]:
        for ad in ads:
            cluster, proc, status = ad.integer("ClusterId"), ad.integer("ProcId"), ad.integer("JobStatus")
            group = self._groups.get(cluster)
            if group is None:
                group = Group(cluster, ad, {}, proc, proc, ad.integer("TotalSubmitProcs"), 0, 0)
            group.counts[status] = group.counts.get(status, 0) + 1
            self._groups[cluster] = group._replace(last_proc=proc)
            yield ad

    def groups(self) -> list[Group]:
        return list(self._groups.values())


def managers_of(groups: Iterable[Group]) -> dict[int, int]:
    """For each cluster that is a node of a DAG, the cluster of its DAGMan."""
    return {
        group.cluster: manager
        for group in groups
        if 0 < (manager := group.ad.integer("DAGManJobId")) < group.cluster
    }


def lineage(cluster: int, managers: dict[int, int]) -> list[int]:
    """The DAGMan jobs above a cluster, outermost first, and then the cluster."""
    line = [cluster]
    while line[0] in managers:
        line.insert(0, managers[line[0]])
    return line


def status_counts(groups: Iterable[Group]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for group in groups:
        counts.update(group.counts)
    return counts


def without_schedulers(groups: Iterable[Group]) -> list[Group]:
    """As in HTCondor, totals are of the work, and leave out the jobs that manage it."""
    return [group for group in groups if group.ad.integer("JobUniverse") != Universe.SCHEDULER]


def batches_of(groups: Sequence[Group]) -> list[Batch]:
    managers = managers_of(groups)
    dags = {*managers.values(), *(group.cluster for group in groups if "DAG_NodesTotal" in group.ad)}
    members: dict[object, list[Group]] = {}
    for group in groups:
        root = lineage(group.cluster, managers)[0]
        name = group.ad.text("JobBatchName")
        members.setdefault((group.ad.text("Owner"), name) if name and root not in dags else root, []).append(
            group
        )
    return sorted((_batch(each, dags) for each in members.values()), key=lambda batch: batch.owner)


def _batch(groups: list[Group], dags: set[int]) -> Batch:
    head = groups[0]
    work = [group for group in groups if group.cluster not in dags]
    counts = status_counts(work)
    if head.cluster in dags:
        done = head.ad.integer("DAG_NodesDone")
        total = head.ad.integer("DAG_NodesTotal")
        counts[JobStatus.HELD] += head.counts.get(JobStatus.HELD, 0)
    else:
        done = counts[JobStatus.COMPLETED] + sum(group.departed for group in work)
        total = sum(group.submitted for group in work)
    ids = [
        JobId(group.cluster, proc)
        for group in work or groups
        for proc in (group.first_proc, group.last_proc)
        if proc is not None
    ]
    name = batch_name(Ad({"ClusterId": head.cluster}, parent=head.ad))
    return Batch(
        head.ad.text("Owner"),
        name,
        head.ad.integer("QDate"),
        done,
        counts,
        total,
        (min(ids), max(ids)) if ids else None,
    )


def render_batches(batches: Sequence[Batch], line_width: int | None) -> Iterator[str]:
    """As in HTCondor, a table that has rows has a HOLD column only if a job is held."""
    holds = not batches or any(batch.counts[JobStatus.HELD] for batch in batches)
    headings = [
        Heading("OWNER"),
        Heading("BATCH_NAME", -11),
        Heading("SUBMITTED", 11),
        *(Heading(title, 6) for title in ("DONE", "RUN", "IDLE", *["HOLD"] * holds, "TOTAL")),
        Heading("JOB_IDS"),
    ]
    return render(headings, (_row(batch, holds) for batch in batches), line_width)


def _row(batch: Batch, holds: bool) -> list[str]:
    running = sum(batch.counts[status] for status in ACTIVE)
    numbers = (
        batch.done,
        running,
        batch.counts[JobStatus.IDLE],
        *[batch.counts[JobStatus.HELD]] * holds,
        batch.total,
    )
    shown = (str(number or "_") for number in numbers)
    return [
        batch.owner,
        batch.name,
        cells.date(batch.submitted_at),
        *shown,
        id_range(*batch.ids) if batch.ids else "_",
    ]


def id_range(first: JobId, last: JobId) -> str:
    if first.cluster != last.cluster:
        return f"{first} ... {last}"
    return str(first) if first == last else f"{first}-{last.proc}"


def totals_of(groups: Iterable[Group]) -> dict[str, int]:
    counts = status_counts(without_schedulers(groups))
    return {
        "Jobs": counts.total(),
        "Completed": counts[JobStatus.COMPLETED],
        "Removed": counts[JobStatus.REMOVED],
        "Idle": counts[JobStatus.IDLE],
        "Running": counts[JobStatus.RUNNING] + counts[JobStatus.TRANSFERRING_OUTPUT],
        "Held": counts[JobStatus.HELD],
        "Suspended": counts[JobStatus.SUSPENDED],
    }


def totals_line(whose: str, groups: Iterable[Group]) -> str:
    jobs, *states = (f"{count} {name.lower()}" for name, count in totals_of(groups).items())
    return f"Total for {whose}: {jobs}; {', '.join(states)}\n"
