"""One JSON request a connection, over HTTP. A library for it would double the master's size and start-up."""

import json
import os
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from io import BufferedReader
from typing import Any, NamedTuple

from kuntur.model.errors import KunturError, Refused
from kuntur.model.service import service_uid
from kuntur.model.sockets import peer_uid

_LINE_BYTES_MAX = 8192
_HEADERS_MAX = 100
_BODY_BYTES_MAX = 65536
_SILENCE_SECONDS_MAX = 10
_CONNECTIONS_MAX = 128


class Request(NamedTuple):
    body: dict[str, Any]
    query: dict[str, list[str]]
    uid: int = 0

    @property
    def is_own(self) -> bool:
        return self.uid in (0, os.geteuid(), service_uid())


Route = Callable[[Request], object]


class Server:
    """Whoever the socket's mode lets in may ask. Only root and the pool's own account may change anything."""

    def __init__(self, routes: Mapping[str, Route]) -> None:
        self._routes = routes
        self._threads: dict[threading.Thread, int] = {}
        """With its caller's uid: each has a limit of its own, so that no user can keep root out."""

    def accept(self, listener: socket.socket) -> None:
        connection, _ = listener.accept()
        connection.settimeout(_SILENCE_SECONDS_MAX)
        uid = peer_uid(connection)
        self._threads = {thread: caller for thread, caller in self._threads.items() if thread.is_alive()}
        if list(self._threads.values()).count(uid) == _CONNECTIONS_MAX:
            with connection:
                _answer(connection, 503, {"error": f"The master has {_CONNECTIONS_MAX} requests of yours"})
            return
        thread = threading.Thread(target=self._serve, args=(connection, uid), daemon=True)
        self._threads[thread] = uid
        thread.start()

    def finish(self, seconds: float) -> None:
        """Let the answers under way go out."""
        for thread in self._threads:
            thread.join(seconds / len(self._threads))

    def _serve(self, connection: socket.socket, uid: int) -> None:
        with connection, connection.makefile("rb") as reader, suppress(ConnectionError, TimeoutError):
            try:
                name, request = _read(reader)
                request = request._replace(uid=uid)
                if name not in self._routes:
                    raise Refused(f"The master has no route {name}", 404)
                if not name.startswith("GET ") and not request.is_own:
                    raise Refused("Only root may tell the master of a shared pool to do that", 403)
                _answer(connection, 200, self._routes[name](request))
            except KunturError as error:
                _answer(
                    connection, error.status if isinstance(error, Refused) else 409, {"error": str(error)}
                )


def _read(reader: BufferedReader) -> tuple[str, Request]:
    try:
        method, target, _ = reader.readline(_LINE_BYTES_MAX).decode("ascii").split()
        length = 0
        for _header in range(_HEADERS_MAX):
            name, _, value = reader.readline(_LINE_BYTES_MAX).strip().lower().partition(b":")
            if not name:
                break
            if name == b"transfer-encoding":
                raise Refused("The master needs a Content-Length", 411)
            if name == b"content-length":
                length = int(value)
        else:
            raise Refused(f"A request may have at most {_HEADERS_MAX} headers", 431)
        if not 0 <= length <= _BODY_BYTES_MAX:
            raise Refused(f"A request to the master may have at most {_BODY_BYTES_MAX} bytes", 413)
        body = json.loads(reader.read(length) or b"null")
        if not isinstance(body, dict | None):
            raise Refused("The request's body must be a JSON object")
    except (ValueError, RecursionError) as error:
        raise Refused(f"The request is malformed: {error}") from None
    path, _, query = target.partition("?")
    if not query:
        return f"{method} {path}", Request(body or {}, {})
    from urllib.parse import parse_qs

    return f"{method} {path}", Request(body or {}, parse_qs(query))


def _answer(connection: socket.socket, status: int, value: object) -> None:
    body = json.dumps(value)
    head = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
    with suppress(ConnectionError, TimeoutError):
        connection.sendall(f"HTTP/1.1 {status} \r\n{head}\r\n\r\n{body}".encode())
