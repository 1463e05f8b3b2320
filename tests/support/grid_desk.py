"""The access point's core, with the test playing the other batch system."""

from collections import Counter

from kuntur.ap.core.grid_sites import Collect, Submit, Survey
from kuntur.grid.terms import Sighting, Trouble
from support.desk import Desk

GRID = {"JobUniverse": 9, "GridResource": '"batch slurm"'}
DOWN = Trouble("no controller")


class Site(Desk):
    """Errands wait in `errands` until the test has them done."""

    def __init__(self, folder, config=""):
        self.tasks, self.taken, self.trouble, self.surveys = {}, Counter(), None, 0
        super().__init__(folder, config)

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
        grid, trouble = self.core.delegation.grid, self.trouble
        if isinstance(errand, Survey):
            self.surveys += 1
            for tag in (*errand.orders.warn, *errand.orders.kill) if not trouble else ():
                if tag in self.tasks:
                    self.become(tag, "failed")
            for tag in errand.orders.forget if not trouble else ():
                self.tasks.pop(tag, None)
            found = {} if trouble else dict(self.tasks)
            return lambda: grid.surveyed(errand.site, found, trouble)
        tag = errand.task.tag
        if isinstance(errand, Collect):
            return lambda: grid.collected(errand.site, errand.task, [], trouble)
        assert isinstance(errand, Submit)
        if not trouble:
            self.taken[tag] += 1
            self.tasks[tag] = Sighting("queued", str(len(self.taken)))
        return lambda: grid.submitted(errand.site, errand.task, str(len(self.taken)), trouble)

    def become(self, tag, state, code=0):
        self.tasks[tag] = self.tasks[tag]._replace(state=state, code=code)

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
