"""The mark by which a process is known to be a job's, wherever it has gone in the tree.

A mark is a huge soft value of a resource limit that restrains nothing. It is inherited across fork,
exec, setsid and an emptied environment, and is read in one system call. Its upper half names the
keeper, so the jobs of a dead keeper can be found without any record on disk.
"""

import os
import resource
import signal
import time
import zlib

from kuntur.keeper import cgroups, processes

_RLIMIT_LOCKS = 10  # which Linux has ignored since 2.4.25
_UNLIMITED = resource.RLIM_INFINITY
_LIMIT = _RLIMIT_LOCKS if resource.getrlimit(_RLIMIT_LOCKS)[1] == _UNLIMITED else resource.RLIMIT_RTTIME
_PID_NAMESPACE = os.stat("/proc/self/ns/pid").st_ino  # a pool in a container may have the same socket path
_SERIAL_BITS = 30
_DYING_SECONDS_MAX = 5.0


def keeper_at(socket_path: str) -> int:
    return 1 << 32 | zlib.crc32(os.fsencode(socket_path), _PID_NAMESPACE)


def make(keeper: int, serial: int) -> int:
    return keeper << _SERIAL_BITS | serial % (1 << _SERIAL_BITS)


def wear(mark: int) -> None:
    """Mark this process, and so the children that it starts from now on."""
    resource.setrlimit(_LIMIT, (mark, _UNLIMITED))


def of(pid: int) -> int:
    try:
        return resource.prlimit(pid, _LIMIT)[0]
    except PermissionError:  # another user's, which in a container even root may not ask about
        return processes.soft_limit(pid, _LIMIT)
    except OSError:
        return _UNLIMITED


def end_jobs(socket_path: str) -> None:
    """Kill whatever is left of the jobs of the keeper at that socket, and see it and its cgroups gone."""
    keeper = keeper_at(socket_path)
    deadline = time.monotonic() + _DYING_SECONDS_MAX
    while time.monotonic() < deadline:
        marked = [pid for pid in processes.every_process() if of(pid) >> _SERIAL_BITS == keeper]
        living = {pid for pid in processes.family(marked) if processes.is_running(pid)} - {os.getpid()}
        if not living:
            break
        processes.send(living, signal.SIGKILL)
        time.sleep(0.002)
    cgroups.remove_leftovers(keeper)
