"""The jobs, and the one way to change them."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from random import Random

import msgspec

from kuntur.ap.core.batch import Batch, JobRow, Record, RecordKind
from kuntur.ap.core.gang import FIRST_NODE_ROW, Gang
from kuntur.ap.core.job import Cluster, Job
from kuntur.ap.core.narrowing import narrowing_of
from kuntur.ap.core.settings import Settings
from kuntur.ap.core.shapes import Shapes
from kuntur.ap.core.statistics import Statistics
from kuntur.classad import Ad, Context, Stored
from kuntur.model.alarms import Alarms
from kuntur.model.clock import Now
from kuntur.model.errors import Refused
from kuntur.model.ids import AttemptId, JobId, parse_selector
from kuntur.model.states import JobStatus
from kuntur.protocol.requests import Selection


class Queue:
    """A changed job is written with the next batch, and is stale until the core has reviewed it."""

    def __init__(self, settings: Settings, now: Now, random: Random) -> None:
        self.settings = settings
        self.now = now
        self.context = Context(now.wall, random, settings.user_maps)
        self.shared_ad = Ad({"ServerTime": int(now.wall)})
        """The parent of every cluster's ad."""
        self.clusters: dict[int, Cluster] = {}
        self.jobs_by_owner: Counter[str] = Counter()
        self.users: dict[str, Ad] = {}
        """The records of condor_qusers, by owner."""
        self.shapes = Shapes()
        self.stale: deque[Job] = deque()
        self.stale_clusters: dict[Cluster, None] = {}
        """Those that may be due to make more jobs, or to close."""
        self.stale_gangs: dict[Gang, None] = {}
        self.crowded_out: dict[Cluster, None] = {}
        """Those that would make more jobs if any job left."""
        self.alarms: Alarms[Job] = Alarms()
        self.batch = Batch()
        self.statistics = Statistics(now.steady)
        self.changes = 0
        self.epoch_floor = 0
        """New attempts are numbered above this, which a restore raises beyond all that it has forgotten."""
        self._unwritten: dict[Job, None] = {}

    def set_time(self, now: Now) -> None:
        self.now = now
        self.context.now = now.wall
        self.shared_ad["ServerTime"] = int(now.wall)

    def find(self, job_id: JobId) -> Job | None:
        cluster = self.clusters.get(job_id.cluster)
        return cluster.jobs.get(job_id.proc) if cluster else None

    def find_attempt(self, attempt: AttemptId) -> Job | None:
        """The job, if this is its current attempt. Every message about an attempt is fenced here."""
        cluster = self.clusters.get(attempt.cluster)
        if cluster and cluster.gang:
            return cluster.gang.node_of(attempt)
        job = cluster.jobs.get(attempt.proc) if cluster else None
        return job if job and job.attempt and job.epoch == attempt.epoch else None

    def holds(self, job: Job) -> bool:
        return job.cluster.jobs.get(job.proc) is job

    def has_no_release_left(self, job: Job) -> bool:
        return 0 <= self.settings.releases_max < job.integer("NumHolds", self.context)

    def owner_named(self, name: str) -> str:
        """USER@DOMAIN is an owner here only if the domain is ours."""
        user, _, domain = name.partition("@")
        return user if domain.lower() == self.settings.uid_domain.lower() else name

    def select(self, selection: Selection) -> Iterator[tuple[Cluster, list[int] | None]]:
        """The clusters that ids and owners name, in order, each with its named procs or None for all.

        Those that plainly cannot meet the constraint are left out. The rest may or may not meet it.
        """
        named, wanted = self._named(selection), narrowing_of(selection.constraint).integers
        if not wanted:
            return named
        proc = wanted.get("procid", -1)
        return (
            (cluster, [proc] if procs is None and proc >= 0 else procs)
            for cluster, procs in named
            if all(cluster.may_have(key, value) for key, value in wanted.items())
        )

    def _named(self, selection: Selection) -> Iterator[tuple[Cluster, list[int] | None]]:
        if not selection.ids and not selection.owners:
            return ((self.clusters[cluster_id], None) for cluster_id in sorted(self.clusters))
        whole = set()
        named: dict[int, set[int]] = {}
        for text in selection.ids:
            if not (selector := parse_selector(text)):
                raise Refused(f"{text!r} is not the id of a job or a cluster")
            if selector[1] is None:
                whole.add(selector[0])
            else:
                named.setdefault(selector[0], set()).add(selector[1])
        if owners := set(map(self.owner_named, selection.owners)):
            whole.update(cluster.id for cluster in self.clusters.values() if cluster.owner in owners)
        chosen = [self.clusters[each] for each in sorted(whole.union(named)) if each in self.clusters]
        return ((cluster, None if cluster.id in whole else sorted(named[cluster.id])) for cluster in chosen)

    def add_cluster(self, cluster: Cluster) -> None:
        """Take in a cluster with its jobs, whose rows are stored or in the batch."""
        cluster.ad.parent = self.shared_ad
        self.clusters[cluster.id] = cluster
        self.jobs_by_owner[cluster.owner] += len(cluster.jobs)
        self.stale_clusters[cluster] = None
        if cluster.gang:
            self.stale_gangs[cluster.gang] = None
        self.changes += 1
        for job in cluster.jobs.values():
            cluster.counts[job.status] += 1
            job.stale = True
        self.stale.extend(cluster.jobs.values())

    def add_job(self, job: Job) -> None:
        self.statistics.totals["JobsSubmitted"] += 1
        job.cluster.jobs[job.proc] = job
        job.cluster.counts[job.status] += 1
        self.jobs_by_owner[job.cluster.owner] += 1
        self.changes += 1
        self.changed(job)

    def set(self, job: Job, changes: Mapping[str, Stored | None]) -> None:
        job.update(changes)
        self.changed(job)

    def set_status(self, job: Job, status: JobStatus) -> None:
        job.update({"LastJobStatus": int(job.status), "EnteredCurrentStatus": int(self.now.wall)})
        self._count_out(job)
        job.cluster.counts[status] += 1
        job.status = status
        self.changed(job)

    def changed(self, job: Job) -> None:
        self._unwritten[job] = None
        self.reconsider(job)

    def reconsider(self, job: Job) -> None:
        if job.shape:
            self.shapes.remove(job)
        if job.cluster.gang:
            self.stale_gangs[job.cluster.gang] = None
        if not job.stale:
            job.stale = True
            self.stale.append(job)

    def reconsider_all(self) -> None:
        """What was worked out from the settings no longer holds."""
        self.context.user_maps = self.settings.user_maps
        self._make_room()
        for cluster in self.clusters.values():
            cluster.memo.clear()
            for job in cluster.jobs.values():
                self.reconsider(job)

    def record(self, job: Job, kind: RecordKind) -> None:
        """Put the job's ad in history. With DEPARTURE, the job leaves the queue."""
        cluster, writes = job.cluster, self.batch.writes
        own = job.own_to_wire()
        writes.records.append(
            Record(int(kind), cluster.id, job.proc, cluster.owner, int(self.now.wall), int(job.status), own)
        )
        if kind is not RecordKind.EPOCH:
            self.depart(job)

    def depart(self, job: Job) -> None:
        cluster = job.cluster
        if job.shape:
            self.shapes.remove(job)
        self.erase(job)
        self._count_out(job)
        self.jobs_by_owner[cluster.owner] -= 1
        if cluster.gang:
            self.stale_gangs[cluster.gang] = None
        if not cluster.jobs:
            self.stale_clusters[cluster] = None
        if self.crowded_out:
            self._make_room()
        self.batch.departed.append(job)

    def erase(self, job: Job) -> None:
        """Take a job, or the node of one, out of its cluster and the store."""
        assert job.attempt is None
        self.alarms.cancel(job)
        self._unwritten.pop(job, None)
        del job.cluster.jobs[job.proc]
        self.batch.writes.departed.append(JobId(job.cluster.id, job.proc))

    def close(self, cluster: Cluster) -> None:
        del self.clusters[cluster.id]
        self.crowded_out.pop(cluster, None)
        self.batch.writes.closed_clusters.append(cluster.id)

    def take_batch(self) -> Batch:
        batch, self.batch = self.batch, Batch()
        batch.writes.jobs += map(row_of, self._unwritten)
        self._unwritten = {}
        return batch

    def _make_room(self) -> None:
        self.stale_clusters |= self.crowded_out
        self.crowded_out = {}

    def _count_out(self, job: Job) -> None:
        job.cluster.counts[job.status] -= 1
        self.changes += 1
        if job.cluster.factory:
            self.stale_clusters[job.cluster] = None

    def check(self) -> None:
        """Recount all that is kept by increments."""
        jobs = [job for cluster in self.clusters.values() for job in cluster.jobs.values()]
        assert +self.jobs_by_owner == Counter(job.cluster.owner for job in jobs)
        for cluster in self.clusters.values():
            counts = Counter(job.status for job in cluster.jobs.values())
            assert all(cluster.counts[status] == counts[status] for status in JobStatus)
        for shape in self.shapes.by_id.values():
            assert shape.count == len(shape.jobs()) > 0 and shape.first is min(shape.jobs())
        assert sum(shape.count for shape in self.shapes.by_id.values()) == sum(
            bool(job.shape) for job in jobs
        )
        for job in (job for job in jobs if job is job.leader):
            assert job.attempt or job.status not in (JobStatus.RUNNING, JobStatus.SUSPENDED)
            assert not job.shape or (job.status == JobStatus.IDLE and not job.attempt)
            assert job.status != JobStatus.IDLE or job.shape or job.stale or job.wait or job.attempt


def row_of(job: Job) -> JobRow:
    attempt = msgspec.json.encode(job.attempt) if job.attempt else None
    own = job.own_to_wire() if job.proc < FIRST_NODE_ROW else {}
    return JobRow(job.cluster.id, job.proc, int(job.status), job.epoch, own, attempt)
