"""The master's main thread: it waits for signals, deaths and requests, and alone starts processes."""

import os
import selectors
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from kuntur import __version__
from kuntur.config import Config
from kuntur.keeper import processes
from kuntur.master import records
from kuntur.master.child import Haste
from kuntur.master.folders import Folders
from kuntur.master.http import Request, Server
from kuntur.master.routes import Routes
from kuntur.master.supervisor import Settings, Supervisor
from kuntur.model.errors import KunturError
from kuntur.model.sockets import listen

_INSPECTION_SECONDS = 2.0
_POLL_SECONDS_WITHOUT_PIDFD = 0.1
_HASTE_OF_SIGNAL = {signal.SIGTERM: Haste.GRACEFUL, signal.SIGINT: Haste.FAST, signal.SIGQUIT: Haste.FAST}


class Master:
    """SIGTERM stops the pool gracefully, SIGQUIT and SIGINT stop it fast, and SIGHUP reconfigures it."""

    def __init__(self, config: Config) -> None:
        settings = Settings.read(config)
        self.folders = Folders(config)
        self.folders.log(f"Kuntur {__version__}: starting master as process {os.getpid()}")
        self._selector = selectors.DefaultSelector()
        self._listener = self._listen()
        processes.adopt_orphans()
        self._woken, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._selector.register(self._woken, selectors.EVENT_READ, self._take_signals)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGHUP, *_HASTE_OF_SIGNAL):
            signal.signal(number, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self._supervisor = Supervisor(settings, self.folders)
        self._routes = Routes(self._supervisor, self._wake)
        self._server = Server(self._routes.table())
        self._inspect_at = 0.0
        self._sleep_seconds_max = _INSPECTION_SECONDS
        for child in self._supervisor.children.values():
            if child.pid:
                self._watch(child.pid)

    def run(self, on_started: Callable[[], None]) -> None:
        """Returns once the pool has stopped, or raises why it did not start."""
        supervisor, started = self._supervisor, False
        while True:
            with supervisor.changed:
                if supervisor.is_to_be_replaced:
                    self._replace()
                self._inspect()
                seconds = supervisor.tend()
                if supervisor.finished:
                    break
            if supervisor.started and not started:
                started = True
                on_started()
            for ready, _ in self._selector.select(min(seconds, self._sleep_seconds_max)):
                ready.data()
        self._clear_up()
        if supervisor.failure:
            raise KunturError(supervisor.failure)

    def _replace(self) -> NoReturn:
        """Become the Kuntur that is installed now. Roles recover as from a crash, so no job notices."""
        self.folders.log("Restarting, and leaving the keepers and their jobs alone")
        self._supervisor.kill_roles()
        os.execv(sys.executable, [sys.executable, "-P", "-m", "kuntur.master"])

    def _listen(self) -> socket.socket:
        self.folders.make_socket_folder()
        listener = listen(self.folders.socket("master"), for_everyone=bool(self.folders.account))
        self._selector.register(listener, selectors.EVENT_READ, lambda: self._server.accept(listener))
        return listener

    def _watch(self, pid: int) -> None:
        """An adopted process is not the master's child, so no signal tells of its death."""
        try:
            pidfd = os.pidfd_open(pid)
        except (AttributeError, OSError):
            self._sleep_seconds_max = _POLL_SECONDS_WITHOUT_PIDFD
        else:
            self._selector.register(pidfd, selectors.EVENT_READ, lambda: self._selector.unregister(pidfd))

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._waker, b"\0")

    def _take_signals(self) -> None:
        for number in os.read(self._woken, 4096):
            if number == signal.SIGHUP:
                threading.Thread(target=self._reconfigure, daemon=True).start()
            elif number in _HASTE_OF_SIGNAL:
                with self._supervisor.changed:
                    self._supervisor.end(_HASTE_OF_SIGNAL[signal.Signals(number)])

    def _reconfigure(self) -> None:
        try:
            self._routes.reconfigure(Request({}, {}))
        except KunturError as error:
            self.folders.log(str(error))

    def _inspect(self) -> None:
        if time.monotonic() < self._inspect_at:
            return
        self._inspect_at = time.monotonic() + _INSPECTION_SECONDS
        if self.folders.were_removed():
            self._supervisor.end(Haste.FAST)
        elif not os.path.exists(self.folders.socket("master")):
            try:
                self._remake_sockets()
            except (KunturError, OSError) as error:
                self.folders.log(f"The sockets were removed, and cannot be made again: {error}")

    def _remake_sockets(self) -> None:
        """Something has cleaned /tmp. A role's socket comes back with its restart, which no job notices."""
        old, self._listener = self._listener, self._listen()
        self._selector.unregister(old)
        old.close()
        self.folders.log("The sockets were removed: making them again")
        for child in self._supervisor.children.values():
            if not os.path.exists(child.socket):
                child.signal(signal.SIGHUP if child.is_keeper else signal.SIGKILL)

    def _clear_up(self) -> None:
        self._supervisor.kill_strays()
        records.remove(self.folders.run, "off")
        self._listener.close()
        self.folders.remove_sockets()
        self._server.finish(seconds=1)
        self.folders.log("Stopped")
