"""The steps of an attempt, from its `Run` to its `Release`."""

from collections import defaultdict

from kuntur.classad import Ad, ParseError, ad_from_wire
from kuntur.ep.core import actions, events, wishes
from kuntur.ep.core.attempt import Attempt, Claim, Stage, key_of
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.notes import Stopping
from kuntur.ep.core.peers import Peer, Peers
from kuntur.ep.core.record import history_record
from kuntur.ep.core.spawning import failure_at, spawn_failure, spawn_request
from kuntur.ep.core.turn import Turn
from kuntur.keeper import messages as keeper
from kuntur.model.holds import HoldCode
from kuntur.model.posix import SIGKILL
from kuntur.protocol.claims import LOCAL_CLAIM, Declined, Evicted, Exited, Failed, Outcome, Run

SLOW_SENDING_S = 0.5
"""Sending that takes longer than this is reported, so that the access point knows the program has ended."""
WALL_CLOCK_DOUBT_S = 30.0
"""A deferred job looks at the wall clock this often, since it can jump."""
UNCOLLECTED_S = 7 * 24 * 3600.0
"""How long a result outlives its lease, for an access point that may yet return."""

LEASE_RAN_OUT = "The job's lease ran out while the access point could not be reached"
LET_GO = "The access point let go of the job"


