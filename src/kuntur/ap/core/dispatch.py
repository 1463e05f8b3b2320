"""Giving waiting jobs to free claims."""

import contextlib
from collections.abc import Iterator
from typing import Literal

from kuntur.ap.core import usage
from kuntur.ap.core.expansion import expand
from kuntur.ap.core.gate import Gate
from kuntur.ap.core.job import Attempt, Job, Wait
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Claim, Machine, Machines
from kuntur.ap.core.own_ad import OwnAd
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.shapes import LOCAL, Shape
from kuntur.classad import (
    CLOCK,
    ERROR,
    UNDEFINED,
    Ad,
    Expr,
    ParseError,
    Stored,
    accepts,
    ad_to_wire,
    parse,
    to_stored,
    to_wire,
    truth,
)
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.config.lines import split_words
from kuntur.model.holds import HoldCode
from kuntur.model.identity import annex_owner
from kuntur.model.limits import limits_of
from kuntur.model.pacing import SLICE_STEPS, Tab
from kuntur.model.resources import consumption
from kuntur.model.states import Phase, Universe
from kuntur.protocol.claims import LOCAL_CLAIM, Run

DEFAULT_LEASE_S = 2400
LOCAL_RETRY_S = 1.0
_UNDEFINED = to_wire(to_stored(UNDEFINED))


