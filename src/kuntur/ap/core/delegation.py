"""The jobs that this access point has others run: batch systems, and routed copies."""

from kuntur.ap.core.annexes import Annexes
from kuntur.ap.core.attempts import Attempts
from kuntur.ap.core.elsewhere import Elsewhere
from kuntur.ap.core.grid import Grid
from kuntur.ap.core.job import Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.router import Router
from kuntur.ap.core.submissions import Submissions
from kuntur.model.clock import earliest
from kuntur.model.states import Universe


class Delegation:
    def __init__(
        self,
        queue: Queue,
        journal: Journal,
        machines: Machines,
        lifecycle: Lifecycle,
        outcomes: Outcomes,
        attempts: Attempts,
        submissions: Submissions,
    ) -> None:
        self._queue = queue
        elsewhere = Elsewhere(queue, machines, lifecycle, outcomes, attempts)
        self.annexes = Annexes(queue, machines, outcomes)
        self.grid = Grid(queue, journal, lifecycle, elsewhere, self.annexes)
        self.router = Router(queue, lifecycle, submissions, elsewhere)
        self.is_in_use = False
        """Until then, nothing here need be called but `takes`."""

    @property
    def due(self) -> float | None:
        return earliest(self.grid.due, self.annexes.due)

    def restore(self) -> None:
        self.grid.restore()
        self.router.restore()
        self.is_in_use = bool(self.grid.sites or self.router.originals)

    def takes(self, job: Job) -> bool:
        """Whether an idle job is seen to here, and so needs no slot."""
        if routing := self._queue.settings.routing:
            self.is_in_use = True
            if self.router.takes(job, routing):
                return True
        if job.lookup("jobuniverse") != Universe.GRID:
            return False
        self.is_in_use = True
        self.grid.take(job)
        return True

    def notice(self, job: Job) -> None:
        """Any job has changed."""
        if original := self.router.originals.get(job.cluster.id):
            self._queue.reconsider(original)

    def follow(self, job: Job) -> None:
        """One whose attempt is ours has."""
        assert job.attempt
        (self.grid if job.attempt.runs_as == "grid" else self.router).follow(job)

    def tend(self) -> None:
        self.annexes.tend()
        self.grid.tend()
        self.router.tend(self._queue.settings.routing)
