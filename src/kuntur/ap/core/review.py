"""Looking at a job or a cluster that has changed, or whose alarm has rung, and doing what follows."""

import math
from collections import deque
from contextlib import suppress
from datetime import datetime

from kuntur.ap.core import cron
from kuntur.ap.core.attempts import Attempts
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.delegation import Delegation
from kuntur.ap.core.dispatch import Dispatch
from kuntur.ap.core.factory import Factories
from kuntur.ap.core.gathering import Gathering
from kuntur.ap.core.job import COMPLETED, HELD, IDLE, REMOVED, RUNNING, SUSPENDED, Cluster, Job, Wait
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.policy import Policy, Verdict
from kuntur.ap.core.queue import Queue
from kuntur.classad import Expr, ParseError, parse, truth
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.pacing import REST_S_PER_STEP, SLICE_ITEMS, Tab, sliced
from kuntur.model.states import Phase
from kuntur.protocol.claims import Declined
from kuntur.protocol.requests import Selection

DEFERRAL_PREP_S = 300
WALL_CLOCK_TRUST_S = 60
"""A wait for a time of day is looked at again this often, in case the clock has been set."""
REVIEW_STEPS = 5
"""So many take as long as the review of a job without a policy."""
COSTLY_STEPS = 5000
"""After a review that took more, its owner's jobs come after everybody else's, and with rests between."""

_SPECIAL_KEYS = cron.KEYS | {"deferraltime", "isnoopjob", "jobcooldownexpiration", "skipifdataflow"}


