"""Which processes should run, and the steps that bring that about."""

import math
import os
import signal
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from kuntur import __version__
from kuntur.config import Config
from kuntur.config.addresses import direct_address, pool_address, roles_here
from kuntur.config.negotiators import further_negotiators
from kuntur.keeper import processes
from kuntur.master import records
from kuntur.master.child import KEEPER_OF, Child, Haste
from kuntur.master.folders import Folders
from kuntur.model.errors import KunturError, Unreachable
from kuntur.model.roles import DAEMONS, TITLES

ROLES = ("ep", "ap", "cm")
_NEEDLESS_DAEMONS = ("MASTER", "SHARED_PORT", "PROCD", "JOB_ROUTER")  # the last is part of the access point
# A role outlasts those that still have something to tell it.
_STOPS_AFTER = {"ap": ("ep", "local"), "cm": ("ep", "local", "ap")}
_ROLE_OF = {keeper: role for role, keeper in KEEPER_OF.items()}
_PROBE_SECONDS = 0.01
_DYING_SECONDS_MAX = 10


class Settings(NamedTuple):
    config: Config
    roles: frozenset[str]
    local_names: dict[str, str | None]
    patience_seconds: dict[Haste, int]
    backoff_seconds_max: int
    warnings: list[str]

    @classmethod
    def read(cls, config: Config) -> "Settings":
        config.check_security()
        daemons = [word.upper() for word in config.words("DAEMON_LIST")]
        known = (*DAEMONS, "ADSTASH", *_NEEDLESS_DAEMONS, *further_negotiators(config))
        unknown = [name for name in daemons if name not in known]
        warnings = [f"names {name}, which is not supported" for name in unknown]
        if ("COLLECTOR" in daemons) != ("NEGOTIATOR" in daemons):
            warnings.append("names one of COLLECTOR and NEGOTIATOR, but the central manager is both")
        notes = [str(config.error("DAEMON_LIST", warning)) for warning in warnings]
        if len(config.words("COLLECTOR_HOST")) > 1:
            notes.append(
                str(config.error("COLLECTOR_HOST", "names several, of which only the first is used"))
            )
        roles = set(roles_here(config))
        if "ep" in roles and direct_address(config):
            roles.add("cm")  # which matches this machine's slots alone, and has no port
        if pool_address(config) and not config.text("ANNEX_NAME"):
            roles.add("envoy")
        if "ADSTASH" in daemons:
            roles.add("adstash")
        return cls(
            config,
            frozenset(roles),
            {
                DAEMONS[name]: config.local_name_in(f"{name}_ARGS")
                for name in ("SCHEDD", "STARTD", "COLLECTOR")
            },
            {
                Haste.GRACEFUL: config.integer("SHUTDOWN_GRACEFUL_TIMEOUT"),
                Haste.FAST: config.integer("SHUTDOWN_FAST_TIMEOUT"),
            },
            max(1, config.integer("MASTER_BACKOFF_CEILING")),
            notes,
        )


