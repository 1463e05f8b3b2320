"""The core's parts, put together."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

import msgspec

from kuntur.ap.core.attempts import Attempts
from kuntur.ap.core.batch import Batch, ClusterRow, JobRow
from kuntur.ap.core.commands import Commands
from kuntur.ap.core.delegation import Delegation
from kuntur.ap.core.demand import Demand
from kuntur.ap.core.dispatch import Dispatch
from kuntur.ap.core.factory import Factories, Factory, FactoryState
from kuntur.ap.core.gang import FIRST_NODE_ROW, Gang, Node
from kuntur.ap.core.gangs import Gangs
from kuntur.ap.core.gate import job_attributes
from kuntur.ap.core.gathering import NO_MACHINE, Gathering
from kuntur.ap.core.job import Attempt, Cluster, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.policy import Policy
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.review import Review
from kuntur.ap.core.settings import Settings
from kuntur.ap.core.submissions import Submissions
from kuntur.ap.core.whole_slots import WholeSlots
from kuntur.classad import WireAd, ad_from_wire
from kuntur.model.clock import Now, earliest
from kuntur.model.pacing import SLICE_ITEMS, SLICE_STEPS
from kuntur.model.states import JobStatus

ALARMS_AT_ONCE = 250
CLAIM_STEPS = 400
"""What serving a claim takes beside its evaluations, as steps."""


@dataclass
class Saved:
    """All that was committed. Jobs come in order of id."""

    next_cluster: int
    clusters: Iterable[ClusterRow]
    factories: dict[int, tuple[dict[str, Any], bytes]]
    jobs: Iterable[JobRow]
    epoch_floor: int = 0
    users: Iterable[tuple[str, WireAd]] = ()


class AccessPointCore:
    """Give it the time with `at`, then an event through one of its parts; `take_batch` says what to do.

    core.at(now).attempts.receive(link, name, report)
    batch = core.at(now).take_batch()
    """

    def __init__(self, settings: Settings, saved: Saved, now: Now, random: Random) -> None:
        self.queue = queue = Queue(settings, now, random)
        self.journal = journal = Journal(queue)
        self.machines = machines = Machines(queue)
        self.lifecycle = lifecycle = Lifecycle(queue, journal, machines)
        policy = Policy(queue)
        self.outcomes = outcomes = Outcomes(queue, journal, machines, lifecycle, policy)
        self._whole_slots = WholeSlots(queue, machines)
        self.attempts = attempts = Attempts(queue, journal, machines, lifecycle, outcomes, self._whole_slots)
        self.factories = factories = Factories(queue, journal)
        self.submissions = Submissions(queue, journal, factories)
        self.commands = Commands(queue, journal, lifecycle, outcomes, factories)
        self.delegation = delegation = Delegation(
            queue, journal, machines, lifecycle, outcomes, attempts, self.submissions
        )
        self.demand = Demand(queue, machines, delegation.grid.ads)
        self._dispatch = dispatch = Dispatch(queue, machines, lifecycle)
        self._gathering = gathering = Gathering(queue, machines, lifecycle, dispatch)
        self._gangs = Gangs(queue, journal, machines, lifecycle, outcomes, attempts, gathering)
        self._review = Review(
            queue, machines, lifecycle, policy, outcomes, attempts, dispatch, factories, delegation, gathering
        )
        queue.shapes.significant |= job_attributes(settings.start_vanilla)
        self._restore(saved)
        delegation.restore()

    def at(self, now: Now) -> "AccessPointCore":
        self.queue.set_time(now)
        return self

    def reconfigure(self, settings: Settings) -> None:
        self.queue.settings = settings
        self.queue.shapes.significant |= job_attributes(settings.start_vanilla)
        self.queue.changes += 1
        self.queue.reconsider_all()

    def take_batch(self) -> Batch:
        """Do a slice of what the events so far call for, and hand over its effects and theirs."""
        queue, dispatch, free_claims = self.queue, self._dispatch, self.machines.free_claims
        for job in islice(queue.alarms.take_due(queue.now.steady), ALARMS_AT_ONCE):
            queue.reconsider(job)
        self._gangs.tend()
        budget, steps_left = self._review.catch_up(2 * SLICE_ITEMS), SLICE_STEPS
        # A claim waits for a long review only if no job is ready for it. Each start may ready another.
        for claim in list(free_claims):
            is_due = claim in free_claims and self.machines.due_at(claim) <= queue.now.steady
            if claim.is_for_node:
                self._gathering.take(claim)
            elif is_due and (budget > 0 or claim.submitter in queue.shapes.by_submitter):
                steps_left -= CLAIM_STEPS + dispatch.serve(claim, can_rematch=self.demand.link is not None)
                budget = self._review.catch_up(budget)
                if steps_left <= 0:
                    break
        while dispatch.serve_local():
            budget = self._review.catch_up(budget)
        self._gangs.tend()
        self._whole_slots.divide(dispatch.headroom)
        dispatch.gate.review()
        if self.delegation.is_in_use:
            self.delegation.tend()
        self.demand.tell(dispatch.headroom)
        self.demand.summon()
        return queue.take_batch()

    def next_batch_at(self) -> float | None:
        """The steady time at which there will be more to do even if no event comes."""
        queue = self.queue
        if queue.stale or queue.stale_clusters:
            return queue.now.steady
        return earliest(
            min(map(self.machines.due_at, self.machines.free_claims), default=None),
            queue.alarms.next_due(),
            self._review.resume_at,
            self.demand.advertise_at,
            self.demand.summon_at,
            self.delegation.due if self.delegation.is_in_use else None,
        )

    def check(self) -> None:
        self.queue.check()
        self.machines.check()

    def _restore(self, saved: Saved) -> None:
        self.submissions.next_cluster, self.queue.epoch_floor = saved.next_cluster, saved.epoch_floor
        self.queue.users = {owner: ad_from_wire(record) for owner, record in saved.users}
        clusters = {}
        for row in saved.clusters:
            if row.ad is None:
                self.submissions.reservations[row.id] = row.owner
            else:
                clusters[row.id] = Cluster(row.id, ad_from_wire(row.ad))
        for cluster_id, (frozen, state) in saved.factories.items():
            clusters[cluster_id].factory = Factory(frozen, msgspec.json.decode(state, type=FactoryState))
        statuses = {status.value: status for status in JobStatus}
        for cluster_id, proc, status, epoch, own, attempt in saved.jobs:
            cluster = clusters[cluster_id]
            if cluster.gang and proc >= FIRST_NODE_ROW:
                job: Job = Node(cluster.gang, proc, epoch, statuses[status])
                self.queue.reconsider(job)
            else:
                job = cluster.jobs[proc] = Job(cluster, proc, statuses[status], own, epoch)
            if not proc and Gang.is_needed(cluster):
                cluster.gang = Gang(job)
            if attempt:
                job.attempt = msgspec.json.decode(attempt, type=Attempt)
                if job.attempt.tally:
                    self.machines.stand_in(NO_MACHINE)
                self.machines.occupy(job)
                if job.attempt.outcome and not job.attempt.tally:
                    self.outcomes.deliver(job)
        for cluster in clusters.values():
            self.queue.add_cluster(cluster)
