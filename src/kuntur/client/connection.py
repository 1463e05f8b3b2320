"""HTTP to one role, written out because importing http.client would double a command's start-up time."""

import json
import os
import socket
from collections.abc import Iterable, Iterator
from io import BufferedReader
from typing import Any

from kuntur.config import Config
from kuntur.model.errors import Refused, Unreachable
from kuntur.model.roles import TITLES

SILENCE_MAX_S = 600
TRIES_MAX = 4
READ_BYTES = 1 << 18


class Connection:
    """Each request has a socket of its own, so threads may share a connection.

    With `start`, a personal pool that is not running is started, and a role that is restarting is waited for.
    """

    def __init__(self, config: Config, role: str, start: bool = True) -> None:
        self.address = os.path.join(config.text("DAEMON_SOCKET_DIR"), role)
        self._config, self._role, self._start = config, role, start

    def call(self, method: str, path: str, body: object = None, repeatable: bool = True) -> Any:
        """Send JSON and return the JSON answer."""
        return json.loads(b"".join(self.request(method, path, json.dumps(body).encode(), repeatable)))

    def items(self, path: str, body: object) -> Iterator[Any]:
        """Send a query and yield its results as they arrive."""
        partial: list[bytes] = []
        for chunk in self.request("POST", path, json.dumps(body).encode(), repeatable=True):
            *lines, rest = chunk.split(b"\n")
            for line in lines:
                yield from json.loads(b"".join([*partial, line]))
                partial.clear()
            partial.append(rest)

    def request(
        self, method: str, path: str, body: bytes | Iterable[bytes] = b"", repeatable: bool = False
    ) -> Iterator[bytes]:
        """Send a request and return the pieces of its answer.

        A repeatable one, whose body must be bytes, is sent again if the role dies before it answers.
        """
        tries_left = TRIES_MAX if repeatable else 1
        while True:
            tries_left -= 1
            with self._connect() as connected:
                reader = connected.makefile("rb")  # keeps the socket open
                try:
                    _send(connected, method, path, body)
                    status, headers = _read_head(reader)
                    break
                except (ConnectionError, EOFError, TimeoutError) as error:
                    reader.close()
                    if not tries_left or isinstance(error, TimeoutError):
                        raise self._broke_off() from error
        pieces = self._read_body(reader, headers)
        if status >= 400:
            text = b"".join(pieces).decode()
            is_json = headers.get("content-type") == "application/json"
            raise Refused(json.loads(text)["error"] if is_json else text.partition("\n")[0], status)
        return pieces

    def _connect(self) -> socket.socket:
        for may_start in (self._start, False):
            connected = socket.socket(socket.AF_UNIX)
            try:
                connected.connect(self.address)
            except OSError as error:
                connected.close()
                if not may_start or not isinstance(error, FileNotFoundError | ConnectionRefusedError):
                    what = f"The {TITLES.get(self._role, self._role)} does not answer at {self.address}"
                    raise Unreachable(f"{what}: {error.strerror or error}") from None
                from kuntur.client.personal import ensure_running

                ensure_running(self._config, self._role)
            else:
                break
        _check_owner(connected, self.address)
        connected.settimeout(SILENCE_MAX_S)
        return connected

    def _read_body(self, reader: BufferedReader, headers: dict[str, str]) -> Iterator[bytes]:
        with reader:
            try:
                if "content-length" in headers:
                    yield from _read_exactly(reader, int(headers["content-length"]))
                    return
                while size := int(_read_line(reader), 16):
                    yield from _read_exactly(reader, size)
                    _read_line(reader)
            except (ConnectionError, EOFError, TimeoutError) as error:
                raise self._broke_off() from error

    def _broke_off(self) -> Unreachable:
        return Unreachable(f"The {TITLES.get(self._role, self._role)} stopped before it had answered")


def _check_owner(connected: socket.socket, address: str) -> None:
    """Sockets live under /tmp, where someone else could have put one first."""
    uid = memoryview(connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)).cast("I")[1]
    if os.geteuid() not in (0, uid) and uid != 0:
        connected.close()
        raise Unreachable(f"{address} is served by another user (uid {uid}), so it is not your pool")


def _send(connected: socket.socket, method: str, path: str, body: bytes | Iterable[bytes]) -> None:
    head = f"{method} {path} HTTP/1.1\r\nHost: kuntur\r\nConnection: close\r\n"
    try:
        if isinstance(body, bytes):
            connected.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            return
        connected.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
        for piece in filter(None, body):
            connected.sendall(b"%x\r\n%b\r\n" % (len(piece), piece))
        connected.sendall(b"0\r\n\r\n")
    except BrokenPipeError:
        return  # a role that refuses early closes its end, and its answer says why


def _read_head(reader: BufferedReader) -> tuple[int, dict[str, str]]:
    status = int(_read_line(reader).split()[1])
    headers = {}
    while line := _read_line(reader):
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return status, headers


def _read_line(reader: BufferedReader) -> str:
    line = reader.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return line.decode("latin-1").strip()


def _read_exactly(reader: BufferedReader, size: int) -> Iterator[bytes]:
    while size:
        piece = reader.read(min(size, READ_BYTES))
        if not piece:
            raise EOFError
        size -= len(piece)
        yield piece
