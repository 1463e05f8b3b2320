"""The referee's books on what one access point has others run: tasks in a batch system, and routed copies."""

from collections.abc import Iterable
from dataclasses import dataclass

from kuntur.ap.core.job import Job
from kuntur.model.ids import AttemptId, JobId

EPOCHS_MAX = 100


@dataclass
class TaskFate:
    """What really became of an attempt that reached the batch system."""

    code: int | None = None
    is_spoiled: bool = False
    is_delivered: bool = False
    is_accepted: bool = False


class Delegated:
    def __init__(self) -> None:
        self.tasks: dict[AttemptId, TaskFate] = {}
        self.originals: dict[int, JobId] = {}
        """By the cluster of their copy."""
        self.vacated: set[int] = set()
        self.forced: set[int] = set()
        """The clusters that somebody has tried to remove without waiting for their tasks to stop."""
        self._held: set[AttemptId] = set()
        """An attempt may be held before it has reached the batch system."""
        self._copy_codes: dict[int, object] = {}
        self._accepted_copies: set[int] = set()

    def original(self, job: JobId) -> JobId:
        """The job that its user submitted."""
        return self.originals.get(job.cluster, job)

    def note_copies(self, copies: dict[int, tuple[JobId, object]]) -> None:
        for cluster, (original, code) in copies.items():
            self.originals[cluster] = original
            if code is not None:
                self._copy_codes[cluster] = code

    def check_copies(self, unended: Iterable[JobId]) -> None:
        originals = [self.originals[job.cluster] for job in unended if job.cluster in self.originals]
        assert len(originals) == len(set(originals)), f"a job has two routed copies at once: {originals}"

    def accept(self, attempt: AttemptId, code: object) -> None:
        """A result has been committed that no machine of the pool reported."""
        if task := self.tasks.get(attempt):
            assert task.code == code, f"{attempt} exited elsewhere with {task.code}, not {code}"
            assert not task.is_accepted, f"the result of {attempt} was accepted twice"
            assert task.is_delivered, f"{attempt} was accepted without output"
            task.is_accepted = True
            return
        copies = [
            cluster
            for cluster, its_code in self._copy_codes.items()
            if (self.originals[cluster], its_code) == (attempt.job, code)
            and cluster not in self._accepted_copies
        ]
        assert copies, f"a result was accepted that {attempt} did not produce"
        self._accepted_copies.add(copies[-1])

    def has_result_of_copy(self, job: JobId) -> bool:
        return any(self.originals[cluster] == job for cluster in self._accepted_copies)

    def judge(self, attempt: AttemptId, was_held: bool, runs_again: bool) -> None:
        is_routed = attempt.job in self.originals.values()
        assert not is_routed or attempt.epoch < EPOCHS_MAX, f"the router is spinning on {attempt.job}"
        if was_held:
            self._held.add(attempt)
        if runs_again and (task := self.tasks.get(attempt)):
            is_stopped = attempt in self._held or attempt.cluster in self.vacated
            is_excused = is_stopped or task.is_spoiled or task.is_accepted
            assert is_excused, f"{attempt} is sent again, though nothing was wrong with it"


def copies_among(jobs: Iterable[Job]) -> dict[int, tuple[JobId, object]]:
    """By its cluster, each routed copy's original and exit code."""
    return {
        job.cluster.id: (JobId(*map(int, original.split("."))), job.lookup("exitcode"))
        for job in jobs
        if isinstance(original := job.lookup("routedfromjobid"), str)
    }
