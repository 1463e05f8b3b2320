"""The first process of a standard universe job: checkpointer.py run CRIU SANDBOX PROGRAM [ARGUMENT...]

It starts the program, or restores it from the sandbox, and checkpoints it there on a signal to leave.
All of that happens in namespaces of the job's own. So CRIU needs no root and a forged checkpoint gains
nothing; the program's process ids are free on any machine; and its sandbox is always at the same path.

It is run as a script, and imports only the standard library.
"""

import contextlib
import ctypes
import os
import resource
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import NoReturn

SANDBOX = "/tmp"
IMAGES = "_condor_criu"
COMPLAINT = ".launch/complaint"
"""Why there is no checkpoint, or no program."""

_SIGNAL = ".launch/signal"
_LEAVE = {signal.SIGTERM, signal.SIGTSTP}
_HEARD = {signal.SIGCHLD, *_LEAVE}
_NEW_MOUNTS, _NEW_USERS, _NEW_PIDS = 0x20000, 0x10000000, 0x20000000
_BIND, _RECURSIVE, _PRIVATE, _HARMLESS = 0x1000, 0x4000, 0x40000, 0xE
_FIRST_PID = 1000
"""Of the program. Those below are left for CRIU, while it restores."""

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: object) -> None:
    if getattr(_libc, name)(*arguments):
        raise OSError(f"{name}: {os.strerror(ctypes.get_errno())}")


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def _isolate(sandbox: str) -> None:
    """Returns as process 1. The caller stays outside, to pass signals in and the way it ended out."""
    uid, gid = os.geteuid(), os.getegid()
    _call("unshare", _NEW_USERS | _NEW_MOUNTS | _NEW_PIDS)
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"0 {uid} 1")
    _write("/proc/self/gid_map", f"0 {gid} 1")
    if inner := os.fork():
        _end_as(_outlive(inner, lambda: os.kill(inner, signal.SIGTERM)))
    _call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    _call("mount", b"proc", b"/proc", b"proc", _HARMLESS, None)
    streams = [os.readlink(f"/proc/self/fd/{number}").replace(sandbox, SANDBOX) for number in range(3)]
    _call("mount", os.fsencode(sandbox), SANDBOX.encode(), None, _BIND, None)
    os.chdir(SANDBOX)
    os.makedirs(os.path.dirname(COMPLAINT), exist_ok=True)
    for number, path in enumerate(streams):  # CRIU knows only files that were opened in here
        opened = os.open(
            path if os.path.exists(path) else os.devnull, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY
        )
        os.dup2(opened, number)
        os.close(opened)


def _outlive(pid: int, on_leave: Callable[[], object]) -> int:
    """The exit code of that child, negative for a signal."""
    while True:
        if signal.sigwait(_HEARD) in _LEAVE:
            on_leave()
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == pid:
                    return os.waitstatus_to_exitcode(ended[1])


def _end_as(code: int) -> NoReturn:
    """Process 1 cannot signal itself, so it leaves word in the sandbox."""
    with contextlib.suppress(FileNotFoundError), open(_SIGNAL) as file:
        code = -int(file.read())
    if code < 0:
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), -code)
    os._exit(code)


def _start(argv: list[str]) -> int:
    _write("/proc/sys/kernel/ns_last_pid", str(_FIRST_PID - 1))
    defaults = (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        return os.posix_spawn(argv[0], argv, os.environ, setsid=True, setsigmask=(), setsigdef=defaults)
    except OSError as error:
        raise OSError(f"Failed to execute '{argv[0]}': {error.strerror}") from None


def _criu(criu: str, verb: str, folder: str, *options: str) -> None:
    work = os.path.abspath(os.path.dirname(COMPLAINT))
    command = [criu, verb, "--unprivileged", "--no-default-config", "--file-locks", "--images-dir", folder]
    command += ["--work-dir", work, "--log-file", "criu.log", *options]
    with open(f"{work}/criu.log", "w+", errors="replace") as log:
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={}).returncode:
            log.seek(0)
            errors = [line.partition("): ")[2] or line for line in log if "Error" in line]
            raise OSError(f"CRIU could not {verb} the program: {' '.join(errors[-3:])}")


def _dump(criu: str) -> None:
    """This kills the program."""
    partial = f"{os.path.dirname(COMPLAINT)}/partial"
    os.mkdir(partial)
    _criu(criu, "dump", partial, "--tree", str(_FIRST_PID), "--ghost-limit", "1G")
    os.rename(partial, IMAGES)


def _restore(criu: str) -> int:
    _criu(criu, "restore", IMAGES, "--restore-detached", "--skip-file-rwx-check")
    shutil.rmtree(IMAGES)
    return _FIRST_PID


def _run(criu: str, argv: list[str]) -> int:
    pid = _restore(criu) if os.path.exists(IMAGES) else _start(argv)
    code = _outlive(pid, lambda: None if os.path.exists(IMAGES) else _dump(criu))
    if code < 0:
        _write(_SIGNAL, str(-code))
    return max(code, 0)


def _test(criu: str) -> int:
    pid = _start(["/bin/sleep", "60"])
    _dump(criu)
    os.waitpid(pid, 0)
    os.kill(_restore(criu), signal.SIGKILL)
    return 0


def main(verb: str, criu: str, sandbox: str, *argv: str) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, _HEARD)
    os.chdir(sandbox)
    errors = os.dup(2)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_SIGNAL)
    try:
        _isolate(sandbox)
        return _test(criu) if verb == "test" else _run(criu, list(argv))
    except OSError as error:
        if verb == "test":
            os.write(errors, str(error).encode(errors="replace"))
        else:
            _write(COMPLAINT, str(error))
        return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
