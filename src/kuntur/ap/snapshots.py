"""The route that hands out a copy of the queue, as it stood at one moment, while the queue moves on."""

import asyncio
import contextlib
import os
import sqlite3
from typing import BinaryIO

from aiohttp import web

from kuntur.ap.store import Store
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.net.door import needing

PAGES_AT_ONCE = 1024
BUSY_PAUSE_S = 0.002
CHUNK_BYTES = 1 << 20


class Snapshots:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._one_at_a_time = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return needing(Level.ADMINISTRATOR, web.post("/v1/snapshot", self._on_snapshot))

    async def _on_snapshot(self, request: web.Request) -> web.StreamResponse:
        try:
            async with self._one_at_a_time:
                copy = await asyncio.to_thread(self._copy)
        except (sqlite3.Error, OSError) as error:
            raise Refused(f"The access point cannot copy {self._store.path}: {error}", 507) from None
        response = web.StreamResponse()
        with copy, contextlib.suppress(ConnectionError):
            await response.prepare(request)
            while chunk := await asyncio.to_thread(copy.read, CHUNK_BYTES):
                await response.write(chunk)
            await response.write_eof()
        return response

    def _copy(self) -> BinaryIO:
        """Commits get their turn between its steps, and SQLite carries them over to the copy."""
        path = f"{self._store.path}.snapshot"
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
        try:
            with contextlib.closing(sqlite3.connect(path)) as target:
                target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
                self._store.db.backup(target, pages=PAGES_AT_ONCE, sleep=BUSY_PAUSE_S)
            return open(path, "rb")
        finally:
            os.unlink(path)
