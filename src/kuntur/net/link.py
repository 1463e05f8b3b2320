"""A WebSocket between two roles, which carries typed messages in batches."""

import asyncio
import contextlib
import logging
import os
import re
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NoReturn

import aiohttp
import msgspec
from aiohttp import web

from kuntur.model.errors import KunturError, Refused
from kuntur.model.identity import Identity, Level
from kuntur.model.tls import role_name
from kuntur.net import network
from kuntur.net.door import RECHECK_S, REFUSAL_HEADER, needing
from kuntur.net.serving import AUDITED, IDENTITY
from kuntur.net.tasks import Backoff, background, crash
from kuntur.protocol import OLDEST_PROTOCOL_VERSION, PROTOCOL_VERSION, Message, version_conflict

FRAME_BYTES_MAX = 256 << 20
FRAME_MESSAGES_MAX = 500
UNSENT_MESSAGES_MAX = 1_000_000
REDIAL_FIRST_S, REDIAL_MAX_S = 0.005, 1.0
CONNECT_S, CLOSE_S, UPGRADE_S = 4, 1, 60
STEADY_S = 1.0
"""A link that lasts less than this counts as a failure to dial."""

_NAME = re.compile(r"[!-~]{1,300}")
_encode = msgspec.msgpack.Encoder().encode

Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


class Turnstile:
    """Lets one through at each turn of the loop, since thousands of links may open or drop at once."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def pass_through(self) -> None:
        async with self._lock:
            await asyncio.sleep(0)


class Link:
    """Messages sent during one turn of the loop leave together. Those unsent when the link drops are lost."""

    def __init__(
        self, socket: Socket, peer: str, identity: Identity | None = None, turnstile: Turnstile | None = None
    ) -> None:
        self.peer = peer
        self._turnstile = turnstile or Turnstile()
        self.identity = identity
        """Of the dialler, at the end that it dialled."""
        self.is_remote = socket.get_extra_info("ssl_object") is not None
        self.socket = socket
        self._certificate: dict[str, Any] = socket.get_extra_info("peercert") or {}
        self._unsent: list[Message] = []
        self._writer: asyncio.Task[None] | None = None
        if self.is_remote:
            with contextlib.suppress(OSError):  # it has closed already
                network.give_up_after(socket.get_extra_info("socket"), network.LINK_SILENCE_S)

    def is_certified_as(self, role: str) -> bool:
        """Whether the role that was dialled is one of the pool's own."""
        return ("DNS", role_name(role)) in self._certificate.get("subjectAltName", ())

    def is_revoked(self) -> bool:
        """Whether the machine that was dialled has been."""
        subject = dict(part[0] for part in self._certificate.get("subject", ()))
        return subject.get("commonName") in network.current().revoked()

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
        """What arrives, until the link drops. `expected` is the union of the messages that may.

        Each is checked whole first, so that no core is left half way through one.
        """
        decode = msgspec.msgpack.Decoder(list[expected]).decode
        is_first = True
        while True:
            try:
                frame = await self.socket.receive()
                if frame.type is not aiohttp.WSMsgType.BINARY:
                    break
                if is_first:  # it has the peer's whole state
                    is_first = False
                    await self._turnstile.pass_through()
                batch = decode(frame.data)
                for message in batch:
                    message.check()
            except OSError:  # such as the kernel's time-out
                break
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                logging.warning("Dropping the link to %s, which sent a bad message: %.300s", self.peer, error)
                break
            yield batch
        await self._turnstile.pass_through()

    async def _write(self) -> None:
        with contextlib.suppress(OSError):
            while self._unsent:
                batch, self._unsent = self._unsent, []
                for start in range(0, len(batch), FRAME_MESSAGES_MAX):
                    await self.socket.send_bytes(_encode(batch[start : start + FRAME_MESSAGES_MAX]))
        self._writer = None

    async def _close(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.socket.close(), CLOSE_S)


Conversation = Callable[[Link], Awaitable[None]]


