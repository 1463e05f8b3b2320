"""Following attempts: what execution points and the file service report, and what silence means."""

from kuntur.ap.core import usage
from kuntur.ap.core.gang import Node
from kuntur.ap.core.job import RUNNING, SUSPENDED, Attempt, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Claim, Machine, Machines
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.whole_slots import WholeSlots
from kuntur.classad import Stored, ad_from_wire, from_wire
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.eventlog import events
from kuntur.model import parallel
from kuntur.model.pacing import Tab
from kuntur.model.states import Phase
from kuntur.model.transfers import Direction, Move, TransferStep
from kuntur.protocol import claims as protocol

# An execution point kills an attempt when its lease runs out. We wait this much longer, for clocks that
# run at different rates and for the killing itself, before the job may run elsewhere.
LEASE_MARGIN = 0.05
LEASE_MARGIN_MIN_S = 2.0

_TRANSFER_EVENTS = dict(
    zip([(d, step) for d in Direction for step in TransferStep], events.Transfer, strict=True)
)


class Attempts:
    def __init__(
        self,
        queue: Queue,
        journal: Journal,
        machines: Machines,
        lifecycle: Lifecycle,
        outcomes: Outcomes,
        whole_slots: WholeSlots,
    ) -> None:
        self._lifecycle, self._whole_slots = lifecycle, whole_slots
        self._queue, self._journal, self._machines, self._outcomes = queue, journal, machines, outcomes

    def receive(self, link: int, name: str, message: protocol.FromExecutionPoint) -> None:
        if isinstance(message, protocol.Attach):
            self._attach(link, name, message)
            return
        machine = self._machines.by_link.get(link)
        if machine is None:  # a later link of the same machine has taken this one's place
            return
        machine.heard_at = self._queue.now.steady
        match message:
            case protocol.Report():
                self._report(machine, message)
            case protocol.Claim():
                self._add_claim(machine, message)
            case protocol.ClaimClosed() if message.claim in machine.claims:
                self._machines.drop_claim(machine.claims[message.claim])
            case protocol.ClaimClosed(claim=protocol.LOCAL_CLAIM) if machine is self._machines.local:
                self._machines.local = None
            case protocol.WholeSlot():
                self._whole_slots.hear(machine, message)
            case protocol.Renew():
                self._machines.send(machine, protocol.Renewed(message.stamp))
            case protocol.Machine():
                machine.ad = ad_from_wire(message.ad)
                for claim in machine.claims.values():
                    claim.slot.parent = machine.ad
                    claim.fits.clear()

    def unlink(self, link: int) -> None:
        machine = self._machines.by_link.get(link)
        if machine is None:
            return
        if machine.is_sibling:  # it renews nothing, and was alive until now
            machine.heard_at = self._queue.now.steady
        self._detach(machine)
        for job in machine.jobs:
            assert job.attempt
            self._queue.changed(job)
            if not job.attempt.disconnected and not job.attempt.outcome and not job.wait:
                job.attempt.disconnected = True
                reason = "The link to the execution point closed; the job may still be running"
                now, host = self._queue.now.wall, f"<{machine.name}>"
                self._queue.set(job, {"JobDisconnectedDate": int(now)})
                self._journal.write(job, events.disconnected(job.id, now, job.attempt.slot, host, reason))
        self._machines.forget_if_unused(machine)

    def watch_lease(self, job: Job) -> None:
        """Give the attempt up if its machine has been silent for longer than its lease."""
        queue, attempt, machine = self._queue, job.attempt, self._machines.of(job)
        assert attempt
        if attempt.outcome or (machine.is_sibling and machine.link is not None):
            return
        expires_at = (
            machine.heard_at + attempt.lease_s + max(attempt.lease_s * LEASE_MARGIN, LEASE_MARGIN_MIN_S)
        )
        if queue.now.steady < expires_at:
            queue.alarms.set(job, expires_at)
            return
        reason = f"{machine.name} was silent for longer than the job's lease of {attempt.lease_s:g} s"
        self._journal.write(job, events.reconnect_failed(job.id, queue.now.wall, attempt.slot, reason))
        if claim := machine.claims.get(attempt.claim):
            self._machines.release_claim(claim)
        self._outcomes.conclude(job, protocol.Evicted(reason))

    def note_transfer(self, job: Job, direction: Direction, step: TransferStep, size: int) -> None:
        attempt, now = job.attempt, self._queue.now.wall
        assert attempt
        side = direction.name.title()
        changes: dict[str, Stored] = {
            "TransferQueued": step is TransferStep.QUEUED,
            f"Transferring{side}": step is not TransferStep.FINISHED,
            **dict.fromkeys(usage.TRANSFER_DATES[direction, step], int(now)),
        }
        if step is TransferStep.QUEUED:
            attempt.phase = Phase.TRANSFER_QUEUE
        elif step is TransferStep.STARTED:
            attempt.phase = Phase.RECEIVING_INPUT if direction is Direction.INPUT else Phase.SENDING_OUTPUT
            starts = f"Num{side}TransferStarts"
            changes[starts] = job.integer(starts, self._queue.context) + 1
        elif direction is Direction.INPUT:
            attempt.input_bytes += size
        else:
            attempt.output_bytes += size
        self._queue.set(job, changes)
        host = f"<{attempt.machine}>" if (direction, step) == (Direction.INPUT, TransferStep.STARTED) else ""
        self._journal.write(job, events.file_transfer(job.id, now, _TRANSFER_EVENTS[direction, step], host))

    def stage(self, job: Job, moves: list[Move]) -> None:
        assert job.attempt
        job.attempt.moves = [
            (staged.encode(errors="surrogateescape"), destination.encode(errors="surrogateescape"))
            for staged, destination in moves
        ]
        self._queue.changed(job)

    def checkpoint(self, job: Job, number: int) -> None:
        queue, now = self._queue, self._queue.now.wall
        assert job.attempt
        if number > job.integer("CheckpointNumber", queue.context, -1):
            queue.set(job, usage.goodput(job, job.attempt, now, queue.context))
            queue.set(job, {"CheckpointNumber": number, "JobLastCheckpointTime": int(now)})

    def _attach(self, link: int, name: str, attach: protocol.Attach) -> None:
        queue, machines = self._queue, self._machines
        machine = machines.named(name)
        if link < machine.newest_link:  # it was held up on a link that the machine has since given up
            return
        machine.newest_link = link
        if machine.link is not None:
            self._detach(machine)
        machine.link, machine.heard_at, machine.ad = link, queue.now.steady, ad_from_wire(attach.machine)
        machine.is_sibling = attach.home == queue.settings.home
        machines.by_link[link] = machine
        if attach.local and machine.is_sibling:
            machines.local = machine
        for claim in attach.claims:
            self._add_claim(machine, claim)
        phases = {report.attempt: report.phase for report in attach.reports}
        for job in list(machine.jobs):
            self._rejoin(machine, job, phases.get(job.attempt_id))
        for report in attach.reports:
            self._report(machine, report)

    def _rejoin(self, machine: Machine, job: Job, phase: Phase | None) -> None:
        """`phase` is what the machine says of the job, if it has it."""
        attempt, machines = job.attempt, self._machines
        assert attempt
        if claim := machine.claims.get(attempt.claim):
            claim.job = job
            del machines.free_claims[claim]
        if attempt.outcome:
            return
        if phase is None:
            lost = protocol.Evicted(f"{machine.name} came back without the job")
            never_sent = protocol.Declined(f"the link to {machine.name} dropped before the job had started")
            self._outcomes.conclude(job, lost if attempt.started_at or attempt.disconnected else never_sent)
            return
        if attempt.disconnected:
            attempt.disconnected = False
            reconnects = job.integer("NumJobReconnects", self._queue.context) + 1
            self._queue.set(job, {"NumJobReconnects": reconnects, "JobDisconnectedDate": None})
            now = self._queue.now.wall
            self._journal.write(job, events.reconnected(job.id, now, attempt.slot, f"<{machine.name}>"))
        if attempt.stop:
            machines.send(machine, attempt.stop)
        elif attempt.wants_suspension:
            machines.send(machine, protocol.Suspend(job.attempt_id))
        elif phase is Phase.SUSPENDED:
            machines.send(machine, protocol.Continue(job.attempt_id))

    def _detach(self, machine: Machine) -> None:
        assert machine.link is not None
        del self._machines.by_link[machine.link]
        machine.link = None
        for claim in list(machine.claims.values()):
            self._machines.drop_claim(claim)
        if self._machines.local is machine:
            self._machines.local = None

    def _add_claim(self, machine: Machine, offer: protocol.Claim) -> None:
        if offer.id in machine.claims:
            return
        worklife_s = float("inf") if offer.worklife_s is None else offer.worklife_s
        slot = ad_from_wire(offer.slot, machine.ad)
        expires_at = self._queue.now.steady + worklife_s
        claim = Claim(offer.id, offer.secret, machine, offer.submitter, slot, expires_at, offer.match)
        machine.claims[claim.id] = claim
        self._machines.free_claims[claim] = None
        claim.is_for_node = parallel.PLACEMENT in offer.slot
        if offer.match is not None:
            self._machines.settled_matches.append(offer.match)
            if not claim.is_for_node:
                self._whole_slots.consider(claim)

    def _report(self, machine: Machine, report: protocol.Report) -> None:
        job = self._queue.find_attempt(report.attempt)
        if job is None or job not in machine.jobs:
            self._machines.send(machine, protocol.Release(report.attempt))
            return
        attempt = job.attempt
        assert attempt
        if attempt.outcome:
            return
        self._queue.changed(job)
        attempt.phase = report.phase
        if report.started_at is not None and attempt.started_at is None:
            with Tab(self._queue.context, BRIEF_STEPS_MAX):
                self._started(job, attempt, report)
        if report.usage != attempt.usage:
            self._measured(job, attempt, report)
        if report.metrics:
            self._queue.set(job, {**report.metrics})
        if report.outcome is None:
            self.follow_suspension(job, report.phase is Phase.SUSPENDED)
            return
        # The slot's owner has said no, or the machine is at fault: the next job would fare no better there.
        outcome = report.outcome
        unfit = isinstance(outcome, protocol.Declined) or (
            isinstance(outcome, protocol.Failed) and outcome.hold_code is None
        )
        if unfit and (claim := machine.claims.get(attempt.claim)):
            self._machines.release_claim(claim)
        self._outcomes.accept(job, outcome)

    def _started(self, job: Job, attempt: Attempt, report: protocol.Report) -> None:
        queue = self._queue
        assert report.started_at is not None
        # The machine's clock is not ours.
        attempt.started_at = min(max(report.started_at, attempt.began_at), queue.now.wall)
        attributes = {name: from_wire(value) for name, value in attempt.execute_attrs.items()}
        attempt.execute_attrs = {}
        if report.scratch:
            attributes["CondorScratchDir"] = report.scratch
        slot = attempt.slot if attempt.runs_as in ("slot", "node") else ""
        event = events.executing(job.id, queue.now.wall, f"<{attempt.machine}>", slot, attributes)
        if isinstance(job, Node):
            self._outcomes.nodes.started(job, event)
        else:
            self._lifecycle.executing(job, event)

    def _measured(self, job: Job, attempt: Attempt, report: protocol.Report) -> None:
        used, had_mb = report.usage, (attempt.usage.resident_kb + 1023) // 1024
        attempt.usage = used
        self._queue.set(job, usage.measured(attempt, self._queue.now.wall))
        memory_mb = (used.resident_kb + 1023) // 1024
        # Tools such as ARC-CE expect one in every log, also of a job too brief to have been measured.
        is_last_chance = not had_mb and isinstance(report.outcome, protocol.Exited)
        if (is_last_chance or (memory_mb > had_mb and report.outcome is None)) and self._journal.logs(job):
            size_kb = job.integer("ImageSize", self._queue.context)
            self._journal.write(
                job, events.image_size(job.id, self._queue.now.wall, size_kb, memory_mb, used.resident_kb)
            )

    def follow_suspension(self, job: Job, is_suspended: bool) -> None:
        queue, now = self._queue, self._queue.now.wall
        if is_suspended and job.status == RUNNING:
            queue.set_status(job, SUSPENDED)
            suspensions = job.integer("TotalSuspensions", queue.context) + 1
            queue.set(job, {"TotalSuspensions": suspensions, "LastSuspensionTime": int(now)})
            self._journal.write(job, events.suspended(job.id, now, 1))
        elif not is_suspended and job.status == SUSPENDED:
            queue.set_status(job, RUNNING)
            self._outcomes.end_suspension(job)
            self._journal.write(job, events.unsuspended(job.id, now))
