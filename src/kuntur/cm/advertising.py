"""The routes behind condor_advertise."""

import asyncio

from aiohttp import web

from kuntur.classad import Ad, Context, ad_from_wire, parse, truth
from kuntur.cm.core.notices import Notices, key_of
from kuntur.config import Config
from kuntur.model.identity import Level
from kuntur.model.pacing import sliced
from kuntur.net.door import needing
from kuntur.net.serving import AUDITED, IDENTITY, answer, read
from kuntur.net.tasks import now
from kuntur.protocol import requests

REQUEST_BYTES_MAX = 1 << 20


class Advertising:
    def __init__(self, config: Config) -> None:
        self._notices = Notices()
        self.reconfigure(config)

    def reconfigure(self, config: Config) -> None:
        self._lifetime_s = config.integer("CLASSAD_LIFETIME")

    def routes(self) -> list[web.RouteDef]:
        return needing(
            Level.DAEMON,
            web.post("/v1/ads", self._advertise),
            web.post("/v1/ads/invalidate", self._invalidate),
        )

    def ads_beside(self, real: list[Ad]) -> list[Ad]:
        """An advertised ad never stands in for a role's own."""
        ads = self._notices.ads(now())
        taken = set(map(key_of, real)) if ads else set()
        return [ad for ad in ads if key_of(ad) not in taken]

    async def _advertise(self, request: web.Request) -> web.Response:
        body = await read(request, requests.Advertisement, REQUEST_BYTES_MAX)
        request[AUDITED] = f"{len(body.ads)} ads"
        self._notices.put(list(map(ad_from_wire, body.ads)), request[IDENTITY].name, self._lifetime_s, now())
        return answer({"count": len(body.ads)})

    async def _invalidate(self, request: web.Request) -> web.Response:
        body = await read(request, requests.Invalidation, REQUEST_BYTES_MAX)
        request[AUDITED] = f"{body.type:.100} ads"
        constraint, context, chosen = parse(body.constraint), Context(now().wall), []

        def consider(ad: Ad) -> None:
            if truth(constraint.evaluate(ad, ad, context)):  # in a query ad, TARGET is the ad
                chosen.append(ad)

        ads = [ad for ad in self._notices.ads(now()) if key_of(ad)[0] == body.type.lower()]
        for _ in sliced(consider, ads, context, may_refuse=True):
            await asyncio.sleep(0)
        return answer({"count": self._notices.remove(chosen)})