def link_route(path: str, need: Level, converse: Conversation) -> web.RouteDef:
    """Accept links at a path. A link lasts as long as `converse`, which should read it to its end."""
    turnstile = Turnstile()

    async def accept(request: web.Request) -> web.WebSocketResponse:
        query, identity = request.query, request[IDENTITY]
        versions = query.get("oldest", query.get("protocol", "")), query.get("protocol", "")
        if not _NAME.fullmatch(query.get("name", "")) or not all(
            map(re.compile("[0-9]{1,9}").fullmatch, versions)
        ):
            raise Refused("A link needs its dialler's name and protocol")
        name = _certified(query["name"], identity)
        if conflict := version_conflict(name, *map(int, versions)):
            logging.warning("%s", conflict)
            raise Refused(conflict, 426)
        socket = web.WebSocketResponse(
            compress=False,
            max_msg_size=FRAME_BYTES_MAX,
            timeout=CLOSE_S,
            heartbeat=_heartbeat(request.secure),
        )
        if not socket.can_prepare(request):
            raise Refused("This route takes only a WebSocket")
        await socket.prepare(request)
        if not identity.is_own:
            request[AUDITED] = f"the link of {name} has ended"
        logging.info("%s has opened its link %s", name, path)
        try:
            await converse(Link(socket, name, identity, turnstile))
        except Exception as error:
            crash(error)
        logging.info("%s has lost its link %s", name, path)
        await socket.close()
        return socket

    return needing(need, web.get(path, accept))[0]


def _heartbeat(is_remote: bool) -> int | None:
    """Roles under one master need none, so that an idle pool sleeps."""
    return network.current().heartbeat_s if is_remote else None


def _certified(name: str, identity: Identity) -> str:
    """So that no peer can take the place of one on another machine."""
    if identity.is_own:
        return name
    host = identity.machine or identity.name
    own = name if name.rpartition("@")[2].lower() == host else f"{name}@{host}"
    return f"{own}@{identity.guest_of}" if identity.guest_of else own


def session(address: str, role: str = "ap") -> aiohttp.ClientSession:
    """HTTP to the role at an address. Give requests just a path."""
    options: dict[str, Any] = {
        "timeout": aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_S),
        "cookie_jar": aiohttp.DummyCookieJar(),
        "auto_decompress": False,
    }
    if os.path.isabs(address):
        return aiohttp.ClientSession(
            "http://kuntur", connector=aiohttp.UnixConnector(address, limit=0), **options
        )
    membership = network.current().membership(address)

    async def as_member(
        request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if not membership.refresh():
            raise aiohttp.ClientConnectionError("this machine has not joined that pool")
        request.server_hostname = role_name(role, membership.pool)
        return await send(request)

    connector = aiohttp.TCPConnector(limit=0, ssl=membership.dialling, socket_factory=_new_socket)
    return aiohttp.ClientSession(
        f"https://{address}", connector=connector, middlewares=[as_member], **options
    )


def _new_socket(wanted: aiohttp.AddrInfoType) -> socket.socket:
    made = socket.socket(*wanted[:3])
    network.give_up_after(made, network.TRANSFER_SILENCE_S)
    return made


async def keep_dialling(address: str, role: str, path: str, name: str, converse: Conversation) -> NoReturn:
    """Hold a link to a role, under our own name, and make a new one whenever it drops. Cancel it to stop."""
    backoff, logged, clock = Backoff(REDIAL_FIRST_S, REDIAL_MAX_S, 1.3), "", asyncio.get_running_loop().time
    query = {"name": name, "protocol": str(PROTOCOL_VERSION), "oldest": str(OLDEST_PROTOCOL_VERSION)}
    is_remote = not os.path.isabs(address)
    while True:
        async with contextlib.AsyncExitStack() as stack:
            try:
                http = await stack.enter_async_context(session(address, role))
                async with asyncio.timeout(UPGRADE_S):
                    socket = await http.ws_connect(
                        path, params=query, max_msg_size=FRAME_BYTES_MAX, heartbeat=_heartbeat(is_remote)
                    )
                link = Link(socket, address)
                if is_remote:
                    if link.is_revoked():
                        raise KunturError("its machine has been revoked")
                    stack.callback(background(_drop_once_revoked(link)).cancel)
            except (aiohttp.ClientError, OSError, KunturError, ValueError) as error:
                refusal = (getattr(error, "headers", None) or {}).get(REFUSAL_HEADER)
                trouble = troubles[address] = refusal or str(error) or "it does not answer"
                if trouble != logged and (refusal or backoff.is_at_longest):
                    logging.warning("Cannot reach %s, and will keep trying: %s", address, logged := trouble)
            else:
                troubles.pop(address, None)
                began_at, logged = clock(), ""
                await converse(link)
                if clock() > began_at + STEADY_S:
                    backoff.reset()
        await backoff.pause()


async def _drop_once_revoked(link: Link) -> None:
    while True:
        await asyncio.sleep(RECHECK_S)
        if link.is_revoked():
            link.drop()
            return


troubles: dict[str, str] = {}
"""By address: why the last try to dial it failed."""
