"""One process that the master keeps running: a role or a keeper."""

import enum
import math
import os
import signal
import sys
from typing import NoReturn

from kuntur.config.loading import LOCAL_NAME_VARIABLE
from kuntur.keeper import marks, processes
from kuntur.master import records
from kuntur.master.folders import Folders, redirect_streams
from kuntur.model.roles import TITLES
from kuntur.model.sockets import is_listening

CANNOT_START = 2  # the exit status of a role that would only fail again if restarted
KEEPER_OF = {"ep": "keeper", "local": "local-keeper"}
_MODULES = {
    "envoy": ["kuntur.envoy"],
    "adstash": ["kuntur.adstash"],
    "ap": ["kuntur.ap"],
    "cm": ["kuntur.cm"],
    "ep": ["kuntur.ep"],
    "local": ["kuntur.ep", "--local"],
}
_HEALTHY_SECONDS = 10.0
_RESTARTS_AT_ONCE = 2
_BACKOFF_FIRST_SECONDS = 0.1
_BACKOFF_IF_KILLED_SECONDS = 0.2  # being killed says nothing about a role's health
_LAST_WORDS_BYTES_MAX = 2000


class Haste(enum.IntEnum):
    PEACEFUL = 1
    GRACEFUL = 2
    FAST = 3
    KILL = 4


class Child:
    def __init__(self, name: str, folders: Folders) -> None:
        self.name = name
        self.socket = folders.socket(name)
        self.is_keeper = name in KEEPER_OF.values()
        self.pid = records.living_pid(folders.run, name)
        self.adopted = self.pid is not None
        self.ready = False
        self.problem = ""  # why it does not run
        self.local_name: str | None = None
        self.start_at = 0.0
        self.stop: Haste | None = None  # how it is to be stopped, once its turn comes
        self.told: Haste | None = None
        self.told_at = 0.0
        self._folders = folders
        self._started_at = -math.inf
        self._early_deaths = 0
        self._output, self._output_start = "", 0
        if self.is_keeper and not self.adopted and records.read(folders.run, name):
            marks.end_jobs(self.socket)

    def start(self, now: float) -> None:
        self._output = self._folders.log_path(f"{self.name}.out")
        self._output_start = os.path.getsize(self._output) if os.path.isfile(self._output) else 0
        self._started_at = now
        # Until the child has dropped the master's handlers, a signal sent to it would reach the master.
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self.pid = os.fork() or self._become()
        except OSError as error:
            self.problem = f"The {TITLES[self.name]} cannot start: {error.strerror}"
            self.start_at = now + 1
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
        self._folders.log(f"Started {self.name} as process {self.pid}" if self.pid else self.problem)

    def probe(self) -> None:
        # A keeper serves whoever connected last, so it must not be probed.
        self.ready = self.is_keeper or is_listening(self.socket)
        if self.ready:
            self.problem = ""

    def retry(self) -> None:
        if self.problem:
            self.problem, self.start_at = "", 0.0

    def signal(self, number: int) -> None:
        if self.pid:
            processes.send([self.pid], number)

    def signal_stop(self, haste: Haste) -> None:
        if haste <= Haste.GRACEFUL or (haste is Haste.FAST and self.is_keeper):
            self.signal(signal.SIGTERM)
        else:  # SIGQUIT would make a process dump core, if it is too young to have a handler
            self.signal(signal.SIGQUIT if haste is Haste.FAST and self.ready else signal.SIGKILL)

    def ended(self, code: int | None, now: float, backoff_seconds_max: float) -> None:
        """`code` is negative for a signal, and None for an adopted process, whose status goes elsewhere."""
        how = (
            "ended" if code is None else f"exited with status {code}" if code >= 0 else f"got signal {-code}"
        )
        self._folders.log(f"Process {self.pid}, the {self.name}, {how}")
        was_ready, was_told = self.ready, self.told
        self.pid, self.adopted, self.ready, self.told = None, False, False, None
        if self.is_keeper:
            marks.end_jobs(self.socket)
        records.remove(self._folders.run, self.name)
        if was_told and was_told > Haste.PEACEFUL:
            return
        self._early_deaths = 1 if now - self._started_at > _HEALTHY_SECONDS else self._early_deaths + 1
        excess = self._early_deaths - _RESTARTS_AT_ONCE
        delay = _BACKOFF_FIRST_SECONDS * 2 ** min(excess - 1, 30) if excess > 0 else 0.0
        if code in (None, 0, -signal.SIGKILL, -signal.SIGTERM):
            delay = min(delay, _BACKOFF_IF_KILLED_SECONDS)
        elif code == CANNOT_START or (excess > 0 and (self.is_keeper or not was_ready)):
            self.problem = f"The {TITLES[self.name]} cannot start: {self._last_words() or f'it {how}'}"
            self._folders.log(self.problem)
            delay = math.inf if code == CANNOT_START else delay
        self.start_at = now + min(delay, backoff_seconds_max)

    def _last_words(self) -> str:
        try:
            with open(os.open(self._output, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
                file.seek(max(self._output_start, os.path.getsize(self._output) - _LAST_WORDS_BYTES_MAX))
                return file.read().decode(errors="replace").strip()
        except OSError:
            return ""

    def _become(self) -> NoReturn:
        try:
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGTERM, signal.SIGQUIT, signal.SIGINT):
                signal.signal(number, signal.SIG_DFL)
            os.setsid()
            # This process shares the master's lock until the exec, so no later master can miss the record.
            records.write_own_pid(self._folders.run, self.name)
            redirect_streams(self._output)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            if self.local_name:
                os.environ[LOCAL_NAME_VARIABLE] = self.local_name
            if self._folders.account and not self.is_keeper:
                self._folders.account.become()
            module = _MODULES.get(self.name, ["kuntur.keeper", self.socket])
            os.execv(sys.executable, [sys.executable, "-P", "-m", *module])
        except OSError as error:
            print(error, file=sys.stderr, flush=True)
        finally:
            os._exit(1)
