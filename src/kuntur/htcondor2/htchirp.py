"""Chirp for a running job: its ad, its event log and the files of its access point."""

import errno
import os
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from kuntur.model.errors import KunturError
from kuntur.transfer.chirp import FILE_STATUS, FILE_SYSTEM_STATUS
from kuntur.transfer.chirp_client import PIECE_BYTES, ChirpClient

FilePath = str | os.PathLike[str]
_ACCESS = {"r": os.R_OK, "w": os.W_OK, "x": os.X_OK, "f": os.F_OK}


class HTChirp:
    """A connection, to be opened by `with` or `connect`. With no address, to this job's own execution point.

    Threads may share it. `remote` paths are the access point's, and start from the job's Iwd.
    """

    DEFAULT_MODE = 0o777

    class ChirpError(Exception): ...

    class NotAuthenticated(ChirpError): ...

    class NotAuthorized(ChirpError): ...

    class DoesntExist(ChirpError): ...

    class AlreadyExists(ChirpError): ...

    class TooBig(ChirpError): ...

    class NoSpace(ChirpError): ...

    class NoMemory(ChirpError): ...

    class InvalidRequest(ChirpError): ...

    class TooManyOpen(ChirpError): ...

    class Busy(ChirpError): ...

    class TryAgain(ChirpError): ...

    class BadFD(ChirpError): ...

    class IsDir(ChirpError): ...

    class NotDir(ChirpError): ...

    class NotEmpty(ChirpError): ...

    class CrossDeviceLink(ChirpError): ...

    class Offline(ChirpError): ...

    class UnknownError(ChirpError): ...

    _ERRORS = {
        errno.EACCES: NotAuthorized, errno.ENOENT: DoesntExist, errno.EEXIST: AlreadyExists,
        errno.EFBIG: TooBig, errno.ENOSPC: NoSpace, errno.ENOMEM: NoMemory, errno.EINVAL: InvalidRequest,
        errno.EMFILE: TooManyOpen, errno.EBUSY: Busy, errno.EAGAIN: TryAgain, errno.EBADF: BadFD,
        errno.EISDIR: IsDir, errno.ENOTDIR: NotDir, errno.ENOTEMPTY: NotEmpty, errno.EXDEV: CrossDeviceLink,
    }  # fmt: skip

    def __init__(
        self,
        host: str | None = None,
        port: int | None = None,
        auth: Sequence[str] = ("cookie",),
        cookie: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """There is no `timeout` by default, since a call waits for an access point that is restarting."""
        if "cookie" not in auth or (host and not (port and cookie)):
            raise ValueError("only cookie authentication is supported, and a host needs a port and a cookie")
        self._address = (host, int(port), cookie) if host and port and cookie else None
        self._timeout = timeout
        self._client: ChirpClient | None = None
        self._lock = threading.RLock()

    def connect(self, auth_method: str | None = None) -> None:
        with self._lock:
            self.disconnect()
            try:
                self._client = ChirpClient(self._address, self._timeout)
            except KunturError as error:
                raise self.Offline(str(error)) from None
            except OSError as error:
                raise self.NotAuthenticated(f"Chirp refused the cookie: {error}") from None

    def is_connected(self) -> bool:
        return self._client is not None

    def disconnect(self) -> None:
        with self._lock:
            if self._client:
                self._client.close()
                self._client = None

    def __enter__(self) -> Self:
        self.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self.disconnect()

    def get_job_attr(self, job_attribute: str) -> str:
        """The text of its expression."""
        return self._text("get_job_attr", job_attribute)

    def get_job_attr_delayed(self, job_attribute: str) -> str:
        return self._text("get_job_attr_delayed", job_attribute)

    def set_job_attr(self, job_attribute: str, attribute_value: object) -> None:
        """The value is read as an expression, so a string needs its quotes."""
        self._call("set_job_attr", job_attribute, str(attribute_value))

    def set_job_attr_delayed(self, job_attribute: str, attribute_value: object) -> None:
        self._call("set_job_attr_delayed", job_attribute, str(attribute_value))

    def ulog(self, text: str) -> None:
        self._call("ulog", text)

    def getfile(self, remote_file: FilePath, local_file: FilePath) -> int:
        with self._asking("getfile", remote_file) as client:
            pieces = client.content("getfile", os.fspath(remote_file))
            try:
                with open(local_file, "wb") as file:
                    return sum(map(file.write, pieces))
            finally:
                for _ in pieces:  # or what is left would be taken for the next answer
                    pass

    fetch = getfile

    def put(
        self, local_file: FilePath, remote_file: FilePath, flags: str = "wct", mode: int | None = None
    ) -> int:
        with open(local_file, "rb") as file, self._opened(remote_file, f"w{flags}", mode) as (client, number):
            pieces = iter(lambda: file.read(PIECE_BYTES), b"")
            size = sum(client.call("write", number, len(piece), data=piece) for piece in pieces)
            client.call("fsync", number)
        return size

    def putfile(self, local_file: FilePath, remote_file: FilePath, mode: int | None = None) -> int:
        return self.put(local_file, remote_file, "wct", mode)

    def read(
        self,
        remote_path: FilePath,
        length: int,
        offset: int | None = None,
        stride_length: int | None = None,
        stride_skip: int | None = None,
    ) -> bytes:
        stride = _stride(stride_length, stride_skip)
        with self._opened(remote_path, "r", None) as (client, number):
            if stride:
                return b"".join(client.content("sread", number, length, offset or 0, *stride))
            data = bytearray()
            while piece := b"".join(
                client.content("pread", number, length - len(data), (offset or 0) + len(data))
            ):
                data += piece
            return bytes(data)

    def write(
        self,
        data: bytes,
        remote_path: FilePath,
        flags: str = "w",
        mode: int | None = None,
        length: int | None = None,
        offset: int | None = None,
        stride_length: int | None = None,
        stride_skip: int | None = None,
    ) -> int:
        if not isinstance(data, bytes | bytearray):
            raise TypeError("data must be bytes")
        data, stride = data[:length], _stride(stride_length, stride_skip)
        with self._opened(remote_path, f"w{flags}", mode) as (client, number):
            size = client.call(
                "swrite" if stride else "pwrite", number, len(data), offset or 0, *stride, data=data
            )
            client.call("fsync", number)
        return size

    def unlink(self, remote_file: FilePath) -> None:
        self._call("unlink", remote_file)

    remove = unlink

    def rename(self, old_path: FilePath, new_path: FilePath) -> None:
        self._call("rename", old_path, new_path)

    def mkdir(self, remote_path: FilePath, mode: int | None = None) -> None:
        self._call("mkdir", remote_path, self.DEFAULT_MODE if mode is None else mode)

    def rmdir(self, remote_path: FilePath, recursive: bool = False) -> None:
        self._call("rmall" if recursive else "rmdir", remote_path)

    def rmall(self, remote_path: FilePath) -> None:
        self._call("rmall", remote_path)

    def getdir(self, remote_path: FilePath, stat_dict: bool = False) -> list[str] | dict[str, dict[str, int]]:
        return (
            self.getlongdir(remote_path) if stat_dict else self._text("getdir", remote_path).split("\n")[:-1]
        )

    def getlongdir(self, remote_path: FilePath) -> dict[str, dict[str, int]]:
        lines = self._text("getlongdir", remote_path).split("\n")
        pairs = zip(lines[::2], lines[1::2], strict=False)
        return {name: dict(zip(FILE_STATUS, map(int, line.split()), strict=True)) for name, line in pairs}

    def whoami(self) -> str:
        return self._text("whoami")

    def whoareyou(self, remote_host: str) -> str:
        return self._text("whoareyou", remote_host)

    def link(self, old_path: FilePath, new_path: FilePath, symbolic: bool = False) -> None:
        self._call("symlink" if symbolic else "link", old_path, new_path)

    def symlink(self, old_path: FilePath, new_path: FilePath) -> None:
        self._call("symlink", old_path, new_path)

    def readlink(self, remote_path: FilePath) -> str:
        return self._text("readlink", remote_path)

    def stat(self, remote_path: FilePath) -> dict[str, int]:
        return self._status("stat", remote_path, FILE_STATUS)

    def lstat(self, remote_path: FilePath) -> dict[str, int]:
        return self._status("lstat", remote_path, FILE_STATUS)

    def statfs(self, remote_path: FilePath) -> dict[str, int]:
        return self._status("statfs", remote_path, FILE_SYSTEM_STATUS)

    def access(self, remote_path: FilePath, mode_str: str) -> None:
        """Raises NotAuthorized unless all of the letters, from `frwx`, are allowed."""
        if not set(mode_str) <= set(_ACCESS):
            raise ValueError("mode_str takes the letters f, r, w and x")
        self._call("access", remote_path, sum(_ACCESS[letter] for letter in set(mode_str)))

    def chmod(self, remote_path: FilePath, mode: int) -> None:
        self._call("chmod", remote_path, mode)

    def chown(self, remote_path: FilePath, uid: int, gid: int) -> None:
        self._call("chown", remote_path, uid, gid)

    def lchown(self, remote_path: FilePath, uid: int, gid: int) -> None:
        self._call("lchown", remote_path, uid, gid)

    def truncate(self, remote_path: FilePath, length: int) -> None:
        self._call("truncate", remote_path, length)

    def utime(self, remote_path: FilePath, actime: float, mtime: float) -> None:
        self._call("utime", remote_path, int(actime), int(mtime))

    @contextmanager
    def _asking(self, *words: object) -> Iterator[ChirpClient]:
        with self._lock:
            if self._client is None:
                raise RuntimeError("The Chirp client is not connected: use `with`, or call connect")
            try:
                yield self._client
            except (KunturError, ConnectionError, TimeoutError) as error:
                self.disconnect()
                raise self.Offline(str(error)) from None
            except OSError as error:
                if error.filename:  # a local file
                    raise
                kind = self._ERRORS.get(error.errno or 0, self.UnknownError)
                raise kind(f"{' '.join(map(str, words))[:200]}: {error.strerror}") from None

    @contextmanager
    def _opened(self, path: FilePath, letters: str, mode: int | None) -> Iterator[tuple[ChirpClient, int]]:
        if not set(letters) <= set("rwatcx"):
            raise ValueError("flags takes the letters r, w, a, t, c and x")
        with self._asking("open", path) as client:
            number = client.open(os.fspath(path), letters, self.DEFAULT_MODE if mode is None else mode)
            try:
                yield client, number
            finally:
                client.call("close", number)

    def _call(self, *words: FilePath | int) -> None:
        with self._asking(*words) as client:
            client.call(*map(str, words))

    def _text(self, *words: FilePath) -> str:
        with self._asking(*words) as client:
            return os.fsdecode(b"".join(client.content(*map(str, words))))

    def _status(self, command: str, path: FilePath, names: Sequence[str]) -> dict[str, int]:
        with self._asking(command, path) as client:
            client.call(command, os.fspath(path))
            return dict(zip(names, client.numbers(), strict=True))


def _stride(length: int | None, skip: int | None) -> tuple[int, ...]:
    if length is None and skip is None:
        return ()
    if length is None or skip is None:
        raise ValueError("give both stride_length and stride_skip")
    return length, skip


def _octal(word: str) -> int:
    return int(word, 8)


# condor_chirp's options as keywords, each with the readers of its words; and its numeric operands.
_OPTIONS: dict[str, dict[str, Callable[[str], object]]] = {
    "-mode": {"flags": str},
    "-perm": {"mode": _octal},
    "-offset": {"offset": int},
    "-stride": {"stride_length": int, "stride_skip": int},
}
_SWITCHES = {("rmdir", "-r"): "recursive", ("getdir", "-l"): "stat_dict", ("link", "-s"): "symbolic"}
_NUMBERS: dict[str, Callable[[str], int]] = {
    **dict.fromkeys(("read", "chown", "lchown", "truncate", "utime"), int),
    **dict.fromkeys(("chmod", "mkdir"), _octal),
}


def condor_chirp(chirp_args: str | Sequence[str], return_exit_code: bool = False) -> Any:
    """Carry out a condor_chirp command line, and return its result; or print that, and return 0 or 1."""
    name, *words = shlex.split(chirp_args) if isinstance(chirp_args, str) else chirp_args
    try:
        result = _carry_out(name, words)
    except (HTChirp.ChirpError, OSError, TypeError, ValueError) as error:
        if not return_exit_code:
            raise
        print(f"Error: {error}", file=sys.stderr)
        return 1
    if not return_exit_code:
        return result
    if isinstance(result, dict):
        result = [f"{key}: {value}" for key, value in result.items()]
    if isinstance(result, str | bytes | list):
        print("\n".join(result) if isinstance(result, list) else os.fsdecode(result))
    return 0


def _carry_out(name: str, words: list[str]) -> Any:
    if name.startswith("_") or not name.islower() or "connect" in name or not hasattr(HTChirp, name):
        raise ValueError(f"condor_chirp has no command {name!r}")
    keywords: dict[str, object] = {}
    while words and (
        (name, words[0]) in _SWITCHES or (name in ("put", "read", "write") and words[0] in _OPTIONS)
    ):
        option = words.pop(0)
        readers = _OPTIONS.get(option, {})
        keywords |= {key: read(word) for (key, read), word in zip(readers.items(), words, strict=False)}
        keywords |= {} if readers else {_SWITCHES[name, option]: True}
        del words[: len(readers)]
    operands: list[object] = [*words[:1], *map(_NUMBERS.get(name, str), words[1:])]
    if name == "write":
        remote, local, *length = words
        with open(local, "rb") as file:
            operands = [file.read(int(length[0]) if length else -1), remote]
    with HTChirp() as chirp:
        return getattr(chirp, name)(*operands, **keywords)
