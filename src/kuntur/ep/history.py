"""Writing STARTD_HISTORY, in batches and off the loop."""

import asyncio
import logging
import time

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.eventlog.history import HistoryFile
from kuntur.net.tasks import background

BATCH_S = 0.1
UNWRITTEN_MAX = 50_000


class History:
    """A record that cannot be written is logged as lost: no job waits for this file."""

    def __init__(self, config: Config) -> None:
        self._unwritten: list[Ad] = []
        self._writer: asyncio.Task[None] | None = None
        self.reconfigure(config)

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

    async def _write(self) -> None:
        while self._unwritten:
            await asyncio.sleep(BATCH_S)
            records, self._unwritten = self._unwritten, []
            try:
                await asyncio.to_thread(self._file.append, records, time.time())
            except OSError as error:
                logging.warning("Lost %d records of %s: %s", len(records), self._file.path, error)
        self._writer = None
