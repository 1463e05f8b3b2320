"""Attempts that another queue carries out. Each such queue stands in for an execution point.

So these jobs begin, stop and end as all others do. Only, they stay idle for as long as they wait there.
"""

from kuntur.ap.core.attempts import Attempts
from kuntur.ap.core.job import IDLE, RUNNING, Attempt, Job, Wait
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.queue import Queue
from kuntur.model.states import Phase
from kuntur.model.transfers import Move
from kuntur.model.wording import as_utf8
from kuntur.protocol.claims import Declined, Evicted, Exited, Failed, Outcome, Report, Usage

REST_S = 10
"""Before another try, after one that ended while it was still waiting."""


class Elsewhere:
    def __init__(
        self, queue: Queue, machines: Machines, lifecycle: Lifecycle, outcomes: Outcomes, attempts: Attempts
    ) -> None:
        self._queue, self._machines, self._lifecycle = queue, machines, lifecycle
        self._outcomes, self._attempts = outcomes, attempts

    def restored(self, runs_as: str) -> list[Job]:
        """The jobs that had such an attempt when the access point started."""
        jobs = [job for machine in self._machines.by_name.values() for job in machine.jobs]
        jobs = [job for job in jobs if job.attempt and job.attempt.runs_as == runs_as]
        for job in jobs:
            self._machines.stand_in(self._machines.of(job).name)
        return jobs

    def begin(self, job: Job, attempt: Attempt) -> None:
        queue = self._queue
        attempt.phase = Phase.QUEUED_ELSEWHERE
        job.epoch = max(job.epoch, queue.epoch_floor) + 1
        job.attempt, job.wait = attempt, None
        self._machines.occupy(job)
        self._machines.stand_in(attempt.machine)
        queue.set(job, {"Managed": "External"})

    def note(self, job: Job, words: str) -> None:
        assert job.attempt
        words = as_utf8(words)
        if job.attempt.note != words:
            job.attempt.note = words
            self._queue.changed(job)

    def run(self, job: Job, used: Usage | None = None) -> None:
        """It is running there."""
        attempt = job.attempt
        assert attempt
        if attempt.stop and attempt.started_at is None:
            return
        if job.status == IDLE and not attempt.stop:
            attempt.began_at = self._queue.now.wall  # so that waiting does not count as running
            self._lifecycle.start(job)
        if attempt.started_at is None or (used and used != attempt.usage):
            self._report(job, used, None)

    def stage(self, job: Job, moves: list[Move]) -> None:
        self._attempts.stage(job, moves)

    def end(self, job: Job, outcome: Outcome, used: Usage | None = None) -> None:
        queue, attempt = self._queue, job.attempt
        assert attempt
        if isinstance(outcome, Exited) or (isinstance(outcome, Failed) and outcome.exited):
            self.run(job)
        has_finished = job.status == RUNNING and isinstance(outcome, Exited)
        queue.set(job, {"Managed": "ScheddDone" if has_finished else "Schedd"})
        attempt.note = ""
        if attempt.started_at is not None:
            self._report(job, used, outcome)
            return
        attempt.began_at = queue.now.wall
        if not attempt.stop and isinstance(outcome, Failed) and outcome.hold_code is not None:
            self._lifecycle.hold(job, outcome.reason, outcome.hold_code, outcome.hold_subcode)
        attempt.stop_is_quiet = True  # what never ran is not evicted
        self._outcomes.conclude(job, Declined(""))
        if not attempt.stop and isinstance(outcome, Evicted):
            job.wait = Wait(Phase.BACKING_OFF, queue.now.steady + REST_S, outcome.reason)

    def _report(self, job: Job, used: Usage | None, outcome: Outcome | None) -> None:
        attempt, machine = job.attempt, self._machines.of(job)
        assert attempt and machine.link is not None
        started_at, used = attempt.started_at or self._queue.now.wall, used or attempt.usage
        report = Report(job.attempt_id, Phase.EXECUTING, started_at, usage=used, outcome=outcome)
        self._attempts.receive(machine.link, machine.name, report)
