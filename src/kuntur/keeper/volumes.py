"""A file system for each job, on a loop device. The keeper runs this as root, once for each request.

Its standard input is a connection from the role, which sends a line of JSON: a folder, and either a volume to
make there or the volumes to remove. It is answered with a line, which is empty or says what went wrong.

The folder is root's own, inside one of the role's, so no user can swap a path under it. A volume's file has
no name once it is mounted, so its space is free again as soon as it is unmounted, even by a reboot.
"""

import errno
import fcntl
import json
import os
import subprocess
import sys
from contextlib import suppress

from kuntur.keeper import privilege
from kuntur.model.service import service_uid

_TOOLS = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_FILE = ".image"


def _enter(path: str) -> None:
    flags = os.O_RDONLY | os.O_DIRECTORY
    parent, name = os.open(os.path.dirname(path), flags), os.path.basename(path)
    if service_uid() not in (None, os.fstat(parent).st_uid) or not name.startswith("volumes_"):
        raise OSError(errno.EPERM, f"{path} is no folder of volumes in one of the service account's")
    with suppress(FileExistsError):
        os.mkdir(name, 0o755, dir_fd=parent)
    folder = os.open(name, flags | os.O_NOFOLLOW, dir_fd=parent)
    status = os.fstat(folder)
    if status.st_uid or status.st_mode & 0o022:
        raise OSError(errno.EPERM, f"{path} is not root's alone")
    fcntl.flock(folder, fcntl.LOCK_EX)
    os.fchdir(folder)


def _run(*command: str) -> None:
    done = subprocess.run(command, env=_TOOLS, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise OSError(errno.EIO, f"{command[0]} failed: {done.stderr}")


def _make(name: str, size_kb: int, uid: int) -> None:
    if not name.replace("_", "").replace(".", "").isalnum() or name.startswith("."):
        raise OSError(errno.EINVAL, f"{name!r} is no name for a volume")
    owner = 0 if service_uid() is None else privilege.check(uid)
    try:
        with open(os.open(_FILE, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            os.posix_fallocate(file.fileno(), 0, size_kb << 10)
        options = f"nodiscard,lazy_itable_init=1,root_owner={owner}:0"
        _run(
            "mkfs.ext4",
            "-qF",
            "-m0",
            "-b4096",
            "-i8192",
            "-O^has_journal,^resize_inode",
            "-E",
            options,
            _FILE,
        )
        os.mkdir(name, 0o700)
        _run("mount", "--no-canonicalize", "-o", "loop,noinit_itable,nosuid,nodev", _FILE, f"./{name}")
        os.chmod(name, 0o700)
    finally:
        os.unlink(_FILE)


def _remove(name: str) -> None:
    if name == _FILE:  # a request was cut short
        os.unlink(name)
        return
    if os.path.ismount(name):
        _run("umount", "--no-canonicalize", "--lazy", f"./{name}")
    os.rmdir(name)


def main() -> None:
    complaint = ""
    try:
        request = json.loads(sys.stdin.readline())
        os.umask(0o022)
        _enter(request["folder"])
        if "make" in request:
            _make(*request["make"])
        for name in set(os.listdir()).intersection(request.get("remove", ())):
            _remove(name)
    except (OSError, ValueError) as error:
        complaint = " ".join(str(getattr(error, "strerror", None) or error).split())
    os.write(0, os.fsencode(complaint + "\n"))


if __name__ == "__main__":
    main()
