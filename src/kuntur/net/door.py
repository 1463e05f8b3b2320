"""The one way into a role: it finds who is asking, and lets through what their levels cover."""

import asyncio
import contextlib
import os
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler

from kuntur.classad import ParseError
from kuntur.config import Config
from kuntur.model.errors import Refused
from kuntur.model.identity import MACHINE_USER, Identity, Level
from kuntur.model.service import service_uid, user_name
from kuntur.model.sockets import peer_uid
from kuntur.model.wording import as_utf8
from kuntur.net import network
from kuntur.net.access import Access
from kuntur.net.audit import Audit
from kuntur.net.serving import AUDITED, IDENTITY, OBJECTIONS, UPGRADE_HINT, USER, answer

Need = Level | Literal["nothing"]

REFUSAL_HEADER = "Kuntur-Refusal"
"""Repeats the reason, for the dialler of a link, which sees no body."""
INTRODUCTION_S = 10
STRANGERS_MAX = 512
RECHECK_S = 2
_NOT_A_USER = (
    "That is your machine, which does not speak for you: work on the access point as an ordinary user, "
    "or join with an invitation from `kuntur pool invite --role user`"
)

_needs: dict[Handler, Need] = {}


def needing(need: Need, *routes: web.RouteDef) -> list[web.RouteDef]:
    """Declare what routes need of their callers. One that is not declared lets nobody in."""
    for route in routes:
        assert _needs.setdefault(route.handler, need) == need, f"{route.path} shares its handler"
    return list(routes)


def need_of(route: web.RouteDef) -> Need | None:
    return _needs.get(route.handler)


def ping_answer(identity: Identity, objections: dict[Level, str]) -> dict[str, object]:
    return {"identity": identity.name, "method": identity.method, "objections": objections}


class Door:
    def __init__(self, config: Config) -> None:
        self._access, self._audit = Access(config), Audit(config)
        self._domain, self._requests_max = config.text("UID_DOMAIN"), config.integer("MAX_REQUESTS_PER_USER")
        self._in_hand = Counter[str]()
        self._strangers: dict[web.RequestHandler, asyncio.TimerHandle] = {}
        self._links: dict[asyncio.Transport, tuple[Identity, str | None, Level]] = {}

    def prepare(self, config: Config) -> Callable[[], None]:
        """Check a new configuration. Calling the result takes it."""
        access, audit = Access(config), Audit(config)
        requests_max = config.integer("MAX_REQUESTS_PER_USER")

        def take() -> None:
            self._audit.close()
            self._access, self._audit, self._domain = access, audit, config.text("UID_DOMAIN")
            self._requests_max = requests_max

        return take

    def watch(self, connection: web.RequestHandler) -> None:
        """Close a new connection unless it soon shows who it is. The oldest makes way for the newest."""
        if len(self._strangers) >= STRANGERS_MAX:
            self._turn_away(next(iter(self._strangers)))
        loop = asyncio.get_running_loop()
        self._strangers[connection] = loop.call_later(INTRODUCTION_S, self._turn_away, connection)

    @web.middleware
    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        need = _needs.get(request.match_info.handler)
        try:
            if need != "nothing":
                await self._check(request, need)
            identity = request.get(IDENTITY)
            if identity is None or identity.is_own or identity.machine:
                response = await handler(request)
            else:
                with self._counted(identity.name):
                    response = await handler(request)
        except (Refused, ParseError) as error:
            status = error.status if isinstance(error, Refused) else 400
            reason = as_utf8(str(error))
            response = answer({"error": reason}, status)
            response.headers[REFUSAL_HEADER] = ascii(reason[:500])[1:-1]
            if status in (401, 403, 408, 413, 429):
                response.force_close()
                self._record(request, status, reason)
            return response
        if AUDITED in request or need in (Level.WRITE, Level.ADMINISTRATOR):
            self._record(request, response.status, "")
        return response

    async def recheck_links(self) -> None:
        """For ever: a link outlasts the request that made it, and must not outlast the right to it."""
        while True:
            before = self._access
            await asyncio.sleep(RECHECK_S)
            revoked = network.current().revoked()
            for transport, (identity, address, need) in list(self._links.items()):
                if transport.is_closing():
                    self._links.pop(transport, None)
                elif not revoked.isdisjoint(identity.ids):
                    transport.abort()
                elif self._access is not before:
                    with contextlib.suppress(Refused):
                        if need in await self._access.objections(identity, address):
                            transport.abort()

    async def _check(self, request: web.Request, need: Level | None) -> None:
        transport = request.transport
        if transport is None:
            raise Refused("The connection has closed")
        if tls := transport.get_extra_info("ssl_object"):
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            identity = await network.current().identify(
                tls, token.strip() if scheme.lower() == "bearer" else ""
            )
        else:
            identity = self._by_uid(transport.get_extra_info("socket"))
        request[IDENTITY] = identity
        if error := request.match_info.http_exception:
            route = f"{request.method} {request.path:.200}"
            raise Refused(f"This role has no route {route}. {UPGRADE_HINT}", error.status)
        if need is None:
            raise Refused("This route does not say what it needs, so it serves nobody", 403)
        address = request.remote if tls else None
        objections = request[OBJECTIONS] = await self._access.objections(identity, address)
        if need in objections:
            refusal = f"{identity.name} lacks the level {need}: {objections[need]}"
            if need is Level.WRITE and identity.name.startswith(f"{MACHINE_USER}@"):
                refusal += f". {_NOT_A_USER}"
            raise Refused(refusal, 403)
        request[USER] = self._user_of(identity, objections)
        if timer := self._strangers.pop(request.protocol, None):
            timer.cancel()
        if tls and "Upgrade" in request.headers:
            self._links[transport] = identity, address, need

    @contextlib.contextmanager
    def _counted(self, user: str) -> Iterator[None]:
        if self._in_hand[user] >= self._requests_max:
            raise Refused(f"{user} has {self._requests_max} requests in hand: see MAX_REQUESTS_PER_USER", 429)
        self._in_hand[user] += 1
        try:
            yield
        finally:
            self._in_hand[user] -= 1
            if not self._in_hand[user]:
                del self._in_hand[user]

    def _user_of(self, identity: Identity, objections: dict[Level, str]) -> str:
        user, _, domain = identity.name.partition("@")
        # A machine lends its users the pool's own name to read with, which must not make them superusers.
        is_lent = Level.WRITE in objections and user == user_name(service_uid() or 0)
        return user if domain.lower() == self._domain.lower() and not is_lent else identity.name

    def _by_uid(self, peer: socket.socket) -> Identity:
        uid = peer_uid(peer)
        is_own = uid in (0, os.geteuid())
        if not is_own and service_uid() is None:
            raise Refused(f"This pool serves only {user_name(os.geteuid())}", 403)
        return Identity(f"{user_name(uid)}@{self._domain}", "FS", is_own=is_own)

    def _turn_away(self, connection: web.RequestHandler) -> None:
        self._strangers.pop(connection).cancel()
        if connection.transport:
            connection.transport.abort()

    def _record(self, request: web.Request, status: int, refusal: str) -> None:
        identity = request.get(IDENTITY)
        self._audit.write(
            status,
            identity=identity.name if identity else "",
            method=identity.method if identity else "",
            credential=identity.ids[0] if identity and identity.ids else "",
            address=request.remote or "",
            request=f"{request.method} {request.path}",
            detail=request.get(AUDITED, ""),
            refusal=refusal,
        )
