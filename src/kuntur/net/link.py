"""A WebSocket between two roles, which carries typed messages in batches."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NoReturn

import aiohttp
import msgspec
from aiohttp import web

from kuntur.config import Config
from kuntur.model.errors import Refused
from kuntur.net.tasks import background, crash
from kuntur.protocol import PROTOCOL_VERSION, Message

FRAME_BYTES_MAX = 256 << 20
FRAME_MESSAGES_MAX = 500
UNSENT_MESSAGES_MAX = 1_000_000
REDIAL_FIRST_S, REDIAL_MAX_S = 0.005, 1.0

_encode = msgspec.msgpack.Encoder().encode


class Link:
    """Messages sent during one turn of the loop leave together. Those unsent when the link drops are lost."""

    def __init__(self, socket: web.WebSocketResponse | aiohttp.ClientWebSocketResponse, peer: str) -> None:
        self.peer = peer
        self._socket = socket
        self._unsent: list[Message] = []
        self._writer: asyncio.Task[None] | None = None

    def send(self, message: Message) -> None:
        self._unsent.append(message)
        if len(self._unsent) == UNSENT_MESSAGES_MAX:
            logging.warning("Dropping the link to %s, which has stopped reading", self.peer)
            self.drop()
        if self._writer is None:
            self._writer = background(self._write())

    def drop(self) -> None:
        background(self._close())

    async def flushed(self) -> None:
        if self._writer:
            await asyncio.shield(self._writer)

    async def batches(self, expected: Any) -> AsyncIterator[list[Any]]:
        """What arrives, until the link drops. `expected` is the union of the messages that may."""
        decode = msgspec.msgpack.Decoder(list[expected]).decode
        async for frame in self._socket:
            if frame.type is not aiohttp.WSMsgType.BINARY:
                return
            try:
                batch = decode(frame.data)
            except msgspec.DecodeError as error:
                logging.warning("Dropping the link to %s, which sent a bad message: %s", self.peer, error)
                return
            yield batch

    async def _write(self) -> None:
        with contextlib.suppress(ConnectionError):
            while self._unsent:
                batch, self._unsent = self._unsent, []
                for start in range(0, len(batch), FRAME_MESSAGES_MAX):
                    await self._socket.send_bytes(_encode(batch[start : start + FRAME_MESSAGES_MAX]))
        self._writer = None

    async def _close(self) -> None:
        await self._socket.close()


Conversation = Callable[[Link], Awaitable[None]]


def link_route(path: str, converse: Conversation) -> web.RouteDef:
    """Accept links at a path. A link lasts as long as `converse`, which should read it to its end."""

    async def accept(request: web.Request) -> web.WebSocketResponse:
        if request.query.get("protocol") != str(PROTOCOL_VERSION) or not request.query.get("name"):
            raise Refused(f"This role speaks protocol {PROTOCOL_VERSION} to named peers", 426)
        socket = web.WebSocketResponse(compress=False, max_msg_size=FRAME_BYTES_MAX)
        await socket.prepare(request)
        try:
            await converse(Link(socket, request.query["name"]))
        except Exception as error:
            crash(error)
        await socket.close()
        return socket

    return web.get(path, accept)


def session(address: str) -> aiohttp.ClientSession:
    """HTTP to the role at an address, which is the path of its socket. Give requests just a path."""
    return aiohttp.ClientSession(
        base_url="http://kuntur",
        connector=aiohttp.UnixConnector(address, limit=0),
        timeout=aiohttp.ClientTimeout(total=None),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
    )


async def keep_dialling(address: str, path: str, name: str, converse: Conversation) -> NoReturn:
    """Hold a link to a role, under our own name, and make a new one whenever it drops. Cancel it to stop."""
    delay_s = REDIAL_FIRST_S
    query = {"name": name, "protocol": str(PROTOCOL_VERSION)}
    async with session(address) as http:
        while True:
            try:
                socket = await http.ws_connect(path, params=query, max_msg_size=FRAME_BYTES_MAX)
            except (aiohttp.ClientError, OSError) as error:
                if delay_s < REDIAL_MAX_S <= delay_s * 1.3:
                    logging.warning("Cannot reach %s, and will keep trying: %s", address, error)
            else:
                delay_s = REDIAL_FIRST_S
                async with socket:
                    await converse(Link(socket, address))
            await asyncio.sleep(delay_s)
            delay_s = min(delay_s * 1.3, REDIAL_MAX_S)


def central_manager_address(config: Config) -> str:
    """COLLECTOR_HOST if that is the path of a socket, and otherwise the one under our own master."""
    named = config.text("COLLECTOR_HOST")
    return named if os.path.isabs(named) else os.path.join(config.text("DAEMON_SOCKET_DIR"), "cm")
