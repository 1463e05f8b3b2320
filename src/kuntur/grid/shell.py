"""Running a script where a batch system's commands are: here, or through ssh. Everything here blocks."""

import base64
import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from typing import IO

from kuntur.config.addresses import split_address
from kuntur.grid.terms import NO_ACCESS, PING_FAILED, Place, Resource, Trouble, TroubleError
from kuntur.transfer.chores.tails import last_words

COMMAND_S = 300
TRANSFER_S = 86400
WORDS_BYTES_MAX = 1000

_SSH = ("ssh", "-T", "-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=20", "-oLogLevel=ERROR")
_SSH_FAILED, _NO_SUCH_COMMAND = 255, 127
_BEGUN = "kuntur: begun"  # what comes before it is a login's chatter


class CommandError(TroubleError):
    """The script ran, and one of its commands said no."""


class Shell:
    def __init__(self, place: Place) -> None:
        self._place, self._login = place, Resource.parse(place.resource).address

    def output(self, script: str) -> str:
        with self.running(script) as (_, printed):
            return printed.read().decode(errors="replace")

    @contextlib.contextmanager
    def running(self, script: str, limit_s: float = COMMAND_S) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Its standard input and output. It stops at the first command that fails. Raises TroubleError."""
        whole = f"{{ :\n{self._place.setup}\n}} >&2 </dev/null\nset -e\necho\necho {_BEGUN}\n{script}"
        with tempfile.TemporaryFile() as said:
            process = self._start(whole, said)
            assert process.stdin and process.stdout
            timer = threading.Timer(limit_s, _kill, [process])
            timer.daemon = True
            timer.start()
            try:
                if f"{_BEGUN}\n".encode() not in process.stdout:
                    raise self._failure(process.wait() or _NO_SUCH_COMMAND, said, limit_s)
                with contextlib.suppress(BrokenPipeError), process.stdin:  # its status says why it has gone
                    yield process.stdin, process.stdout
                process.stdout.read()
                if status := process.wait():
                    raise self._failure(status, said, limit_s)
            finally:
                timer.cancel()
                _kill(process)
                process.wait()
                process.stdout.close()

    def _start(self, script: str, said: IO[bytes]) -> subprocess.Popen[bytes]:
        command = ["/bin/sh", "-c", script]
        if self._login:
            user, at, address = self._login.rpartition("@")
            host, port = split_address(address)
            # In a form that every login shell reads alike, csh too.
            coded = base64.b64encode(os.fsencode(script)).decode()
            remote = f"sh -c 'eval \"$(echo {coded} | base64 -d)\"'"
            command = [*_SSH, *[f"-p{port}"] * bool(port), "--", f"{user}{at}{host}", remote]
        try:
            return subprocess.Popen(
                command, cwd="/", env=self._environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                stderr=said, start_new_session=True,
            )  # fmt: skip
        except OSError as error:
            raise TroubleError(Trouble(f"Cannot run {command[0]}: {error.strerror}", NO_ACCESS)) from None

    def _environment(self) -> dict[str, str]:
        """Nothing that leads to this pool may reach another system's commands, or its jobs."""
        ours = ("_CONDOR_", "CONDOR_CONFIG", "KUNTUR_HOME", "PYTHONPATH")
        variables = {name: value for name, value in os.environ.items() if not name.upper().startswith(ours)}
        folders = variables.get("PATH", os.defpath).split(os.pathsep)
        variables["PATH"] = os.pathsep.join(
            sorted(folders, key=lambda each: os.path.exists(f"{each}/kuntur"))
        )
        return variables | ({"SSH_AUTH_SOCK": self._place.ssh_agent} if self._place.ssh_agent else {})

    def _failure(self, status: int, said: IO[bytes], limit_s: float) -> TroubleError:
        if status == -signal.SIGKILL:
            return TroubleError(Trouble(f"{self._place.resource} gave no answer in {limit_s:g} seconds"))
        words = last_words(said.fileno(), WORDS_BYTES_MAX) or f"a command exited with {status}"
        if status == _NO_SUCH_COMMAND or (self._login and status == _SSH_FAILED):
            return TroubleError(Trouble(words, NO_ACCESS))
        return CommandError(Trouble(words, PING_FAILED))


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
