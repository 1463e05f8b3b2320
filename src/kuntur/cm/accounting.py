"""The routes about fair share, and storing the accounts."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from aiohttp import web

from kuntur.cm import store
from kuntur.cm.core.manager import CentralManagerCore
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.net.door import needing
from kuntur.net.serving import AUDITED, answer, read, stream_now
from kuntur.net.tasks import now
from kuntur.protocol.accounts import Edit, WaitQuery

SAVE_AFTER_S = 2.0
"""From a change of who holds what."""
SAVE_EVERY_S = 15.0
"""While any slot is claimed."""


class Accounting:
    def __init__(self, core: CentralManagerCore, spool: str, step_soon: Callable[[], None]) -> None:
        self._core, self._spool, self._step_soon = core, spool, step_soon
        self._saved_changes = core.books.changes
        self._has_changed = asyncio.Event()
        self._writing = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            *needing(Level.ADMINISTRATOR, web.post("/v1/accounts/edit", self._edit)),
            *needing(Level.READ, web.post("/v1/waits", self._waits)),
        ]

    def note_changes(self) -> None:
        if self._core.books.changes != self._saved_changes:
            self._has_changed.set()

    async def keep_saving(self) -> None:
        is_behind = False
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(SAVE_EVERY_S if is_behind or self._core.books.is_in_use else None):
                    await self._has_changed.wait()
            await asyncio.sleep(SAVE_AFTER_S)
            is_behind = await self.save() is not None

    async def save_if_changed(self) -> None:
        if self._core.books.changes != self._saved_changes or self._core.books.is_in_use:
            await self.save()

    async def save(self) -> str | None:
        """Returns what went wrong. Matching goes on regardless."""
        async with self._writing:
            self._has_changed.clear()
            self._saved_changes, content = self._core.books.changes, store.encode(self._core.saved(now()))
            try:
                await asyncio.to_thread(store.write_accounts, self._spool, content)
            except OSError as error:
                logging.error("Cannot store the accounts: %s", error)
                return str(error)
        return None

    async def _edit(self, request: web.Request) -> web.Response:
        edit = await read(request, Edit)
        request[AUDITED] = f"{edit.change} {edit.value} for {edit.submitter or 'all'}"
        self._core.edit(edit, now())
        self._step_soon()
        if problem := await self.save():
            self._has_changed.set()
            raise Refused(f"The change is in force, but could not be stored yet: {problem}", 507)
        return answer({})

    async def _waits(self, request: web.Request) -> web.StreamResponse:
        query = await read(request, WaitQuery)
        return await stream_now(request, ([wait] for wait in self._core.waits(query)))
