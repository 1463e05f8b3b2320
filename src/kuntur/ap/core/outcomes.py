"""The end of an attempt, and what becomes of its job."""

import math

from kuntur.ap.core import usage
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.gang import Node
from kuntur.ap.core.job import COMPLETED, IDLE, REMOVED, RUNNING, SUSPENDED, Attempt, Job, Wait
from kuntur.ap.core.journal import ALWAYS, ON_COMPLETION, ON_ERROR, Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.nodes import Nodes
from kuntur.ap.core.policy import Policy
from kuntur.ap.core.queue import Queue
from kuntur.classad import evaluate
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.eventlog import Event, events
from kuntur.model.holds import HoldCode
from kuntur.model.ids import AttemptId
from kuntur.model.pacing import Tab
from kuntur.model.states import Phase
from kuntur.model.transfers import Move
from kuntur.protocol.claims import Declined, Evicted, Exited, Failed, Outcome, Release

# An attempt shorter than this that leaves the job to run again is a setback. A job gets a few for free.
SETBACK_BELOW_S = 10
FREE_SETBACKS = 2
BACK_OFF_AFTER_RUNNING_MAX_S = 1
BACK_OFF_AFTER_FAILING_MAX_S = 300

_RESOURCE_BY_SUBCODE = {102: "Memory", 104: "Disk"}


