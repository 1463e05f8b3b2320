"""The jobs that a condor_q command line selects, at the access point or in a file."""

import os
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from kuntur.classad import Ad
from kuntur.cli.condor import batches
from kuntur.cli.condor.options import Arguments
from kuntur.cli.condor.selecting import LocalAds, Source, access_point, ads_in_file, limit_of, selector_for
from kuntur.client import Group, Selection
from kuntur.config import Config
from kuntur.model.ids import JobId

_FACTORY_ATTRIBUTES = (
    "Owner", "QDate", "JobMaterializeLimit", "JobMaterializeMaxIdle", "JobMaterializePaused",
    "JobMaterializeDigestFile",
)  # fmt: skip


class SavedQueue:
    """Jobs out of a file of ads or an event log."""

    def __init__(self, title: str, ads: Iterator[Ad], selection: Selection, limit: int | None) -> None:
        self.title = title
        selected = filter(selector_for(selection), ads)
        self.jobs: Source = LocalAds(sorted(selected, key=JobId.of)[:limit])

    def groups(self) -> list[Group]:
        return _tallied(self.jobs)

    def wider_totals(self) -> dict[str, list[Group]]:
        return {}


class LiveQueue:
    def __init__(self, config: Config, arguments: Arguments, selection: Selection, with_nodes: bool) -> None:
        """`with_nodes` extends a selection of DAGMan jobs to the jobs under them."""
        self._access_point = access_point(config, arguments)
        self._limit = limit_of(arguments)
        everyone = selection.ids or selection.owners or "allusers" in arguments or os.geteuid() == 0
        self._only_of = (
            None if everyone or not config.boolean("CONDOR_Q_ONLY_MY_JOBS") else self._access_point.user()
        )
        if self._only_of:
            selection = selection._replace(owners=[self._only_of])
        if with_nodes and selection.ids:
            selection = selection._replace(ids=[*selection.ids, *self._nodes_under(selection)])
        self._selection = selection
        self.jobs: Source = self._access_point.query(selection, self._limit)

    @property
    def title(self) -> str:
        status = self._access_point.status()
        return f"Schedd: {status['name']} : {status['address']}"

    @cached_property
    def _everything(self) -> list[Group]:
        return self._access_point.summarize(group_by=batches.GROUPED_BY)

    def _nodes_under(self, selection: Selection) -> list[str]:
        named = {int(each.partition(".")[0]) for each in selection.ids}
        managers = batches.managers_of(self._everything)
        return [str(node) for node in managers if not named.isdisjoint(batches.lineage(node, managers)[:-1])]

    def _of_owners(self, *owners: str) -> list[Group]:
        return [group for group in self._everything if not owners or group.ad.text("Owner") in owners]

    def groups(self) -> list[Group]:
        if self._limit is not None:
            return _tallied(self.jobs)
        if self._selection.ids or self._selection.constraint or "@" in "".join(self._selection.owners):
            return self._access_point.summarize(self._selection, batches.GROUPED_BY)
        return self._of_owners(*self._selection.owners)

    def wider_totals(self) -> dict[str, list[Group]]:
        """The groups behind the lines of totals that follow the query's own, by whose they are."""
        mine = {self._only_of: self._of_owners(self._only_of)} if self._only_of else {}
        return mine | {"all users": self._everything}

    def factories(self) -> Source:
        """An ad for each selected cluster that materializes its jobs late."""
        clusters: dict[int, list[Group]] = {}
        for group in self._access_point.summarize(self._selection, _FACTORY_ATTRIBUTES):
            if any(group.ad.integer(name) for name in ("JobMaterializeLimit", "JobMaterializeMaxIdle")):
                clusters.setdefault(group.cluster, []).append(group)
        return LocalAds(islice(map(_factory_ad, clusters.values()), self._limit))

    def job_sets(self) -> Source:
        sets: dict[tuple[str, str], list[Group]] = {}
        for group in self._access_point.summarize(self._selection, ("Owner", "JobSetName", "JobSetId")):
            if name := group.ad.text("JobSetName"):
                sets.setdefault((group.ad.text("Owner"), name), []).append(group)
        return LocalAds(islice(map(_job_set_ad, sets.values()), self._limit))


def open_queue(
    config: Config, arguments: Arguments, selection: Selection, with_nodes: bool
) -> LiveQueue | SavedQueue:
    file = arguments.last("jobads", "userlog")
    if file is None:
        return LiveQueue(config, arguments, selection, with_nodes)
    (path,) = file.values
    if file.name == "jobads":
        return SavedQueue(f"File: {path}", ads_in_file(path, file.suffix), selection, limit_of(arguments))
    from kuntur.cli.condor.logged_jobs import jobs_in_log

    return SavedQueue(f"Userlog: {path}", jobs_in_log(path), selection, limit_of(arguments))


def _tallied(jobs: Source) -> list[Group]:
    tally = batches.Tally()
    deque(tally.count(jobs.ads(batches.COUNTED_BY)), maxlen=0)
    return tally.groups()


def _job_set_ad(groups: list[Group]) -> Ad:
    counts = {f"Num{state}": count for state, count in batches.totals_of(groups).items()}
    return Ad({"MyType": "JobSet", "JobSetId": groups[0].cluster, **groups[0].ad, **counts})


def _factory_ad(groups: list[Group]) -> Ad:
    first, totals = groups[0], batches.totals_of(groups)
    counts = {f"Jobs{state}": totals[state] for state in ("Running", "Idle", "Held")}
    whole = {
        "ClusterId": first.cluster,
        "JobsPresent": totals["Jobs"],
        "JobMaterializeNextProcId": first.submitted - first.unmaterialized,
        "TotalSubmitProcs": first.submitted,
    }
    return Ad(counts | whole, parent=first.ad)
