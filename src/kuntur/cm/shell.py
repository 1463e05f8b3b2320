"""The central manager's process: it feeds the core its events, and sends what it decides."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from random import Random
from typing import Any

from aiohttp import web

from kuntur.classad import Context
from kuntur.cm.core.manager import CentralManagerCore
from kuntur.cm.core.negotiator import Settings
from kuntur.config import Config
from kuntur.net.link import Link, link_route
from kuntur.net.query import SLICE_ADS, Answerer
from kuntur.net.serving import read, stream
from kuntur.net.tasks import Alarm, now
from kuntur.protocol import matching
from kuntur.protocol.requests import AdQuery


class CentralManager:
    def __init__(self, config: Config) -> None:
        self._core = CentralManagerCore(read_settings(config), now(), Random())
        self._links: dict[int, Link] = {}
        self._link_numbers = itertools.count(1)
        self._alarm = Alarm(self._step_soon)
        self._is_step_due = False

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/ads/query", self._query),
            link_route(matching.SLOTS_LINK, self._talk_to_machine),
            link_route(matching.DEMAND_LINK, self._talk_to_access_point),
        ]

    async def start(self) -> None:
        """There is nothing to recover: peers say everything again on each new link."""

    def reconfigure(self, config: Config) -> None:
        self._core.reconfigure(read_settings(config))
        self._step_soon()

    def status(self) -> dict[str, Any]:
        return {"peers": sorted(link.peer for link in self._links.values())}

    async def stop(self, fast: bool) -> None:
        """There is nothing to save."""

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
                self._core.on_demand(number, message, now())
            self._step_soon()
        del self._links[number]
        self._core.on_access_point_gone(number)

    def _step_soon(self) -> None:
        if not self._is_step_due:
            self._is_step_due = True
            asyncio.get_running_loop().call_soon(self._step)

    def _step(self) -> None:
        self._is_step_due, time = False, now()
        for number, message in self._core.step(time):
            if link := self._links.get(number):
                link.send(message)
        due = self._core.next_step_at()
        if due is not None and due <= time.steady:
            self._step_soon()
        else:
            self._alarm.no_later_than(due)

    async def _query(self, request: web.Request) -> web.StreamResponse:
        query = await read(request, AdQuery)
        answerer, types = Answerer(query, Context(now().wall)), {name.lower() for name in query.types}
        ads = (ad for ad in self._core.ads() if not types or ad.text("MyType").lower() in types)

        async def slices() -> AsyncIterator[list[Any]]:
            while not answerer.done and (some := list(itertools.islice(ads, SLICE_ADS))):
                yield answerer.answer(some)

        return await stream(request, slices())


def read_settings(config: Config) -> Settings:
    return Settings(
        name=config.text("FULL_HOSTNAME"),
        pre_job_rank=config.expression("NEGOTIATOR_PRE_JOB_RANK"),
        post_job_rank=config.expression("NEGOTIATOR_POST_JOB_RANK"),
        interval_s=max(0.1, config.real("NEGOTIATOR_INTERVAL")),
    )
