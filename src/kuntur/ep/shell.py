"""The execution point's process: it feeds the core what happens, and does what the core says."""

import asyncio
import functools
import logging
import os
import random
import shutil
import signal
import time
from typing import Any

from aiohttp import web

from kuntur.config import Config
from kuntur.config.addresses import central_manager_address, direct_address, public_address, socket_of
from kuntur.ep.attributes import unused_slot_settings
from kuntur.ep.configuring import name_of, read_terms
from kuntur.ep.core import actions, events
from kuntur.ep.core.point import ExecutionPoint
from kuntur.ep.core.terms import Terms
from kuntur.ep.cron import Cron
from kuntur.ep.cron_jobs import read_cron, runs_benchmarks
from kuntur.ep.drain_requests import DrainRequests
from kuntur.ep.errands import Errands
from kuntur.ep.files import Sandboxes
from kuntur.ep.gpu_watch import GpuWatch
from kuntur.ep.guests import estrange
from kuntur.ep.hardware import benchmarks, this_processor
from kuntur.ep.history import History
from kuntur.ep.inventory import Inventories
from kuntur.ep.metrics import measure
from kuntur.ep.senses import Senses
from kuntur.ep.ssh.sessions import Sessions
from kuntur.ep.tunnels import Service, answer_knock, read_file
from kuntur.keeper.client import KeeperClient
from kuntur.model.identity import Level
from kuntur.net.door import needing
from kuntur.net.link import Link, keep_dialling
from kuntur.net.metrics import metrics_route
from kuntur.net.serving import answer, read
from kuntur.net.tasks import Alarm, background, crash, now
from kuntur.protocol import matching
from kuntur.protocol.claims import CLAIMS_LINK, ToExecutionPoint
from kuntur.protocol.matching import SLOTS_LINK, Match, Slots, Summons
from kuntur.protocol.tunnels import Knock

LAST_WORDS_S = 2.0


