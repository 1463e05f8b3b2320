"""The Chirp commands that touch files at the access point."""

import errno
import os
import shutil
from collections.abc import Callable
from typing import Any

from kuntur.model.files import sync_descriptor
from kuntur.transfer.faults import os_error
from kuntur.transfer.parcel import CHUNK_BYTES, open_regular
from kuntur.transfer.requests import Answer, Chirp, encode

OPEN_FLAGS = {"c": os.O_CREAT, "t": os.O_TRUNC, "x": os.O_EXCL}


def carry_out(chirp: Chirp, iwd: str, data: bytes) -> bytes:
    """Returns the answer as it is sent: a line, then any bytes that were read."""
    paths = [os.path.join(iwd, path) for path in chirp.paths]
    try:
        result = ON_FILES[chirp.command](
            *paths, *chirp.arguments, *([data] if chirp.command == "write" else [])
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise os_error(errno.EINVAL, str(error)) from None
    if isinstance(result, bytes):
        return encode(Answer()) + b"\n" + result
    return encode(Answer(value=result)) + b"\n"


def _open(path: str, letters: str, mode: int) -> list[int]:
    flags = (os.O_RDWR if "r" in letters else os.O_WRONLY) if "w" in letters else os.O_RDONLY
    flags |= sum(flag for letter, flag in OPEN_FLAGS.items() if letter in letters)
    descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY, mode & 0o777)
    try:
        return _fields(os.fstat(descriptor))
    finally:
        os.close(descriptor)


def _read(path: str, offset: int, length: int) -> bytes:
    descriptor, _ = open_regular(path)
    try:
        return os.pread(descriptor, min(length, CHUNK_BYTES), offset)
    finally:
        os.close(descriptor)


def _write(path: str, offset: int | None, data: bytes) -> None:
    """Appends if there is no offset."""
    flags = os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY | (os.O_APPEND if offset is None else 0)
    with open(os.open(path, flags), "wb") as file:
        if offset:
            file.seek(offset)
        file.write(data)


def _sync(path: str) -> None:
    descriptor, _ = open_regular(path)
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def _fields(status: os.stat_result) -> list[int]:
    return [
        status.st_dev, status.st_ino, status.st_mode, status.st_nlink, status.st_uid, status.st_gid,
        status.st_rdev, status.st_size, status.st_blksize, status.st_blocks,
        int(status.st_atime), int(status.st_mtime), int(status.st_ctime),
    ]  # fmt: skip


def _statfs(path: str) -> list[int]:
    status = os.statvfs(path)
    return [
        0,
        status.f_bsize,
        status.f_blocks,
        status.f_bfree,
        status.f_bavail,
        status.f_files,
        status.f_ffree,
    ]


def _names(path: str) -> list[str]:
    return sorted(os.listdir(path))


def _long_names(path: str) -> list[tuple[str, list[int]]]:
    return [(name, _fields(os.lstat(os.path.join(path, name)))) for name in _names(path)]


def _access(path: str, mode: int) -> None:
    os.stat(path)
    if not os.access(path, mode & 0o7):
        raise os_error(errno.EACCES)


ON_FILES: dict[str, Callable[..., Any]] = {
    "open": _open,
    "read": _read,
    "write": _write,
    "fsync": _sync,
    "stat": lambda path: _fields(os.stat(path)),
    "lstat": lambda path: _fields(os.lstat(path)),
    "statfs": _statfs,
    "getdir": _names,
    "getlongdir": _long_names,
    "access": _access,
    "readlink": os.readlink,
    "rename": os.rename,
    "link": os.link,
    "symlink": lambda path, target: os.symlink(target, path),
    "unlink": os.unlink,
    "mkdir": os.mkdir,
    "rmdir": os.rmdir,
    "rmall": shutil.rmtree,
    "chmod": os.chmod,
    "chown": os.chown,
    "lchown": os.lchown,
    "truncate": os.truncate,
    "utime": lambda path, accessed, modified: os.utime(path, (accessed, modified)),
}
