"""The changes of status that users and policy ask for."""

from kuntur.ap.core import cron, usage
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.job import COMPLETED, HELD, IDLE, REMOVED, RUNNING, SUSPENDED, Job
from kuntur.ap.core.journal import ALWAYS, ON_ERROR, ON_START, Journal
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.queue import Queue
from kuntur.classad import Ad, evaluate, to_stored
from kuntur.eventlog import Event, events
from kuntur.model.holds import HoldCode
from kuntur.model.posix import SIGKILL, kill_signal
from kuntur.protocol.claims import Continue, Stop, Suspend

_ASKED_FOR = (HoldCode.UserRequest, HoldCode.SubmittedOnHold, HoldCode.SpoolingInput)
# Policy is asked before the program starts, and would take these for the new attempt's.
_OF_THE_LAST_ATTEMPT = {
    "RemoteUserCpu": 0.0,
    "RemoteSysCpu": 0.0,
    "CpusUsage": None,
    "JobCurrentStartExecutingDate": None,
    **{name: None for names in usage.TRANSFER_DATES.values() for name in names},
}


class Lifecycle:
    """A job's status changes at once. Its attempt is told to stop, and ends in its own time."""

    def __init__(self, queue: Queue, journal: Journal, machines: Machines) -> None:
        self._queue, self._journal, self._machines = queue, journal, machines
        self.removed_leaders: list[Job] = []
        """Those that take other jobs with them, as DAGMan does its nodes."""

    def start(self, job: Job) -> None:
        queue, now = self._queue, int(self._queue.now.wall)
        queue.statistics.attempt_began(job, now)
        queue.set_status(job, RUNNING)
        runs = job.integer("NumShadowStarts", queue.context) + 1
        if runs > 1:
            queue.set(job, _OF_THE_LAST_ATTEMPT)
        queue.set(
            job,
            {
                "JobStartDate": job.lookup("jobstartdate") or now,
                "JobLastStartDate": job.lookup("jobcurrentstartdate"),
                "JobCurrentStartDate": now,
                "ShadowBday": now,
                "NumShadowStarts": runs,
                "JobRunCount": runs,
                "CurrentHosts": 1,
            },
        )

    def executing(self, job: Job, event: Event) -> None:
        """Its program has started."""
        queue, attempt = self._queue, job.attempt
        assert attempt and attempt.started_at is not None
        starts = job.integer("NumJobStarts", queue.context) + 1
        queue.set(job, {"NumJobStarts": starts, "JobCurrentStartExecutingDate": int(attempt.started_at)})
        self._journal.write(job, event)
        if starts == 1:
            self._journal.mail(job, (ON_START,), f"has started on {attempt.slot}")

    def hold(self, job: Job, reason: str, code: int, subcode: int = 0) -> None:
        queue = self._queue
        by_reason = evaluate(job, "NumHoldsByReason", None, queue.context)
        by_reason = Ad(by_reason) if isinstance(by_reason, Ad) else Ad()
        by_reason[HoldCode(code).name] = by_reason.integer(HoldCode(code).name) + 1
        queue.set_status(job, HELD)
        queue.statistics.holds[HoldCode(code).name] += 1
        queue.set(
            job,
            {
                "HoldReason": reason,
                "HoldReasonCode": int(code),
                "HoldReasonSubCode": subcode,
                "NumHolds": job.integer("NumHolds", queue.context) + 1,
                "NumHoldsByReason": to_stored(by_reason),
            },
        )
        if job.attempt:
            self.stop(job, reason, "HoldKillSig", quietly=code != HoldCode.UserRequest)
            job.attempt.hold_is_unlogged = True
        else:
            job.wait = None
            self._log_hold(job)

    def release(self, job: Job, reason: str) -> None:
        self.log_pending_hold(job)
        self._forget_hold(job)
        self.requeue(job)
        self._queue.set(job, {"ReleaseReason": reason})
        job.setbacks = 0
        self._journal.write(job, events.released(job.id, self._queue.now.wall, reason))

    def requeue(self, job: Job) -> None:
        self._queue.set_status(job, IDLE)
        if cron.is_scheduled(job):
            self._queue.set(job, {"DeferralTime": None})

    def remove(self, job: Job, reason: str, by_policy: bool = False, wants_output: bool = False) -> None:
        queue = self._queue
        has_ended = job.status == COMPLETED
        if job.status == HELD:
            self.log_pending_hold(job)
            self._forget_hold(job)
        queue.set_status(job, REMOVED)
        queue.set(job, {"RemoveReason": reason})
        if job.lookup("otherjobremoverequirements") is not None:
            self.removed_leaders.append(job)
        if job.attempt:
            graceful = job.boolean("WantGracefulRemoval", queue.context, queue.settings.graceful_removal)
            self.stop(job, reason, "RemoveKillSig" if graceful else None, by_policy, wants_output)
            return
        if not has_ended:
            self.log_removal(job)
        if self.may_leave(job):
            queue.record(job, RecordKind.DEPARTURE)

    def may_leave(self, job: Job) -> bool:
        return job.status in (COMPLETED, REMOVED) and not job.boolean("LeaveJobInQueue", self._queue.context)

    def stop(
        self,
        job: Job,
        reason: str,
        signal_attribute: str | None,
        quietly: bool = False,
        wants_output: bool = False,
    ) -> None:
        """End the job's attempt, with the signal that an attribute names, or with None, by force."""
        attempt = job.attempt
        assert attempt
        first = kill_signal(job, self._queue.context, signal_attribute) if signal_attribute else SIGKILL
        attempt.stop = Stop(reason, job.attempt_id, first, job.status != REMOVED, wants_output)
        attempt.stop_is_quiet = quietly
        self._queue.changed(job)
        if not job.wait:  # else it was never sent, and ends when it is reviewed
            self._machines.send(self._machines.of(job), attempt.stop)

    def set_suspension(self, job: Job, wanted: bool) -> None:
        """The status follows once the execution point reports it."""
        assert job.attempt and job.status in (RUNNING, SUSPENDED)
        job.attempt.wants_suspension = wanted
        self._queue.changed(job)
        self._machines.send(self._machines.of(job), (Suspend if wanted else Continue)(job.attempt_id))

    def log_pending_hold(self, job: Job) -> None:
        """Write the held event, after the eviction's, since the attempt is over or another event follows."""
        attempt = job.attempt
        if attempt and attempt.hold_is_unlogged:
            if attempt.stop and not attempt.stop_is_quiet:
                now = self._queue.now.wall
                self._journal.write(
                    job, events.evicted(job.id, now, usage.of_run(attempt), attempt.stop.reason)
                )
            attempt.hold_is_unlogged, attempt.stop_is_quiet = False, True
            self._log_hold(job)

    def log_removal(self, job: Job) -> None:
        reason = job.text("RemoveReason", self._queue.context)
        if self._journal.logs(job):
            self._journal.write(job, events.aborted(job.id, self._queue.now.wall, reason))
        self._journal.mail(job, (ALWAYS,), f"was removed: {reason}")

    def _log_hold(self, job: Job) -> None:
        context = self._queue.context
        reason, code = job.text("HoldReason", context), job.integer("HoldReasonCode", context)
        subcode = job.integer("HoldReasonSubCode", context)
        self._journal.write(job, events.held(job.id, self._queue.now.wall, reason, code, subcode))
        if code not in _ASKED_FOR:
            self._journal.mail(job, (ALWAYS, ON_ERROR), f"was held: {reason}")

    def _forget_hold(self, job: Job) -> None:
        for name in ("HoldReason", "HoldReasonCode", "HoldReasonSubCode"):
            self._queue.set(job, {f"Last{name}": job.lookup(name.lower()), name: None})
