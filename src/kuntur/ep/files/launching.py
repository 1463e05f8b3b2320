"""One attempt's dealings with its launcher."""

import functools
import logging

from kuntur.ep.core.launch import Launch
from kuntur.ep.launchers import chores
from kuntur.ep.launchers.base import Bench, Launcher, LaunchError, Recipe, Task
from kuntur.ep.launchers.catalog import Launchers
from kuntur.ep.launchers.pulling import CACHE
from kuntur.protocol.claims import Exited
from kuntur.transfer.agents.base import CHORE_ERRORS, Lane


class Launching:
    """The coroutines raise LaunchError, or whatever a chore may."""

    def __init__(self, launchers: Launchers, task: Task, recipe: Recipe) -> None:
        self.task, self.recipe = task, recipe
        self._launchers = launchers
        self.launcher = launchers.named(recipe.launcher)
        CACHE.hold(recipe.image)

    @classmethod
    async def prepare(cls, launchers: Launchers, launcher: Launcher, task: Task) -> "Launching":
        await task.site.lane.run(chores.make_folders, [task.bench.folder])
        try:
            return cls(launchers, task, await launcher.prepare(task))
        except LaunchError as error:
            if error.hold_code is None:
                await launchers.doubt(launcher)
            raise

    def applied_to(self, launch: Launch) -> Launch:
        wrap = functools.partial(self.launcher.command, self.recipe)
        return launch._replace(wrap=wrap, forks=self.launcher.forks)

    async def conclude(self, exited: Exited) -> None:
        launcher = await self._launchers.tested(self.recipe.launcher)
        try:
            await launcher.conclude(self.task, self.recipe, exited)
        except LaunchError as error:
            if error.hold_code is None:
                await self._launchers.doubt(launcher)
            raise

    async def tidy(self) -> None:
        CACHE.let_go(self.recipe.image)
        try:
            await self.launcher.tidy(Bench(Lane(self.task.site.lane.agent), "/"), self.recipe)
        except (LaunchError, *CHORE_ERRORS) as error:
            logging.warning("Could not tidy up after attempt %s: %s", self.task.site.attempt, error)
