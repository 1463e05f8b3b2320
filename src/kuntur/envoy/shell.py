"""The envoy's process. One runs on each machine of a pool of several."""

import asyncio
import functools
import logging
import os
import time
from typing import Any
from urllib.parse import urlencode

from aiohttp import web

from kuntur.classad import WireAd
from kuntur.client.connection import Connection
from kuntur.client.tokens import claims_of
from kuntur.config import Config
from kuntur.config.addresses import central_manager_address, flock_addresses, pool_address, roles_here
from kuntur.envoy import enrolment
from kuntur.identity.certificates import renewal_time
from kuntur.identity.membership import Membership, membership_folder
from kuntur.model.errors import KunturError, Refused
from kuntur.model.identity import Level
from kuntur.model.roles import DAEMONS
from kuntur.model.service import service_uid
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION
from kuntur.model.wording import as_utf8
from kuntur.net import network
from kuntur.net.access import Access
from kuntur.net.door import needing, ping_answer
from kuntur.net.link import Link, keep_dialling, troubles
from kuntur.net.serving import IDENTITY, OBJECTIONS, USER, answer
from kuntur.net.tasks import background
from kuntur.protocol import members

RETRY_S = 2
RENEWAL_CHECK_MAX_S = 3600
READ_TOKEN_S = 3600
TOKEN_KEPT_S = 600
"""After this a new one is asked for, but the old one serves on while the central manager is away."""
LAST_ERRANDS_S = 5


