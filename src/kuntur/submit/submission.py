"""One submission: the clusters that a description's queue statements make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from kuntur.classad import Ad
from kuntur.config import Config, Origin, Statement
from kuntur.submit.delivery import Cluster, Delivery
from kuntur.submit.description import Description, DescriptionReader
from kuntur.submit.doubts import Doubts
from kuntur.submit.draft import Checks
from kuntur.submit.errors import SubmitError
from kuntur.submit.maker import Changes, JobMaker, changes_between, differs
from kuntur.submit.queue import Queue, parse_queue
from kuntur.submit.rules.transfer import LOGS
from kuntur.submit.unused import unused_lines

if TYPE_CHECKING:
    from kuntur.client import AccessPoint

# Beyond this many jobs at once, the AP must make them gradually.
EAGER_JOBS_MAX = 2_000_000
# How many of a factory's jobs are made here too, to find mistakes before anything is queued.
REHEARSED_JOBS = 200
_FACTORY_COMMANDS = (
    "max_materialize",
    "max_idle",
    "materialize_max_idle",
    "JobMaterializeLimit",
    "JobMaterializeMaxIdle",
)


class Submission:
    """Fill the description, by `read` or `define`, then `queue` jobs (`read` does), and last `send` them.

    Nothing is queued or created before `send`. Mistakes raise ConfigError.
    """

    def __init__(
        self,
        description: Description,
        config: Config,
        checks: Checks,
        reserve_cluster: Callable[[], int],
        *,
        is_factory: bool = False,
        jobs_max: int = 0,
        is_single_cluster: bool = False,
    ) -> None:
        self.description = description
        self.reader = DescriptionReader(description, config)
        self.clusters: list[Cluster] = []
        self._checks = checks
        self._reserve_cluster = reserve_cluster
        self._is_factory, self._jobs_max, self._is_single_cluster = is_factory, jobs_max, is_single_cluster
        self._program: object = None
        self._variables: dict[str, tuple[str, Origin]] = {}

    def read(self, text: str, source: str, appended: Sequence[str] = (), queue: str | None = None) -> None:
        """`appended` lines go before each queue statement; `queue` is for a file that has none."""
        has_statement = False
        for statement in self.reader.queue_statements(text, source):
            if queue is not None:
                raise SubmitError("-queue cannot go with a file that has this statement", statement.origin)
            has_statement = True
            self._carry_out(statement, appended)
        if queue is not None:
            self._carry_out(Statement(queue, Origin("-queue"), iter(())), appended)
        elif not has_statement:
            raise SubmitError("there is no queue statement: end the file with a line `queue`", Origin(source))

    def queue(self, queue: Queue) -> None:
        """Add jobs, as the description now stands."""
        self._variables.update((name.lower(), (name, queue.origin)) for name in queue.names)
        if not queue.jobs:
            return
        description = self.description
        is_factory = self._is_factory or any(description.value(name) for name in _FACTORY_COMMANDS)
        program = description.values.get("executable"), description.values.get("cmd")
        continued = self.clusters[-1] if program == self._program else None
        self._program = program
        self._check_limits(queue, continued, is_factory)
        if is_factory:
            self._add_factory(queue)
        else:
            self._add_jobs(queue, continued, queue.jobs)

    def warnings(self, of_unused_lines: bool = True) -> list[str]:
        unused = unused_lines(self.description, self._variables) if of_unused_lines and self.clusters else []
        doubts = self.doubts().sure() if self.clusters and self._checks.files.are_seen else []
        return [*self.reader.warnings, *self._checks.warnings, *unused, *doubts]

    def doubts(self) -> Doubts:
        """Only once there are jobs."""
        return Doubts(self.description, self.clusters, list(self._variables))

    def prepare(self, delivery: Delivery) -> None:
        logs = [cluster.ad.text(name) for cluster in self.clusters for name in LOGS.values()]
        delivery.prepare(self._checks.folders, logs)

    def send(self, access_point: AccessPoint) -> list[str]:
        """Queue every cluster, or none. Returns the AP's warnings."""
        delivery = Delivery(access_point)
        try:
            self.prepare(delivery)
            warnings = delivery.submit(self.clusters) if self.clusters else []
            if self.description.site.is_spooling:
                delivery.spool()
        except BaseException:
            delivery.withdraw()
            raise
        return warnings

    def _carry_out(self, statement: Statement, appended: Sequence[str]) -> None:
        for line in appended:
            self.reader.apply(line, "-append")
        self.queue(parse_queue(statement, self.description, self._checks.warn))

    def _check_limits(self, queue: Queue, continued: Cluster | None, is_factory: bool) -> None:
        total = queue.jobs + sum(cluster.count for cluster in self.clusters)
        in_cluster = queue.jobs + (continued.count if continued else 0)
        cluster_max = int(self.description.site.settings["SUBMIT_MAX_PROCS_IN_CLUSTER"])
        if self.clusters and (is_factory or self.clusters[-1].factory):
            problem = "with max_idle or max_materialize there can be only one queue statement"
        elif is_factory and self.description.site.is_spooling:
            problem = "jobs that are made gradually (max_idle, max_materialize) cannot be spooled"
        elif self.clusters and not continued and self._is_single_cluster:
            problem = "a new executable starts a second cluster, and only one is allowed here"
        elif 0 < self._jobs_max < total:
            problem = f"this makes {total:,} jobs, more than -maxjobs allows ({self._jobs_max:,})"
        elif 0 < cluster_max < in_cluster:
            problem = (
                f"{in_cluster:,} jobs are more than SUBMIT_MAX_PROCS_IN_CLUSTER allows ({cluster_max:,})"
            )
        elif total > EAGER_JOBS_MAX and not is_factory:
            problem = (
                f"more than {EAGER_JOBS_MAX:,} jobs must be made gradually: add a line `max_idle = 1000`"
            )
        else:
            return
        raise SubmitError(problem, queue.origin)

    def _add_jobs(self, queue: Queue, cluster: Cluster | None, count: int) -> None:
        number = cluster.number if cluster else self._reserve_cluster()
        maker = JobMaker(self.description, queue, self._checks, number, cluster.count if cluster else 0)
        jobs = [{}, *map(maker.job, range(1, count))]
        maker.close()
        if cluster:
            jobs = _rebased(jobs, maker.ad, cluster.ad)
        else:
            cluster = Cluster(number, maker.ad)
            self.clusters.append(cluster)
        cluster.jobs += jobs
        cluster.count += len(jobs)

    def _add_factory(self, queue: Queue) -> None:
        from kuntur.submit.factory import Factory

        number = self._reserve_cluster()
        factory = Factory(self.description, queue, self._checks, number)
        for proc in range(1, min(factory.count, REHEARSED_JOBS)):
            factory.job(proc)
        cluster = Cluster(number, factory.maker.ad)
        cluster.factory, cluster.count = factory.freeze(), factory.count
        factory.maker.close()
        limit = cluster.ad.integer("JobMaterializeLimit")
        cluster.ad["JobMaterializeLimit"] = min(limit, factory.count) if limit > 0 else factory.count
        self.clusters.append(cluster)


def _rebased(jobs: list[Changes], own: Ad, wanted: Ad) -> list[Changes]:
    """Changes against one ad, as changes against another."""
    between = changes_between(own, wanted)
    return [
        {name: value for name, value in (between | job).items() if differs(value, wanted.get(name))}
        for job in jobs
    ]
