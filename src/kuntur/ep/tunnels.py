"""The execution point's end of tunnels, and the services that a job's owner can reach through one."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiohttp
import msgspec

from kuntur.ep.files import Sandbox
from kuntur.model.errors import Refused
from kuntur.model.wording import as_utf8
from kuntur.net.link import session
from kuntur.net.tasks import Backoff, ends_before
from kuntur.protocol.tunnels import TUNNEL_LINK, Knock, Read, Refusal
from kuntur.transfer.agents.base import CHORE_ERRORS, Kept
from kuntur.transfer.chores.tails import Tail, open_tail, read_tail

LOOK_FIRST_S, LOOK_MAX_S = 0.02, 0.5
READ_REQUEST_BYTES_MAX = 8192
PIECES_AHEAD = 4
LINGER_S = 60

Wish = TypeVar("Wish")


class Tunnel:
    """A service raises Refused, or else accepts and then talks. It is cancelled if the owner leaves."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self.is_accepted = False
        self._arrived = asyncio.Queue[bytes](PIECES_AHEAD)

    async def accept(self) -> None:
        self.is_accepted = True
        await self._socket.send_bytes(b"")

    async def read(self) -> bytes:
        """The owner's next bytes. The last piece is empty."""
        return await self._arrived.get()

    async def read_wish(self, kind: type[Wish], bytes_max: int, is_a_line: bool = False) -> Wish:
        """What the owner asks of the service, as JSON: all that it sends, or else its first line."""
        body = b""
        while len(body) <= bytes_max and (piece := await self.read()):
            body += piece
            if is_a_line and body.endswith(b"\n"):
                break
        try:
            return msgspec.json.decode(body[:bytes_max] or b"{}", type=kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Refused(f"The request is malformed: {error}") from None

    async def write(self, data: bytes) -> None:
        await self._socket.send_bytes(data)

    async def listen(self) -> None:
        async for frame in self._socket:
            if frame.type is aiohttp.WSMsgType.BINARY:
                await self._arrived.put(frame.data)


async def read_file(sandbox: Sandbox, tunnel: Tunnel) -> None:
    wish = await tunnel.read_wish(Read, READ_REQUEST_BYTES_MAX)
    launch, agent, tail = sandbox.launch, sandbox.agent, Kept(Tail)
    standard = {"stdout": launch.stdout, "stderr": launch.stderr}.get(wish.file)
    if standard == os.devnull:
        raise Refused(f"The job's {wish.file} is not kept: its submit file names no file for it", 404)
    within = "/" if standard and not sandbox.transfers else launch.cwd
    try:
        await agent.run(open_tail, tail, standard or os.path.join(launch.cwd, wish.file), within, wish.offset)
    except (*CHORE_ERRORS, ValueError) as error:
        is_early = standard and isinstance(error, FileNotFoundError)
        why = getattr(error, "strerror", None) or error
        raise Refused(f"Cannot read the job's {wish.file}: {why}", 409 if is_early else 404) from None
    await tunnel.accept()
    backoff = Backoff(LOOK_FIRST_S, LOOK_MAX_S)
    while True:
        is_last = sandbox.is_removed or not wish.follow
        while data := await agent.run(read_tail, tail, wish.follow):
            await tunnel.write(data)
            backoff.reset()
        if is_last:
            return
        await backoff.pause()


Service = Callable[[Sandbox, Tunnel], Awaitable[None]]


async def answer_knock(address: str, knock: Knock, service: Service | None, sandbox: Sandbox | None) -> None:
    """`sandbox` is the attempt's, if that is prepared."""
    try:
        async with (
            session(address) as http,
            http.ws_connect(TUNNEL_LINK.format(ticket=knock.ticket)) as socket,
        ):
            tunnel = Tunnel(socket)
            await ends_before(_serve(knock, service, sandbox, tunnel, socket), tunnel.listen())
    except (aiohttp.ClientError, ValueError, *CHORE_ERRORS) as error:
        logging.info("A tunnel to attempt %s broke off: %r", knock.attempt, type(error).__name__)


async def _serve(
    knock: Knock,
    service: Service | None,
    sandbox: Sandbox | None,
    tunnel: Tunnel,
    socket: aiohttp.ClientWebSocketResponse,
) -> None:
    try:
        if service is None:
            raise Refused(f"The execution point has no service {knock.service}", 404)
        if sandbox is None:
            raise Refused(f"Job {knock.attempt.job} is not running", 409)
        await service(sandbox, tunnel)
        await socket.send_bytes(b"")
    except Refused as refusal:
        reason = as_utf8(str(refusal))
        await socket.send_str(msgspec.json.encode(Refusal(reason, refusal.status)).decode())
    # Closing with the owner's bytes unread would reset the connection, and lose the last words.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(LINGER_S):
            while True:
                await tunnel.read()
