"""What all the sandboxes of an execution point share."""

from collections.abc import Iterable

from kuntur.classad import Ad, Stored
from kuntur.config import Config
from kuntur.ep.files.sandbox import Sandbox
from kuntur.model.ids import AttemptId


class Sandboxes:
    def __init__(self, config: Config, local: bool = False) -> None:
        """`local` is for the access point's own jobs, which move no files and have a folder of their own."""

    def reconfigure(self, config: Config) -> None: ...

    async def start(self, adopted: Iterable[Sandbox]) -> None:
        """Delete all scratch folders but these, and ask the site's plugins what they can do."""

    async def close(self) -> None:
        """Finish the removals that are under way."""

    def attributes(self) -> dict[str, Stored]:
        """What the machine's ad says about file transfer. Ask after `start` and after `reconfigure`."""
        return {}

    def create(self, attempt: AttemptId, job: Ad, slot: Ad, address: str, secret: str) -> Sandbox:
        """Touches no file. The text of `slot`, and of the parents of `job` and `slot`, is kept by identity:
        give the same objects for the next job, and new ones if they have changed."""
        return Sandbox()

    def adopt(self, state: bytes, attempt: AttemptId, job: Ad, slot: Ad, address: str, secret: str) -> Sandbox:
        """Take up a prepared sandbox after a restart, with its streaming and its Chirp server."""
        return Sandbox()
