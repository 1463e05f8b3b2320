"""The jobs that condor_watch_q tracks: found in the queue, and then followed in their event logs."""

import os
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field

from kuntur.cli.condor.job_tables import batch_name
from kuntur.cli.condor.logged_jobs import STATUS_AFTER
from kuntur.client import AccessPoint, Group, Selection
from kuntur.eventlog import EventType
from kuntur.eventlog.reader import EventLogReader
from kuntur.eventlog.records import Record
from kuntur.model.states import JobStatus

GONE = (JobStatus.COMPLETED, JobStatus.REMOVED)
_ASKED = ("UserLog", "DAGManNodesLog", "Iwd", "JobBatchName", "DAGManJobId")
_DAGMANS_LOG, _NODES_LOG = ".dagman.log", ".nodes.log"


@dataclass(slots=True)
class Watched:
    """The part of a cluster that is in one log."""

    cluster: int
    log: str
    found_held: Container[object] = ()
    """These jobs are taken to start held, since no event says that one was submitted on hold."""
    statuses: dict[int, JobStatus] = field(default_factory=dict)
    counts: Counter[JobStatus] = field(default_factory=Counter)
    is_growing: bool = False
    """It makes its jobs gradually, and has more to make."""

    def note(self, record: Record) -> None:
        if record.type in (EventType.CLUSTER_SUBMIT, EventType.CLUSTER_REMOVE):
            self.is_growing = record.type is EventType.CLUSTER_SUBMIT
        elif status := STATUS_AFTER.get(record.type):
            if record.type is EventType.SUBMIT and record.proc in self.found_held:
                status = JobStatus.HELD
            if before := self.statuses.get(record.proc):
                self.counts[before] -= 1
            self.statuses[record.proc] = status
            self.counts[status] += 1


class Watch:
    def __init__(self) -> None:
        self._found: dict[tuple[int, str], str] = {}
        """The batches of the clusters that were found in the queue, by cluster and log."""
        self.troubles: dict[str, None] = {}
        self._readers: dict[str, EventLogReader] = {}
        self._whole_logs: dict[str, tuple[str, int]] = {}
        """The logs of which every job counts, each with its batch's name if any, and its least cluster."""
        self._clusters: dict[tuple[int, str], Watched] = {}

    def __bool__(self) -> bool:
        return bool(self._readers)

    def add_log(self, path: str, batch: str = "", least_cluster: int = 0) -> None:
        self._open(path)
        self._whole_logs.setdefault(os.path.abspath(path), (batch, least_cluster))

    def discover(self, access_point: AccessPoint, selections: list[Selection]) -> None:
        for group in (group for each in selections for group in access_point.summarize(each, _ASKED)):
            group.ad["ClusterId"] = group.cluster
            try:
                self._follow(access_point, group)
            except OSError as error:
                self.troubles[f"Cannot read {error.filename}: {error.strerror}"] = None

    def _follow(self, access_point: AccessPoint, group: Group) -> None:
        folder = group.ad.text("Iwd")
        if log := group.ad.text("DAGManNodesLog"):
            self.add_log(os.path.join(folder, log), batch_name(group.ad), group.ad.integer("DAGManJobId"))
        elif log := group.ad.text("UserLog"):
            path = os.path.abspath(os.path.join(folder, log))
            self._open(path)
            self._found[group.cluster, path] = batch_name(group.ad)
            if path.endswith(_DAGMANS_LOG):  # its nodes may come and go between two looks at the queue
                nodes_log = path.removesuffix(_DAGMANS_LOG) + _NODES_LOG
                self._whole_logs.setdefault(nodes_log, (batch_name(group.ad), group.cluster))
            if (group.cluster, path) not in self._clusters:
                held = Selection([str(group.cluster)], constraint=f"JobStatus == {JobStatus.HELD:d}")
                rows = access_point.query(held).rows(["ProcId"]) if JobStatus.HELD in group.counts else ()
                self._clusters[group.cluster, path] = Watched(group.cluster, path, {row[0] for row in rows})
        else:
            self.troubles[f"Cluster {group.cluster} has no event log, so it cannot be tracked"] = None

    def _open(self, path: str) -> None:
        if (whole := os.path.abspath(path)) not in self._readers:
            self._readers[whole] = EventLogReader(path)

    def catch_up(self) -> list[Watched]:
        for log in filter(os.path.exists, self._whole_logs.keys() - self._readers.keys()):
            self._open(log)
        for log, reader in self._readers.items():
            while records := reader.read():
                for record in records:
                    key = record.cluster, log
                    if key not in self._clusters:
                        self._clusters[key] = Watched(*key)
                    self._clusters[key].note(record)
        return [
            each
            for (cluster, log), each in sorted(self._clusters.items())
            if (log in self._whole_logs and cluster >= self._whole_logs[log][1])
            or (cluster, log) in self._found
        ]

    def batch_of(self, watched: Watched) -> str:
        known = self._found.get((watched.cluster, watched.log)) or self._whole_logs[watched.log][0]
        return known or f"ID: {watched.cluster}"
