"""Taking in a submission, whole or not at all."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kuntur.ap.core import intake
from kuntur.ap.core.batch import ClusterRow, JobRow
from kuntur.ap.core.factory import Factories, Factory, FactoryState, stored_form
from kuntur.ap.core.gang import Gang, check_cluster
from kuntur.ap.core.job import IDLE, Cluster, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.queue import Queue, row_of
from kuntur.ap.core.screening import Screening
from kuntur.ap.core.users import refuse_if_unwelcome
from kuntur.classad import Ad, ParseError, ad_from_wire, ad_to_wire
from kuntur.eventlog import events
from kuntur.model.errors import KunturError, Refused
from kuntur.model.pacing import Tab, sliced
from kuntur.protocol.requests import Changes, NewCluster, Submission

RESERVATIONS_MAX = 1000
WARNINGS_MAX = 10
_TAKEN: Changes = {}


class Accepted(NamedTuple):
    """The number and the size are the first cluster's."""

    cluster: int
    jobs: int
    warnings: list[str]


@dataclass
class _Aside:
    """A cluster that is being built, and all that admitting it will write."""

    cluster: Cluster
    frozen: dict[str, Any] | None = None
    rows: list[JobRow] = field(default_factory=list)
    events: dict[str, list[str]] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)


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

    def submit_each(
        self, submissions: list[Submission], user: str, earlier: dict[str, Accepted]
    ) -> Generator[None, None, list[Accepted | Refused]]:
        """`earlier` has the answers, by id, for those that were queued before."""
        fates: list[Accepted | Refused] = []
        for each in submissions:
            if fates:
                yield
            try:
                if each.id not in earlier:
                    earlier[each.id] = yield from self.submit(each, user)
                fates.append(earlier[each.id])
            except Refused as refusal:
                fates.append(refusal)
            except ParseError as error:
                fates.append(Refused(str(error)))
        return fates

    def submit(self, submission: Submission, user: str) -> Generator[None, None, Accepted]:
        """Builds the clusters in slices, aside, and then admits them all at once.

        It uses up the submission's jobs, so that a large one is not in memory twice.
        """
        wanted, built = [submission, *submission.further], list[_Aside]()
        self._check(wanted, user)
        for new in wanted:
            if built:
                yield
            built.append(aside := self._begin(new, user))
            yield from self._build(aside, new)
            with Tab(self._queue.context):
                check_cluster(aside.cluster, self._queue.context)
        self._check(wanted, user)
        for aside in built:
            self._admit(aside, submission.id if aside is built[0] else None)
        warnings = {warning: None for aside in built for warning in aside.warnings}
        return Accepted(submission.cluster, built[0].cluster.submitted, list(warnings)[:WARNINGS_MAX])

    def admit_copy(self, ad: Ad, user: str) -> int:
        """Queue a job that the router has made, and return its cluster. Its original has been screened."""
        aside = self._begin(NewCluster(cluster=self.next_cluster, ad=ad_to_wire(ad), jobs=[{}]), user)
        job = aside.cluster.jobs[0] = intake.make_job(aside.cluster, 0, {}, self._queue.context)
        intake.check_universe(job, self._queue.context)
        aside.rows.append(row_of(job))
        self._journal.submitted(job, (), aside.events)
        self.reserve(user)
        self._admit(aside, None)
        return aside.cluster.id

    def _check(self, wanted: list[NewCluster], user: str) -> None:
        queue, settings = self._queue, self._queue.settings
        refuse_if_unwelcome(queue, user)
        reserved = {new.cluster: self.reservations.get(new.cluster) for new in wanted}
        for new in wanted:
            if reserved.pop(new.cluster, None) != user:
                raise Refused(f"Cluster {new.cluster} is not reserved for {user}", 409)
        if not (count := sum(len(new.jobs) for new in wanted)):
            return
        own, everyones = queue.jobs_by_owner[user] + count, queue.jobs_by_owner.total() + count
        for total, limit, setting, what in (
            (count, settings.jobs_per_submission_max, "MAX_JOBS_PER_SUBMISSION", "The submission has"),
            (own, settings.jobs_per_owner_max, "MAX_JOBS_PER_OWNER", f"{user} would have"),
            (everyones, settings.jobs_max, "MAX_JOBS_SUBMITTED", "The queue would have"),
        ):
            if total > limit:
                hint = "With max_idle in the submit file, jobs are made as there is room for them"
                raise Refused(f"{what} {total} jobs, and {setting} is {limit}. {hint}", 413)

    def _begin(self, new: NewCluster, user: str) -> _Aside:
        settings, now = self._queue.settings, int(self._queue.now.wall)
        try:
            factory = None if new.factory is None else Factory(new.factory, FactoryState())
        except KunturError as error:
            raise Refused(f"The submission's factory is malformed: {error}") from None
        if bool(factory) == bool(new.jobs):
            raise Refused("A submission needs either jobs or a factory")
        intake.check_names(new.ad)
        ours = intake.SET_BY_US - {"jobstatus"}
        ad = ad_from_wire({name: value for name, value in new.ad.items() if name.lower() not in ours})
        ad.update(
            MyType="Job",
            ClusterId=new.cluster,
            Owner=user,
            User=f"{user}@{settings.uid_domain}",
            AccessPoint=settings.name,
            QDate=now,
            EnteredCurrentStatus=now,
            TotalSubmitProcs=factory.source.count if factory else len(new.jobs),
        )
        cluster = Cluster(new.cluster, ad)
        cluster.factory = factory
        return _Aside(cluster)

    def _build(self, aside: _Aside, new: NewCluster) -> Iterator[None]:
        cluster, context = aside.cluster, self._queue.context
        screening = Screening(self._queue, cluster, {}) if Screening.is_needed(self._queue, {}) else None
        untransformed: Changes = {}
        if screening:
            with Tab(context):
                first = intake.make_job(cluster, 0, new.jobs[0] if new.jobs else {}, context)
                untransformed, warnings = screening.transform_cluster(first)
            aside.warnings = dict.fromkeys(warnings)
        plain = Job(cluster, 0, IDLE, {})
        intake.check_size(plain, {})
        intake.check_universe(plain, context)
        if Gang.is_needed(cluster):
            cluster.ad["Scheduler"] = f"DedicatedScheduler@{self._queue.settings.name}"
        if cluster.factory and new.factory:
            cluster.factory.untransformed = untransformed
            aside.frozen = stored_form(new.factory, untransformed)

        def add(proc: int) -> None:
            job = cluster.jobs[proc] = intake.make_job(cluster, proc, new.jobs[proc], context)
            new.jobs[proc] = _TAKEN
            try:
                warnings = screening.screen(job) if screening else ()
            except Refused as error:
                raise Refused(f"Job {job.id}: {error}", error.status) from None
            if warnings and len(aside.warnings) < WARNINGS_MAX:
                aside.warnings |= dict.fromkeys(warnings)
            if not proc and Gang.is_needed(cluster):
                cluster.gang = Gang(job)
            self._journal.submitted(job, warnings, aside.events)

        yield from sliced(add, range(len(new.jobs)), context, may_refuse=True)
        # Made apart from the jobs, the rows leave no gaps among them, so the system gets their memory back.
        yield from sliced(aside.rows.append, map(row_of, cluster.jobs.values()), context)

    def _admit(self, aside: _Aside, submission_id: str | None) -> None:
        queue, cluster, writes = self._queue, aside.cluster, self._queue.batch.writes
        del self.reservations[cluster.id]
        writes.clusters.append(ClusterRow(cluster.id, cluster.owner, submission_id, ad_to_wire(cluster.ad)))
        writes.jobs += aside.rows
        for path, more in aside.events.items():
            writes.events.setdefault(path, []).extend(more)
        queue.add_cluster(cluster)
        queue.statistics.totals["JobsSubmitted"] += len(cluster.jobs)
        if aside.frozen is not None:
            writes.factories[cluster.id] = aside.frozen
            notes = self._journal.notes(self._factories.template(cluster))
            self._factories.save(
                cluster, events.cluster_submitted(cluster.id, queue.now.wall, self._journal.host, **notes)
            )