class Lifecycle:
    def __init__(self, turn: Turn, peers: Peers, claims: Claims) -> None:
        self._turn = turn
        self._peers = peers
        self._claims = claims
        self._unreported: dict[str, Attempt] = {}
        self.attempts: dict[str, Attempt] = {}
        self.keeper_is_up = False
        self.outcomes = defaultdict[str, int](int)

    def report(self, attempt: Attempt) -> None:
        """Tell its state as it will be at the end of this turn."""
        self._unreported[attempt.key] = attempt
        if attempt.claim:
            self._claims.adverts.touched(attempt.claim.slot)

    def flush(self) -> None:
        if self._unreported:
            for attempt in self._unreported.values():
                if not attempt.released:
                    self._peers.tell(attempt.peer, attempt.report())
            self._unreported.clear()

    # Starting

    def run(self, peer: Peer, run: Run) -> None:
        turn = self._turn
        if known := self.attempts.get(key_of(peer, run.attempt)):
            self.report(known)
            return
        cluster = peer.clusters.get(run.attempt.cluster)
        try:
            job = ad_from_wire(run.job, cluster.ad) if cluster else Ad()
        except ParseError:
            cluster, job = None, Ad()
        attempt = Attempt(peer, run.attempt, cluster, run.job, job, turn.steady)
        self.attempts[attempt.key] = attempt
        attempt.lease_s = run.lease_s
        if run.lease_s is not None:
            self._peers.keep_renewing(peer, run.lease_s)
            turn.wake_at(attempt.lease_ends_at)
        claim = self._claims.of(peer, run.claim)
        if objection := self._objection(attempt, run.claim, claim):
            if claim and not claim.attempt:  # or the access point would offer the same job again
                self._claims.close(claim)
            self.end(
                attempt, Declined(f"{claim.slot.name if claim else turn.terms.name} declined: {objection}")
            )
            return
        attempt.slot = self._claims.adverts.ad_of(claim.slot) if claim else self._claims.adverts.machine
        if claim:
            attempt.grant = claim.grant
            self._claims.occupy(claim, attempt)
        secret = claim.grant.secret if claim else LOCAL_CLAIM
        turn.actions.append(actions.Prepare(attempt.key, attempt.id, job, attempt.slot, peer.address, secret))

    def _objection(self, attempt: Attempt, claim_id: str, claim: Claim | None) -> str | None:
        if attempt.cluster is None:
            return "it could not read the job's ad"
        if self._claims.adverts.closing:
            return "it is shutting down"
        if claim is None:
            return None if claim_id == LOCAL_CLAIM and self._turn.terms.local else "the claim has been closed"
        if claim.attempt:
            return "the claim is still running another job"
        return self._claims.objection(claim, attempt.job)

    def prepared(self, attempt: Attempt, event: events.Prepared) -> None:
        if attempt.stage is not Stage.PREPARING:
            return
        attempt.stage = Stage.WAITING
        attempt.launch, attempt.scratch = event.launch, event.scratch
        attempt.transfers, attempt.sandbox_state = event.transfers, event.state
        if self._meets_its_time(attempt):
            self.start_if_ready(attempt)

    def _meets_its_time(self, attempt: Attempt) -> bool:
        wall = self._turn.wall
        try:
            window = wishes.start_window(attempt.job, self._turn.context)
            if window and int(wall) > window[1]:
                raise ValueError(
                    f"it was ready {wall - window[0]:.0f} s after its time, past its deferral_window"
                )
        except ValueError as error:
            reason = f"Job missed deferred execution time: {error}"
            self.end(attempt, failure_at(attempt, reason, HoldCode.MissedDeferredExecutionTime))
            return False
        if window and wall < window[0]:
            attempt.deferred_until = window[0]
            self.report(attempt)
        return True

    def start_if_ready(self, attempt: Attempt) -> None:
        turn = self._turn
        if attempt.stage is not Stage.WAITING or attempt.suspended or not self.keeper_is_up:
            return
        if attempt.deferred_until is not None:
            if turn.wall < attempt.deferred_until:
                turn.wake_at(turn.steady + min(attempt.deferred_until - turn.wall, WALL_CLOCK_DOUBT_S))
                return
            attempt.deferred_until = None
        # The keeper counts from the last renewal, so a stale one would kill the job as it starts.
        if attempt.lease_s is not None and turn.steady > attempt.peer.renewed_at + attempt.lease_s / 2:
            return
        try:
            turn.actions.append(spawn_request(attempt, turn.terms, turn.context))
        except ValueError as error:
            self.end(attempt, failure_at(attempt, f"Cannot start: {error}", HoldCode.FailedToCreateProcess))
        else:
            attempt.stage, attempt.exited, attempt.ended_at = Stage.RUNNING, None, None

    def started(self, attempt: Attempt, at: float) -> None:
        if attempt.started_at is None:
            attempt.started_at = at
        self.report(attempt)

    def failed_to_start(self, attempt: Attempt, failure: keeper.SpawnFailed) -> None:
        self.end(attempt, attempt.stopping.outcome if attempt.stopping else spawn_failure(attempt, failure))

    # Interference

    def suspend(self, attempt: Attempt, suspended: bool, by_owner: bool = False) -> None:
        """It runs on only once both its user and the machine's owner let it."""
        if attempt.stopping is None:
            if by_owner:
                attempt.suspended_by_owner = suspended
            else:
                attempt.suspended_by_user = suspended
            self._count_suspension(attempt, attempt.suspended_by_owner or attempt.suspended_by_user)
            if attempt.stage is Stage.RUNNING:
                self._turn.actions.append(keeper.SetNote(attempt.key, attempt.note()))
                self.instruct_keeper(attempt)
            self.start_if_ready(attempt)
        self.report(attempt)

    def _count_suspension(self, attempt: Attempt, suspended: bool) -> None:
        if suspended and not attempt.suspended:
            attempt.suspended_at = self._turn.steady
        elif attempt.suspended and not suspended:
            attempt.suspended_s += self._turn.steady - attempt.suspended_at
        attempt.suspended = suspended

    def stop(self, attempt: Attempt, stopping: Stopping) -> None:
        """A second stop can only make the first harsher."""
        if attempt.stage is Stage.ENDED:
            return
        first, at_once = attempt.stopping, stopping.signal == SIGKILL
        if attempt.stage is Stage.SENDING and not (first or at_once or stopping.by_access_point):
            return  # it has done its work, which is worth waiting for
        if first:
            stopping = Stopping(
                first.outcome,
                SIGKILL if at_once else first.signal,
                first.will_rerun and stopping.will_rerun,
                first.by_access_point or stopping.by_access_point,
                first.grace_s,
                first.wants_output or stopping.wants_output,
            )
        if stopping == first:
            return
        attempt.stopping = stopping
        self._count_suspension(attempt, False)
        saving = attempt.stage is Stage.CHECKPOINTING or (
            attempt.stage is Stage.SENDING and first is not None
        )
        if attempt.stage is Stage.RUNNING or saving:
            self._turn.actions.append(keeper.SetNote(attempt.key, attempt.note()))
        if attempt.stage is Stage.RUNNING:
            if at_once or not first:
                self.instruct_keeper(attempt)
            self.report(attempt)
        elif stopping.wants_output and attempt.stage in (Stage.CHECKPOINTING, Stage.SENDING):
            self.report(attempt)
        elif at_once or not (saving and stopping.will_rerun):
            self._turn.actions.append(actions.Interrupt(attempt.key))
            self.end(attempt, stopping.outcome)

    def instruct_keeper(self, attempt: Attempt) -> None:
        """Tell the keeper whether the attempt should be running, suspended or on its way out."""
        turn = self._turn
        if attempt.stopping is None:
            turn.actions.append((keeper.Suspend if attempt.suspended else keeper.Continue)(attempt.key))
            return
        assert attempt.slot is not None
        signal = attempt.stopping.signal
        grace_s = 0.0 if signal == SIGKILL else attempt.stopping.grace_s
        if grace_s is None:
            grace_s = wishes.vacate_time_s(attempt.job, attempt.slot, turn.context)
        turn.actions.append(keeper.Stop(attempt.key, signal, grace_s))

    def evict(self, attempt: Attempt, reason: str, signal: int, will_rerun: bool = True) -> None:
        """End an attempt on the machine's own account, and its claim with it."""
        if attempt.claim:
            self._claims.close(attempt.claim)
        self.stop(attempt, Stopping(Evicted(reason), signal, will_rerun))

    # Ending

    def exited(self, attempt: Attempt, event: keeper.Exited) -> None:
        attempt.ended_at = event.at
        attempt.exited = exited = Exited(event.code, event.signal, event.core_dumped)
        stopping, by_itself = attempt.stopping, event.cause is keeper.Cause.OWN
        if event.cause is keeper.Cause.LEASE_EXPIRED:
            self.lost(attempt, LEASE_RAN_OUT)
        elif not (stopping or by_itself):
            self.lost(attempt, f"The job was killed by the keeper of {self._turn.terms.name}")
        elif attempt.released:
            self.lost(attempt, LET_GO)
        elif (not stopping or stopping.will_rerun) and wishes.is_checkpoint(attempt.job, exited):
            attempt.stage = Stage.CHECKPOINTING
            self._turn.actions.append(actions.SendCheckpoint(attempt.key))
            self.report(attempt)
        elif stopping and (stopping.by_access_point or not by_itself):
            # Files that were being written when SIGKILL came are no place to resume from.
            resumable = stopping.will_rerun and event.cause is not keeper.Cause.KILLED
            self._send(attempt, actions.SendEviction(attempt.key, resumable, stopping.wants_output))
        else:
            attempt.stopping = None
            self._send(attempt, actions.SendOutput(attempt.key, exited))

    def _send(self, attempt: Attempt, order: actions.SandboxOrder) -> None:
        attempt.stage = Stage.SENDING
        if attempt.transfers:
            self._turn.actions.append(order)
            attempt.report_at = self._turn.steady + SLOW_SENDING_S
            self._turn.wake_at(attempt.report_at)
        else:
            self.output_sent(attempt)

    def checkpoint_sent(self, attempt: Attempt, event: events.CheckpointSent) -> None:
        if attempt.stage is not Stage.CHECKPOINTING:
            return
        if attempt.stopping:
            # Nothing more is kept, or it would be taken for newer than the checkpoint.
            self._send(attempt, actions.SendEviction(attempt.key, False, attempt.stopping.wants_output))
            return
        attempt.stage, attempt.launch, attempt.earlier = Stage.WAITING, event.launch, attempt.usage
        attempt.ended_at = None
        self.start_if_ready(attempt)

    def output_sent(self, attempt: Attempt) -> None:
        if attempt.stage is Stage.SENDING:
            assert attempt.exited
            self.end(attempt, attempt.stopping.outcome if attempt.stopping else attempt.exited)

    def files_failed(self, attempt: Attempt, failed: Failed) -> None:
        if attempt.stage is Stage.ENDED:
            return
        if attempt.stopping:
            self._turn.actions.append(actions.Log(f"Job {attempt.id.job}, on its way out: {failed.reason}"))
        elif attempt.stage is Stage.SENDING:
            failed = Failed(failed.reason, failed.hold_code, failed.hold_subcode, attempt.exited)
        self.end(attempt, attempt.stopping.outcome if attempt.stopping else failed)

    def lost(self, attempt: Attempt, reason: str) -> None:
        """Its processes are gone, and it did not finish."""
        self.end(attempt, attempt.stopping.outcome if attempt.stopping else Evicted(reason))

    def end(self, attempt: Attempt, outcome: Outcome) -> None:
        attempt.stage, attempt.outcome = Stage.ENDED, outcome
        self.outcomes[type(outcome).__name__.lower()] += 1
        if attempt.ended_at is None and attempt.started_at is not None:
            attempt.ended_at = self._turn.wall
        if not isinstance(outcome, Exited):
            self._turn.actions.append(actions.Log(f"Job {attempt.id.job}: {outcome.reason}"))
        if attempt.claim:
            self._claims.leave(attempt.claim)
        if attempt.released:
            self._drop(attempt)
        else:
            self.report(attempt)

    def release(self, attempt: Attempt) -> None:
        attempt.released = True
        if attempt.stage is Stage.ENDED:
            self._drop(attempt)
        elif attempt.stage is Stage.RUNNING:
            self.evict(attempt, LET_GO, SIGKILL, will_rerun=False)
        elif attempt.stage is Stage.SENDING:  # after a restart, what was already taken is sent again
            self.output_sent(attempt)
        else:
            self.lost(attempt, LET_GO)

    def _drop(self, attempt: Attempt) -> None:
        turn = self._turn
        del self.attempts[attempt.key]
        if attempt.slot is not None:
            turn.actions += keeper.Forget(attempt.key), actions.RemoveSandbox(attempt.key)
            if turn.terms.keeps_history:
                turn.actions.append(actions.Record(history_record(attempt, turn.wall)))

    def tick(self) -> None:
        turn = self._turn
        for attempt in list(self.attempts.values()):
            if attempt.lease_s is not None:
                self._peers.keep_renewing(attempt.peer, attempt.lease_s)
                if attempt.stage is not Stage.ENDED and turn.reached(attempt.lease_ends_at):
                    self.evict(attempt, LEASE_RAN_OUT, SIGKILL)
                if (
                    attempt.outcome
                    and not attempt.released
                    and turn.reached(attempt.lease_ends_at + UNCOLLECTED_S)
                ):
                    self.release(attempt)
            if turn.reached(attempt.report_at):
                self.report(attempt)
            self.start_if_ready(attempt)

    def check(self) -> None:
        assert not self._unreported
        for key, attempt in self.attempts.items():
            assert key == attempt.key
            assert self._peers.by_address[attempt.peer.address] is attempt.peer
            assert (attempt.stage is Stage.ENDED) == (attempt.outcome is not None)
            assert not attempt.released or attempt.stage is Stage.RUNNING
            if attempt.claim:
                assert attempt.claim.attempt is attempt and attempt.outcome is None
                assert self._claims.by_id[attempt.claim.grant.id] is attempt.claim
            elif attempt.stage is Stage.RUNNING:
                assert self._turn.terms.local or attempt.stopping
        for claim in self._claims.by_id.values():
            assert claim.attempt is None or self.attempts[claim.attempt.key] is claim.attempt
