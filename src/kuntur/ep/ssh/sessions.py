"""The service `ssh`. The keeper starts each session beside its job, and it fares as the job does."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

import msgspec

from kuntur.config import Config
from kuntur.ep.core import events
from kuntur.ep.core.attempt import Attempt, Stage
from kuntur.ep.core.launch import Command, Launch
from kuntur.ep.files import Sandbox
from kuntur.ep.launchers.base import LaunchError
from kuntur.ep.launchers.formulas import holds
from kuntur.ep.ssh import login
from kuntur.ep.tunnels import Tunnel
from kuntur.keeper import messages as keeper
from kuntur.model.errors import Refused
from kuntur.model.sockets import peer_uid
from kuntur.net.tasks import ends_before
from kuntur.protocol.tunnels import Login

SESSIONS_MAX = 16
"""Of one job at once."""
REQUEST_BYTES_MAX = 16384
SET_UP_S = 45
TIDY_S = 2
PIECE_BYTES = 1 << 16

# It runs in the job's container, if there is one. Its arguments are shells, the command and TERM.
_SHELL = """
[ -z "$3" ] || export TERM="$3"
shells=$1
[ -z "$2" ] || shells=bash
IFS=,
for shell in $shells /bin/sh; do shell=$(command -v "$shell") && break; done
[ -z "$2" ] || exec "$shell" -c "$2"
export SHELL="$shell"
exec "$shell" -l
"""


@dataclass(eq=False)
class _Session:
    key: str
    attempt: Attempt
    pid: int
    """The job's, which changes if it starts again after a checkpoint."""
    uid: int | None
    is_suspended: bool = False
    is_over: asyncio.Event = field(default_factory=asyncio.Event)
    complaint: str = "the job has ended"


