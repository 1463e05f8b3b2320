"""What the handlers of requests for files have in common."""

import asyncio
import contextlib
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from aiohttp import web

from kuntur.ap.files.host import Host
from kuntur.ap.files.settings import Settings
from kuntur.ap.files.spool import Spool
from kuntur.ap.files.turns import Turns
from kuntur.config import Config
from kuntur.model.errors import Refused
from kuntur.model.ids import AttemptId
from kuntur.transfer.agent import FileAgent, Lane
from kuntur.transfer.faults import Fault
from kuntur.transfer.parcel import Packer
from kuntur.transfer.plan import Plan
from kuntur.transfer.requests import SECRET_HEADER, Answer, encode
from kuntur.transfer.streaming import chunks


class Caller(NamedTuple):
    """The attempt that a request has proved itself to be."""

    attempt: AttemptId
    plan: Plan
    lane: Lane


class Exchange:
    def __init__(self, config: Config, host: Host) -> None:
        self.host = host
        self.settings = Settings(config)
        self.agent = FileAgent()
        self.turns = Turns(host, self.agent, self.settings.queue_limits)
        self.spool = Spool(config.text("SPOOL"), self.settings.quota_mb)
        self.tag = f"{zlib.crc32(encode([config.text('FULL_HOSTNAME'), config.text('SPOOL')])):08x}"
        """Keeps apart the temporary names of access points that write to one folder."""

    def reconfigure(self, config: Config) -> None:
        self.settings = Settings(config)
        self.turns.set_limits(self.settings.queue_limits)
        self.spool.quota_mb = self.settings.quota_mb

    def caller(self, request: web.Request) -> Caller:
        try:
            attempt = AttemptId(*map(int, request.match_info["attempt"].split(".")))
        except (TypeError, ValueError):
            raise Refused("An attempt is named CLUSTER.PROC.EPOCH", 404) from None
        ad = self.host.attempt_ad(attempt, request.headers.get(SECRET_HEADER, ""))
        return Caller(attempt, Plan(ad), self.turns.lane(attempt.job))

    @contextlib.contextmanager
    def transfer(self, request: web.Request) -> Iterator[Caller]:
        """For requests that count as the attempt's one transfer. If one breaks off, others get its turn."""
        caller = self.caller(request)
        self.turns.take_over(caller.attempt)
        try:
            yield caller
        except Exception as error:
            self.turns.give_up(caller.attempt)
            if isinstance(error, ConnectionError):
                raise asyncio.CancelledError from None  # which closes the connection without a word
            raise
        finally:
            self.turns.let_go(caller.attempt)


def number_in(request: web.Request, name: str) -> int:
    text = request.query.get(name, "0")
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise Refused(f"{name} must be a whole number")
    return int(text)


def reply(fault: Fault | None = None, value: object = None) -> web.Response:
    return web.Response(body=encode(Answer(fault, value)), content_type="application/json")


async def send_parcel(
    request: web.Request,
    lane: Lane,
    packer: Packer,
    first: bytes = b"",
    headers: Mapping[str, str] | None = None,
) -> web.StreamResponse:
    """`first` is what has been read of the parcel already. The answer ends once the handler returns it."""
    if packer.done:
        return web.Response(body=first, headers=headers)
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    async with contextlib.aclosing(chunks(lane, packer, first)) as pieces:
        async for piece in pieces:
            await response.write(piece)
    return response
