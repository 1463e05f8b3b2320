"""The standard universe: an unmodified program, which CRIU checkpoints when it is evicted."""

import shutil
import sys

from kuntur.config import Config
from kuntur.ep.core.launch import Command
from kuntur.ep.launchers import checkpointer, chores, namespaces
from kuntur.ep.launchers.base import Attributes, Bench, Launcher, LaunchError, Recipe, Task
from kuntur.model.holds import HoldCode
from kuntur.protocol.claims import Exited
from kuntur.transfer.plan import Listed


class Standard(Launcher):
    name = "Criu"
    offers = ("HasCheckpointing",)
    overhead_mb = 64

    def __init__(self, config: Config) -> None:
        found = shutil.which(config.text("CRIU"))
        self.program = [found] if found else []

    def _runtime(self, verb: str, scratch: str) -> list[str]:
        return [sys.executable, "-I", "-S", checkpointer.__file__, verb, self.program[0], scratch]

    async def test(self, bench: Bench) -> Attributes:
        (await bench.run(self._runtime("test", bench.folder))).check("It cannot checkpoint and restore")
        return {"HasCheckpointing": True}

    async def prepare(self, task: Task) -> Recipe:
        scratch = task.site.scratch
        program = [task.launch.executable.replace(scratch, checkpointer.SANDBOX)]
        return Recipe(self.name, self._runtime("run", scratch), program, {}, scratch, checkpointer.SANDBOX)

    def command(self, recipe: Recipe, plain: Command) -> Command:
        variables = {name: recipe.inside(value) for name, value in plain.variables.items()}
        return super().command(recipe, Command(plain.argv, variables))

    def beside(self, recipe: Recipe, plain: Command, pid: int, has_terminal: bool) -> Command:
        return namespaces.entering(recipe, plain, pid)

    async def conclude(self, task: Task, recipe: Recipe, exited: Exited) -> None:
        if complaint := await self._complaint(task):
            await self.test(task.bench)
            raise LaunchError(complaint, HoldCode.FailedToCreateProcess)

    async def saved(self, task: Task) -> list[Listed] | None:
        """The process is of no use without the files that it has open, nor they without it."""
        if complaint := await self._complaint(task):
            raise LaunchError(complaint)
        if not await task.site.lane.run(chores.existing, [task.site.path(checkpointer.IMAGES)]):
            raise LaunchError("The program ended before it could be checkpointed")
        return [Listed(name, name) for name in await task.site.lane.run(chores.job_files, task.site.scratch)]

    async def _complaint(self, task: Task) -> str:
        return await task.site.lane.run(chores.read_text, task.site.path(checkpointer.COMPLAINT))
