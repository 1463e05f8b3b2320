"""A cgroup for each job that has limits, directly beneath the one that the pool was started in."""

import errno
import functools
import glob
import os
import re
import time
from contextlib import suppress
from typing import NamedTuple

from kuntur.keeper import processes
from kuntur.keeper.messages import Cause, Limits

_DAEMONS = "kuntur-daemons"
"""In v2 only a leaf may hold processes, so the pool's own move into one."""
_MASTER = os.getppid()  # later it may be init
_V1_CONTROLLERS = ("memory", "cpu", "cpuacct")
_CPU_WEIGHT_MAX, _CPU_SHARES_MAX = 10_000, 262_144
_ABANDONED_SECONDS = 60
_NEAR_THE_LIMIT = 0.98


class Home(NamedTuple):
    """Where jobs' cgroups go."""

    folders: dict[str, str]
    """By controller. In v2 they are all the same."""
    is_v2: bool


class Cgroup:
    def __init__(self, home: Home, name: str, limits: Limits) -> None:
        """Raises OSError. A controller other than that of memory is done without if it cannot be had."""
        self._is_v2 = home.is_v2
        self._folders = {controller: f"{folder}/{name}" for controller, folder in home.folders.items()}
        self._limit_bytes = limits.memory_mb << 20
        os.mkdir(self._folders["memory"])
        try:
            for folder in self._folders.values():
                with suppress(OSError):
                    os.mkdir(folder)
            self._set(limits)
        except OSError:
            self.remove()
            raise

    def _set(self, limits: Limits) -> None:
        cpus, size = max(1, limits.cpus), self._limit_bytes
        if self._is_v2:
            limit, no_swap = ("memory.max", size), ("memory.swap.max", 0)
            wishes = [("cpu.weight", min(100 * cpus, _CPU_WEIGHT_MAX)), ("memory.oom.group", 1)]
        else:
            limit, no_swap = ("memory.limit_in_bytes", size), ("memory.memsw.limit_in_bytes", size)
            wishes = [("cpu.shares", min(1024 * cpus, _CPU_SHARES_MAX))]
        if size:
            _write(self._path(limit[0]), limit[1])
            wishes += [] if limits.may_swap else [no_swap]
        for name, value in wishes:
            with suppress(OSError):
                _write(self._path(name), value)

    def join(self) -> None:
        """For the child. If it cannot, `members` shows that, and the job is polled instead."""
        for folder in set(self._folders.values()):
            with suppress(OSError):
                _write(f"{folder}/cgroup.procs", 0)

    def members(self) -> list[int]:
        return list(map(int, processes.read(f"{self._folders['memory']}/cgroup.procs").split()))

    def kill(self) -> None:
        """At one stroke, where the kernel can, so that no fork outruns it."""
        with suppress(OSError):
            _write(f"{self._folders['memory']}/cgroup.kill", 1)

    def cpu_seconds(self) -> tuple[float, float]:
        """In user mode and in the kernel."""
        if self._is_v2:
            used = self._table("cpu.stat")
            return used.get("user_usec", 0) / 1e6, used.get("system_usec", 0) / 1e6
        used = self._table("cpuacct.stat")
        return used.get("user", 0) / processes.TICKS_PER_SECOND, used.get(
            "system", 0
        ) / processes.TICKS_PER_SECOND

    def resident_kib(self) -> int:
        """Without the cache of files that are merely read or written."""
        used = self._table("memory.stat")
        names = (
            ("anon", "shmem", "file_mapped")
            if self._is_v2
            else ("total_rss", "total_shmem", "total_mapped_file")
        )
        own, shared, mapped = (used.get(name, 0) for name in names)
        return (own + max(shared, mapped)) >> 10

    def killing(self) -> Cause | None:
        """Why the kernel has killed a process in it, if it has."""
        events = self._table("memory.events" if self._is_v2 else "memory.oom_control")
        if not events.get("oom_kill"):
            return None
        if self._is_v2:
            was_over = bool(events.get("oom"))
        else:
            peak_bytes = int(processes.read(self._path("memory.max_usage_in_bytes")) or 0)
            was_over = peak_bytes >= _NEAR_THE_LIMIT * self._limit_bytes > 0
        return Cause.OVER_MEMORY if was_over else Cause.SHORT_OF_MEMORY

    def remove(self) -> bool:
        """False while a process is left in it."""
        return all([_remove(folder) for folder in set(self._folders.values())])  # noqa: C419

    def _path(self, name: str) -> str:
        return f"{self._folders.get(name.partition('.')[0], self._folders['memory'])}/{name}"

    def _table(self, name: str) -> dict[str, int]:
        pairs = re.findall(rb"(?m)^(\w+) ([0-9]+)$", processes.read(self._path(name)))
        return {key.decode(): int(value) for key, value in pairs}


