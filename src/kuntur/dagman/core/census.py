"""The jobs of a run: which node each belongs to, what it is doing, and the totals."""

from kuntur.dagman.core.facts import NO_CLUSTER, REMOVED, Fact, What
from kuntur.dagman.core.progress import Jobs, JobState, Progress

_NEXT_STATE = {
    What.STARTED: JobState.RUNNING,
    What.INTERRUPTED: JobState.IDLE,
    What.RELEASED: JobState.IDLE,
    What.HELD: JobState.HELD,
}


class Census:
    def __init__(self) -> None:
        # By cluster, or by minus the serial number of a NOOP job.
        self.owners: dict[int, Progress] = {}
        self.queued = [0] * len(JobState)
        self.submitted = self.succeeded = self.failed = 0
        self.run_seconds = self.good_seconds = 0.0

    def owner(self, fact: Fact) -> Progress | None:
        return self.owners.get(fact.cluster or -fact.serial)

    def open(self, progress: Progress, fact: Fact) -> None:
        progress.jobs = Jobs(fact.cluster)
        self.owners[fact.cluster or -fact.serial] = progress

    def close(self, fact: Fact) -> None:
        del self.owners[fact.cluster or -fact.serial]

    def abandon(self) -> None:
        self.owners.clear()
        self.queued = [0] * len(JobState)

    def take(self, jobs: Jobs, fact: Fact) -> bool:
        """False for a fact that is no news, such as a job's second ending."""
        what, proc = fact.what, fact.proc
        is_real = fact.cluster != NO_CLUSTER
        state = jobs.queued.get(proc)
        if what in (What.FACTORY_OPENED, What.FACTORY_CLOSED):
            jobs.is_open = what is What.FACTORY_OPENED
        elif what is What.SUBMITTED and state is None and proc not in jobs.codes:
            jobs.queued[proc] = JobState.IDLE
            self.queued[JobState.IDLE] += 1
            self.submitted += is_real
        elif state is None or what is What.SUBMITTED:
            return False
        elif what is not What.OTHER:
            self.queued[state] -= 1
            seconds = max(fact.time - jobs.started_at.pop(proc, fact.time), 0)
            self.run_seconds += seconds
            if what in _NEXT_STATE:
                jobs.queued[proc] = _NEXT_STATE[what]
                self.queued[_NEXT_STATE[what]] += 1
                jobs.holds += what is What.HELD
                if what is What.STARTED:
                    jobs.started_at[proc] = fact.time
            else:
                self._end(jobs, proc, REMOVED if what is What.REMOVED else fact.code, seconds, is_real)
        return True

    def _end(self, jobs: Jobs, proc: int, code: int, seconds: float, is_real: bool) -> None:
        del jobs.queued[proc]
        jobs.codes[proc] = code
        if code == 0:
            self.succeeded += is_real
            self.good_seconds += seconds
            return
        self.failed += 1
        jobs.failures += 1
        if jobs.failures == 1:
            jobs.first_failure = proc
