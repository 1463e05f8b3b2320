"""Making and taking up the sandboxes of an execution point."""

from collections.abc import Callable, Iterable

import msgspec

from kuntur.classad import Ad, Stored
from kuntur.config import Config
from kuntur.ep.files.commons import Commons
from kuntur.ep.files.sandbox import Sandbox, State
from kuntur.ep.files.settings import Settings
from kuntur.ep.launchers.catalog import Setup
from kuntur.model.errors import KunturError
from kuntur.model.ids import AttemptId


class Sandboxes:
    def __init__(self, config: Config, local: bool = False) -> None:
        """`local` is for the access point's own jobs, which move no files."""
        self._local = local
        self._commons = Commons(config, local)
        if not local:
            self._commons.settings.ask_plugins()

    def reconfigure(self, config: Config) -> None:
        settings, setup = Settings(config), Setup(config)
        self._commons.lodgings.reconfigure(config, settings.execute)
        self._commons.launchers.reconfigure(setup)
        if not self._local:
            settings.ask_plugins()
        self._commons.settings = settings
        self._commons.cache.capacity = settings.cache_bytes

    async def start(self, adopted: Iterable[Sandbox]) -> None:
        """Delete all our scratch folders but these, start to serve Chirp, and plan the self-tests."""
        commons, kept = self._commons, {sandbox.scratch for sandbox in adopted}
        try:
            commons.lodgings.clear(kept)
        except OSError as error:
            raise KunturError(
                f"Cannot use EXECUTE, which is {commons.settings.execute}: {error.strerror}"
            ) from None
        if not self._local:
            await commons.lodgings.clear_cache()
            await commons.volumes.clear(kept)
            commons.launchers.start()
        await commons.chirp.start()

    async def close(self) -> None:
        """Finish the removals that are under way."""
        await self._commons.close()

    def attributes(self) -> dict[str, Stored]:
        """What the machine's ad says about files and launchers. Ask again after `reconfigure`."""
        settings = self._commons.settings
        return {
            **settings.plugin_attributes,
            **({} if self._local else self._commons.launchers.attributes()),
            "IsEnforcingDiskUsage": settings.enforces_disk and not self._local,
            "HasFileTransfer": True,
            "HasFileTransferPluginMethods": ",".join(sorted(settings.plugins)),
            "HasJobTransferPlugins": settings.urls,
            "HasSelfCheckpointTransfers": True,
            "HasIOProxy": settings.chirp,
        }

    def on_change(self, call: Callable[[], None]) -> None:
        """Have it called when a self-test has changed the `attributes`."""
        self._commons.launchers.on_change = call

    def create(self, attempt: AttemptId, job: Ad, slot: Ad, address: str, secret: str) -> Sandbox:
        """Touches no file. The text of `slot`, and of the parents of `job` and `slot`, is kept by identity:
        give the same objects for the next job, and new ones if they have changed."""
        return Sandbox(self._commons, attempt, job, slot, address, secret)

    def adopt(
        self, state: bytes, attempt: AttemptId, job: Ad, slot: Ad, address: str, secret: str
    ) -> Sandbox:
        """Take up a prepared sandbox after a restart, with its streaming and its Chirp server."""
        return Sandbox(
            self._commons, attempt, job, slot, address, secret, msgspec.msgpack.decode(state, type=State)
        )
