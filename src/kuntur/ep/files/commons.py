"""What all the sandboxes of an execution point share."""

import itertools
import os
import zlib

import aiohttp

from kuntur.config import Config
from kuntur.ep.files.ads import AdPrinter
from kuntur.ep.files.cache import InputCache
from kuntur.ep.files.chirp import ChirpServer
from kuntur.ep.files.quarters import Lodgings, Quarters
from kuntur.ep.files.settings import Settings
from kuntur.model.ids import AttemptId
from kuntur.net.link import session


class Commons:
    def __init__(self, config: Config, local: bool) -> None:
        self.settings = Settings(config)
        self.cache = InputCache(self.settings.cache_bytes)
        self.printer = AdPrinter()
        address = os.path.join(config.text("DAEMON_SOCKET_DIR"), "local-chirp" if local else "chirp")
        self.chirp = ChirpServer(address)
        # Several execution points may share EXECUTE, and each must know its own folders.
        self.prefix = f"dir_{zlib.crc32(os.fsencode(os.uname().nodename + address)):08x}_"
        self.lodgings = Lodgings(config, self.settings.execute, self.prefix, local)
        self._numbers = itertools.count()
        self._sessions: dict[str, aiohttp.ClientSession] = {}

    def new_scratch(self, quarters: Quarters, attempt: AttemptId) -> str:
        return f"{quarters.folder}/{self.prefix}{attempt}_{self.lodgings.run}{next(self._numbers):x}"

    def session(self, address: str) -> aiohttp.ClientSession:
        if address not in self._sessions:
            self._sessions[address] = session(address)
        return self._sessions[address]

    async def close(self) -> None:
        await self.lodgings.flush()
        self.chirp.close()
        for each in self._sessions.values():
            await each.close()
