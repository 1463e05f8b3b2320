"""Taking requests to drain, keeping one over a crash, and doing what it asks for at its end."""

import asyncio
import logging
import os
import secrets
from collections.abc import Callable
from contextlib import suppress

import msgspec
from aiohttp import web

from kuntur.config import Config
from kuntur.ep.core import events
from kuntur.ep.core.actions import AfterDrain
from kuntur.model.errors import KunturError, Refused
from kuntur.model.files import replace_file
from kuntur.net.serving import IDENTITY, answer, read
from kuntur.net.tasks import background


class DrainRequests:
    def __init__(self, config: Config, tell: Callable[[events.Event], None], ready: asyncio.Event) -> None:
        self._config, self._tell, self._ready = config, tell, ready
        self._path = os.path.join(config.text("LOCK"), "ep.drain")

    def resume(self) -> None:
        try:
            with open(self._path, "rb") as file:
                self._tell(msgspec.json.decode(file.read(), type=events.Drain))
        except FileNotFoundError:
            pass
        except (OSError, msgspec.DecodeError, Refused) as error:
            logging.warning("Cannot go on with the drain in %s: %s", self._path, error)

    def forget(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)

    async def on_drain(self, request: web.Request) -> web.Response:
        drain = await read(request, events.Drain)
        drain.id = drain.id or str(secrets.randbelow(1 << 31))
        drain.reason = drain.reason or f"by {request[IDENTITY].name}"
        await self._ready.wait()
        self._tell(drain)
        drain.check = None
        try:
            replace_file(self._path, msgspec.json.encode(drain), is_durable=False)
        except OSError as error:
            logging.warning("The drain would not outlast a crash: %s", error)
        return answer({"id": drain.id})

    async def on_cancel(self, request: web.Request) -> web.Response:
        cancel = await read(request, events.CancelDrain)
        await self._ready.wait()
        self._tell(cancel)
        return answer({})

    def ended(self, then: AfterDrain) -> None:
        """In a later turn of the loop, since a drain can end before its request has been stored."""
        background(self._follow_up(then))

    async def _follow_up(self, then: AfterDrain) -> None:
        from kuntur.client.master import Master

        self.forget()
        master = Master(self._config)
        try:
            if then == "reconfig":
                await asyncio.to_thread(master.reconfigure, "ep")
            elif then != "resume":
                await asyncio.to_thread(
                    master.restart if then == "restart" else master.turn_off, "ep", "graceful"
                )
        except KunturError as error:
            logging.error("Cannot %s after the drain: %s", then, error)
