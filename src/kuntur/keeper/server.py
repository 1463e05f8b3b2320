"""The keeper's event loop, and the watch that keeps a slow start from stalling it.

The loop starts jobs itself, since handing each to a thread would cost more than all else that it
does. The main thread only watches: when a start is stuck on a user's path, it leaves that thread
to wait, and carries the loop on in a new one.
"""

import ctypes
import fcntl
import functools
import os
import selectors
import signal
import socket
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from kuntur.keeper import agents, marks, privilege, processes, spawn
from kuntur.keeper.job import Job
from kuntur.keeper.link import Link
from kuntur.keeper.messages import Cause, Spawn, SpawnFailed, Step, boot_time
from kuntur.keeper.processes import libc
from kuntur.keeper.table import JobTable
from kuntur.model.service import agents_socket, service_uid, volumes_socket
from kuntur.model.sockets import listen

_STALL_SECONDS = 0.05
_STARTS_PER_TURN_MAX = 8
_LINGER_SECONDS = 0.002  # so that a brief job's start and exit reach the role together
_SLEEP_SECONDS_MAX = (
    5.0  # the selector's clock stands still while the machine sleeps; that of leases does not
)
_SIGNAL_RECORD_BYTES = 128
_ENDING_SIGNALS = {signal.SIGTERM, signal.SIGQUIT, signal.SIGINT}


