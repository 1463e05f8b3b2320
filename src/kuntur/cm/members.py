"""The machines of the pool, and carrying commands to them down the links that they dialled."""

import asyncio
import itertools
from collections.abc import Iterable
from typing import Any

from aiohttp import web

from kuntur.classad import Ad, ad_from_wire
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.model.roles import MEASURED
from kuntur.net.door import needing
from kuntur.net.link import Link, link_route
from kuntur.net.metrics import exposition
from kuntur.net.serving import AUDITED, IDENTITY, answer, read
from kuntur.protocol import members

ERRAND_S = 180
ERRANDS_MAX = 64
"""Under way to one machine."""
ERRAND_BYTES_MAX = 4096


class Members:
    def __init__(self) -> None:
        self._ads: dict[Link, Ad] = {}
        self._errands: dict[Link, dict[int, asyncio.Future[members.Done]]] = {}
        self._numbers = itertools.count(1)
        self._revoked: list[str] = []

    def routes(self) -> list[web.RouteDef]:
        path = "/v1/machines/{machine}/{role}/{route}"
        return [
            link_route(members.MEMBER_LINK, Level.ADVERTISE_MASTER, self._talk_to_machine),
            # A machine that only flocks here is no member, but must hear of revocations too.
            link_route(f"{members.MEMBER_LINK}/guest", Level.ADVERTISE_SCHEDD, self._talk_to_guest),
            *needing(
                Level.READ,
                web.get(path, self._ask, allow_head=False),
                web.get("/v1/targets", self._list_targets),
            ),
            *needing(Level.ADMINISTRATOR, web.post(path, self._command)),
        ]

    def ads(self) -> list[Ad]:
        return list(self._ads.values())

    def announce(self, revoked: Iterable[str]) -> None:
        self._revoked = sorted(revoked)
        for link in self._errands:
            link.send(members.Revoked(self._revoked))

    async def _talk_to_guest(self, link: Link) -> None:
        await self._talk_to_machine(link, is_member=False)

    async def _talk_to_machine(self, link: Link, is_member: bool = True) -> None:
        errands = self._errands[link] = {}
        link.send(members.Revoked(self._revoked))
        async for messages in link.batches(members.FromEnvoy):
            for message in messages:
                if isinstance(message, members.Done):
                    if (errand := errands.get(message.id)) and not errand.done():
                        errand.set_result(message)
                elif is_member:
                    self._ads = {each: ad for each, ad in self._ads.items() if each.peer != link.peer}
                    self._ads[link] = ad = ad_from_wire(message.ad)
                    ad.update(MyType="DaemonMaster", Name=link.peer)
        self._ads.pop(link, None)
        for number, errand in self._errands.pop(link).items():
            if not errand.done():
                errand.set_result(members.Done(number, None, f"{link.peer} left before it answered", 502))

    async def _list_targets(self, request: web.Request) -> web.Response:
        """For Prometheus's HTTP discovery: it reaches every role of the pool as it has reached us."""
        return answer(
            [
                {
                    "targets": [request.host],
                    "labels": {
                        "__metrics_path__": f"/v1/machines/{link.peer}/{role}/metrics",
                        "instance": link.peer,
                        "role": role,
                    },
                }
                for link, ad in self._ads.items()
                for role in MEASURED
                if role in ad.text("Roles").split()
            ]
        )

    async def _ask(self, request: web.Request) -> web.Response:
        return await self._relay(request, None)

    async def _command(self, request: web.Request) -> web.Response:
        body = await read(request, dict[str, str | bool | None], ERRAND_BYTES_MAX)
        request[AUDITED] = " ".join(f"{name}={value}" for name, value in body.items())
        return await self._relay(request, body)

    async def _relay(self, request: web.Request, body: Any) -> web.Response:
        link, route = self._find(request.match_info["machine"]), request.match_info["route"]
        if members.ERRANDS.get(route, ("",))[0] != request.method:
            raise Refused(f"{request.method} {route:.40} cannot be sent to another machine", 404)
        errands, number = self._errands[link], next(self._numbers)
        if len(errands) >= ERRANDS_MAX:
            raise Refused(f"{link.peer} has {ERRANDS_MAX} requests in hand", 503)
        role, query = request.match_info["role"], list(request.query.items())
        if not "".join([role, *itertools.chain(*query)]).isprintable():
            raise Refused("The request's path must be printable")
        link.send(members.Errand(number, role, route, query, body, request[IDENTITY], request.remote or None))
        errands[number] = asyncio.get_running_loop().create_future()
        try:
            done = await asyncio.wait_for(errands[number], ERRAND_S)
        except TimeoutError:
            raise Refused(f"{link.peer} did not answer in {ERRAND_S} seconds", 504) from None
        finally:
            del errands[number]
        if done.status != 200:
            raise Refused(f"{link.peer}: {done.refusal}", done.status)
        return exposition(str(done.answer)) if route == "metrics" else answer(done.answer)

    def _find(self, name: str) -> Link:
        """By its whole name, or by the first part if no other has that."""
        found = [link for link in self._ads if link.peer.lower() == name.lower()]
        found = found or [link for link in self._ads if link.peer.lower().partition(".")[0] == name.lower()]
        if len(found) != 1:
            why = "several machines have that name" if found else "no such machine is connected to the pool"
            raise Refused(f"Can't find address for {name:.200}: {why}", 404)
        return found[0]
