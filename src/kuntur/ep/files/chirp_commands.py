"""Answering the commands of one Chirp connection, by asking the access point."""

import asyncio
import errno
import fnmatch
import itertools
import os
import stat
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from kuntur.ep.files.courier import value_of
from kuntur.ep.files.site import Site
from kuntur.transfer.chirp import code_of
from kuntur.transfer.faults import TransferError, os_error
from kuntur.transfer.parcel import CHUNK_BYTES
from kuntur.transfer.requests import Chirp, encode

OPEN_FILES_MAX = 256
READ_BYTES_MAX = 16 << 20
"""Of one `read`, whose answer must say how long it is. A client asks again for the rest."""
MODE, SIZE = 2, 7
"""Places in a file's status."""

PLAIN = {
    "rename": "pp", "link": "pp", "unlink": "p", "mkdir": "pn", "rmdir": "p", "rmall": "p", "access": "pn",
    "chmod": "pn", "chown": "pnn", "lchown": "pnn", "truncate": "pn", "utime": "pnn",
}  # fmt: skip
"""Commands that answer 0, with their paths and numbers."""


class OpenFile:
    """The access point holds nothing open, so that it can restart."""

    def __init__(self, path: str, letters: str) -> None:
        self.path, self.letters = path, letters
        self.offset = 0


