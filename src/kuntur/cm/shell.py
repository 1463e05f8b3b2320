"""The central manager's process: it feeds the core its events, and sends what it decides."""

import asyncio
import itertools
import logging
import os
from random import Random
from typing import TYPE_CHECKING, Any

from aiohttp import web

from kuntur.classad import Ad, Context
from kuntur.cm.accounting import Accounting
from kuntur.cm.advertising import Advertising
from kuntur.cm.core.manager import CentralManagerCore
from kuntur.cm.core.settings import Settings
from kuntur.cm.members import Members
from kuntur.cm.metrics import measure
from kuntur.cm.settings import read_settings
from kuntur.cm.store import read_accounts
from kuntur.cm.vetting import vet
from kuntur.config import Config
from kuntur.config.addresses import direct_address, listening_address
from kuntur.model.identity import Level
from kuntur.net.door import needing
from kuntur.net.link import Link, keep_dialling, link_route
from kuntur.net.metrics import metrics_route
from kuntur.net.query import Answerer
from kuntur.net.serving import read, stream_now
from kuntur.net.tasks import Alarm, background, now
from kuntur.protocol import matching
from kuntur.protocol.requests import AdQuery

if TYPE_CHECKING:
    from kuntur.cm.admissions import Admissions


class CentralManager:
    def __init__(self, config: Config) -> None:
        spool = config.text("SPOOL")
        self._core = CentralManagerCore(_settings(config), now(), Random(), read_accounts(spool))
        self._accounting = Accounting(self._core, spool, self._step_soon)
        self._links: dict[int, Link] = {}
        self._link_numbers = itertools.count(1)
        self._alarm = Alarm(self._step_soon)
        self._matches = 0
        self._is_step_due = False
        self._config = config
        self._members = Members()
        self._advertising = Advertising(config)
        self._admissions: Admissions | None = None
        if listening_address(config, "cm"):
            from kuntur.cm import admissions  # loads the cryptography

            self._admissions = admissions.Admissions(config, self._members.announce)

    def routes(self) -> list[web.RouteDef]:
        return [
            *needing(Level.READ, web.post("/v1/ads/query", self._query)),
            link_route(matching.SLOTS_LINK, Level.ADVERTISE_STARTD, self._talk_to_machine),
            link_route(matching.DEMAND_LINK, Level.ADVERTISE_SCHEDD, self._talk_to_access_point),
            metrics_route("cm", lambda: measure(self._core, self._matches)),
            *self._accounting.routes(),
            *self._members.routes(),
            *self._advertising.routes(),
            *(self._admissions.routes() if self._admissions else ()),
        ]

    async def start(self) -> None:
        """Only the accounts are recovered: peers say everything again on each new link."""
        background(self._accounting.keep_saving())
        self._step_soon()
        if self._admissions:
            background(self._admissions.keep_certified())
        elif (direct := direct_address(self._config)) and not os.path.isabs(direct):
            name = "@".join(filter(None, map(self._config.text, ("STARTD_NAME", "FULL_HOSTNAME"))))
            background(keep_dialling(direct, "ap", matching.DIRECT_LINK, name, self._talk_to_access_point))

    def reconfigure(self, config: Config) -> None:
        self._core.reconfigure(_settings(config), now())
        self._advertising.reconfigure(config)
        if self._admissions:
            self._admissions.reconfigure(config)
        self._step_soon()

    def status(self) -> dict[str, Any]:
        return {"peers": sorted(link.peer for link in self._links.values())}

    async def stop(self, fast: bool) -> None:
        await self._accounting.save_if_changed()

    async def _talk_to_machine(self, link: Link) -> None:
        number = next(self._link_numbers)
        self._links[number] = link
        async for messages in link.batches(matching.Slots):
            for message in messages:
                self._core.on_slots(number, message, now())
            self._step_soon()
        del self._links[number]
        self._core.on_machine_gone(number, now())
        self._step_soon()

    async def _talk_to_access_point(self, link: Link) -> None:
        number = next(self._link_numbers)
        self._links[number] = link
        self._core.on_access_point(number, link.peer)
        self._step_soon()
        async for messages in link.batches(matching.FromAccessPoint):
            for message in messages:
                if link.is_remote and isinstance(message, matching.Advertise):
                    vet(message, link.peer)
                self._core.on_demand(number, message, now())
            self._step_soon()
        del self._links[number]
        self._core.on_access_point_gone(number)
        self._step_soon()

    def _step_soon(self) -> None:
        if not self._is_step_due:
            self._is_step_due = True
            asyncio.get_running_loop().call_soon(self._step)

    def _step(self) -> None:
        self._is_step_due, time = False, now()
        for number, message in self._core.step(time):
            self._matches += type(message) is matching.Match
            if link := self._links.get(number):
                link.send(message)
        self._accounting.note_changes()
        due = self._core.next_step_at()
        if due is not None and due <= time.steady:
            self._step_soon()
        else:
            self._alarm.no_later_than(due)

    def _ads(self, types: set[str]) -> list[Ad]:
        ads = self._core.ads(now(), types)
        # A pool of one machine has no envoy to speak for its master, which is ours.
        masters = self._members.ads() if self._admissions else [Ad({"MyType": "DaemonMaster"}, ads[-1])]
        ads += masters
        return ads + self._advertising.ads_beside(ads)

    async def _query(self, request: web.Request) -> web.StreamResponse:
        query = await read(request, AdQuery)
        answerer, types = Answerer(query, Context(now().wall)), {name.lower() for name in query.types}
        ads = (ad for ad in self._ads(types) if not types or ad.text("MyType").lower() in types)
        return await stream_now(request, answerer.slices(ads))


def _settings(config: Config) -> Settings:
    settings = read_settings(config)
    for problem in dict.fromkeys(each for negotiator in settings.negotiators for each in negotiator.problems):
        logging.warning("%s", problem)
    return settings
