"""What the queue asks of the code that moves its jobs' files."""

from collections.abc import Callable, Sequence

from aiohttp import web

from kuntur.ap.files.host import Host
from kuntur.classad import Scope
from kuntur.config import Config
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.transfers import Move
from kuntur.protocol.claims import Failed


class JobFiles:
    def __init__(self, config: Config, host: Host) -> None: ...

    def routes(self) -> list[web.RouteDef]:
        return []

    def reconfigure(self, config: Config) -> None: ...

    async def deliver(self, moves: Sequence[Move]) -> Failed | None:
        """Rename staged outputs into place, and sync their folders. Safe to repeat after a crash."""

    async def discard(self, moves: Sequence[Move]) -> None:
        """Delete staged outputs."""

    def abandon(self, attempt: AttemptId) -> None:
        """The attempt has ended: cancel its transfers, and give up its place in the transfer queue."""

    def keeps_files(self, ad: Scope) -> bool:
        """Whether `forget` has anything to do."""
        return False

    async def forget(self, job: JobId, ad: Scope) -> None:
        """The job has left the queue: delete its spool and its stored checkpoints."""

    async def sweep(self, is_queued: Callable[[JobId], bool]) -> None:
        """Delete what a crash left in the spool."""

    def queue_position(self, attempt: AttemptId) -> int | None:
        """The attempt's place in the transfer queue, from 1; None if it is not waiting there."""
