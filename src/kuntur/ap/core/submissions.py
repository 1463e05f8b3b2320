"""Taking in a submission, whole or not at all."""

from collections.abc import Generator

from kuntur.ap.core import intake
from kuntur.ap.core.batch import ClusterRow
from kuntur.ap.core.factory import Factories, Factory, FactoryState
from kuntur.ap.core.job import IDLE, Cluster, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.queue import Queue, row_of
from kuntur.classad import ad_from_wire, ad_to_wire
from kuntur.eventlog import events
from kuntur.model.errors import KunturError, Refused
from kuntur.model.pacing import sliced
from kuntur.protocol.requests import Submission

RESERVATIONS_MAX = 1000


class Submissions:
    """A client first reserves a cluster's id, since $(Cluster) may appear anywhere in its jobs."""

    def __init__(self, queue: Queue, journal: Journal, factories: Factories) -> None:
        self._queue, self._journal, self._factories = queue, journal, factories
        self.next_cluster = 1
        self.reservations: dict[int, str] = {}

    def reserve(self, user: str) -> int:
        writes = self._queue.batch.writes
        cluster_id, self.next_cluster = self.next_cluster, self.next_cluster + 1
        self.reservations[cluster_id] = user
        writes.clusters.append(ClusterRow(cluster_id, user, None, None))
        if len(self.reservations) > RESERVATIONS_MAX:  # those of submissions that failed
            oldest = next(iter(self.reservations))
            del self.reservations[oldest]
            writes.closed_clusters.append(oldest)
        return cluster_id

    def submit(self, submission: Submission, user: str) -> Generator[None, None, int]:
        """Builds the cluster in slices, aside, and then admits it at once. Returns how many jobs it has."""
        queue = self._queue
        try:
            factory = None if submission.factory is None else Factory(submission.factory, FactoryState())
        except KunturError as error:
            raise Refused(f"The submission's factory is malformed: {error}") from None
        if bool(factory) == bool(submission.jobs):
            raise Refused("A submission needs either jobs or a factory")
        self._check(submission, user)
        count = factory.source.count if factory else len(submission.jobs)
        cluster = self._cluster(submission, user, count)
        rows, texts = [], dict[str, list[str]]()

        def add(proc: int) -> None:
            job = cluster.jobs[proc] = intake.make_job(cluster, proc, submission.jobs[proc], queue.context)
            rows.append(row_of(job))
            self._journal.submitted(job, texts)

        yield from sliced(add, range(len(submission.jobs)), queue.context, may_refuse=True)
        self._check(submission, user)

        del self.reservations[cluster.id]
        writes = queue.batch.writes
        writes.clusters.append(ClusterRow(cluster.id, user, submission.id, ad_to_wire(cluster.ad)))
        writes.jobs += rows
        for path, more in texts.items():
            writes.events.setdefault(path, []).extend(more)
        queue.add_cluster(cluster)
        if submission.factory is not None:
            cluster.factory = factory
            writes.factories[cluster.id] = submission.factory
            template = self._factories.template(cluster)
            notes = self._journal.notes(template)
            self._factories.save(
                cluster, events.cluster_submitted(cluster.id, queue.now.wall, self._journal.host, **notes)
            )
        return count

    def _check(self, submission: Submission, user: str) -> None:
        settings, count = self._queue.settings, len(submission.jobs)
        if self.reservations.get(submission.cluster) != user:
            raise Refused(f"Cluster {submission.cluster} is not reserved for {user}", 409)
        hint = "With max_idle in the submit file, jobs are made as they are needed and do not count"
        if count > settings.jobs_per_submission_max:
            limit = f"MAX_JOBS_PER_SUBMISSION is {settings.jobs_per_submission_max}"
            raise Refused(f"The submission has {count} jobs, and {limit}. {hint}", 413)
        if (total := self._queue.jobs_by_owner[user] + count) > settings.jobs_per_owner_max:
            limit = f"MAX_JOBS_PER_OWNER is {settings.jobs_per_owner_max}"
            raise Refused(f"{user} would have {total} jobs in the queue, and {limit}. {hint}", 413)

    def _cluster(self, submission: Submission, user: str, count: int) -> Cluster:
        settings, now = self._queue.settings, int(self._queue.now.wall)
        intake.check_names(submission.ad)
        kept = {
            name: value
            for name, value in submission.ad.items()
            if name.lower() not in intake.SET_BY_US - {"jobstatus"}
        }
        ad = ad_from_wire(kept)
        ad.update(
            MyType="Job",
            ClusterId=submission.cluster,
            Owner=user,
            User=f"{user}@{settings.uid_domain}",
            AccessPoint=settings.name,
            QDate=now,
            EnteredCurrentStatus=now,
            TotalSubmitProcs=count,
        )
        cluster = Cluster(submission.cluster, ad)
        plain = Job(cluster, 0, IDLE, {})
        intake.check_size(plain, {})
        intake.check_universe(plain.integer("JobUniverse", self._queue.context))
        return cluster
