"""The job router: a job that fits a route is run by a rewritten copy of it, and ends as the copy does."""

from kuntur.ap.core import intake
from kuntur.ap.core.elsewhere import Elsewhere
from kuntur.ap.core.job import COMPLETED, HELD, IDLE, REMOVED, Attempt, Cluster, Job, explain
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.settings import Route, Routing
from kuntur.ap.core.submissions import Submissions
from kuntur.classad import CLOCK, Ad, Expr, Stored, parse, truth
from kuntur.config import ConfigError
from kuntur.grid.copies import copy_of
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import JobId
from kuntur.model.states import JobStatus, Universe
from kuntur.protocol.claims import Evicted, Exited, Failed, Outcome, Usage
from kuntur.submit.maker import differs

_UNTIL_TAKEN = parse(f"JobStatus == {JobStatus.COMPLETED:d}")


class _Load:
    """What one route carries."""

    def __init__(self) -> None:
        self.jobs: set[Job] = set()
        self.idle: set[Job] = set()
        self.turned_away: dict[Job, None] = {}


class Router:
    """The original has an attempt for as long as its copy is at work. Its `claim` is the copy's cluster."""

    def __init__(
        self, queue: Queue, lifecycle: Lifecycle, submissions: Submissions, elsewhere: Elsewhere
    ) -> None:
        self._queue, self._lifecycle = queue, lifecycle
        self._submissions, self._elsewhere = submissions, elsewhere
        self.originals: dict[int, Job] = {}
        """By the cluster of their copy."""
        self._routed: dict[Job, tuple[str, int]] = {}
        self._loads: dict[str, _Load] = {}
        self._edited: set[Job] = set()
        self._edited_until = float("-inf")

    def restore(self) -> None:
        for job in self._elsewhere.restored("routed"):
            assert job.attempt
            if not job.attempt.outcome:
                self._enter(job, job.attempt.slot, int(job.attempt.claim))

    def takes(self, job: Job, routing: Routing) -> bool:
        """Route an idle job, if some route wants it and has room. Until then it may match a slot as well."""
        queue = self._queue
        if job.lookup("routedfromjobid") is not None or job.lookup("annexcredentialid") is not None:
            return False
        if job.lookup("jobuniverse") in (Universe.SCHEDULER, Universe.PARALLEL):
            return False
        reads = queue.context.reads = set()
        try:
            is_candidate = self._meets(job, routing.source)
            routes = [
                it for it in routing.routes if is_candidate and self._meets(job, it.transform.requirements)
            ]
        finally:
            queue.context.reads = None
        if not reads.isdisjoint((CLOCK, "servertime")):
            queue.alarms.set(job, queue.now.steady + routing.interval_s)
        for route in routes:
            try:
                if (self._edit if route.is_in_place else self._route)(job, route, routing):
                    return True
            except (ConfigError, Refused) as error:
                self._lifecycle.hold(job, f"The route {route.name} failed: {error}", HoldCode.Unspecified)
                return True
        return False

    def follow(self, job: Job) -> None:
        """An original has changed, or its copy has."""
        attempt, (route, cluster) = job.attempt, self._routed[job]
        assert attempt
        copy = self._queue.find(JobId(cluster, 0))
        if copy and attempt.stop and copy.status not in (REMOVED, COMPLETED):
            self._lifecycle.remove(copy, f"job {job.id}, which it was routed from, has stopped")
        if copy is None or not self._queue.holds(copy):
            self._end(job, Evicted(f"its routed copy, job {cluster}.0, was removed"))
        elif copy.status == COMPLETED:
            self._end(job, self._exit_of(copy), self._usage_of(copy))
        elif copy.status == HELD and not copy.attempt:
            context = self._queue.context
            codes = copy.integer("HoldReasonCode", context), copy.integer("HoldReasonSubCode", context)
            known = codes[0] if codes[0] in HoldCode.__members__.values() else HoldCode.Unspecified
            self._end(job, Failed(copy.text("HoldReason", context), known, codes[1] % (1 << 31)))
        elif copy.status == IDLE and attempt.started_at is not None and not attempt.stop:
            self._elsewhere.end(job, Evicted(f"its routed copy, job {copy.id}, was evicted"))
            self._begin(job, route, cluster)
        else:
            detail = f": {explain(copy)[1]}" if copy.attempt or copy.wait else ""
            self._elsewhere.note(job, f"the route {route} has made it job {copy.id}{detail}")
            # One that is idle again keeps its last attempt until that has stopped.
            if copy.status != IDLE and copy.attempt and copy.attempt.started_at is not None:
                self._elsewhere.run(job, copy.attempt.usage)
                self._loads[route].idle.discard(job)

    def tend(self, routing: Routing | None) -> None:
        """Call this last before a batch is taken, if there are any `originals`, or were."""
        for job in self._queue.batch.departed:
            if original := self.originals.get(job.cluster.id):
                self._queue.reconsider(original)
            if job in self._routed:
                self._leave(job)
        for route in routing.routes if routing else ():
            load = self._loads.get(route.name)
            for _ in range(min(self._room(route, routing), len(load.turned_away)) if load else 0):
                assert load
                job = next(iter(load.turned_away))
                del load.turned_away[job]
                self._queue.reconsider(job)

    def _meets(self, job: Job, condition: Expr | None) -> bool:
        return condition is None or bool(truth(condition.evaluate(job, job, self._queue.context)))

    def _room(self, route: Route, routing: Routing | None) -> int:
        load = self._loads.setdefault(route.name, _Load())
        overall = routing.jobs_max - len(self._routed) if routing else 0
        return min(route.jobs_max - len(load.jobs), route.idle_max - len(load.idle), overall)

    def _route(self, job: Job, route: Route, routing: Routing) -> bool:
        if self._room(route, routing) <= 0:
            self._loads[route.name].turned_away[job] = None
            return False
        ad = copy_of(job.items())
        ad.update(JobUniverse=route.universe, RoutedBy=routing.name, RouteName=route.name)
        if route.resource:
            ad["GridResource"] = route.resource
        self._transform(ad, route, routing)
        ad.update(RoutedFromJobId=str(job.id), LeaveJobInQueue=_UNTIL_TAKEN)
        self._begin(job, route.name, self._submissions.admit_copy(ad, job.cluster.owner))
        return True

    def _edit(self, job: Job, route: Route, routing: Routing) -> bool:
        """At most once in an interval, since a route may never be done with a job."""
        queue, before = self._queue, Ad(job.items())
        if queue.now.steady >= self._edited_until:
            self._edited, self._edited_until = set(), queue.now.steady + routing.interval_s
        if job in self._edited:
            queue.alarms.set(job, self._edited_until)
            return False
        after = Ad(before.items())
        self._transform(after, route, routing)
        names = [name for name in (*before, *after) if name.lower() not in intake.SET_BY_US]
        changes: dict[str, Stored | None] = {
            name: after.get(name) for name in names if differs(after.get(name), before.get(name))
        }
        if changes:
            intake.check_size(job, changes)
            intake.check_universe(Job(Cluster(0, after), 0, IDLE, {}), queue.context)
            self._edited.add(job)
            queue.set(job, changes)
        return bool(changes)

    def _transform(self, ad: Ad, route: Route, routing: Routing) -> None:
        macros: dict[str, str] = {}
        for transform in routing.before:
            transform.apply(ad, self._queue.context, macros=macros)
        route.transform.carry_out(ad, self._queue.context, macros=macros)
        for transform in routing.after:
            transform.apply(ad, self._queue.context, macros=macros)
        if ad.evaluate("JobUniverse", None, self._queue.context) == Universe.PARALLEL:
            raise Refused("A job cannot be routed to the parallel universe")

    def _begin(self, job: Job, route: str, cluster: int) -> None:
        attempt = Attempt(f"route {route}", str(cluster), "", route, self._queue.now.wall, 0, "routed")
        self._elsewhere.begin(job, attempt)
        self._queue.set(job, {"RoutedToJobId": f"{cluster}.0"})
        self._enter(job, route, cluster)

    def _enter(self, job: Job, route: str, cluster: int) -> None:
        self._routed[job], self.originals[cluster] = (route, cluster), job
        load = self._loads.setdefault(route, _Load())
        load.jobs.add(job)
        if job.status == IDLE:
            load.idle.add(job)

    def _end(self, job: Job, outcome: Outcome, used: Usage | None = None) -> None:
        self._leave(job)
        self._elsewhere.end(job, outcome, used)

    def _leave(self, job: Job) -> None:
        route, cluster = self._routed.pop(job)
        del self.originals[cluster]
        self._loads[route].jobs.discard(job)
        self._loads[route].idle.discard(job)
        if copy := self._queue.find(JobId(cluster, 0)):
            self._queue.set(copy, {"LeaveJobInQueue": False})
            if copy.status not in (REMOVED, COMPLETED):
                self._lifecycle.remove(copy, f"job {job.id}, which it was routed from, has stopped")

    def _exit_of(self, copy: Job) -> Exited:
        context = self._queue.context
        if copy.boolean("ExitBySignal", context):
            return Exited(signal=copy.integer("ExitSignal", context))
        return Exited(copy.integer("ExitCode", context))

    def _usage_of(self, copy: Job) -> Usage:
        context = self._queue.context
        cpu_s = (
            min(max(0.0, copy.number(name, context)), 1e12) for name in ("RemoteUserCpu", "RemoteSysCpu")
        )
        sizes_kb = (
            max(0, copy.integer(name, context)) for name in ("ResidentSetSize", "ImageSize", "DiskUsage")
        )
        return Usage(next(cpu_s), next(cpu_s), *sizes_kb)
