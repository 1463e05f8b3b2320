"""Carrying out a job's Chirp commands. The execution point speaks the protocol, and keeps its open files."""

import errno
import os
import shutil
from collections.abc import Callable
from typing import Any

from aiohttp import web

from kuntur.ap.files.exchange import Caller, Exchange
from kuntur.classad import ParseError, parse_stored, unparse
from kuntur.model.errors import Refused
from kuntur.transfer.faults import Fault, os_error
from kuntur.transfer.parcel import CHUNK_BYTES, open_regular
from kuntur.transfer.requests import Answer, Chirp, decode, encode
from kuntur.transfer.unpacking import sync_descriptor

OPEN_FLAGS = {"c": os.O_CREAT, "t": os.O_TRUNC, "x": os.O_EXCL}


async def on_chirp(exchange: Exchange, request: web.Request) -> web.Response:
    caller = exchange.caller(request)
    line, _, data = (await request.read()).partition(b"\n")
    chirp = decode(line, Chirp)
    try:
        if chirp.command in _ON_FILES:
            _require(caller, "WantRemoteIO")
            paths = [os.path.join(caller.plan.iwd, path) for path in chirp.paths]
            arguments = [*paths, *chirp.arguments, *([data] if chirp.command == "write" else [])]
            result = await exchange.agent.run(_ON_FILES[chirp.command], *arguments)
        else:
            result = await _on_job(exchange, caller, chirp.command, *map(str, chirp.arguments))
    except OSError as error:
        return _answer(Answer(Fault(str(error.strerror), error.errno or errno.EIO)))
    except (ParseError, TypeError, ValueError, OverflowError) as error:
        return _answer(Answer(Fault(str(error), errno.EINVAL)))
    except Refused as refusal:
        return _answer(Answer(Fault(str(refusal), errno.EACCES)))
    return _answer(Answer(), result) if isinstance(result, bytes) else _answer(Answer(value=result))


def _answer(answer: Answer, data: bytes = b"") -> web.Response:
    return web.Response(body=encode(answer) + b"\n" + data)


def _require(caller: Caller, switch: str) -> None:
    """Each kind of command has its own attribute, for which want_io_proxy stands in."""
    ad = caller.plan.ad
    if not ad.boolean(switch, ad.boolean("WantIOProxy")):
        raise os_error(errno.EACCES)


async def _on_job(
    exchange: Exchange, caller: Caller, command: str, subject: str, value: str = ""
) -> str | None:
    if not command.endswith("_delayed"):
        _require(caller, "WantRemoteUpdates")
    match command.removesuffix("_delayed"):
        case "get_job_attr":
            stored = caller.plan.ad.lookup(subject.lower())
            return "UNDEFINED" if stored is None else unparse(stored, old=True)
        case "set_job_attr":
            await exchange.host.edit(caller.attempt.job, {subject: parse_stored(value, old=True)})
        case "ulog":
            await exchange.host.log(caller.attempt, subject)
        case _:
            raise os_error(errno.EINVAL)
    return None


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


_ON_FILES: dict[str, Callable[..., Any]] = {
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
