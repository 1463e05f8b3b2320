"""What all the sandboxes of an execution point share."""

import asyncio
import itertools
import os
import zlib
from collections.abc import Coroutine

import aiohttp

from kuntur.config import Config
from kuntur.config.addresses import socket_of
from kuntur.ep.files.ads import AdPrinter
from kuntur.ep.files.cache import InputCache
from kuntur.ep.files.chirp import ChirpServer
from kuntur.ep.files.quarters import Lodgings, Quarters
from kuntur.ep.files.settings import Settings
from kuntur.ep.files.volumes import Volumes
from kuntur.ep.launchers.catalog import Launchers
from kuntur.model.ids import AttemptId
from kuntur.net.link import session
from kuntur.net.tasks import background

TIDYING_S = 10.0


class Commons:
    def __init__(self, config: Config, local: bool) -> None:
        self.settings = Settings(config)
        self.cache = InputCache(self.settings.cache_bytes)
        self.printer = AdPrinter()
        address = socket_of(config, "local-chirp" if local else "chirp")
        self.chirp = ChirpServer(address)
        # Several execution points may share EXECUTE, and each must know its own folders.
        self.prefix = f"dir_{zlib.crc32(os.fsencode(os.uname().nodename + address)):08x}_"
        self.lodgings = Lodgings(config, self.settings.execute, self.prefix, local)
        self.local = local
        own = f"{self.settings.execute}/{self.prefix}"
        self.launchers = Launchers(config, self.lodgings.own.agent, own)
        self.volumes = Volumes(config, f"{self.settings.execute}/volumes_{self.prefix}".rstrip("_"))
        self.tidying: set[asyncio.Task[None]] = set()
        self._numbers = itertools.count()
        self._sessions: dict[str, aiohttp.ClientSession] = {}

    def new_scratch(self, quarters: Quarters, attempt: AttemptId) -> str:
        name = f"{self.prefix}{attempt}_{self.lodgings.run}{next(self._numbers):x}"
        if self.settings.enforces_disk and self.volumes.can_be_had and not self.local:
            return self.volumes.scratch_for(name)
        return f"{quarters.folder}/{name}"

    def tidy(self, work: Coroutine[None, None, None]) -> None:
        """Work that `close` waits for."""
        self.tidying.add(task := background(work))
        task.add_done_callback(self.tidying.discard)

    def session(self, address: str) -> aiohttp.ClientSession:
        if address not in self._sessions:
            self._sessions[address] = session(address)
        return self._sessions[address]

    async def close(self) -> None:
        self.launchers.close()
        if self.tidying:
            await asyncio.wait(self.tidying, timeout=TIDYING_S)
        await self.lodgings.flush()
        self.chirp.close()
        for each in self._sessions.values():
            await each.close()