class Keeper:
    """SIGTERM kills its jobs and ends it. SIGHUP makes its socket again, if that was removed."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._signals = _signal_descriptor({signal.SIGCHLD, signal.SIGHUP, *_ENDING_SIGNALS})
        self._selector = selectors.DefaultSelector()
        self._listen()
        marks.end_jobs(path)
        processes.adopt_orphans()
        self._table = JobTable(path)
        self._link: Link | None = None
        self._own_mark = marks.of(0)
        self._selector.register(self._signals, selectors.EVENT_READ, self._take_signals)
        self._handover = threading.Lock()
        self._busy = threading.Event()
        self._starting: Job | None = None  # whose quick start the loop is waiting for
        self._stalled = 0  # threads left waiting for one
        self._unstalled: deque[tuple[Job, int | None]] = deque()

    def run(self) -> NoReturn:
        loop = self._start_loop()
        while True:
            self._busy.wait()
            self._busy.clear()
            job = self._starting
            time.sleep(_STALL_SECONDS)
            with self._handover:
                if job is None or job is not self._starting:
                    continue
                # Once the child exists it has its mark, and the next start may change the keeper's.
                children = processes.children(os.getpid(), loop.native_id)
                pid = next((child for child in children if marks.of(child) == job.mark), None)
                if pid is None:
                    self._busy.set()
                    continue
                marks.wear(self._own_mark)
                self._table.forked(job, pid)
                self._starting = None
                self._stalled += 1
            loop = self._start_loop()

    def _start_loop(self) -> threading.Thread:
        loop = threading.Thread(target=self._loop)
        loop.start()
        return loop

    def _loop(self) -> None:
        try:
            while self._turn():
                pass
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    def _turn(self) -> bool:
        """False when another thread has taken the loop over."""
        table = self._table
        patience = 0 if table.unborn else _LINGER_SECONDS if table.events else _SLEEP_SECONDS_MAX
        for ready, _ in self._selector.select(min(patience, table.due - boot_time())):
            ready.data()
        if (now := boot_time()) >= table.due:
            table.meet_deadlines(now)
        self._flush()
        for _ in range(min(len(table.unborn), _STARTS_PER_TURN_MAX)):
            if not self._start(table.unborn.popleft()):
                return False
        return True

    def _start(self, job: Job) -> bool:
        assert job.request
        cgroup = self._table.cgroup_for(job)
        # Where one start hangs more are likely to, and each would hold the loop up for a moment.
        if self._stalled or job.cause is not Cause.OWN or not spawn.suits_quickly(job.request, cgroup):
            self._after_quick_start(job, None)
            return True
        self._starting = job
        if not self._busy.is_set():
            self._busy.set()
        pid = spawn.quickly(job.request, job.mark, cgroup)
        with self._handover:
            if self._starting is not job:
                self._unstalled.append((job, pid))
                os.kill(os.getpid(), signal.SIGCHLD)
                return False
            self._starting = None
        marks.wear(self._own_mark)
        self._after_quick_start(job, pid)
        return True

    def _after_quick_start(self, job: Job, pid: int | None) -> None:
        request = job.request
        assert request
        if pid is not None:
            self._table.forked(job, pid)
            self._table.started(job)
        elif job.cause is not Cause.OWN:
            self._table.abandon(job)
        else:
            try:
                pid, report = spawn.carefully(request, job.mark, self._table.cgroup_for(job))
            except OSError as error:
                self._table.failed(job, SpawnFailed(job.key, Step.FORK, error.errno or 0, request.executable))
            else:
                self._table.forked(job, pid)
                take_report = functools.partial(self._take_report, job, request, report)
                self._selector.register(report, selectors.EVENT_READ, take_report)

    def _take_report(self, job: Job, request: Spawn, report: int) -> None:
        failure = spawn.read_report(request, report)
        self._selector.unregister(report)
        os.close(report)
        if failure:
            self._table.failed(job, failure)
        else:
            self._table.started(job)

    def _take_signals(self) -> None:
        records = os.read(self._signals, 8 * _SIGNAL_RECORD_BYTES)
        signals = memoryview(records).cast("I")[:: _SIGNAL_RECORD_BYTES // 4].tolist()
        if not _ENDING_SIGNALS.isdisjoint(signals):
            self._shut_down()
        if signal.SIGHUP in signals and not os.path.exists(self._path):
            with suppress(OSError):
                self._listen()
        self._table.reap()
        while self._unstalled:
            self._stalled -= 1
            self._after_quick_start(*self._unstalled.popleft())

    def _listen(self) -> None:
        # A record lock, which a child that is stuck before its exec does not share.
        lock = os.open(f"{self._path}.lock", os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if service_uid() is not None:
            self._serve(agents_socket(self._path), self._start_agent)
        if os.geteuid() == 0:
            self._serve(volumes_socket(self._path), self._tend_volumes)
        self._serve(self._path, self._link_up)

    def _serve(self, path: str, take: Callable[[socket.socket], None]) -> None:
        def accept() -> None:
            connection, _ = listener.accept()
            if privilege.is_role(connection):
                take(connection)
            else:
                connection.close()

        listener = listen(path)
        privilege.admit_role(path)
        self._selector.register(listener, selectors.EVENT_READ, accept)

    def _start_agent(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):  # the role sees the connection close, and asks again
            self._table.agents.add(agents.start(connection))

    def _tend_volumes(self, connection: socket.socket) -> None:
        command = [sys.executable, "-P", "-s", "-m", "kuntur.keeper.volumes"]
        with connection, suppress(OSError):  # the role sees the connection close
            given = [(os.POSIX_SPAWN_DUP2, connection.fileno(), 0)]
            self._table.agents.add(os.posix_spawn(command[0], command, os.environ, file_actions=given))

    def _link_up(self, connection: socket.socket) -> None:
        # What the role asked just before it died must show in the listing that its successor gets.
        self._take_requests()
        self._drop_link()
        self._link = Link(connection)
        self._selector.register(connection, selectors.EVENT_READ, self._take_requests)
        self._table.events = [self._table.listing()]

    def _take_requests(self) -> None:
        if self._link:
            for request in self._link.receive():
                self._table.handle(request)
            if self._link.broken:
                self._drop_link()

    def _flush(self) -> None:
        link, events = self._link, self._table.events
        if link and (events or link.unsent):
            was_behind = bool(link.unsent)
            link.send(events)
            if link.broken:
                self._take_requests()
                self._drop_link()
            elif was_behind != bool(link.unsent):
                wanted = selectors.EVENT_READ | (selectors.EVENT_WRITE if link.unsent else 0)
                self._selector.modify(link.socket, wanted, self._take_requests)
        events.clear()

    def _drop_link(self) -> None:
        if self._link:
            self._selector.unregister(self._link.socket)
            self._link.socket.close()
            self._link = None

    def _shut_down(self) -> NoReturn:
        me = os.getpid()
        processes.send(list(processes.family(processes.children(me))), signal.SIGKILL)
        marks.end_jobs(self._path)
        os._exit(0)


def _signal_descriptor(signals: set[signal.Signals]) -> int:
    """Give every signal the default action, which jobs inherit, and read these from a descriptor."""
    signal.pthread_sigmask(signal.SIG_SETMASK, {*signals, signal.SIGPIPE, signal.SIGXFSZ})
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)
    mask = (ctypes.c_ulong * 32)(sum(1 << number - 1 for number in signals))
    descriptor: int = libc.signalfd(-1, mask, os.O_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "cannot read signals from a descriptor")
    return descriptor
