"""Starting the personal pool when a command needs it, and waiting for a role that is restarting."""

import os
import sys
import time
from contextlib import suppress

from kuntur.client.master import Master, Status
from kuntur.config import Config
from kuntur.config.installation import interpreter
from kuntur.model.errors import Refused, Unreachable
from kuntur.model.roles import TITLES
from kuntur.model.sockets import is_listening

_WAIT_SECONDS_MAX = 300
_POLL_SECONDS = 0.01
_ASK_SECONDS = 0.1


def ensure_running(config: Config, role: str) -> None:
    """Return once the role answers, or raise Unreachable with the reason why it will not."""
    master = Master(config)
    address = os.path.join(config.text("DAEMON_SOCKET_DIR"), role)
    deadline = time.monotonic() + _WAIT_SECONDS_MAX
    ask_at = 0.0
    with suppress(Unreachable, Refused):  # only root may, in a shared pool
        master.retry()
    while not is_listening(address):
        if time.monotonic() > deadline:
            raise _too_slow(config, TITLES[role])
        if time.monotonic() >= ask_at:
            status = master.status()
            if status is None:
                _refuse_unless_personal(config, role, address)
                status = start(config)
            for down in status["down"]:
                if down["name"] == role:
                    raise Unreachable(down["reason"])
            ask_at = time.monotonic() + _ASK_SECONDS
        else:
            time.sleep(_POLL_SECONDS)


def start(config: Config) -> Status:
    """Start a master unless one runs, and wait until its pool is ready. Any number of callers may race."""
    require_linux()
    master = Master(config)
    deadline = time.monotonic() + _WAIT_SECONDS_MAX
    while time.monotonic() < deadline:
        if not is_listening(master.connection.address):
            said = _launch(config)
            if said and not is_listening(master.connection.address):
                raise Unreachable(said)
        if master.is_ready() and (status := master.status()):
            return status
        time.sleep(_POLL_SECONDS * 3)
    raise _too_slow(config, "pool")


def require_linux() -> None:
    if sys.platform != "linux":
        raise Unreachable(f"Kuntur cannot run a pool here: it needs Linux, and this is {sys.platform}")


def _refuse_unless_personal(config: Config, role: str, address: str) -> None:
    if config.text("CONDOR_IDS") or config.source == "system":
        why = "root starts this machine's Kuntur or HTCondor; set KUNTUR_HOME to have a pool beside it"
    elif config.source == "environment":
        why = "CONDOR_CONFIG is set; `kuntur pool start` starts the pool that it describes"
    elif "_CONDOR_JOB_AD" in config.environ:
        why = "this is a job, and the pool would end with it"
    else:
        return
    raise Unreachable(f"No {TITLES[role]} answers at {address}. None starts by itself, because {why}")


def _launch(config: Config) -> str:
    """What the master said before it had started the pool, failed to, or found another at work."""
    import subprocess

    python = interpreter()
    try:
        launched = subprocess.run(
            [python, "-P", "-m", "kuntur.master", "--detach"],
            env=config.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            timeout=_WAIT_SECONDS_MAX,
        )
    except subprocess.TimeoutExpired:
        raise _too_slow(config, "pool") from None
    except OSError as error:
        raise Unreachable(f"Cannot start the pool with {python}: {error.strerror}") from None
    return launched.stdout.decode(errors="replace").strip()


def _too_slow(config: Config, what: str) -> Unreachable:
    return Unreachable(f"The {what} has not started in {_WAIT_SECONDS_MAX} seconds: see {config.text('LOG')}")
