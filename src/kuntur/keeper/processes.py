"""Trees of processes, as /proc shows them. Any of them may vanish at any moment."""

import ctypes
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

libc = ctypes.CDLL(None, use_errno=True)

# Without CONFIG_PROC_CHILDREN, finding a process's children takes a look at every process.
KERNEL_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_READ_BYTES = 8192
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


class Reading(NamedTuple):
    """The times include those of the children that the process has reaped."""

    user_seconds: float
    system_seconds: float
    resident_kib: int
    peak_resident_kib: int
    image_kib: int


def allow_forks_beside_threads() -> None:
    """For a process whose children only exec. From Python 3.15, PYTHONWARNINGS could make fork raise."""
    warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning)


def adopt_orphans() -> None:
    """Make this process, not init, the parent of any descendant whose own parent dies."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def signal_when_orphaned(signal: int) -> None:
    """Have the kernel send this process a signal when its parent dies. An exec does not undo it."""
    _prctl(_PR_SET_PDEATHSIG, signal)


def reap() -> dict[int, int]:
    """The exit code of each child that has ended, negative for a signal, by pid."""
    codes = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return codes


def every_process() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def children(pid: int, thread: int | None = None) -> list[int]:
    """The children of a process. Naming a thread may leave out those of its other threads."""
    if not KERNEL_LISTS_CHILDREN:
        parent = [b"%d" % pid]
        return [other for other in every_process() if _stat(other)[1:2] == parent]
    try:
        threads = [str(thread)] if thread else os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(child) for each in threads for child in read(f"/proc/{pid}/task/{each}/children").split()]


class Orphanage:
    """The kernel hands orphans to the main thread. If that starts nothing, one read shows there are none."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        path = f"/proc/{self._pid}/task/{self._pid}/children"
        self._list = os.open(path, os.O_RDONLY) if KERNEL_LISTS_CHILDREN else None

    def pids(self) -> list[int]:
        """Every orphan, and perhaps other children too."""
        if self._list is not None and not os.pread(self._list, 1, 0):
            return []
        return children(self._pid, thread=self._pid)


class OwnPeak:
    """The most memory that this process has had. `getrusage` would count its parent's too."""

    def __init__(self) -> None:
        self._kib = 0

    def is_below(self, kib: int) -> bool:
        if self._kib < kib and (reading := measure(os.getpid())):  # it only grows, so is seldom read
            self._kib = reading.peak_resident_kib
        return self._kib < kib


def family(roots: Iterable[int]) -> Iterator[int]:
    """These processes and their descendants. Each is yielded before its children are looked for."""
    waiting = list(roots)
    while waiting:
        pid = waiting.pop()
        yield pid
        waiting += children(pid)


def ancestors(pid: int) -> list[int]:
    found = []
    while pid := int((_stat(pid)[1:2] or [b"0"])[0]):
        found.append(pid)
    return found


def working_copy(pid: int) -> int:
    """The child that has the same command line, or else the process itself."""
    line = read(f"/proc/{pid}/cmdline")
    return next((child for child in children(pid) if read(f"/proc/{child}/cmdline") == line), pid)


def send(pids: Iterable[int], signal: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal)


def measure(pid: int) -> Reading | None:
    stat = _stat(pid)
    if not stat:
        return None
    user, system, reaped_user, reaped_system = map(int, stat[11:15])
    lines = read(f"/proc/{pid}/status").split(b"\n")
    kib = {line.split()[0]: int(line.split()[1]) for line in lines if line.startswith(b"Vm")}
    return Reading(
        user_seconds=(user + reaped_user) / TICKS_PER_SECOND,
        system_seconds=(system + reaped_system) / TICKS_PER_SECOND,
        resident_kib=kib.get(b"VmRSS:", 0),
        peak_resident_kib=kib.get(b"VmHWM:", 0),
        image_kib=kib.get(b"VmSize:", 0),
    )


def own_share_kib(pid: int) -> int:
    """Its memory, with pages that several processes share divided among them, and files left out."""
    shares = re.findall(rb"(?m)^Pss_(?:Anon|Shmem): +([0-9]+)", read(f"/proc/{pid}/smaps_rollup"))
    shares = shares or re.findall(rb"(?m)^Rss(?:Anon|Shmem):\s+([0-9]+)", read(f"/proc/{pid}/status"))
    return sum(map(int, shares))


def soft_limit(pid: int, limit: int) -> int:
    """-1 if there is none, or no such process."""
    found = re.findall(rb"(?m)^Max [a-z ]+? +([0-9]+|unlimited) ", read(f"/proc/{pid}/limits"))
    return int(found[limit]) if limit < len(found) and found[limit].isdigit() else -1


def real_uid(pid: int) -> int | None:
    found = re.search(rb"(?m)^Uid:\s+([0-9]+)", read(f"/proc/{pid}/status"))
    return int(found[1]) if found else None


def is_running(pid: int) -> bool:
    return _stat(pid)[:1] not in ([], [b"Z"], [b"X"])


def start_ticks(pid: int) -> int | None:
    """When the process began, which tells it from a later one with the same number."""
    stat = _stat(pid)
    return int(stat[19]) if stat else None


def _prctl(option: int, value: int) -> None:
    if libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))):
        raise OSError(ctypes.get_errno(), f"this kernel lacks prctl option {option}")


def _stat(pid: int) -> list[bytes]:
    """The fields after the command's name, which may hold anything."""
    return read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def read(path: str) -> bytes:
    """With half the system calls of `open`."""
    try:
        descriptor, content = os.open(path, os.O_RDONLY), b""
        try:
            while piece := os.read(descriptor, _READ_BYTES):
                content += piece
        finally:
            os.close(descriptor)
    except OSError:
        return b""
    return content
