"""What the handlers of requests for files have in common."""

import asyncio
import contextlib
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from aiohttp import web

from kuntur.ap.agents import Agents
from kuntur.ap.files.host import Host
from kuntur.ap.files.settings import Settings
from kuntur.ap.files.spool import Spool
from kuntur.ap.files.turns import Turns
from kuntur.config import Config
from kuntur.model.errors import Refused
from kuntur.model.ids import AttemptId
from kuntur.net.serving import IDENTITY
from kuntur.protocol.claims import LOCAL_CLAIM
from kuntur.transfer.agents.base import Lane
from kuntur.transfer.faults import Fault
from kuntur.transfer.plan import Plan
from kuntur.transfer.requests import SECRET_HEADER, Answer, encode
from kuntur.transfer.streaming import Outgoing


class Caller(NamedTuple):
    """The attempt that a request has proved itself to be."""

    attempt: AttemptId
    plan: Plan
    lane: Lane


class Exchange:
    def __init__(self, config: Config, host: Host, agents: Agents) -> None:
        self.host = host
        self.settings = Settings(config)
        self.agents = agents
        self.turns = Turns(host, agents, self.settings.queue_limits)
        self.spool = Spool(agents, self.settings.quota_mb)
        self.tag = f"{zlib.crc32(encode([config.text('FULL_HOSTNAME'), config.text('SPOOL')])):08x}"
        """Keeps apart the temporary names of access points that write to one folder."""

    def reconfigure(self, config: Config) -> None:
        self.settings = Settings(config)
        self.agents.reconfigure(config)
        self.turns.set_limits(self.settings.queue_limits)
        self.spool.quota_mb = self.settings.quota_mb

    def caller(self, request: web.Request) -> Caller:
        try:
            attempt = AttemptId(*map(int, request.match_info["attempt"].split(".")))
        except (TypeError, ValueError):
            raise Refused("An attempt is named CLUSTER.PROC.EPOCH", 404) from None
        secret = request.headers.get(SECRET_HEADER, "")
        if secret == LOCAL_CLAIM and not request[IDENTITY].is_own:
            raise Refused("Only the access point's own machine runs its local jobs", 403)
        plan = Plan(self.host.attempt_ad(attempt, secret))
        return Caller(attempt, plan, self.turns.lane(attempt.job, plan.owner))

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
            if isinstance(error, OSError):
                raise Refused(f"{error.strerror}", 409) from None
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
    request: web.Request, parcel: Outgoing, headers: Mapping[str, str] | None = None
) -> web.StreamResponse:
    """The answer ends once the handler returns it."""
    if parcel.piece.is_last:
        return web.Response(body=parcel.piece.data, headers=headers)
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    async with contextlib.aclosing(parcel.chunks()) as pieces:
        async for piece in pieces:
            await response.write(piece)
    return response