class Envoy:
    def __init__(self, config: Config) -> None:
        self._config, self._access = config, Access(config)
        self._started_at = int(time.time())
        self._duties: dict[str, list[asyncio.Task[None]]] = {}
        self._errands: set[asyncio.Task[None]] = set()
        self._tokens: dict[str, tuple[str, dict[str, Any]]] = {}
        self._uncertified: dict[str, str] = {}

    def routes(self) -> list[web.RouteDef]:
        return needing(Level.READ, web.post("/v1/vouch", self._on_vouch))

    async def start(self) -> None:
        self.reconfigure(self._config)

    def reconfigure(self, config: Config) -> None:
        self._config, self._access = config, Access(config)
        wanted = {central_manager_address(config): False} | dict.fromkeys(flock_addresses(config), True)
        for address in self._duties.keys() - wanted.keys():
            for duty in self._duties.pop(address):
                duty.cancel()
        name = config.text("FULL_HOSTNAME")
        for address in wanted.keys() - self._duties.keys():
            flock = address if wanted[address] else None
            path, talk = members.MEMBER_LINK + "/guest" * bool(flock), functools.partial(self._talk, flock)
            self._duties[address] = [background(keep_dialling(address, "cm", path, name, talk))]
            if not os.path.isabs(address):  # the central manager certifies its own machine
                self._duties[address].append(background(self._stay_certified(address, flock)))

    def status(self) -> dict[str, Any]:
        return {"troubles": troubles | self._uncertified}

    async def stop(self, fast: bool) -> None:
        """One of the errands may be what is stopping it."""
        if self._errands:
            await asyncio.wait(self._errands, timeout=LAST_ERRANDS_S)

    async def _stay_certified(self, address: str, flock: str | None) -> None:
        membership = Membership(membership_folder(self._config, flock))
        while True:
            left_s = renewal_time(membership.certificate) - time.time() if membership.refresh() else 0
            if left_s > 0:
                await asyncio.sleep(min(left_s, RENEWAL_CHECK_MAX_S))
                continue
            try:
                await asyncio.to_thread(enrolment.certify, self._config, address, membership)
            except (KunturError, OSError) as error:
                if self._uncertified.get(address) != str(error):
                    logging.warning("Cannot get a certificate, and will keep trying: %s", error)
                self._uncertified[address] = str(error)
            else:
                logging.info("Got a certificate from %s", address)
                self._uncertified.pop(address, None)
            await asyncio.sleep(RETRY_S)

    async def _talk(self, flock: str | None, link: Link) -> None:
        ad: WireAd = {
            "Machine": self._config.text("FULL_HOSTNAME"),
            "DaemonStartTime": self._started_at,
            "Roles": " ".join(sorted(roles_here(self._config))),
            "DetectedCpus": self._config.integer("DETECTED_CPUS"),
            "DetectedMemory": self._config.integer("DETECTED_MEMORY"),
        }
        link.send(members.Hello({**ad, "CondorVersion": CONDOR_VERSION, "CondorPlatform": CONDOR_PLATFORM}))
        async for messages in link.batches(members.ToEnvoy):
            for message in messages:
                if isinstance(message, members.Revoked):
                    try:
                        network.current().membership(link.peer).note_revoked(message.ids)
                    except OSError as error:
                        logging.error("Cannot record what has been revoked: %s", error)
                        return
                elif not flock:
                    self._errands.add(errand := background(self._run(message, link)))
                    errand.add_done_callback(self._errands.discard)

    async def _run(self, errand: members.Errand, link: Link) -> None:
        try:
            done = members.Done(errand.id, await self._answer(errand, link))
        except KunturError as error:
            reason = as_utf8(str(error))
            done = members.Done(errand.id, None, reason, error.status if isinstance(error, Refused) else 503)
        link.send(done)
        await link.flushed()

    async def _answer(self, errand: members.Errand, link: Link) -> Any:
        """The central manager has let the caller through, but this machine has rules of its own."""
        if errand.route not in members.ERRANDS or errand.role not in ("master", *DAEMONS.values()):
            raise Refused(f"There is no route {errand.route:.40} of a role {errand.role:.40}", 404)
        method, level = members.ERRANDS[errand.route]
        caller, address = errand.caller, errand.address
        if link.is_remote:
            caller, address = (
                caller._replace(is_own=False),
                address or link.socket.get_extra_info("peername", [""])[0],
            )
        objections = await self._access.objections(caller, address)
        if level in objections:
            raise Refused(f"{caller.name} lacks the level {level}: {objections[level]}", 403)
        if level is Level.ADMINISTRATOR:
            logging.info("%s sent %s %s to the %s", caller.name, errand.route, errand.body, errand.role)
        route = "status" if errand.route == "ping" else errand.route
        role = Connection(self._config, errand.role, start=False)
        if route == "metrics":
            return await asyncio.to_thread(lambda: b"".join(role.request(method, "/v1/metrics")).decode())
        answered = await asyncio.to_thread(
            role.call, method, f"/v1/{route}?{urlencode(errand.query)}", errand.body, False
        )
        return ping_answer(caller, objections) if errand.route == "ping" else answered

    async def _on_vouch(self, request: web.Request) -> web.Response:
        """A token for the asker. Root, and anyone on a machine that may not vouch, can only read with it."""
        home = network.current().home
        if not home.refresh():
            raise Refused(f"This machine has not joined the pool at {pool_address(self._config)}", 503)
        is_user = not request[IDENTITY].is_own or service_uid() is None
        may_write = is_user and Level.VOUCH in home.holder.levels and Level.WRITE not in request[OBJECTIONS]
        user = request[USER] if may_write else ""
        token, claims = self._tokens.get(user, ("", {"iat": 0, "exp": 0, "jti": ""}))
        if time.time() > claims["iat"] + TOKEN_KEPT_S or claims["jti"] in home.revoked:
            try:
                token = await asyncio.to_thread(self._fetch_token, user, home)
                self._tokens[user] = token, claims_of(token)[1]
            except KunturError as error:
                if isinstance(error, Refused) or time.time() > claims["exp"]:
                    raise Refused(f"This machine cannot vouch for you: {error}", 503) from None
        return answer({"token": token})

    def _fetch_token(self, user: str, home: Membership) -> str:
        config = self._config
        manager = (
            Connection(config, "cm", start=False)
            if "cm" in roles_here(config)
            else enrolment.as_machine(config, central_manager_address(config), home)
        )
        if user:
            return str(manager.call("POST", "/v1/vouchers", {"user": user})["token"])
        return str(
            manager.call("POST", "/v1/tokens", {"scopes": [Level.READ], "lifetime": READ_TOKEN_S})["token"]
        )
