"""A role's process: its configuration, log, socket and signals."""

import asyncio
import fcntl
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, Protocol

import uvloop
from aiohttp import web

from kuntur import __version__
from kuntur.config import Config, ConfigError, load
from kuntur.model.allocator import reuse_buffers
from kuntur.model.errors import KunturError, Refused
from kuntur.model.identity import Level
from kuntur.net import network
from kuntur.net.door import Door, need_of, needing, ping_answer
from kuntur.net.listening import Listeners
from kuntur.net.role_log import RoleLog
from kuntur.net.serving import IDENTITY, OBJECTIONS, answer
from kuntur.net.tasks import crash
from kuntur.protocol import OLDEST_PROTOCOL_VERSION, PROTOCOL_VERSION

CANNOT_START = 2
"""The exit status of a role that would only fail again if restarted."""
GC_ALLOCATIONS = 20_000
"""Between searches for garbage. Python's 700 has a large queue searched again and again as it grows."""
SWITCH_INTERVAL_S = 0.001
"""How long the loop, or a commit, waits for a thread that is computing."""


class Role(Protocol):
    def routes(self) -> list[web.RouteDef]: ...

    async def start(self) -> None:
        """Recover. The socket answers once this returns."""

    def reconfigure(self, config: Config) -> None:
        """Take a new configuration whole, or raise ConfigError and keep the old."""

    def status(self) -> dict[str, Any]:
        """What the role adds to GET /v1/status."""

    async def stop(self, fast: bool) -> None:
        """Wind down. The socket still answers meanwhile. A fast stop may interrupt a graceful one."""


def run(name: str, subsystem: str, make: Callable[[Config], Role]) -> int:
    """Serve at the socket `name`. SIGTERM stops gracefully, SIGQUIT fast, and SIGHUP reconfigures."""
    reuse_buffers()
    try:
        uvloop.run(_Process(name, subsystem).serve(make))
    except (KunturError, ConfigError) as error:
        logging.critical("Cannot start: %s", error)
        print(error, file=sys.stderr)
        return CANNOT_START
    return 0


class _Process:
    def __init__(self, name: str, subsystem: str) -> None:
        logging.getLogger().addHandler(logging.NullHandler())
        self._name, self._subsystem = name, subsystem
        self._config = load(subsystem)
        self._role: Role
        self._door: Door
        self._listeners: Listeners
        self._routes: list[web.RouteDef]
        self._stops: asyncio.Queue[bool] = asyncio.Queue()

    async def serve(self, make: Callable[[Config], Role]) -> None:
        self._be_the_only_one()
        self._open_log()
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(_on_loop_error)
        loop.add_signal_handler(signal.SIGTERM, self._stops.put_nowait, False)
        loop.add_signal_handler(signal.SIGQUIT, self._stops.put_nowait, True)
        loop.add_signal_handler(signal.SIGHUP, self._reconfigure)
        self._config.check_security()
        network.current().prepare(self._config)()
        self._door = Door(self._config)
        gc.disable()  # recovery can make millions of objects, and no garbage
        self._role = make(self._config)
        await self._role.start()
        self._log_warnings()

        self._routes = [
            *self._role.routes(),
            *needing(
                Level.READ,
                web.get("/v1/status", self._on_status),
                web.get("/v1/config", self._on_config),
                web.get("/v1/ping", self._on_ping),
                web.get("/v1/routes", self._on_routes),
            ),
            *needing(Level.ADMINISTRATOR, web.post("/v1/reconfig", self._on_reconfig)),
        ]
        self._listeners = Listeners(self._config, self._name, self._door, self._routes)
        await self._listeners.open()
        gc.freeze()  # what start-up made lives for ever, so spare the collector from looking at it
        gc.set_threshold(GC_ALLOCATIONS)
        gc.enable()
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        await self._stop_when_told()
        await self._listeners.close()
        logging.info("Stopped")

    def _be_the_only_one(self) -> None:
        """Hold a lock until the process ends: two of one role would share a socket and a store."""
        path = os.path.join(self._config.text("LOCK"), f"{self._name}.lock")
        try:
            fcntl.flock(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise KunturError(f"Another {self._name} is running: it holds {path}") from None

    def _open_log(self) -> None:
        _log_to(RoleLog(self._config, self._name))
        logging.info("Kuntur %s: starting %s as process %d", __version__, self._name, os.getpid())

    def _log_warnings(self) -> None:
        """Once the role has read its settings, which is how some are found."""
        for warning in self._config.warnings():
            logging.warning("%s", warning)

    async def _stop_when_told(self) -> None:
        fast = await self._stops.get()
        stopping = asyncio.create_task(self._role.stop(fast))
        while not stopping.done():
            told = asyncio.create_task(self._stops.get())
            await asyncio.wait([stopping, told], return_when=asyncio.FIRST_COMPLETED)
            if told.done() and told.result() and not fast:
                stopping.cancel()
                fast, stopping = True, asyncio.create_task(self._role.stop(True))
            told.cancel()
        await stopping

    def _reconfigure(self) -> str | None:
        """Returns why the new configuration was refused, if it was."""
        try:
            config = load(self._subsystem)
            config.check_security()
            self._listeners.check(config)
            changes = (network.current().prepare(config), self._door.prepare(config))
            log = RoleLog(config, self._name)
            self._role.reconfigure(config)
        except (KunturError, ConfigError) as error:
            logging.error("Keeping the old configuration: %s", error)
            return str(error)
        self._config = config
        for change in changes:
            change()
        _log_to(log)
        logging.info("Reconfigured")
        self._log_warnings()
        return None

    async def _on_reconfig(self, _: web.Request) -> web.Response:
        if problem := self._reconfigure():
            raise Refused(problem, 409)
        return answer({})

    async def _on_status(self, _: web.Request) -> web.Response:
        versions = {"version": __version__, "protocols": [OLDEST_PROTOCOL_VERSION, PROTOCOL_VERSION]}
        return answer({"role": self._name, "pid": os.getpid()} | versions | self._role.status())

    async def _on_ping(self, request: web.Request) -> web.Response:
        return answer(ping_answer(request[IDENTITY], request[OBJECTIONS]))

    async def _on_routes(self, _: web.Request) -> web.Response:
        return answer({f"{route.method} {route.path}": need_of(route) for route in self._routes})

    async def _on_config(self, request: web.Request) -> web.Response:
        try:
            return answer(self._config.published(request.query.getall("name", [])))
        except ConfigError as error:
            raise Refused(str(error), 409) from None


def _log_to(log: RoleLog) -> None:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            level = f"{record.levelname}: " if record.levelno > logging.INFO else ""
            try:
                log.write(level + self.format(record))
            except Exception:
                self.handleError(record)

    logging.basicConfig(handlers=[Handler()], level=logging.INFO, format="%(message)s", force=True)


def _on_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if "handle" in context and "exception" in context:  # one of our callbacks failed
        crash(context["exception"])
    loop.default_exception_handler(context)