def make(keeper: int, mark: int, limits: Limits) -> Cgroup | None:
    """None where this process may make none."""
    with suppress(OSError):
        if limits.cgroup and (home := _usable_home()):
            return Cgroup(home, f"{limits.cgroup.replace('/', '_')}-{keeper:x}-{mark & 0xFFFFFFFF:x}", limits)
    return None


def remove_leftovers(keeper: int) -> None:
    """Those of a keeper that has died, once its jobs have."""
    home = find_home()
    for folder in set(home.folders.values() if home else ()):
        for leftover in glob.glob(f"{glob.escape(folder)}/*-{keeper:x}-*"):
            _remove(leftover)


def find_home() -> Home | None:
    own: dict[str, str] = {}
    for line in os.fsdecode(processes.read("/proc/self/cgroup")).splitlines():
        _, controllers, path = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), path)
    folders = {}
    for fields in map(str.split, os.fsdecode(processes.read("/proc/self/mountinfo")).splitlines()):
        root, mounted_at, kind = fields[3].rstrip("/"), fields[4], fields[-3]
        for controller in {"cgroup": fields[-1].split(","), "cgroup2": [""]}.get(kind, []):
            if f"{own.get(controller)}/".startswith(f"{root}/"):
                folders[controller] = (mounted_at + own[controller].removeprefix(root)).rstrip("/")
    if "memory" in folders:
        return Home({name: folders[name] for name in _V1_CONTROLLERS if name in folders}, False)
    return Home({"memory": folders[""].removesuffix(f"/{_DAEMONS}")}, True) if "" in folders else None


@functools.cache
def _usable_home() -> Home | None:
    home = find_home()
    if home is None or not os.access(home.folders["memory"], os.W_OK):
        return None
    if home.is_v2:
        try:
            _enable_controllers(home.folders["memory"])
        except OSError:
            return None
    _remove_abandoned(home)
    return home


def _remove_abandoned(home: Home) -> None:
    """Those of pools that were killed whole, and never started again. The kernel keeps any that is in use."""
    for folder in set(home.folders.values()):
        for other in glob.glob(f"{glob.escape(folder)}/*-1{'[0-9a-f]' * 8}-*"):
            with suppress(OSError):
                if os.stat(other).st_mtime < time.time() - _ABANDONED_SECONDS:
                    os.rmdir(other)


def _enable_controllers(folder: str) -> None:
    switch = f"{folder}/cgroup.subtree_control"
    try:
        _write(switch, "+memory")
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        _vacate(folder)
        _write(switch, "+memory")
    with suppress(OSError):
        _write(switch, "+cpu")


def _vacate(folder: str) -> None:
    """Only a cgroup that was given to the pool is rearranged: it holds the pool, and what started that."""
    starters = processes.ancestors(os.getpid())
    ours = {*starters, *processes.family([_MASTER])}
    members = list(map(int, processes.read(f"{folder}/cgroup.procs").split()))
    if any(pid not in ours and os.getpid() not in processes.ancestors(pid) for pid in members):
        raise OSError(errno.EBUSY, "The cgroup has other programs in it")
    os.makedirs(f"{folder}/{_DAEMONS}", exist_ok=True)
    for pid in members:
        with suppress(ProcessLookupError):
            _write(f"{folder}/{_DAEMONS}/cgroup.procs", pid)


def _remove(folder: str) -> bool:
    for inner, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):
            os.rmdir(inner)
    return not os.path.exists(folder)


def _write(path: str, value: object) -> None:
    descriptor = os.open(path, os.O_WRONLY)
    try:
        os.write(descriptor, str(value).encode())
    finally:
        os.close(descriptor)
