"""Writing STARTD_HISTORY, in batches and off the loop, and serving it."""

import asyncio
import logging
import time

from aiohttp import web

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.ep.history_feed import read_on
from kuntur.eventlog.history import HistoryFile
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.net import feed
from kuntur.net.door import needing
from kuntur.net.tasks import background

BATCH_S = 0.1
UNWRITTEN_MAX = 50_000


class History:
    """A record that cannot be written is logged as lost: no job waits for this file."""

    def __init__(self, config: Config) -> None:
        self._unwritten: list[Ad] = []
        self._writer: asyncio.Task[None] | None = None
        self._in_use = asyncio.Lock()  # a reader must not meet a rotation
        self.reconfigure(config)

    def routes(self) -> list[web.RouteDef]:
        return needing(Level.READ, web.get(feed.ROUTE, self._on_page))

    def reconfigure(self, config: Config) -> None:
        self._file = HistoryFile(
            config.text("STARTD_HISTORY"),
            config.size("MAX_HISTORY_LOG"),
            config.integer("MAX_HISTORY_ROTATIONS"),
        )

    def add(self, record: Ad) -> None:
        if len(self._unwritten) == UNWRITTEN_MAX:
            logging.warning("Dropping %d records, since %s is not keeping up", UNWRITTEN_MAX, self._file.path)
            self._unwritten.clear()
        self._unwritten.append(record)
        if self._writer is None:
            self._writer = background(self._write())

    async def close(self) -> None:
        if self._writer:
            await asyncio.shield(self._writer)

    async def _on_page(self, request: web.Request) -> web.Response:
        asked, path = feed.Asked.read(request), self._file.path
        if not path:
            raise Refused("This machine keeps no history: its STARTD_HISTORY is empty", 409)
        try:
            async with self._in_use:
                return feed.page(*await asyncio.to_thread(read_on, path, *asked))
        except OSError as error:
            raise Refused(f"Cannot read {path}: {error.strerror}", 409) from None

    async def _write(self) -> None:
        while self._unwritten:
            await asyncio.sleep(BATCH_S)
            records, self._unwritten = self._unwritten, []
            try:
                async with self._in_use:
                    await asyncio.to_thread(self._file.append, records, time.time())
            except OSError as error:
                logging.warning("Lost %d records of %s: %s", len(records), self._file.path, error)
        self._writer = None