class Shell:
    def __init__(self, config: Config, local: bool) -> None:
        self._config = config
        self._local = local
        self._name = name_of(config, local)
        self._started_at = int(time.time())
        self._free_disk_kb = _free_disk_kb(config)
        self._sandboxes = Sandboxes(config, local)
        self._sandboxes.on_change(lambda: self._handle(events.Configured(self._terms(self._config))))
        self._errands = Errands(self._sandboxes, self._handle)
        self._history = History(config)
        self._inventories = Inventories()
        self._senses = Senses(self._started_at)
        self._cron = Cron(self._handle, lambda: self._core.machine)
        self._gpus = GpuWatch(self._handle)
        self._drains = DrainRequests(config, self._handle, self._errands.ready)
        self._core = ExecutionPoint(self._terms(config), random.SystemRandom(), now())
        self._alarm = Alarm(lambda: self._handle(events.Tick()))
        self._keeper = KeeperClient(
            socket_of(config, "local-keeper" if local else "keeper"),
            self._hear_keeper,
            lambda: self._handle(events.KeeperLost()),
        )
        self._sessions = Sessions(self._keeper.send)
        self._manager: Link | None = None
        self._links: dict[str, Link] = {}
        self._diallers: dict[str, asyncio.Task[None]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._stopping = False
        self._finished = asyncio.Event()

    def routes(self) -> list[web.RouteDef]:
        metrics = metrics_route("ep", lambda: measure(self._core, self._manager is not None))
        reading = [metrics, *self._history.routes()]
        return reading + needing(
            Level.ADMINISTRATOR,
            web.post("/v1/vacate", self._on_vacate),
            web.post("/v1/retire", self._on_retire),
            web.post("/v1/drain", self._drains.on_drain),
            web.post("/v1/undrain", self._drains.on_cancel),
        )

    async def start(self) -> None:
        _warn(self._config)
        self._sense()
        self._tasks.append(background(self._keeper.run()))

    def reconfigure(self, config: Config) -> None:
        self._terms(config)  # so that a mistake is found before anything has changed
        _warn(config)
        self._sandboxes.reconfigure(config)
        self._history.reconfigure(config)
        self._config = config
        self._configure()

    def status(self) -> dict[str, Any]:
        return self._core.summary()

    async def stop(self, fast: bool) -> None:
        self._stopping = True
        self._handle(events.Shutdown(fast))
        await self._finished.wait()
        self._errands.interrupt_all()
        self._gpus.close()
        await self._cron.close()
        if not self._local:
            self._drains.forget()
        links = [link for link in (self._manager, *self._links.values()) if link]
        chores = [self._history.close(), *(link.flushed() for link in links)]
        await asyncio.wait(map(background, chores), timeout=LAST_WORDS_S)
        for task in (*self._tasks, *self._diallers.values()):
            task.cancel()
        await self._sandboxes.close()

    def _terms(self, config: Config) -> Terms:
        known = self._sandboxes.attributes() | {"DaemonStartTime": self._started_at}
        # What is used only later is read now too, for its mistakes.
        config.integer("UPDATE_INTERVAL")
        self._senses.read(config)
        if self._local:
            return read_terms(config, self._name, True, self._free_disk_kb, known)
        read_cron(config)
        known |= this_processor() | (benchmarks() if runs_benchmarks(config) else {})
        known["HasSshd"] = os.access(config.text("SSH_TO_JOB_SSHD"), os.X_OK)
        return read_terms(
            config, self._name, False, self._free_disk_kb, known, self._inventories.take(config)
        )

    def _configure(self) -> None:
        terms = self._terms(self._config)
        self._handle(events.Configured(terms))
        self._sense()
        if not self._local:
            self._cron.reconfigure(read_cron(self._config))
            self._gpus.reconfigure(terms)

    def _handle(self, event: events.Event) -> None:
        for action in self._core.handle(event, now()):
            if isinstance(action, actions.Order):
                self._carry_out(action)
            elif not isinstance(action, Slots):
                self._keeper.send(action)
            elif self._manager:
                self._manager.send(action)
        if self._sessions.open:
            self._sessions.follow(event)
        self._alarm.no_later_than(self._core.due)

    def _carry_out(self, order: actions.Order) -> None:
        if isinstance(order, actions.Tell):
            self._links[order.address].send(order.message)
        elif isinstance(order, actions.SandboxOrder):
            self._errands.carry_out(order)
        elif isinstance(order, actions.Record):
            self._history.add(order.ad)
        elif isinstance(order, actions.Log):
            logging.info("%s", order.text)
        elif isinstance(order, actions.Dial):
            self._diallers[order.address] = background(self._dial(order.address))
        elif isinstance(order, actions.HangUp):
            self._diallers.pop(order.address).cancel()
            self._links.pop(order.address, None)
        elif isinstance(order, actions.Sense):
            asyncio.get_running_loop().call_soon(self._sense)
        elif isinstance(order, actions.DrainEnded):
            self._drains.ended(order.then)
        elif isinstance(order, actions.Recovered):
            self._tasks.append(background(self._serve_pool()))
        else:
            self._finished.set()
            if not self._stopping:
                signal.raise_signal(signal.SIGTERM)

    def _hear_keeper(self, heard: list[Any]) -> None:
        try:
            self._handle(events.KeeperSaid(heard))
        except Exception as error:  # the loop would only drop the connection
            crash(error)

    async def _serve_pool(self) -> None:
        await self._errands.clear_leftovers()
        self._configure()
        self._errands.ready.set()
        if self._local:
            return
        self._drains.resume()
        await self._gpus.first_reading()
        config = self._config
        address = socket_of(config, "cm") if direct_address(config) else central_manager_address(config)
        self._tasks.append(
            background(keep_dialling(address, "cm", SLOTS_LINK, self._name, self._hear_manager))
        )
        while True:
            to_next_minute_s = 60 - time.time() % 60  # so that ClockMin is always right
            await asyncio.sleep(min(to_next_minute_s, max(1, self._config.integer("UPDATE_INTERVAL"))))
            self._sense()

    def _sense(self) -> None:
        self._handle(self._senses.read(self._config))

    async def _hear_manager(self, link: Link) -> None:
        self._manager = link
        self._handle(events.ManagerLinked())
        sibling, its_socket = public_address(self._config, "ap"), socket_of(self._config, "ap")
        async for matches in link.batches(matching.ToExecutionPoint):
            addressed = [match for match in matches if isinstance(match, Match | Summons)]
            if link.is_remote and any(os.path.isabs(match.address) for match in addressed):
                logging.warning("Dropping the link to %s, which named a socket of this machine's", link.peer)
                break
            for match in addressed:
                if match.address == sibling:
                    match.address = its_socket
            self._handle(events.Matched(matches))
        self._manager = None
        self._handle(events.ManagerLost())

    async def _dial(self, address: str) -> None:
        await self._errands.ready.wait()
        await keep_dialling(
            address, "ap", CLAIMS_LINK, self._name, functools.partial(self._hear_access_point, address)
        )

    async def _hear_access_point(self, address: str, link: Link) -> None:
        logging.info("Linked to the access point at %s", address)
        self._links[address] = link
        self._handle(events.Linked(address))
        is_guest = link.is_remote and not link.is_certified_as("ap")
        async for messages in link.batches(ToExecutionPoint | Knock):
            for knock in [message for message in messages if type(message) is Knock]:
                messages.remove(knock)
                self._answer(address, knock)
            for message in messages if is_guest else ():
                estrange(message, self._config.text("UID_DOMAIN"))
            self._handle(events.Heard(address, messages))
        logging.info("Lost the access point at %s", address)
        del self._links[address]
        self._handle(events.Unlinked(address))

    def _answer(self, address: str, knock: Knock) -> None:
        key = f"{knock.attempt}@{address}"
        ssh = functools.partial(
            self._sessions.serve, self._config, functools.partial(self._core.running, key)
        )
        services: dict[str, Service] = {"read": read_file, "ssh": ssh}
        background(answer_knock(address, knock, services.get(knock.service), self._errands.prepared(key)))

    async def _on_vacate(self, request: web.Request) -> web.Response:
        self._handle(await read(request, events.Vacate))
        return answer({})

    async def _on_retire(self, _: web.Request) -> web.Response:
        logging.info("Retiring: no more jobs are taken")
        self._handle(events.Retire())
        return answer({})


def _warn(config: Config) -> None:
    for warning in unused_slot_settings(config):
        logging.warning("%s", warning)


def _free_disk_kb(config: Config) -> int:
    try:
        return shutil.disk_usage(config.text("EXECUTE")).free >> 10
    except OSError as error:
        raise config.error("EXECUTE", f"cannot be used: {error}") from None
