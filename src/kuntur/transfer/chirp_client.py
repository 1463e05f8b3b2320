"""A running job's end of Chirp."""

import errno
import os
import socket
from collections.abc import Iterator

from kuntur.model.errors import KunturError
from kuntur.transfer.chirp import ERRNOS, SOCKET_VARIABLE, line_of

PIECE_BYTES = 1 << 20


class ChirpClient:
    """A command that fails raises OSError."""

    def __init__(self, address: tuple[str, int, str] | None = None, timeout: float | None = None) -> None:
        """`address` is a host, a port and a cookie; by default, those of this job."""
        cookie, self._socket = _connect(address)
        self._socket.settimeout(timeout)
        self._reader = self._socket.makefile("rb")
        self.call("cookie", cookie)

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def call(self, *words: str | int, data: bytes = b"") -> int:
        self._socket.sendall(line_of([str(word) for word in words]) + data)
        (result,) = self.numbers()
        if result < 0:
            number = ERRNOS.get(result, errno.EACCES if result == -1 else errno.EIO)
            raise OSError(number, os.strerror(number))
        return result

    def numbers(self) -> list[int]:
        """The line that follows some results."""
        return [int(word) for word in _alive(self._reader.readline()).split()]

    def content(self, *words: str | int) -> Iterator[bytes]:
        """For commands whose result is the length of what follows."""
        return self._pieces(self.call(*words))

    def open(self, path: str, letters: str, mode: int = 0o666) -> int:
        descriptor = self.call("open", path, letters, mode)
        self.numbers()
        return descriptor

    def _pieces(self, left: int) -> Iterator[bytes]:
        while left:
            piece = _alive(self._reader.read(min(left, PIECE_BYTES)))
            left -= len(piece)
            yield piece


def _alive(data: bytes) -> bytes:
    if not data:
        raise KunturError("The execution point hung up")
    return data


def _connect(given: tuple[str, int, str] | None) -> tuple[str, socket.socket]:
    cookie, _, address = os.environ.get(SOCKET_VARIABLE, "").partition(" ")
    try:
        if given:
            return given[2], socket.create_connection(given[:2])
        if os.path.exists(address):
            connected = socket.socket(socket.AF_UNIX)
            connected.connect(address)
            return cookie, connected
        with open(os.environ.get("_CONDOR_CHIRP_CONFIG", ".chirp.config")) as file:
            host, port, cookie = file.read().split()
        return cookie, socket.create_connection((host, int(port)))
    except (OSError, ValueError) as error:
        raise KunturError(f"Cannot reach Chirp, which only a running job has: {error}") from None
