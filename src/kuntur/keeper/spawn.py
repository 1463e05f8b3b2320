"""The two ways of starting a job's process. In both, only the child touches the user's paths.

`quickly` shares the keeper's memory with the child until the exec, and so blocks its thread until
then. `carefully` copies the keeper, which takes a millisecond or two, but never blocks, can do
anything before the exec, and tells which step failed.
"""

import ctypes
import errno
import os
import resource
import signal
from contextlib import nullcontext
from typing import NoReturn

from kuntur.keeper import marks, privilege
from kuntur.keeper.cgroups import Cgroup
from kuntur.keeper.messages import Spawn, SpawnFailed, Step
from kuntur.keeper.processes import libc
from kuntur.model.service import service_uid

_READ = os.O_RDONLY | os.O_NOCTTY
_TRUNCATE = os.O_WRONLY | os.O_NOCTTY | os.O_CREAT | os.O_TRUNC
_APPEND = os.O_WRONLY | os.O_NOCTTY | os.O_CREAT | os.O_APPEND
_FILE_MODE = 0o666
_SETSIGDEF, _SETSIGMASK, _SETSID = 0x04, 0x08, 0x80
_SIGSET_BYTES = 128
_Opaque = ctypes.c_long * 128  # more room than any C library's spawn structures need
_LIBC_CAN_CHDIR = hasattr(libc, "posix_spawn_file_actions_addchdir_np")  # since glibc 2.29
_IS_SHARED = service_uid() is not None
_OWN_LIMITS = {limit: resource.getrlimit(limit) for limit in (resource.RLIMIT_CORE, resource.RLIMIT_STACK)}

_attributes = _Opaque()
libc.posix_spawnattr_init(_attributes)
libc.posix_spawnattr_setflags(_attributes, _SETSIGDEF | _SETSIGMASK | _SETSID)
libc.posix_spawnattr_setsigdefault(_attributes, b"\xff" * _SIGSET_BYTES)
libc.posix_spawnattr_setsigmask(_attributes, bytes(_SIGSET_BYTES))


def suits_quickly(request: Spawn, cgroup: Cgroup | None) -> bool:
    if _changes_user(request) or request.beside or (cgroup and not cgroup.takes_threads):
        return False
    paths = (request.executable, request.cwd, request.stdin, request.stdout, request.stderr)
    cut_short_in_c = b"\0" in b"".join((*paths, *request.argv, *request.env))
    return _LIBC_CAN_CHDIR and not request.nice and request.stack_bytes is None and not cut_short_in_c


def quickly(request: Spawn, mark: int, cgroup: Cgroup | None) -> int | None:
    """The child's pid, or None if the program did not start, for a reason that `carefully` can find.

    The child inherits its mark, umask and limits from the keeper's process, so no other thread
    may call this until the child exists.
    """
    actions = _Opaque()
    libc.posix_spawn_file_actions_init(actions)
    add_open = libc.posix_spawn_file_actions_addopen
    failed = libc.posix_spawn_file_actions_addchdir_np(actions, request.cwd)
    failed |= add_open(actions, 0, request.stdin, _READ, 0)
    failed |= add_open(actions, 1, request.stdout, _writing(request.append_stdout), _FILE_MODE)
    if request.stderr == request.stdout:
        failed |= libc.posix_spawn_file_actions_adddup2(actions, 1, 2)
    else:
        failed |= add_open(actions, 2, request.stderr, _writing(request.append_stderr), _FILE_MODE)
    pid = ctypes.c_int()
    argv, env = _strings(request.argv), _strings(request.env)
    _set_inherited(request, mark)
    with cgroup.entered() if cgroup else nullcontext():
        failed = failed or libc.posix_spawn(
            ctypes.byref(pid), request.executable, actions, _attributes, argv, env
        )
    libc.posix_spawn_file_actions_destroy(actions)
    return None if failed else pid.value


def carefully(request: Spawn, mark: int, cgroup: Cgroup | None) -> tuple[int, int]:
    """The child's pid, and a pipe for `read_report`, which turns readable at the exec or at a failure."""
    report, reporter = os.pipe()
    try:
        pid = os.fork()
        if not pid:
            _become(request, mark, cgroup, reporter)
    except OSError:
        os.close(report)
        raise
    finally:
        os.close(reporter)
    return pid, report


def read_report(request: Spawn, report: int) -> SpawnFailed | None:
    said = os.read(report, 64).decode().split()
    if not said:
        return None
    step = Step(said[0])
    paths = {
        Step.CWD: request.cwd,
        Step.STDIN: request.stdin,
        Step.STDOUT: request.stdout,
        Step.STDERR: request.stderr,
    }
    return SpawnFailed(request.key, step, int(said[1]), paths.get(step, request.executable))


def _become(request: Spawn, mark: int, cgroup: Cgroup | None, reporter: int) -> NoReturn:
    step = Step.FORK
    try:
        os.closerange(3, reporter)
        os.closerange(reporter + 1, os.sysconf("SC_OPEN_MAX"))
        os.setsid()
        if cgroup:
            cgroup.join()
        _set_inherited(request, mark)
        _set_limit(resource.RLIMIT_STACK, request.stack_bytes)
        os.nice(request.nice)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        if _changes_user(request):
            step = Step.USER
            privilege.become(request.uid)
        step = Step.CWD
        os.chdir(request.cwd)
        step = Step.STDIN
        os.dup2(os.open(request.stdin, _READ), 0)
        step = Step.STDOUT
        os.dup2(os.open(request.stdout, _writing(request.append_stdout), _FILE_MODE), 1)
        step = Step.STDERR
        if request.stderr == request.stdout:
            os.dup2(1, 2)
        else:
            os.dup2(os.open(request.stderr, _writing(request.append_stderr), _FILE_MODE), 2)
        step = Step.EXEC
        os.execve(request.executable, request.argv, dict(item.partition(b"=")[::2] for item in request.env))
    except (OSError, ValueError) as error:
        os.write(reporter, f"{step.value} {getattr(error, 'errno', errno.EINVAL)}".encode())
    finally:
        os._exit(127)


def _changes_user(request: Spawn) -> bool:
    return _IS_SHARED or request.uid is not None


def _set_inherited(request: Spawn, mark: int) -> None:
    marks.wear(mark)
    os.umask(request.umask & 0o777)
    _set_limit(resource.RLIMIT_CORE, request.core_bytes)


def _set_limit(limit: int, wanted: int | None) -> None:
    soft, hard = _OWN_LIMITS[limit]
    if wanted is not None:
        soft = hard if wanted < 0 or 0 <= hard < wanted else wanted
    resource.setrlimit(limit, (soft, hard))


def _writing(append: bool) -> int:
    return _APPEND if append else _TRUNCATE


def _strings(items: list[bytes]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * (len(items) + 1))(*items)