class Sessions:
    def __init__(self, send: Callable[[keeper.Request], None]) -> None:
        self._send = send
        self.open: dict[str, _Session] = {}

    def follow(self, event: events.Event) -> None:
        """Call this after the core has handled an event, if any session is open."""
        for heard in event.events if isinstance(event, events.KeeperSaid) else ():
            if isinstance(heard, keeper.SpawnFailed) and (session := self.open.get(heard.key)):
                session.complaint = f"{os.fsdecode(heard.path)}: {os.strerror(heard.errno)}"
                session.is_over.set()
        for session in self.open.values():
            attempt = session.attempt
            if attempt.stage is not Stage.RUNNING or attempt.pid != session.pid:
                self._send(keeper.Forget(session.key))
                session.is_over.set()
            elif attempt.suspended != session.is_suspended:
                session.is_suspended = attempt.suspended
                self._send((keeper.Suspend if attempt.suspended else keeper.Continue)(session.key))

    async def serve(
        self,
        config: Config,
        running: Callable[[Launch], tuple[Attempt, dict[str, str]]],
        sandbox: Sandbox,
        tunnel: Tunnel,
    ) -> None:
        """`running` gives the attempt and its environment, or raises Refused."""
        wish = await tunnel.read_wish(Login, REQUEST_BYTES_MAX, is_a_line=True)
        attempt, variables = running(sandbox.launch)
        self._check(config, attempt)
        orders = _orders(config, attempt, variables, sandbox, wish)
        key, account = f"ssh-{os.urandom(12).hex()}", sandbox.launch.account
        session = self.open[key] = _Session(key, attempt, attempt.pid, account.uid if account else None)
        try:
            has_ended = await ends_before(self._talk(session, orders, tunnel), session.is_over.wait())
            if not (has_ended or tunnel.is_accepted):
                raise Refused(f"Cannot start sshd beside the job: {session.complaint}", 502)
        finally:
            del self.open[key]
            asyncio.get_running_loop().call_later(TIDY_S, self._send, keeper.Forget(key))
            if tunnel.is_accepted and not session.is_over.is_set():
                self._end_if_interactive(attempt)

    def _check(self, config: Config, attempt: Attempt) -> None:
        assert attempt.slot is not None
        name = attempt.slot.text("Name")
        if not holds(config.expression("ENABLE_SSH_TO_JOB"), attempt.slot, attempt.job):
            raise Refused(f"The ENABLE_SSH_TO_JOB of {name} does not allow it", 403)
        if not os.access(sshd := config.text("SSH_TO_JOB_SSHD"), os.X_OK):
            raise Refused(
                f"{name} has no {sshd}: install OpenSSH's server there, or set SSH_TO_JOB_SSHD", 404
            )
        if sum(each.attempt is attempt for each in self.open.values()) >= SESSIONS_MAX:
            raise Refused(f"Job {attempt.id.job} has {SESSIONS_MAX} sessions, which is the limit", 429)

    def _end_if_interactive(self, attempt: Attempt) -> None:
        is_last = all(each.attempt is not attempt for each in self.open.values())
        if is_last and attempt.job.lookup("interactivejob") is True:
            self._send(keeper.Signal(attempt.key, signal.SIGTERM.value))

    async def _talk(self, session: _Session, orders: bytes, tunnel: Tunnel) -> None:
        async with self._started(session) as (reader, writer):
            writer.write(orders)
            greeting = await reader.readline()
            if (error := _error_in(greeting)) is not None:
                raise Refused(f"Cannot start sshd beside the job: {error}", 502)
            await tunnel.accept()
            await tunnel.write(greeting)
            sending = asyncio.create_task(_pass_on(tunnel, writer))
            try:
                with contextlib.suppress(ConnectionError):
                    while piece := await reader.read(PIECE_BYTES):
                        await tunnel.write(piece)
            finally:
                sending.cancel()

    @contextlib.asynccontextmanager
    async def _started(
        self, session: _Session
    ) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        """The keeper passes on no descriptors, so the session dials a socket that only it is told of."""
        attempt, uid, loop = session.attempt, session.uid, asyncio.get_running_loop()
        argv = list(map(os.fsencode, (sys.executable, "-I", "-S", login.__file__, "serve", session.key)))
        with socket.socket(socket.AF_UNIX) as door:
            door.bind("\0" + session.key)
            door.listen()
            door.setblocking(False)
            self._send(keeper.Spawn(session.key, argv[0], argv, [], b"/", uid=uid, beside=attempt.key))
            try:
                async with asyncio.timeout(SET_UP_S):
                    while peer_uid(link := (await loop.sock_accept(door))[0]) != (uid or os.geteuid()):
                        link.close()
            except TimeoutError:
                raise Refused(f"sshd did not start beside the job in {SET_UP_S} seconds", 502) from None
        reader, writer = await asyncio.open_unix_connection(sock=link)
        with contextlib.closing(writer):
            yield reader, writer


def _orders(
    config: Config, attempt: Attempt, variables: dict[str, str], sandbox: Sandbox, wish: Login
) -> bytes:
    assert attempt.slot is not None
    slot = attempt.slot.text("Name")
    ours = {"_CONDOR_JOB_PIDS": str(attempt.pid), "_CONDOR_SLOT_NAME": slot}
    plain = Command(["/bin/sh", "-c", _SHELL, "sh", wish.shells], variables | ours)
    try:
        with_terminal, without_terminal = (sandbox.beside(plain, attempt.pid, each) for each in (True, False))
    except LaunchError as error:
        raise Refused(str(error), 409) from None
    orders = {
        "scratch": sandbox.scratch,
        "cwd": sandbox.launch.cwd,
        "key": wish.key,
        "sshd": config.text("SSH_TO_JOB_SSHD"),
        "keygen": config.text("SSH_TO_JOB_SSH_KEYGEN"),
        "welcome": f"Welcome to {slot}!\nYour condor job is running with pid(s) {attempt.pid}.",
        "with_terminal": with_terminal,
        "without_terminal": without_terminal,
    }
    return json.dumps(orders).encode() + b"\n"


def _error_in(greeting: bytes) -> str | None:
    try:
        return msgspec.json.decode(greeting, type=dict[str, str]).get("error")
    except msgspec.DecodeError:
        return "it ended without a word"


async def _pass_on(tunnel: Tunnel, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(ConnectionError):
        while piece := await tunnel.read():
            writer.write(piece)
            await writer.drain()
        writer.write_eof()
