"""HTTP to one role, written out because importing http.client would double a command's start-up time."""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader, RawIOBase
from typing import TYPE_CHECKING, Any, TypeVar

from kuntur.config import Config
from kuntur.config.addresses import socket_of
from kuntur.model.errors import Refused, Unreachable
from kuntur.model.roles import TITLES
from kuntur.model.sockets import peer_uid

if TYPE_CHECKING:
    from kuntur.client.tls import Credential

Answer = TypeVar("Answer")
Reader = BufferedReader | RawIOBase

SILENCE_MAX_S = 600
TRIES_MAX = 4
READ_BYTES = 1 << 18


class Connection:
    """Each request has a socket of its own, so threads may share a connection.

    With `start`, a personal pool that is not running is started, and a role that is restarting is waited for.
    """

    def __init__(
        self,
        config: Config,
        role: str,
        start: bool = True,
        address: str | None = None,
        credentials: list[Credential] | None = None,
    ) -> None:
        self.address = address or socket_of(config, role)
        self.silence_max_s: float | None = SILENCE_MAX_S
        self._config, self._role, self._credentials = config, role, credentials
        self._start = start and self.address == socket_of(config, role)
        self._what = f"The {TITLES.get(role, role)}"
        self._root = "/v1"

    def through_to(self, machine: str, role: str) -> Connection:
        """Turn a connection to the central manager into one to a role of any machine in its pool."""
        from urllib.parse import quote

        self._root = f"/v1/machines/{quote(machine, safe='', errors='replace')}/{role}"
        return self

    def call(self, method: str, path: str, body: object = None, repeatable: bool = True) -> Any:
        """Send JSON and return the JSON answer."""
        return json.loads(b"".join(self.request(method, path, json.dumps(body).encode(), repeatable)))

    def items(self, path: str, body: object) -> Iterator[Any]:
        """Send a query and yield its results as they arrive."""
        partial: list[bytes] = []
        for chunk in self.request("POST", path, json.dumps(body).encode(), repeatable=True):
            *lines, rest = chunk.split(b"\n")
            for line in lines:
                if isinstance(items := json.loads(b"".join([*partial, line])), dict):
                    raise Refused(items["error"], items["status"])
                yield from items
                partial.clear()
            partial.append(rest)

    def request(
        self, method: str, path: str, body: bytes | Iterable[bytes] = b"", repeatable: bool = False
    ) -> Iterator[bytes]:
        """Send a request and return the pieces of its answer.

        A repeatable one, whose body must be bytes, is sent again if the role dies before it answers.
        """
        return self._as_someone(
            lambda credential: self._request(credential, method, path, body, repeatable),
            isinstance(body, bytes),
        )

    def converse(self, path: str, opening: bytes) -> socket.socket:
        """Begin a POST whose body stays open. The rest of it, and the answer, are chunks on the socket."""

        def begin(credential: Credential | None) -> socket.socket:
            head = f"{self._head(credential, 'POST', path)}Transfer-Encoding: chunked\r\n\r\n"
            connected = self._connect_with(credential) if credential else self._connect()
            connected.settimeout(self.silence_max_s)
            with connected.makefile("rb", buffering=0) as reader:  # so that it takes nothing past the head
                try:
                    connected.sendall(b"%b%x\r\n%b\r\n" % (head.encode(), len(opening), opening))
                    status, headers = _read_head(reader)
                except (OSError, EOFError) as error:
                    connected.close()
                    raise self._broke_off(credential) from error
                if status >= 400:
                    with connected:
                        raise _refusal(status, headers, self._read_body(reader, headers))
            return connected

        return self._as_someone(begin, can_repeat=True)

    def _as_someone(self, ask: Callable[[Credential | None], Answer], can_repeat: bool) -> Answer:
        """Try each credential in turn, where one is needed."""
        if os.path.isabs(self.address):
            return ask(None)
        from ssl import SSLCertVerificationError

        from kuntur.client import tls

        trouble: Exception | None = None
        stranger = "you have no token for its pool: see `kuntur pool invite --role user`"
        for credential in self._credentials or tls.credentials(self._config):
            try:
                return ask(credential)
            except SSLCertVerificationError as error:
                stranger = f"no authority that you trust vouches for it ({error.verify_message})"
            except Refused as refusal:
                if refusal.status not in (401, 403) or not can_repeat:
                    raise
                trouble = trouble or refusal
        raise trouble or Unreachable(f"{self._what} at {self.address} cannot be used, because {stranger}")

    def _request(
        self,
        credential: Credential | None,
        method: str,
        path: str,
        body: bytes | Iterable[bytes],
        repeatable: bool,
    ) -> Iterator[bytes]:
        head = self._head(credential, method, path)
        tries_left = TRIES_MAX if repeatable else 1
        while True:
            tries_left -= 1
            with self._connect_with(credential) if credential else self._connect() as connected:
                connected.settimeout(self.silence_max_s)
                reader = connected.makefile("rb")  # keeps the socket open
                try:
                    _send(connected, head, body)
                    status, headers = _read_head(reader)
                    break
                except (OSError, EOFError) as error:
                    reader.close()
                    if isinstance(error, OSError) and error.filename:  # one of the body's files
                        raise
                    if not tries_left or isinstance(error, TimeoutError):
                        raise self._broke_off(credential) from error
        pieces = self._read_body(reader, headers)
        if status >= 400:
            raise _refusal(status, headers, pieces)
        return pieces

    def _head(self, credential: Credential | None, method: str, path: str) -> str:
        path = self._root + path.removeprefix("/v1")
        head = f"{method} {path} HTTP/1.1\r\nHost: kuntur\r\nConnection: close\r\n"
        return (
            f"{head}Authorization: Bearer {credential.token}\r\n" if credential and credential.token else head
        )

    def _connect_with(self, credential: Credential) -> socket.socket:
        from ssl import SSLCertVerificationError

        from kuntur.client import tls

        try:
            return tls.connect(self.address, self._role, credential)
        except SSLCertVerificationError:
            raise
        except OSError as error:
            raise self._no_answer(error) from None

    def _connect(self) -> socket.socket:
        for may_start in (self._start, False):
            connected = socket.socket(socket.AF_UNIX)
            try:
                connected.connect(self.address)
            except OSError as error:
                connected.close()
                if not may_start or not isinstance(error, FileNotFoundError | ConnectionRefusedError):
                    raise self._no_answer(error) from None
                from kuntur.client.personal import ensure_running

                ensure_running(self._config, self._role)
            else:
                break
        _check_owner(connected, self.address)
        return connected

    def _no_answer(self, error: OSError) -> Unreachable:
        return Unreachable(f"{self._what} does not answer at {self.address}: {error.strerror or error}")

    def _read_body(self, reader: Reader, headers: dict[str, str]) -> Iterator[bytes]:
        with reader:
            try:
                if "content-length" in headers:
                    yield from _read_exactly(reader, int(headers["content-length"]))
                    return
                while size := int(_read_line(reader), 16):
                    yield from _read_exactly(reader, size)
                    _read_line(reader)
            except (OSError, EOFError) as error:
                raise self._broke_off() from error

    def _broke_off(self, credential: Credential | None = None) -> Unreachable:
        if credential and credential.certificate_file:  # TLS tells a client no more than this
            hint = f"it may not accept {credential.certificate_file}, as when that has expired"
            return Unreachable(f"{self._what} at {self.address} closed the connection: {hint}")
        return Unreachable(f"{self._what} stopped before it had answered")


