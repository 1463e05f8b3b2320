"""What every way of starting a job implements, and what it is given to work with."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import msgspec

from kuntur.classad import Ad, Stored
from kuntur.config import Config
from kuntur.ep.core.launch import Command, Launch
from kuntur.ep.launchers import chores
from kuntur.model.holds import HoldCode
from kuntur.model.states import Phase
from kuntur.protocol.claims import Exited
from kuntur.transfer.agents.base import Lane
from kuntur.transfer.faults import TransferError
from kuntur.transfer.plan import LAUNCHERS_FOLDER, Listed
from kuntur.transfer.plugins import Surroundings, run_program

if TYPE_CHECKING:
    from kuntur.ep.files.site import Site

Attributes = dict[str, Stored]

TEST_S = 60.0


class LaunchError(Exception):
    """With a hold code it is the job's fault. Without, it is the machine's, and the job goes elsewhere."""

    def __init__(self, reason: str, hold_code: HoldCode | None = None, subcode: int = 0) -> None:
        super().__init__(reason)
        self.hold_code, self.subcode = hold_code, subcode


class Ran(NamedTuple):
    status: int
    said: str
    """The end of what it printed, on one line."""

    def check(self, doing: str, hold_code: HoldCode | None = None) -> str:
        if self.status:
            raise LaunchError(f"{doing}: {self.said or f'exit status {self.status}'}", hold_code)
        return self.said


class Bench(NamedTuple):
    """A folder to work in, and the account to work as."""

    lane: Lane
    folder: str

    async def run(
        self, command: list[str], variables: Mapping[str, str] | None = None, limit_s: float = TEST_S
    ) -> Ran:
        """Raises LaunchError if the program cannot be started, or does not end in time."""
        try:
            around = Surroundings(self.lane, self.folder, dict(variables or {}), limit_s)
            return Ran(*await run_program(command, around))
        except TransferError as error:
            raise LaunchError(error.fault.detail.replace("the plugin ", "")) from None


class Task(NamedTuple):
    """One attempt, with its input in place."""

    site: "Site"
    slot: Ad
    launch: Launch
    """How it would be started as a plain program."""
    transfers: bool
    image_cache: str
    """A folder of the job's account."""
    announce: Callable[[Phase], None]
    download: Callable[[str, str], Awaitable[None]]
    """Fetches a URL to a path, as the job's other input is fetched."""

    @property
    def job(self) -> Ad:
        return self.site.plan.ad

    @property
    def bench(self) -> Bench:
        return Bench(self.site.lane, self.site.path(LAUNCHERS_FOLDER))

    async def last_words(self) -> str:
        """The end of its standard error, which the runtime shares."""
        return await self.site.lane.run(chores.read_text, self.launch.stderr)


class Recipe(msgspec.Struct, omit_defaults=True):
    """How one attempt is started. It outlives a restart or a reconfiguration, so it holds all that matters.

    It may have been written by an older version, so fields are only ever added, with a default.
    """

    launcher: str
    runtime: list[str]
    """The program that is really started, with its options."""
    program: list[str] = []
    """What stands between those and the job's own arguments."""
    variables: dict[str, str] = {}
    """The runtime's own environment."""
    scratch: str = ""
    scratch_inside: str = ""
    """Where the job sees its sandbox, if not where it is."""
    handle: str = ""
    """What the runtime knows the job by."""
    image: str = ""
    """The file that must stay in the cache while it runs."""
    overrides: dict[str, str] = {}
    """Variables of the job's that must have other values inside."""

    def inside(self, text: str) -> str:
        """A path or a variable's value, as the job sees it."""
        return text.replace(self.scratch, self.scratch_inside) if self.scratch_inside else text


class Launcher(ABC):
    """Made anew at each reconfiguration, which raises ConfigError for a bad setting.

    The coroutines may be cancelled. They raise LaunchError, or whatever a chore may.
    """

    name: ClassVar[str]
    offers: ClassVar[tuple[str, ...]]
    """The attributes that its self-test may find true, each of which stands for a kind of job."""
    overhead_mb: ClassVar[int] = 0
    """What the runtime itself may use beyond the slot's memory."""
    forks: ClassVar[bool] = False
    """Whether the runtime leaves its work to a copy of itself, and passes no signal on to that."""

    @abstractmethod
    def __init__(self, config: Config) -> None:
        self.program: list[str]
        """The command that its setting names. It is not tested unless that is installed."""

    @abstractmethod
    async def test(self, bench: Bench) -> Attributes:
        """Really start something, and return what the machine may then advertise."""

    @abstractmethod
    async def prepare(self, task: Task) -> Recipe: ...

    def command(self, recipe: Recipe, plain: Command) -> Command:
        """What is started in place of the job's own command. The core calls this, so it does no I/O."""
        return Command([*recipe.runtime, *recipe.program, *plain.argv[1:]], plain.variables)

    def beside(self, recipe: Recipe, plain: Command, pid: int, has_terminal: bool) -> Command:
        """What runs another program where a job is running, whose first process has that pid."""
        return plain

    async def conclude(self, task: Task, recipe: Recipe, exited: Exited) -> None:
        """The program has ended by itself. Raises LaunchError if it was the runtime that failed."""
        return

    async def saved(self, task: Task) -> list[Listed] | None:
        """The checkpoint of a job that was evicted, as in `Plan.checkpoint_files`."""
        return task.site.plan.checkpoint_files

    async def tidy(self, bench: Bench, recipe: Recipe) -> None:
        """The attempt is over. Remove whatever it left outside its sandbox."""
        return
