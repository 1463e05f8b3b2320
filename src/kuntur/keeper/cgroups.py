"""A cgroup for each job that has limits, directly beneath the one that the pool was started in."""

import errno
import functools
import glob
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
_UNTOUCHED_BYTES_MAX = 4 << 20
_SPARE_SECONDS = 0.5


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
        self.limits = limits
        self._limit_bytes = limits.memory_mb << 20
        self._cpu_seconds = self._earlier_cpu_seconds = (0.0, 0.0)
        self._doors = [] if home.is_v2 else _doors(home, name)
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

    @property
    def takes_threads(self) -> bool:
        """Whether it can be `entered`, which spares a child the need to `join`."""
        return bool(self._doors)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """With the calling thread inside, so that its child is born there. Not for the main thread.

        The keeper's memory goes by its main thread, and so is neither counted here nor killed for.
        """
        for way_in, _ in self._doors:
            with suppress(OSError):
                _write(way_in, 0)
        try:
            yield
        finally:
            for _, way_out in self._doors:
                os.write(way_out, b"0")

    def members(self) -> list[int]:
        listed = processes.read(f"{self._folders['memory']}/cgroup.procs").split()
        return [pid for pid in map(int, listed) if pid != os.getpid()]

    def kill(self) -> None:
        """At one stroke, where the kernel can, so that no fork outruns it."""
        with suppress(OSError):
            _write(f"{self._folders['memory']}/cgroup.kill", 1)

    def cpu_seconds(self) -> tuple[float, float]:
        """In user mode and in the kernel."""
        if self._is_v2:
            user, system = self._counts("cpu.stat", b"user_usec", b"system_usec")
        else:
            user, system = self._counts("cpuacct.stat", b"user", b"system")
        per_second, earlier = 1e6 if self._is_v2 else processes.TICKS_PER_SECOND, self._earlier_cpu_seconds
        self._cpu_seconds = user / per_second, system / per_second
        return self._cpu_seconds[0] - earlier[0], self._cpu_seconds[1] - earlier[1]

    def counts_memory_of(self, pids: set[int]) -> bool:
        """In v2 the controller can be taken away again, as systemd does when it restarts or reloads."""
        return pids.issubset(self.members()) and os.path.exists(self._path("memory.stat"))

    def resident_kib(self) -> int:
        """Without the cache of files that are merely read or written."""
        if self._is_v2:
            own, shared, mapped = self._counts("memory.stat", b"anon", b"shmem", b"file_mapped")
        else:
            names = b"total_rss", b"total_shmem", b"total_mapped_file"
            own, shared, mapped = self._counts("memory.stat", *names)
        return (own + max(shared, mapped)) >> 10

    def killing(self) -> Cause | None:
        """Why the kernel has killed a process in it, if it has."""
        events = "memory.events" if self._is_v2 else "memory.oom_control"
        kills, times_over = self._counts(events, b"oom_kill", b"oom")
        if not kills:
            return None
        was_over = (
            times_over if self._is_v2 else self._peak_bytes() >= _NEAR_THE_LIMIT * self._limit_bytes > 0
        )
        return Cause.OVER_MEMORY if was_over else Cause.SHORT_OF_MEMORY

    def renew(self) -> bool:
        """Make it ready for another job, unless one has left a trace that the next could tell."""
        self._earlier_cpu_seconds = self._cpu_seconds
        return 0 < self._peak_bytes() <= _UNTOUCHED_BYTES_MAX

    def remove(self) -> bool:
        """False while a process is left in it."""
        return all([_remove(folder) for folder in set(self._folders.values())])  # noqa: C419

    def _path(self, name: str) -> str:
        return f"{self._folders.get(name.partition('.')[0], self._folders['memory'])}/{name}"

    def _peak_bytes(self) -> int:
        name = "memory.peak" if self._is_v2 else "memory.max_usage_in_bytes"
        return int(processes.read(self._path(name)) or 0)

    def _counts(self, name: str, *keys: bytes) -> list[int]:
        words = processes.read(self._path(name)).split()
        return [int(words[words.index(key) + 1]) if key in words else 0 for key in keys]


class Cgroups:
    """Making and removing one costs more than running a brief job, so such a job's waits for the next."""

    def __init__(self, keeper: int) -> None:
        self._keeper = keeper
        self._spare: dict[Cgroup, float] = {}  # with the time at which each is to go, oldest first
        self._emptying: list[Cgroup] = []  # in which a process is stuck

    def take(self, mark: int, limits: Limits) -> Cgroup | None:
        """None where this process may make none."""
        for cgroup in reversed(self._spare):
            if cgroup.limits == limits:
                del self._spare[cgroup]
                return cgroup
        with suppress(OSError):
            if limits.cgroup and (home := _usable_home()):
                name = f"{limits.cgroup.replace('/', '_')}-{self._keeper:x}-{mark & 0xFFFFFFFF:x}"
                return Cgroup(home, name, limits)
        return None

    def give_back(self, cgroup: Cgroup, is_reusable: bool, now: float) -> float:
        """Returns when to call `expire`."""
        if is_reusable and cgroup.renew():
            self._spare[cgroup] = now + _SPARE_SECONDS
        else:
            self._remove(cgroup)
        return self.expire(now)

    def expire(self, now: float) -> float:
        """Returns when to call this again."""
        while self._spare:
            oldest, goes_at = next(iter(self._spare.items()))
            if goes_at > now:
                return goes_at + _SPARE_SECONDS
            del self._spare[oldest]
            self._remove(oldest)
        return math.inf

    def _remove(self, cgroup: Cgroup) -> None:
        self._emptying = [each for each in (*self._emptying, cgroup) if not each.remove()]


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


def _doors(home: Home, name: str) -> list[tuple[str, int]]:
    """In each hierarchy of v1, the file by which a thread enters, and a descriptor by which it leaves."""
    ways_out = {folder: _way_home(folder) for folder in home.folders.values()}
    if ways_out[home.folders["memory"]] is None:
        return []
    return [(f"{folder}/{name}/tasks", way) for folder, way in ways_out.items() if way is not None]


@functools.cache
def _way_home(folder: str) -> int | None:
    try:
        return os.open(f"{folder}/tasks", os.O_WRONLY)
    except OSError:
        return None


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
    with suppress(OSError):
        os.rmdir(folder)
        return True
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