class Supervisor:
    """Requests only change what is wanted; `tend` acts on it. Hold `changed` around every call."""

    def __init__(self, settings: Settings, folders: Folders) -> None:
        self.changed = threading.Condition()
        self.children = {
            name: Child(name, folders) for name in ("ep", "local", "ap", "cm", "envoy", "adstash", *_ROLE_OF)
        }
        self.started = False  # every role has come up once, or is known not to
        self.failure = ""  # why the pool did not start
        self.retirement: threading.Thread | None = None  # which tells the execution point to take no jobs
        self._folders = folders
        self._inherited = any(child.adopted for child in self.children.values())
        self._off = {name: Haste(how) for name, how in (records.read(folders.run, "off") or {}).items()}
        self._local_wanted = any(self.children[name].adopted for name in ("local", "local-keeper"))
        self._started_at = time.time()
        self.is_to_be_replaced = False
        self._ending: Haste | None = None
        self._starts_again = False
        self.reconfigure(settings)
        for child in self.children.values():
            if child.adopted:
                folders.log(f"Adopted {child.name}, process {child.pid}")

    @property
    def finished(self) -> bool:
        return bool(self._ending) and not any(child.pid or child.stop for child in self.children.values())

    def reconfigure(self, settings: Settings) -> None:
        self._folders.reconfigure(settings.config)
        self.settings = settings
        for name, local_name in settings.local_names.items():
            self.children[name].local_name = local_name
        for warning in settings.warnings:
            self._folders.log(warning)
        self.retry()

    def retry(self) -> None:
        """Try again now whatever could not start: its cause may have been mended."""
        for child in self.children.values():
            child.retry()

    def replace(self) -> None:
        self.is_to_be_replaced = not self._ending

    def kill_roles(self) -> None:
        pids = [child.pid for child in self.children.values() if child.pid and not child.is_keeper]
        processes.send(pids, signal.SIGKILL)
        deadline = time.monotonic() + _DYING_SECONDS_MAX
        while any(map(processes.is_running, pids)) and time.monotonic() < deadline:
            time.sleep(_PROBE_SECONDS)

    def want_local(self) -> None:
        self._local_wanted = self._wants("ap")

    def turn_on(self, names: Collection[str]) -> None:
        self._off = {name: haste for name, haste in self._off.items() if name not in names}
        records.write(self._folders.run, "off", self._off)
        self.retry()

    def turn_off(self, names: Collection[str], haste: Haste, force: bool) -> None:
        self.stop(names, haste, force)
        self._off |= {name: self.children[name].stop or haste for name in names if name in ROLES}
        self._local_wanted &= "local" not in names
        records.write(self._folders.run, "off", self._off)

    def stop(self, names: Collection[str], haste: Haste, force: bool) -> None:
        """Those that are still wanted start again. Only `force` or a fast stop cuts a peaceful one short."""
        for child in (self.children[name] for name in names):
            stays_peaceful = child.stop is Haste.PEACEFUL and haste is Haste.GRACEFUL and not force
            if (child.pid or child.stop) and not stays_peaceful:
                child.stop = max(haste, child.stop or haste)

    def end(self, haste: Haste, force: bool = True, start_again: bool = False) -> None:
        self._starts_again = start_again and (self._starts_again or not self._ending)
        self._ending = max(haste, self._ending or haste)
        self._local_wanted = False
        self.stop((*ROLES, "local"), haste, force)

    def status(self) -> dict[str, Any]:
        up = [{"name": "master", "pid": os.getpid(), "state": "stopping" if self._ending else "running"}]
        down = []
        for name, child in sorted(self.children.items()):
            if child.pid:
                state = "stopping" if child.stop else "running" if child.ready else "starting"
                up.append({"name": name, "pid": child.pid, "state": state})
            if name in ROLES and name not in self.settings.roles:
                down.append(_down(name, "unlisted", f"The {TITLES[name]} is not in DAEMON_LIST"))
            elif name in self._off:
                down.append(_down(name, "off", f"The {TITLES[name]} was turned off; condor_on starts it"))
            elif child.problem and self._wants(name):
                down.append(_down(name, "failed", child.problem))
        return {
            "role": "master",
            "pid": os.getpid(),
            "version": __version__,
            "started_at": self._started_at,
            "settled": self.started and self.is_settled(),
            "roles": up,
            "down": down,
            "warnings": self.settings.warnings,
        }

    def is_settled(self) -> bool:
        """Whether every wanted process answers, or is known not to start."""
        wanted = [child for child in self.children.values() if self._wants(child.name)]
        return not self._ending and all(child.problem or (child.ready and not child.stop) for child in wanted)

    def tend(self) -> float:
        """Act on every death, and start and stop what is due. Returns how soon to be called again."""
        now = time.monotonic()
        self._notice_deaths(now)
        if not self.started and not self._inherited and not self.failure:
            self.failure = next((child.problem for child in self.children.values() if child.problem), "")
            if self.failure:
                self.end(Haste.FAST)
        due = min([self._tend(child, now) for child in self.children.values()])
        if self.finished and self._starts_again:
            self._ending, self._starts_again = None, False
            self.turn_on(ROLES)
            due = now
        self.started = self.started or self.is_settled()
        self.changed.notify_all()
        return due - now

    def _wants(self, name: str) -> bool:
        if name in _ROLE_OF:
            # In a shared pool the access point's file agents come from the keeper of local jobs.
            served = [_ROLE_OF[name], *["ap"] * (name == "local-keeper" and bool(self._folders.account))]
            roles = [self.children[each] for each in served]
            return any(role.pid or role.stop or self._wants(role.name) for role in roles)
        if self._ending:
            return False
        return self._local_wanted if name == "local" else name in self.settings.roles - self._off.keys()

    def _must_wait(self, child: Child) -> bool:
        if child.name == "local" and child.stop is Haste.PEACEFUL:
            return bool(self.children["ep"].stop)
        return any(self.children[name].stop for name in _STOPS_AFTER.get(child.name, ()))

    def _tend(self, child: Child, now: float) -> float:
        retiring = child.name == "ep" and child.stop is Haste.PEACEFUL
        if not child.pid:
            # One that died before its turn to stop comes back, because jobs still depend on it.
            if child.problem or not (retiring or self._must_wait(child)):
                child.stop = None
            if not (child.stop or self._wants(child.name)):
                return math.inf
            if now >= child.start_at:
                child.start(now)
            return now if child.pid else child.start_at
        if not child.ready:
            child.probe()
        if not child.stop and not self._wants(child.name):
            child.stop = Haste.FAST if child.is_keeper else self._off.get(child.name, Haste.GRACEFUL)
            return now
        due = math.inf if child.ready else now + _PROBE_SECONDS
        if not child.stop or self._must_wait(child):
            return due
        if not retiring:
            return min(due, self._press(child, max(child.stop, Haste.GRACEFUL), now))
        if child.ready and not child.told:
            child.told = Haste.PEACEFUL
            retirement = threading.Thread(target=self._retire, daemon=True)
            retirement.start()
            self.retirement = retirement
        return due

    def _press(self, child: Child, haste: Haste, now: float) -> float:
        """Tell it to stop, and more urgently each time that it takes too long."""
        patience = self.settings.patience_seconds
        if child.told and now >= child.told_at + patience.get(child.told, math.inf):
            haste = max(haste, Haste(child.told + 1))
        if not child.told or haste > child.told:
            self._folders.log(f"Stopping {child.name}: {haste.name.lower()}")
            child.told, child.told_at = haste, now
            child.signal_stop(haste)
        return child.told_at + patience.get(child.told, math.inf)

    def _retire(self) -> None:
        from kuntur.client.connection import Connection

        try:
            with suppress(Unreachable):  # it is told again when it is back
                Connection(self.settings.config, "ep", start=False).call("POST", "/v1/retire", {})
        except KunturError as error:
            self._folders.log(f"The execution point will not retire: {error}")

    def _notice_deaths(self, now: float) -> None:
        codes: dict[int, int | None] = {
            child.pid: None
            for child in self.children.values()
            if child.pid and child.adopted and not processes.is_running(child.pid)
        }
        codes |= processes.reap()
        for child in self.children.values():
            if child.pid is None or child.pid not in codes:
                continue
            code = codes[child.pid]
            if code == 0 and child.told:
                child.stop = None
            elif code == 0 and child.name == "local":
                self._local_wanted = False
            child.ended(code, now, self.settings.backoff_seconds_max)
            if child.is_keeper:
                self.kill_strays()

    def kill_strays(self) -> None:
        """What a dead keeper or role leaves behind comes to the master."""
        known = {child.pid for child in self.children.values()}
        strays = [pid for pid in processes.children(os.getpid()) if pid not in known]
        processes.send(list(processes.family(strays)), signal.SIGKILL)


def _down(name: str, state: str, reason: str) -> dict[str, str]:
    return {"name": name, "state": state, "reason": reason}