class Outcomes:
    def __init__(
        self, queue: Queue, journal: Journal, machines: Machines, lifecycle: Lifecycle, policy: Policy
    ) -> None:
        self._queue, self._journal, self._machines = queue, journal, machines
        self._lifecycle, self._policy = lifecycle, policy
        self.nodes = Nodes(queue, journal, lifecycle)
        self._abandoned: dict[AttemptId, tuple[str, list[Move]]] = {}
        """Deliveries that have outlived their attempts. To discard their files sooner would lose some."""

    def accept(self, job: Job, outcome: Outcome) -> None:
        """An attempt with outputs is committed as the winner first, and concluded once they are in place."""
        attempt = job.attempt
        assert attempt and attempt.outcome is None
        counts = (
            self.nodes.counts(job, outcome) if isinstance(job, Node) else job.status in (RUNNING, SUSPENDED)
        )
        has_won = counts and isinstance(outcome, Exited | Failed)
        if attempt.moves and (has_won or (attempt.stop and attempt.stop.wants_output)):
            attempt.outcome, attempt.phase = outcome, Phase.DELIVERING
            self._queue.changed(job)
            self.deliver(job)
        else:
            self.conclude(job, outcome)

    def deliver(self, job: Job) -> None:
        assert job.attempt
        self._queue.batch.deliveries.append((job.attempt_id, _moves(job.attempt)))

    def delivered(self, attempt: AttemptId, failure: Failed | None) -> None:
        if leftovers := self._abandoned.pop(attempt, None):
            self._queue.batch.discards.append(leftovers)
            return
        job = self._queue.find_attempt(attempt)
        assert job and job.attempt
        outcome = job.attempt.outcome
        assert outcome
        if failure is None:
            job.attempt.moves = []
        elif isinstance(outcome, Exited):
            outcome = Failed(failure.reason, failure.hold_code, failure.hold_subcode, exited=outcome)
        self.conclude(job, outcome)

    def abandon(self, job: Job, reason: str) -> None:
        """End an attempt without waiting for anything."""
        attempt = job.attempt
        assert attempt
        if attempt.outcome and attempt.moves:
            self._abandoned[job.attempt_id] = job.cluster.owner, _moves(attempt)
            attempt.moves = []
        self.conclude(job, Evicted(reason))

    def conclude(self, job: Job, outcome: Outcome) -> None:
        with Tab(self._queue.context, BRIEF_STEPS_MAX):
            self._conclude(job, outcome)

    def _conclude(self, job: Job, outcome: Outcome) -> None:
        queue, attempt = self._queue, job.attempt
        assert attempt
        self._machines.send(self._machines.of(job), Release(job.attempt_id))
        self._machines.vacate(job)
        queue.batch.ended.append(job.attempt_id)
        if attempt.moves:
            queue.batch.discards.append((job.cluster.owner, _moves(attempt)))
        if isinstance(job, Node):
            self.nodes.ended(job, outcome)
            return
        queue.set(job, usage.totals(job, attempt, queue.now.wall, queue.context))
        self.end_suspension(job)
        self._lifecycle.log_pending_hold(job)
        job.attempt = job.wait = None

        if job.status not in (RUNNING, SUSPENDED):
            if not attempt.stop_is_quiet and attempt.stop:
                self._log_eviction(job, attempt, attempt.stop.reason)
            if job.status == REMOVED:
                self._lifecycle.log_removal(job)
        elif isinstance(outcome, Exited):
            self._exited(job, attempt, outcome)
        elif isinstance(outcome, Failed):
            self._failed(job, attempt, outcome)
        else:
            self._interrupted(job, attempt, outcome)

        queue.statistics.attempt_ended(job, attempt, outcome, queue.now.wall)
        if self._lifecycle.may_leave(job):
            queue.record(job, RecordKind.EPOCH | RecordKind.DEPARTURE)
        elif not isinstance(outcome, Declined):
            queue.record(job, RecordKind.EPOCH)

    def dated(self, job: Job, is_up_to_date: bool) -> None:
        queue = self._queue
        if not queue.holds(job) or job.status != IDLE or not job.wait or job.wait.until < math.inf:
            return  # it is asked about again if it still wants to run
        job.wait = None
        queue.set(job, {"DataflowJobSkipped": is_up_to_date})
        if is_up_to_date:
            with Tab(queue.context, BRIEF_STEPS_MAX):
                self._journal.write(job, events.dataflow_skipped(job.id, queue.now.wall))
                self.complete_without_running(job, job.integer("JobSuccessExitCode", queue.context), None)

    def complete_without_running(self, job: Job, code: int, signal: int | None) -> None:
        end = self._note_exit(job, Exited(signal=signal) if signal else Exited(code))
        self._complete(
            job, end, events.terminated(job.id, self._queue.now.wall, end, events.Usage(), events.Usage())
        )

    def end_suspension(self, job: Job) -> None:
        queue = self._queue
        if since := job.integer("LastSuspensionTime", queue.context):
            total = job.integer("CumulativeSuspensionTime", queue.context) + max(
                0, int(queue.now.wall) - since
            )
            queue.set(job, {"CumulativeSuspensionTime": total, "LastSuspensionTime": 0})

    def _exited(self, job: Job, attempt: Attempt, exited: Exited) -> None:
        queue, context, now = self._queue, self._queue.context, self._queue.now.wall
        end = self._note_exit(job, exited)
        queue.set(job, usage.goodput(job, attempt, now, context))
        queue.set(job, {"NumJobCompletions": job.integer("NumJobCompletions", context) + 1})
        verdict = self._policy.on_exit(job)
        if verdict is None:
            table = usage.resource_table(job, attempt, now, context)
            event = events.terminated(
                job.id, now, end, usage.of_run(attempt), usage.of_job(job, context), table
            )
            self._complete(job, end, event)
        elif verdict.effect == "hold":
            self._lifecycle.hold(job, verdict.reason, verdict.code, verdict.subcode)
        else:
            queue.set(job, {"RequeueReason": verdict.reason})
            self._log_eviction(job, attempt, verdict.reason, end)
            self._run_again(job, attempt, f"its last attempt {_describe(end)}", BACK_OFF_AFTER_RUNNING_MAX_S)

    def _complete(self, job: Job, end: events.Exit, event: Event) -> None:
        queue = self._queue
        queue.set_status(job, COMPLETED)
        queue.statistics.totals["JobsCompleted"] += 1
        queue.set(job, {"CompletionDate": int(queue.now.wall)})
        self._journal.write(job, event)
        occasions = (ALWAYS, ON_COMPLETION, ON_ERROR) if end.code else (ALWAYS, ON_COMPLETION)
        self._journal.mail(job, occasions, _describe(end))

    def _failed(self, job: Job, attempt: Attempt, failed: Failed) -> None:
        if failed.exited:
            self._note_exit(job, failed.exited)
        if self._cools_down(job, failed) or failed.hold_code is None:
            self._log_eviction(job, attempt, failed.reason)
            self._run_again(job, attempt, failed.reason, BACK_OFF_AFTER_FAILING_MAX_S, always_a_setback=True)
        elif failed.hold_code == HoldCode.JobOutOfResources and self._ask_for_more(job, failed.hold_subcode):
            self._log_eviction(job, attempt, failed.reason, code=(failed.hold_code, failed.hold_subcode))
            self._lifecycle.requeue(job)
        else:
            known = failed.hold_code in HoldCode.__members__.values()
            code = failed.hold_code if known else HoldCode.Unspecified
            now, why = self._queue.now.wall, (failed.reason, code, failed.hold_subcode)
            self._journal.write(job, events.remote_error(job.id, now, attempt.slot, *why))
            self._lifecycle.hold(job, *why)

    def _interrupted(self, job: Job, attempt: Attempt, outcome: Evicted | Declined) -> None:
        if isinstance(outcome, Declined):
            self._run_again(job, attempt, outcome.reason, BACK_OFF_AFTER_FAILING_MAX_S)
            return
        reason = attempt.stop.reason if attempt.stop else outcome.reason
        self._log_eviction(job, attempt, reason)
        self._journal.mail(job, (ALWAYS,), f"was evicted: {reason}")
        longest_s = BACK_OFF_AFTER_RUNNING_MAX_S if attempt.started_at else BACK_OFF_AFTER_FAILING_MAX_S
        self._run_again(job, attempt, reason, longest_s)
        self._cools_down(job)

    def _cools_down(self, job: Job, failed: Failed | None = None) -> bool:
        """Have it rest, if the site says so. That takes the place of a hold, unless it outgrew a request."""
        queue, rule, code = self._queue, self._queue.settings.cool_down, failed.hold_code if failed else None
        if rule is None or code == HoldCode.JobOutOfResources:
            return False
        subcode = failed.hold_subcode if failed and code else None
        queue.set(job, {"VacateReasonCode": int(code) if code else None, "VacateReasonSubCode": subcode})
        seconds = rule.evaluate(job, None, queue.context)
        if not (isinstance(seconds, int | float) and 1 <= seconds < 2**32):
            return False
        count = job.integer("NumJobCoolDowns", queue.context) + 1
        queue.set(job, {"JobCoolDownExpiration": int(queue.now.wall + seconds), "NumJobCoolDowns": count})
        return True

    def _run_again(
        self, job: Job, attempt: Attempt, cause: str, longest_s: float, always_a_setback: bool = False
    ) -> None:
        now = self._queue.now
        self._lifecycle.requeue(job)
        is_setback = always_a_setback or now.wall - attempt.began_at < SETBACK_BELOW_S
        job.setbacks = job.setbacks + 1 if is_setback else 0
        if job.setbacks > FREE_SETBACKS:
            delay_s = min(2 ** min(job.setbacks - FREE_SETBACKS - 1, 16), longest_s)
            reason = (
                f"{job.setbacks} attempts in a row came to nothing, so it rests for {delay_s:g} s: {cause}"
            )
            job.wait = Wait(Phase.BACKING_OFF, now.steady + delay_s, reason)

    def _ask_for_more(self, job: Job, subcode: int) -> bool:
        """Raise the request that the job outgrew to the next of its RetryRequest values, if one is left."""
        context, resource = self._queue.context, _RESOURCE_BY_SUBCODE.get(subcode)
        steps = evaluate(job, f"RetryRequest{resource}", None, context)
        had = max(job.number(f"Request{resource}", context), job.number(f"{resource}Provisioned", context))
        for step in steps if isinstance(steps, list) else [steps]:
            if isinstance(step, int | float) and had < step < 2**62:
                self._queue.set(job, {f"Request{resource}": int(step)})
                return True
        return False

    def _note_exit(self, job: Job, exited: Exited) -> events.Exit:
        by_signal = exited.signal is not None
        changes = {"ExitBySignal": by_signal, "ExitCode": exited.code, "ExitSignal": exited.signal}
        self._queue.set(job, changes | ({"JobCoreDumped": True} if exited.core_dumped else {}))
        return events.Exit(exited.signal or exited.code or 0, by_signal)

    def _log_eviction(
        self,
        job: Job,
        attempt: Attempt,
        reason: str,
        end: events.Exit | None = None,
        code: tuple[int, int] = (0, 0),
    ) -> None:
        queue, now = self._queue, self._queue.now.wall
        if end is None:
            vacates = job.integer("NumVacates", queue.context) + 1
            queue.set(job, {"LastVacateTime": int(now), "VacateReason": reason, "NumVacates": vacates})
            if attempt.started_at is None:
                early = job.integer("NumVacatesPreExecution", queue.context) + 1
                queue.set(job, {"NumVacatesPreExecution": early})
        table = usage.resource_table(job, attempt, now, queue.context)
        event = events.evicted(
            job.id, now, usage.of_run(attempt), reason, *code, requeued_after=end, resources=table
        )
        self._journal.write(job, event)


def _moves(attempt: Attempt) -> list[Move]:
    return [Move(*(path.decode(errors="surrogateescape") for path in move)) for move in attempt.moves]


def _describe(end: events.Exit) -> str:
    return f"was killed by signal {end.code}" if end.by_signal else f"exited with {end.code}"
