"""A pool that lasts as long as one command, and leaves nothing behind.

    kuntur (the caller's child: it passes signals on)
      guard (in a session of its own, so that it outlives a kill of the caller's process group)
        the command (in the caller's process group, with its terminal)
        the master
        with --fit, what fits jobs to the machine

Both kuntur and the guard adopt orphans, and each clears up if the other is killed.
"""

import math
import os
import shutil
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory, gettempdir

from kuntur.client.master import Master
from kuntur.config import Config, load
from kuntur.keeper import processes
from kuntur.master import shim
from kuntur.master.child import CANNOT_START
from kuntur.master.folders import SOCKET_FOLDER_BYTES_MAX
from kuntur.model.errors import KunturError

_ENDING = {signal.SIGTERM, signal.SIGHUP}
_PASSED_ON = {*_ENDING, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2}
_ORPHANED = signal.SIGPWR
_AWAITED = {*_PASSED_ON, _ORPHANED, signal.SIGCHLD}
_FROM_TERMINAL = 0x80  # SI_KERNEL: the command has had that signal too
_POLL_SECONDS = 0.01
_START_SECONDS_MAX = 120
_COMMAND_GRACE_SECONDS = 5
_POOL_GRACE_SECONDS = 3
_DYING_SECONDS_MAX = 10
_NOT_RUNNABLE, _NOT_FOUND = 126, 127


def run(command: Sequence[str], config_files: Sequence[str], fits_jobs: bool = False) -> int:
    """The command's exit status, as a shell would give it."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    callers_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    processes.adopt_orphans()
    with ExitStack() as leftovers:
        environ = _lay_out(leftovers, config_files)
        config = load("MASTER", environ=environ)
        # A shell may have left its own children here, as for `> >(tee log)`.
        leftovers.callback(_kill_descendants, spared=set(processes.children(os.getpid())))
        parent = os.getpid()

        def guard() -> int:
            with leftovers:
                processes.adopt_orphans()
                processes.signal_when_orphaned(_ORPHANED)
                if os.getppid() != parent:
                    return 1
                return _Guard(config, environ, fits_jobs).run(
                    lambda: _execute(command, environ, callers_mask)
                )

        pid = _fork(guard)
        while (code := processes.reap().get(pid)) is None:
            received = signal.sigwaitinfo(_AWAITED)
            if received.si_signo in _PASSED_ON and received.si_code != _FROM_TERMINAL:
                os.kill(pid, received.si_signo)
        return _shell_status(code)


class _Guard:
    def __init__(self, config: Config, environ: dict[str, str], fits_jobs: bool) -> None:
        self._config, self._environ, self._fits_jobs = config, environ, fits_jobs
        self._codes: dict[int, int] = {}
        self._command = self._master = self._fitter = 0
        self._give_up_at = math.inf
        self._running = False  # the command, and not just its process

    def run(self, execute: Callable[[], int]) -> int:
        # The command's process is made first, since only now can it stay in the caller's session.
        gate, opener = os.pipe()

        def await_pool() -> int:
            os.close(opener)
            return execute() if os.read(gate, 1) else CANNOT_START

        self._command = _fork(await_pool)
        os.setsid()
        self._master = _fork(self._become_master)
        try:
            if not self._await_pool():
                return _shell_status(self._codes.get(self._command, CANNOT_START))
            if self._fits_jobs:
                self._fitter = _fork(self._fit_jobs)
            os.write(opener, b"!")
            self._running = True
            while self._command not in self._codes and time.monotonic() < self._give_up_at:
                self._wait(min(self._give_up_at - time.monotonic(), 3600))
            return _shell_status(self._codes.get(self._command, -signal.SIGKILL))
        finally:
            self._stop_pool()

    def _await_pool(self) -> bool:
        master = Master(self._config)
        deadline = time.monotonic() + _START_SECONDS_MAX
        while not self._codes and time.monotonic() < self._give_up_at:
            if master.is_ready():
                return True
            if time.monotonic() > deadline:
                raise KunturError(f"The pool did not come up in {_START_SECONDS_MAX} seconds")
            self._wait(_POLL_SECONDS)
        return False

    def _wait(self, seconds: float) -> None:
        received = signal.sigtimedwait(_AWAITED, max(0.0, seconds))
        number = received.si_signo if received else None
        if number == _ORPHANED:
            self._give_up_at = 0.0
        elif number in _PASSED_ON and self._command not in self._codes:
            if not self._running:
                self._codes[self._command] = -number
                return
            os.kill(self._command, number)
            if number in _ENDING:
                self._give_up_at = min(self._give_up_at, time.monotonic() + _COMMAND_GRACE_SECONDS)
        for pid, code in processes.reap().items():
            if pid == self._master and code < 0 and self._running:
                self._master = _fork(self._become_master)
            elif pid in (self._master, self._command, self._fitter):
                self._codes[pid] = code

    def _stop_pool(self) -> None:
        """The roles get a moment to clear up whatever they made outside the pool's folder."""
        if self._fitter and self._fitter not in self._codes:
            os.kill(self._fitter, signal.SIGKILL)
        if not self._running or self._master in self._codes:
            return
        self._running = False
        os.kill(self._master, signal.SIGQUIT)
        deadline = time.monotonic() + _POOL_GRACE_SECONDS
        while self._master not in self._codes and time.monotonic() < deadline:
            self._wait(deadline - time.monotonic())

    def _fit_jobs(self) -> int:
        from kuntur.client.fitting import keep_fitting

        keep_fitting(self._config, lambda note: print(f"--fit: {note}", file=sys.stderr, flush=True))

    def _become_master(self) -> int:
        processes.signal_when_orphaned(signal.SIGQUIT)
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        os.execve(sys.executable, [sys.executable, "-P", "-m", "kuntur.master"], self._environ)


