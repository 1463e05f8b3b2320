"""`kuntur metrics`: the figures of this machine's roles, for a Prometheus that has no other way to them."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

import typer

from kuntur.client.connection import Connection
from kuntur.config import Config, load
from kuntur.model.errors import KunturError, Unreachable
from kuntur.model.roles import MEASURED

SILENCE_MAX_S = 10


def metrics(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve them at 127.0.0.1:PORT until interrupted.")
    ] = None,
) -> None:
    """Print the metrics of this machine's roles, in Prometheus's text format."""
    config = load()
    if port is None:
        sys.stdout.write(_scrape(config).decode())
        return

    def serve(_: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        try:
            status, body = "200 OK", _scrape(config)
        except KunturError as error:
            status, body = "503 Service Unavailable", f"{error}\n".encode(errors="backslashreplace")
        respond(status, [("Content-Type", "text/plain; version=0.0.4; charset=utf-8")])
        return [body]

    with make_server("127.0.0.1", port, serve, handler_class=_Handler) as server:
        print(f"Serving http://127.0.0.1:{server.server_port}/metrics", flush=True)
        server.serve_forever()


class _Handler(WSGIRequestHandler):
    timeout = SILENCE_MAX_S

    def handle(self) -> None:
        with suppress(OSError):  # a caller that says nothing, or leaves
            super().handle()

    def log_message(self, *_: object) -> None:
        pass


def _scrape(config: Config) -> bytes:
    """Watching a pool must not start it."""
    text = b""
    for role in MEASURED:
        connection = Connection(config, role, start=False)
        connection.silence_max_s = SILENCE_MAX_S
        with suppress(Unreachable):
            text += b"".join(connection.request("GET", "/v1/metrics"))
    if not text:
        raise Unreachable("No role is running on this machine")
    return text