def _refusal(status: int, headers: dict[str, str], pieces: Iterable[bytes]) -> Refused:
    text = b"".join(pieces).decode()
    is_json = headers.get("content-type") == "application/json"
    return Refused(json.loads(text)["error"] if is_json else text.partition("\n")[0], status)


def _check_owner(connected: socket.socket, address: str) -> None:
    """Someone else could have put a socket under /tmp first. A shared pool's folder is root's."""
    uid = peer_uid(connected)
    if os.geteuid() in (0, uid) or uid == 0:
        return
    folder = os.lstat(os.path.dirname(address))
    if folder.st_uid != 0 or folder.st_mode & 0o002:
        connected.close()
        raise Unreachable(f"{address} is served by another user (uid {uid}), so it is not your pool")


def _send(connected: socket.socket, head: str, body: bytes | Iterable[bytes]) -> None:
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


def _read_head(reader: Reader) -> tuple[int, dict[str, str]]:
    status = int(_read_line(reader).split()[1])
    headers = {}
    while line := _read_line(reader):
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return status, headers


def _read_line(reader: Reader) -> str:
    line = reader.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    return line.decode("latin-1").strip()


def _read_exactly(reader: Reader, size: int) -> Iterator[bytes]:
    while size:
        piece = reader.read(min(size, READ_BYTES))
        if not piece:
            raise EOFError
        size -= len(piece)
        yield piece