class Review:
    def __init__(
        self,
        queue: Queue,
        machines: Machines,
        lifecycle: Lifecycle,
        policy: Policy,
        outcomes: Outcomes,
        attempts: Attempts,
        dispatch: Dispatch,
        factories: Factories,
        delegation: Delegation,
        gathering: Gathering,
    ) -> None:
        self._delegation, self._gathering = delegation, gathering
        self._queue, self._machines, self._lifecycle, self._policy = queue, machines, lifecycle, policy
        self._outcomes, self._attempts, self._dispatch, self._factories = (
            outcomes,
            attempts,
            dispatch,
            factories,
        )
        self._costly_owners: set[str] = set()
        self._put_off: deque[Job] = deque()
        self._rested_at = float("-inf")

    @property
    def resume_at(self) -> float | None:
        return self._rested_at if self._put_off else None

    def catch_up(self, budget: int) -> int:
        """Review up to `budget` jobs, of which a costly one counts as many. Returns what is left of it."""
        queue = self._queue
        while budget > 0:
            if queue.stale and queue.stale[0].cluster.owner in self._costly_owners:
                self._put_off.append(queue.stale.popleft())
                budget -= 1
            elif queue.stale:
                budget -= self._metered(queue.stale.popleft())
            elif queue.stale_clusters:
                budget -= self._cluster(queue.stale_clusters.popitem()[0])
            elif self._put_off and self._rested_at <= queue.now.steady:
                budget -= self._metered(self._put_off.popleft())
            else:
                break
        while self._lifecycle.removed_leaders:  # whatever the budget: they go in their leader's transaction
            self._remove_followers(self._lifecycle.removed_leaders.pop())
        return budget

    def _metered(self, job: Job) -> int:
        queue, owner = self._queue, job.cluster.owner
        job.stale = False
        if not queue.holds(job):
            return 1
        with Tab(queue.context) as tab:
            self._job(job)
            if verdict := self._policy.overrun(job):
                if job.status in (IDLE, RUNNING, SUSPENDED) and not (job.attempt and job.attempt.outcome):
                    self._obey(job, verdict)
                elif not job.attempt:
                    queue.alarms.cancel(job)  # only a change to the job has it looked at again
        if tab.spent > COSTLY_STEPS:
            self._costly_owners.add(owner)
            self._rested_at = queue.now.steady + tab.spent * REST_S_PER_STEP
        else:
            self._costly_owners.discard(owner)
        return 1 + tab.spent // REVIEW_STEPS

    def _remove_followers(self, leader: Job) -> None:
        queue, stored = self._queue, leader.lookup("otherjobremoverequirements")
        try:
            wanted = parse(stored, old=True) if isinstance(stored, str) else stored
        except ParseError:
            return
        if not isinstance(wanted, Expr):
            return
        reason = f"job {leader.id} was removed, and its OtherJobRemoveRequirements is {wanted}"

        def follow(job: Job) -> None:
            if job.leader.status == REMOVED or not truth(wanted.evaluate(job, None, queue.context)):
                return
            if job.proc < 0:
                self._factories.remove(job.cluster)
            else:
                self._lifecycle.remove(job.leader, reason)

        jobs = self._factories.select(Selection(owners=[leader.cluster.owner]))
        with suppress(Refused):
            deque(sliced(follow, jobs, queue.context, may_refuse=True), maxlen=0)

    def _cluster(self, cluster: Cluster) -> int:
        factory, counts = cluster.factory, cluster.counts
        if factory and factory.unmaterialized:
            return self._factories.materialize(cluster, SLICE_ITEMS)
        have_ended = counts[COMPLETED] + counts[REMOVED] == len(cluster.jobs)
        if factory and have_ended and not any(job.attempt for job in cluster.jobs.values()):
            self._factories.retire(cluster)
        if not cluster.jobs and cluster.id in self._queue.clusters:
            self._queue.close(cluster)
            self._machines.forget_cluster(cluster)
        return 1

    def _job(self, job: Job) -> None:
        if self._delegation.is_in_use:
            self._delegation.notice(job)
        if job.attempt and job.attempt.outcome:
            return  # it has won, and what becomes of it is decided once its outputs are in place
        if job.proc and job.cluster.gang:  # only the leader has a policy
            if job.attempt:
                self._attempts.watch_lease(job)
            elif job.leader.shape:  # it describes this job too
                self._queue.reconsider(job.leader)
        elif verdict := self._policy.periodic(job):
            self._obey(job, verdict)
        elif job.attempt:
            self._attempt(job)
        elif job.status == IDLE:
            self._idle(job)
        elif job.status != HELD:
            self._leave_if_allowed(job)

    def _obey(self, job: Job, verdict: Verdict) -> None:
        match verdict.effect:
            case "hold":
                self._lifecycle.hold(job, verdict.reason, verdict.code, verdict.subcode)
            case "release":
                self._lifecycle.release(job, verdict.reason)
            case "remove":
                self._lifecycle.remove(job, verdict.reason, by_policy=True)
            case "vacate":
                self._lifecycle.stop(job, verdict.reason, "KillSig")

    def _attempt(self, job: Job) -> None:
        assert job.attempt
        if self._delegation.is_in_use and job.attempt.is_elsewhere:
            self._delegation.follow(job)
            return
        if job.wait:  # it has not been sent, so it has no lease yet
            if job.attempt.stop or self._machines.of(job).link is None:
                job.attempt.stop_is_quiet = True
                self._outcomes.conclude(job, Declined("it was stopped or lost its slot before its turn came"))
                return
            if self._still_waits(job):
                return
            self._dispatch.send(job)
        self._attempts.watch_lease(job)

    def _idle(self, job: Job) -> None:
        queue, memo = self._queue, job.cluster.memo
        if job.wait and self._still_waits(job):
            return
        job.wait = None
        if "is_special" not in memo:
            memo["is_special"] = any(job.cluster.ad.lookup(key) is not None for key in _SPECIAL_KEYS)
        if (memo["is_special"] or not _SPECIAL_KEYS.isdisjoint(job.own)) and not self._wants_slot(job):
            return
        if job.stale:
            return
        if job.cluster.gang:
            self._gathering.ask(job.cluster.gang)
        elif not self._delegation.takes(job):
            queue.shapes.add(job, queue.context, queue.settings.uid_domain)

    def _wants_slot(self, job: Job) -> bool:
        queue, context = self._queue, self._queue.context
        if job.boolean("IsNoopJob", context):
            code, signal = job.integer("NoopJobExitCode", context), job.integer("NoopJobExitSignal", context)
            self._outcomes.complete_without_running(job, code, signal)
            return False
        if (rest_s := job.number("JobCoolDownExpiration", context) - queue.now.wall) > 0:
            if job.number("LastVacateTime", context) > queue.now.wall:  # the clock has been set back
                queue.set(job, {"JobCoolDownExpiration": None})
                return False
            reason = "SYSTEM_ON_VACATE_COOL_DOWN has it rest after its eviction, until JobCoolDownExpiration"
            job.wait = Wait(Phase.BACKING_OFF, queue.now.steady + min(rest_s, WALL_CLOCK_TRUST_S), reason)
            queue.alarms.set(job, job.wait.until)
            return False
        if job.boolean("SkipIfDataflow", context) and job.lookup("dataflowjobskipped") is None:
            job.wait = Wait(Phase.MATCHING, math.inf, "its outputs' dates are being held against its inputs'")
            queue.batch.datings.append(job)
            return False
        if job.lookup("deferraltime") is None and cron.is_scheduled(job):
            try:
                queue.set(job, {"DeferralTime": cron.next_time(job, queue.now.wall, context)})
            except ValueError as error:
                self._lifecycle.hold(job, str(error), HoldCode.InvalidCronSettings)
            return False
        starts_at = job.number("DeferralTime", context)
        early_s = starts_at - job.number("DeferralPrepTime", context, DEFERRAL_PREP_S) - queue.now.wall
        if early_s <= 0:
            return True
        when = datetime.fromtimestamp(int(min(starts_at, 2**37)))
        job.wait = Wait(
            Phase.SCHEDULED, queue.now.steady + min(early_s, WALL_CLOCK_TRUST_S), f"it is to start at {when}"
        )
        queue.alarms.set(job, job.wait.until)
        return False

    def _still_waits(self, job: Job) -> bool:
        assert job.wait
        if (waits := self._queue.now.steady < job.wait.until) and job.wait.until < math.inf:
            self._queue.alarms.set(job, job.wait.until)
        return waits

    def _leave_if_allowed(self, job: Job) -> None:
        if self._lifecycle.may_leave(job):
            self._queue.record(job, RecordKind.DEPARTURE)
        elif isinstance(stays := job.lookup("leavejobinqueue"), Expr) and stays.references.clock:
            self._queue.alarms.set(job, self._queue.now.steady + self._queue.settings.periodic_interval_s)