class Dispatch:
    def __init__(self, queue: Queue, machines: Machines, lifecycle: Lifecycle) -> None:
        self._queue, self._machines, self._lifecycle = queue, machines, lifecycle
        self.gate = Gate(queue, machines)
        self._ours = OwnAd(queue)
        self._group_starts_at = float("-inf")
        self._group_size = 0
        self._steps_spent = 0
        self._searches: dict[Claim, set[int]] = {}
        """The shapes that did not suit a claim, where its search takes more than one turn."""
        self._next_group_delay_s = 0.0

    @property
    def headroom(self) -> int:
        return max(0, self._queue.settings.running_max - self._machines.attempts_by_universe["slot"])

    def serve(self, claim: Claim, can_rematch: bool) -> int:
        """Start the submitter's first job that suits the claim, or give the claim back. Returns its steps."""
        match, claim.match = claim.match, None
        shapes = self._queue.shapes.by_submitter.get(claim.submitter, [])
        if not self.headroom or (match is None and self._queue.now.steady >= claim.expires_at):
            self._machines.release_claim(claim)
            return 0
        self._steps_spent, passed_over = 0, self._searches.pop(claim, set())
        fitting = self._fitting(claim, shapes, passed_over)
        shape = next(fitting, None)
        if shape and match is not None and len(shapes) > 1 and self._is_for_another(claim, shape):
            shape = next((each for each in fitting if not self._is_for_another(claim, each)), shape)
        if shape is None and self._steps_spent > SLICE_STEPS:
            claim.match, free = match, self._machines.free_claims  # it stays free for another turn
            self._searches = {each: ids for each, ids in self._searches.items() if each in free}
            self._searches[claim] = passed_over
            return self._steps_spent
        if shape is None and shapes and match is not None:
            self._machines.unfit_matches.append(match)
        if shape is None or (match is None and can_rematch and self._is_too_large(claim, shape)):
            self._machines.release_claim(claim)
        else:
            with Tab(self._queue.context, BRIEF_STEPS_MAX):
                self._start_on(claim, shape.first)
        return self._steps_spent

    def serve_local(self) -> bool:
        """Start one local or scheduler universe job, if any may start."""
        queue, machine = self._queue, self._machines.local
        for shape in queue.shapes.by_submitter.get(LOCAL, []):
            is_scheduler = shape.first.integer("JobUniverse", queue.context) == Universe.SCHEDULER
            with Tab(queue.context, SLICE_STEPS):
                shape.why = self._local_obstacle(shape.first, is_scheduler)
            if queue.context.overrun:
                reason = f"The job's Requirements take more than {SLICE_STEPS:,} steps to evaluate"
                self._lifecycle.hold(shape.first, reason, HoldCode.JobPolicyUndefined)
                return False
            if machine and not shape.why:
                name = queue.settings.name
                with Tab(queue.context, BRIEF_STEPS_MAX):
                    attempt = self._attempt(shape.first, machine, LOCAL_CLAIM, "", name)
                    self._start(shape.first, attempt, is_scheduler)
                return True
            queue.batch.wants_local_machine |= not shape.why
            shape.why = shape.why or "the access point is getting ready to run jobs of its own"
            queue.alarms.set(shape.first, queue.now.steady + LOCAL_RETRY_S)
        return False

    def send(self, job: Job) -> None:
        attempt, machine = job.attempt, self._machines.of(job)
        assert attempt
        job.wait = None
        machine.heard_at = self._queue.now.steady  # until now it may have had no lease to renew
        self._machines.introduce(job.cluster, machine)
        own = {name: _UNDEFINED if value is None else value for name, value in job.own_to_wire().items()}
        own |= {
            "ProcId": job.proc,
            "JobStatus": int(job.status),
            "GlobalJobId": str(job.lookup("globaljobid")),
        }
        lease_s = None if machine.is_sibling else attempt.lease_s
        self._machines.send(machine, Run(job.attempt_id, attempt.claim, own | attempt.expanded, lease_s))

    def _local_obstacle(self, job: Job, is_scheduler: bool) -> str:
        settings, context = self._queue.settings, self._queue.context
        running, ours = self._machines.attempts_by_universe, self._ours
        ours.extras = {
            "totallocaljobsrunning": running["local"],
            "totalschedulerjobsrunning": running["scheduler"],
            "totalrunningjobs": running["slot"],
        }
        name = "START_SCHEDULER_UNIVERSE" if is_scheduler else "START_LOCAL_UNIVERSE"
        start = settings.start_scheduler if is_scheduler else settings.start_local
        if start and not truth(start.evaluate(ours, job, context)):
            return f"the access point's {name} is not true: {start}"
        limit, owner = settings.scheduler_jobs_per_owner_max, job.cluster.owner
        if is_scheduler and running["scheduler"] >= limit and self._scheduler_jobs_of(owner) >= limit:
            return f"{owner} is at the access point's MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER of {limit}"
        if job.lookup("requirements") is not None and not accepts(job, ours, context):
            return "its Requirements are not true of the access point"
        return ""

    def _scheduler_jobs_of(self, owner: str) -> int:
        jobs = self._machines.local.jobs if self._machines.local else ()
        return sum(
            job.cluster.owner == owner for job in jobs if job.attempt and job.attempt.runs_as == "scheduler"
        )

    def _fitting(self, claim: Claim, shapes: list[Shape], passed_over: set[int]) -> Iterator[Shape]:
        for shape in shapes:
            if self._steps_spent > SLICE_STEPS:
                return
            if shape.id not in passed_over and self._fits(claim, shape):
                yield shape
            else:
                passed_over.add(shape.id)

    def _fits(self, claim: Claim, shape: Shape) -> bool:
        fits = claim.fits.get(shape.id)
        if fits is None:
            context, job = self._queue.context, shape.first
            reads = context.reads = set()
            with Tab(context, SLICE_STEPS) as tab:
                fits = accepts(job, claim.slot, context) and accepts(claim.slot, job, context)
                fits = fits and limits_of(job, claim.slot, context) == limits_of(claim.slot, None, context)
            context.reads = None
            if len(claim.fits) > 2 * len(self._queue.shapes.by_id):
                claim.fits.clear()
            if CLOCK not in reads:
                claim.fits[shape.id] = fits
            self._steps_spent += tab.spent
        self._steps_spent += 1
        return fits and not self.gate.objection(shape, claim.slot) and self.may_use(claim, shape.first)

    def may_use(self, claim: Claim, job: Job) -> bool:
        """It is asked of each job, since shapes may not tell jobs apart by what the constraint reads."""
        if annex_owner(claim.machine.name) not in ("", job.cluster.owner):
            return False
        if (constraint := claim.slot.lookup("claimconstraint")) is None:
            return True
        meets = False
        with Tab(self._queue.context, SLICE_STEPS) as tab, contextlib.suppress(ParseError):
            meets = truth(parse(str(constraint)).evaluate(job, None, self._queue.context)) is True
        self._steps_spent += tab.spent
        return meets

    def _is_for_another(self, claim: Claim, shape: Shape) -> bool:
        """Whether a new claim was matched for a job that is larger, or that the machine ranks higher.

        The first must not be cheated of it, and the second would preempt for it again and again.
        """
        if self._is_too_large(claim, shape):
            return True
        if not isinstance(claim.slot.lookup("rank"), Expr):
            return False
        with Tab(self._queue.context, SLICE_STEPS) as tab:
            rank = claim.slot.evaluate("Rank", shape.first, self._queue.context)
        self._steps_spent += tab.spent
        return (rank if isinstance(rank, int | float) else 0) < claim.slot.real("CurrentRank")

    def _is_too_large(self, claim: Claim, shape: Shape) -> bool:
        """Whether the slot was cut for a larger job, so that reusing it would leave resources idle."""
        if claim.cut_for == shape.id or claim.slot.lookup("dynamicslot") is not True:
            return False
        needs = consumption(claim.slot, shape.first, self._queue.context) or {}
        return any(amount < claim.slot.integer(name) for name, amount in needs.items() if name != "Disk")

    def _start_on(self, claim: Claim, job: Job) -> None:
        assert job.shape
        claim.cut_for = job.shape.id
        try:
            attempt = self.attempt_on(claim, job)
        except ValueError as error:
            self._lifecycle.hold(job, str(error), HoldCode.Unspecified)
        else:
            self._start(job, attempt, is_scheduler=False)

    def attempt_on(self, claim: Claim, job: Job) -> Attempt:
        """It also notes the slot in the job's ad. Raises ValueError if a $$() cannot be filled in."""
        queue, slot = self._queue, claim.slot
        expanded, changes = expand(job, slot, queue.context)
        attempt = self._attempt(job, claim.machine, claim.id, claim.secret, slot.text("Name"))
        attempt.expanded = ad_to_wire(expanded)
        resources = slot.text("MachineResources").split()
        described = self._values(
            slot, job, (*resources, *split_words(job.text("UserLogExecuteEventAttrs", queue.context)))
        )
        attempt.execute_attrs = ad_to_wire(described)
        changes |= {f"{name}Provisioned": described[name] for name in resources if name in described}
        if len(resources) > len(usage.BUILT_IN) or job.lookup("provisionedresources") is not None:
            queue.set(job, usage.site_resources(resources, slot))
        changes |= {
            "RemoteHost": attempt.slot,
            "LastMatchTime": int(queue.now.wall),
            "NumJobMatches": job.integer("NumJobMatches", queue.context) + 1,
        }
        queue.set(job, changes)
        self._remember_machine_attrs(job, slot)
        return attempt

    def _attempt(self, job: Job, machine: Machine, claim: str, secret: str, slot: str) -> Attempt:
        queue = self._queue
        lease_s = float(job.number("JobLeaseDuration", queue.context))
        return Attempt(
            machine.name, claim, secret, slot, queue.now.wall, lease_s if lease_s > 0 else DEFAULT_LEASE_S
        )

    def _start(self, job: Job, attempt: Attempt, is_scheduler: bool) -> None:
        queue = self._queue
        runs_here: Literal["local", "scheduler"] = "scheduler" if is_scheduler else "local"
        attempt.runs_as = runs_here if attempt.claim == LOCAL_CLAIM else "slot"
        self._lifecycle.start(job)
        job.epoch = max(job.epoch, queue.epoch_floor) + 1
        job.attempt = attempt
        self._machines.occupy(job)
        starts_at = queue.now.steady if is_scheduler else self._turn(job)
        if starts_at > queue.now.steady:
            job.wait = Wait(
                Phase.START_DELAY, starts_at, "JOB_START_DELAY or next_job_start_delay spaces out starts"
            )
        else:
            self.send(job)

    def _turn(self, job: Job) -> float:
        """When the job may start: JOB_START_COUNT at a time, JOB_START_DELAY apart."""
        settings, now = self._queue.settings, self._queue.now.steady
        next_group_at = self._group_starts_at + self._next_group_delay_s
        if now >= next_group_at or self._group_size >= settings.start_count:
            self._group_starts_at, self._group_size = max(now, next_group_at), 0
            self._next_group_delay_s = settings.start_delay_s
        self._group_size += 1
        if asked_s := min(
            job.number("NextJobStartDelay", self._queue.context), settings.next_start_delay_max_s
        ):
            self._next_group_delay_s = max(self._next_group_delay_s, asked_s)
            self._group_size = settings.start_count
        return self._group_starts_at

    def _remember_machine_attrs(self, job: Job, slot: Ad) -> None:
        """MachineAttr<Name>0 is the value on this slot, MachineAttr<Name>1 on the one before, and so on."""
        queue = self._queue
        names = (*queue.settings.machine_attrs, *split_words(job.text("JobMachineAttrs", queue.context)))
        if not names:
            return
        length = min(job.integer("JobMachineAttrsHistoryLength", queue.context, 1), 100)
        values = self._values(slot, job, names)
        for name in dict.fromkeys(names):
            older = (job.lookup(f"machineattr{name.lower()}{age}") for age in range(length - 1))
            history = [values.get(name), *older][:length]
            queue.set(job, {f"MachineAttr{name}{age}": value for age, value in enumerate(history)})

    def _values(self, slot: Ad, job: Job, names: tuple[str, ...]) -> dict[str, Stored]:
        values = ((name, slot.evaluate(name, job, self._queue.context)) for name in names)
        return {
            name: to_stored(value) for name, value in values if value is not UNDEFINED and value is not ERROR
        }
