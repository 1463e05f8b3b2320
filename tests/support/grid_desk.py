"""The access point's core, with the test playing the other batch system."""

import functools

from kuntur.ap.core.grid_sites import Survey
from kuntur.sim.batch_system import BatchSystem
from support.desk import Desk

GRID = {"JobUniverse": 9, "GridResource": '"batch slurm"'}


class Site(Desk, BatchSystem):
    """Errands wait in `errands` until the test has them done."""

    def __init__(self, folder, config=""):
        self.surveys = 0
        BatchSystem.__init__(self)
        Desk.__init__(self, folder, config)

    def restart(self):
        self.errands, self._core = [], None
        super().restart()

    def settle(self):
        if self._core is not self.core:
            self._core, take = self.core, self.core.take_batch

            def take_batch():
                batch = take()
                self.errands += batch.errands
                return batch

            self.core.take_batch = take_batch
        super().settle()

    def do(self, errand):
        """Do it there, and return what tells the core."""
        self.surveys += isinstance(errand, Survey)
        return functools.partial(self.answer(errand).give, self.core.delegation.grid)

    def all_become(self, state, code=0):
        for tag in self.tasks:
            self.become(tag, state, code)
        self.pass_time(40)

    def pass_time(self, seconds):
        for _ in range(seconds):
            self.wait(1)
            while self.errands:
                self.do(self.errands.pop(0))()
                self.settle()