class Conversation:
    def __init__(
        self, site: Site, delayed: set[str], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._site, self._delayed = site, delayed
        self._reader, self._writer = reader, writer
        self._files: dict[int, OpenFile] = {}

    async def answer(self, words: list[str]) -> None:
        command, *arguments = words or [""]
        try:
            if command in PLAIN:
                await self._plain(command, arguments)
            else:
                do: Callable[..., Awaitable[None]] = getattr(self, f"_do_{command}")
                await do(*arguments)
        except TransferError as error:
            self._say(code_of(error.fault.errno))
        except ConnectionError:
            raise
        except OSError as error:
            self._say(code_of(error.errno))
        except (AttributeError, TypeError, ValueError):  # no such command, or not with these words
            self._say(code_of(errno.EINVAL))
        await self._writer.drain()

    def _say(self, *numbers: int) -> None:
        self._writer.write(" ".join(map(str, numbers)).encode() + b"\n")

    def _give(self, content: str | bytes) -> None:
        data = os.fsencode(content)
        self._writer.write(b"%d\n%b" % (len(data), data))

    async def _request(self, chirp: Chirp, data: bytes = b"") -> tuple[Any, bytes]:
        courier, body = self._site.courier, encode(chirp) + b"\n" + data
        line, _, data = (await courier.insist(lambda: courier.exchange("chirp", body))).partition(b"\n")
        return value_of(line), data

    async def _on_job(self, command: str, *arguments: str) -> Any:
        return (await self._request(Chirp(command, [], list(arguments))))[0]

    async def _on_file(self, command: str, path: str, *arguments: str | int | None, data: bytes = b"") -> Any:
        _require(self._site.settings.chirp_io)
        value, data = await self._request(Chirp(command, [path], list(arguments)), data)
        return data if command == "read" else value

    async def _plain(self, command: str, arguments: list[str]) -> None:
        _require(self._site.settings.chirp_io)
        kinds = list(zip(PLAIN[command], arguments, strict=True))
        paths = [word for kind, word in kinds if kind == "p"]
        await self._request(Chirp(command, paths, [int(word) for kind, word in kinds if kind == "n"]))
        self._say(0)

    async def _do_version(self) -> None:
        self._say(2)

    async def _do_whoami(self, _: str = "") -> None:
        self._give(self._site.plan.ad.text("Owner"))

    async def _do_whoareyou(self, _: str, __: str = "") -> None:
        self._give("UNKNOWN")

    async def _do_get_job_attr(self, name: str) -> None:
        self._give(await self._on_job("get_job_attr", name))

    async def _do_set_job_attr(self, name: str, value: str) -> None:
        _require(self._site.settings.chirp_updates)
        await self._on_job("set_job_attr", name, value)
        self._say(0)

    async def _do_get_job_attr_delayed(self, name: str) -> None:
        self._check_delayed(name)
        self._give(await self._on_job("get_job_attr_delayed", name))

    async def _do_set_job_attr_delayed(self, name: str, value: str) -> None:
        """It is not delayed at all, since an edit is cheap."""
        self._check_delayed(name)
        if len(self._delayed | {name.lower()}) > self._site.settings.delayed_max:
            raise os_error(errno.EMFILE)
        await self._on_job("set_job_attr_delayed", name, value)
        self._delayed.add(name.lower())
        self._say(0)

    def _check_delayed(self, name: str) -> None:
        settings = self._site.settings
        _require(settings.chirp_delayed and self._site.plan.ad.boolean("WantDelayedUpdates", True))
        _require(any(fnmatch.fnmatchcase(name.lower(), pattern) for pattern in settings.delayed_patterns))

    async def _do_ulog(self, text: str) -> None:
        _require(self._site.settings.chirp_updates)
        await self._on_job("ulog", text)
        self._say(0)

    async def _do_stat(self, path: str) -> None:
        self._status(0, await self._on_file("stat", path))

    async def _do_lstat(self, path: str) -> None:
        self._status(0, await self._on_file("lstat", path))

    async def _do_statfs(self, path: str) -> None:
        self._status(0, await self._on_file("statfs", path))

    async def _do_fstat(self, descriptor: str) -> None:
        await self._do_stat(self._file(descriptor).path)

    def _status(self, result: int, fields: list[int]) -> None:
        self._say(result)
        self._say(*fields)

    async def _do_getdir(self, path: str) -> None:
        self._give("".join(f"{name}\n" for name in await self._on_file("getdir", path)))

    async def _do_getlongdir(self, path: str) -> None:
        entries = await self._on_file("getlongdir", path)
        self._give("".join(f"{name}\n{' '.join(map(str, fields))}\n" for name, fields in entries))

    async def _do_readlink(self, path: str, _: str = "") -> None:
        self._give(await self._on_file("readlink", path))

    async def _do_symlink(self, target: str, path: str) -> None:
        await self._on_file("symlink", path, target)
        self._say(0)

    async def _do_getfile(self, path: str) -> None:
        fields = await self._on_file("open", path, "r", 0)
        if stat.S_ISDIR(fields[MODE]):
            raise os_error(errno.EISDIR)
        self._say(size := fields[SIZE])
        offset = 0
        while offset < size:
            try:
                data = await self._on_file("read", path, offset, size - offset)
            except TransferError:
                data = b""
            if not data:  # the length has been promised, so hanging up is the only way to say so
                raise ConnectionAbortedError
            self._writer.write(data)
            await self._writer.drain()
            offset += len(data)

    async def _do_putfile(self, path: str, mode: str, length: str) -> None:
        size = _count(length)
        await self._on_file("open", path, "wct", int(mode))
        self._say(0)
        await self._take(OpenFile(path, "w"), iter([(0, size)]))
        await self._on_file("fsync", path)
        self._say(size)

    async def _do_open(self, path: str, letters: str, mode: str) -> None:
        if len(self._files) >= OPEN_FILES_MAX:
            raise os_error(errno.EMFILE)
        fields = await self._on_file("open", path, letters, int(mode))
        descriptor = next(number for number in itertools.count(3) if number not in self._files)
        self._files[descriptor] = OpenFile(path, letters)
        self._status(descriptor, fields)

    async def _do_close(self, descriptor: str) -> None:
        self._file(descriptor)
        del self._files[int(descriptor)]
        self._say(0)

    async def _do_fsync(self, descriptor: str) -> None:
        await self._on_file("fsync", self._file(descriptor).path)
        self._say(0)

    async def _do_ftruncate(self, descriptor: str, length: str) -> None:
        await self._plain("truncate", [self._file(descriptor, "w").path, length])

    async def _do_lseek(self, descriptor: str, offset: str, whence: str) -> None:
        file = self._file(descriptor)
        size = (await self._on_file("stat", file.path))[SIZE] if int(whence) == os.SEEK_END else 0
        file.offset = _count(int(offset) + (file.offset if int(whence) == os.SEEK_CUR else size))
        self._say(file.offset)

    async def _do_read(self, descriptor: str, length: str) -> None:
        file = self._file(descriptor, "r")
        file.offset += await self._read(file, _runs(length, file.offset))

    async def _do_pread(self, descriptor: str, length: str, offset: str) -> None:
        await self._read(self._file(descriptor, "r"), _runs(length, offset))

    async def _do_sread(self, descriptor: str, length: str, offset: str, stride: str, skip: str) -> None:
        await self._read(self._file(descriptor, "r"), _runs(length, offset, stride, skip))

    async def _do_write(self, descriptor: str, length: str) -> None:
        file = self._files.get(int(descriptor))
        await self._do_pwrite(descriptor, length, file.offset if file else 0)
        self._file(descriptor).offset += int(length)

    async def _do_pwrite(self, descriptor: str, length: str, offset: str | int) -> None:
        await self._take(self._files.get(int(descriptor)), _runs(length, offset))
        self._say(int(length))

    async def _do_swrite(self, descriptor: str, length: str, offset: str, stride: str, skip: str) -> None:
        await self._take(self._files.get(int(descriptor)), _runs(length, offset, stride, skip))
        self._say(int(length))

    def _file(self, descriptor: str, letter: str = "") -> OpenFile:
        file = self._files.get(int(descriptor))
        if file is None or letter not in file.letters:
            raise os_error(errno.EBADF)
        return file

    async def _read(self, file: OpenFile, runs: Iterator[tuple[int, int]]) -> int:
        content = bytearray()
        for offset, length in _chunks(runs):
            data = await self._on_file("read", file.path, offset, length)
            content += data
            if len(data) < length or len(content) >= READ_BYTES_MAX:
                break
        self._give(bytes(content))
        return len(content)

    async def _take(self, file: OpenFile | None, runs: Iterator[tuple[int, int]]) -> None:
        """Reads all that the client sends even after a failure, or it would be taken for commands."""
        failure: Exception | None = None if file and "w" in file.letters else os_error(errno.EBADF)
        for offset, length in _chunks(runs):
            data = await self._reader.readexactly(length)
            if file and not failure:
                try:
                    await self._on_file(
                        "write", file.path, None if "a" in file.letters else offset, data=data
                    )
                except TransferError as error:
                    failure = error
        if failure:
            raise failure


def _require(allowed: bool) -> None:
    if not allowed:
        raise os_error(errno.EACCES)


def _count(word: str | int) -> int:
    if int(word) < 0:
        raise ValueError(word)
    return int(word)


def _runs(length: str, offset: str | int, stride: str = "0", skip: str = "0") -> Iterator[tuple[int, int]]:
    """The offsets and lengths of `length` bytes, taken `stride` at a time from every `skip`."""
    total, start, step = _count(length), _count(offset), _count(skip)
    run = _count(stride) or total or 1
    return ((start + index * step, min(run, total - done)) for index, done in enumerate(range(0, total, run)))


def _chunks(runs: Iterator[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for offset, length in runs:
        for done in range(0, length, CHUNK_BYTES):
            yield offset + done, min(CHUNK_BYTES, length - done)