def _lay_out(leftovers: ExitStack, config_files: Sequence[str]) -> dict[str, str]:
    """Make the pool's folder and its configuration, and return the environment that names them."""

    def temporary(parent: str) -> str:
        return leftovers.enter_context(
            TemporaryDirectory(None, "kuntur-", parent, ignore_cleanup_errors=True)
        )

    folder = temporary(gettempdir())
    sockets = os.path.join(folder, "sockets")
    if len(os.fsencode(sockets)) > SOCKET_FOLDER_BYTES_MAX:
        sockets = temporary("/tmp")
    lines = [f"LOCAL_DIR = {folder}", f"DAEMON_SOCKET_DIR = {sockets}", "COLLECTOR_HOST = localhost"]
    lines.append(f"SEC_TOKEN_SYSTEM_DIRECTORY = {folder}/tokens.d")  # not beside the given files
    for number, name in enumerate(config_files, 1):
        path = os.path.realpath(name)
        # A file is read where it is, so that errors name it; but a pipe can be read only once.
        if not os.path.isfile(path) or not path.isprintable() or "$" in path:
            path = os.path.join(folder, f"{number}.config")
            with open(name, "rb") as source, open(path, "wb") as copy:
                shutil.copyfileobj(source, copy)
        lines += [f"CONFIG_ROOT = {os.path.dirname(path)}", f"include : {path}"]
    environ = {**os.environ, "CONDOR_CONFIG": os.path.join(folder, "condor_config")}
    with open(environ["CONDOR_CONFIG"], "wb") as file:
        file.write(os.fsencode("".join(f"{line}\n" for line in lines)))
    return environ | shim.make(folder, environ)


def _execute(command: Sequence[str], environ: dict[str, str], mask: set[int | signal.Signals]) -> int:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    if callable(signal.getsignal(signal.SIGINT)):
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        os.execvpe(command[0], list(command), environ)
    except OSError as error:
        print(f"Error: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE


def _fork(work: Callable[[], int]) -> int:
    if pid := os.fork():
        return pid
    status = CANNOT_START
    try:
        status = work()
    except (KunturError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(status)


def _kill_descendants(spared: set[int]) -> None:
    deadline = time.monotonic() + _DYING_SECONDS_MAX
    while (children := set(processes.children(os.getpid())) - spared) and time.monotonic() < deadline:
        processes.send(list(processes.family(children)), signal.SIGKILL)
        signal.sigtimedwait({signal.SIGCHLD}, _POLL_SECONDS)
        processes.reap()


def _shell_status(code: int) -> int:
    return code if code >= 0 else 128 - code
