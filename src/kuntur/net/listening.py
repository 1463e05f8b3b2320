"""A role's Unix socket and, in a pool of several machines, its TLS port."""

import asyncio
import logging
import os
import resource
from collections.abc import Callable
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from kuntur.config import Config
from kuntur.config.addresses import listening_address, pool_address, socket_of
from kuntur.model.errors import KunturError
from kuntur.model.service import service_uid
from kuntur.model.sockets import listen
from kuntur.net import network
from kuntur.net.door import INTRODUCTION_S, Door
from kuntur.net.serving import REQUEST_BYTES_MAX
from kuntur.net.tasks import background

BACKLOG = 1024
IDLE_CONNECTION_S = 60


class Listeners:
    def __init__(self, config: Config, role: str, door: Door, routes: list[web.RouteDef]) -> None:
        self._role, self._door = role, door
        self._path = socket_of(config, role)
        self._place = pool_address(config), listening_address(config, role)
        self._servers: list[asyncio.Server] = []
        application = web.Application(middlewares=[door.admit], client_max_size=REQUEST_BYTES_MAX)
        application.add_routes(routes)
        self._runner = web.AppRunner(
            application,
            access_log=None,
            shutdown_timeout=0.05,
            auto_decompress=False,
            keepalive_timeout=IDLE_CONNECTION_S,
        )
        logging.getLogger("aiohttp.server").addFilter(_is_our_fault)

    def check(self, config: Config) -> None:
        if (pool_address(config), listening_address(config, self._role)) != self._place:
            raise KunturError(
                "The pool's address or this role's has changed, which takes `kuntur pool restart`"
            )

    async def open(self) -> None:
        await self._runner.setup()
        serve, is_shared = self._runner.server, service_uid() is not None
        assert serve
        pool, address = self._place
        if pool or is_shared:
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        if pool:
            background(self._door.recheck_links())
        if address:
            await self._open_port(serve, *address)
        listener = listen(self._path, for_everyone=is_shared)
        accept: Callable[[], Any] = (lambda: _Stranger(serve, self._door)) if is_shared else serve
        loop = asyncio.get_running_loop()
        self._servers.append(await loop.create_unix_server(accept, sock=listener, backlog=BACKLOG))

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        await self._runner.cleanup()

    async def _open_port(self, serve: web.Server, interface: str | None, port: int) -> None:
        """A machine that has no certificate yet takes its port now, and fails each handshake until it has."""
        home = network.current().home

        def accept() -> _Stranger:
            home.refresh()  # a connection keeps the certificate that it began with
            return _Stranger(serve, self._door)

        try:
            server = await asyncio.get_running_loop().create_server(
                accept,
                interface,
                port,
                backlog=BACKLOG,
                ssl=home.serving,
                ssl_handshake_timeout=INTRODUCTION_S,
            )
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise KunturError(f"Cannot listen at {interface or '*'}:{port}: {why}") from None
        for listener in server.sockets:  # its connections inherit this
            network.give_up_after(listener, network.TRANSFER_SILENCE_S)
        self._servers.append(server)


class _Stranger(asyncio.Protocol):
    """Hands a connection to the HTTP server, and has the door keep an eye on it."""

    def __init__(self, serve: web.Server, door: Door) -> None:
        self._serve, self._door = serve, door

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        handler = self._serve()
        transport.set_protocol(handler)
        handler.connection_made(transport)
        self._door.watch(handler)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """The report of a malformed request quotes it, token and all."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | ConnectionError))
