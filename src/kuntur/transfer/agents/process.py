"""A user's file agent. A keeper starts it with its role on standard input, and it ends when that hangs up."""

import asyncio
import contextlib
import ctypes
import functools
import importlib
import socket
from collections.abc import Callable
from typing import Any

from kuntur.model.allocator import reuse_buffers
from kuntur.transfer.agents.base import Kept
from kuntur.transfer.agents.threads import ThreadAgent
from kuntur.transfer.agents.wire import (
    Answer,
    Call,
    Failure,
    Request,
    annotations,
    convert,
    frame,
    read_frame,
)
from kuntur.transfer.parcel import CHUNK_BYTES

_PR_SET_DUMPABLE = 4


class Servant:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._threads = ThreadAgent()
        self._kept: dict[int, Kept[Any]] = {}

    def take(self, request: Request) -> None:
        for number in request.to_drop:
            self._kept.pop(number, None)
        answer = functools.partial(self._answer, request.number)
        try:
            for number, call in request.to_keep:
                make, arguments = self._resolved(call)
                self._kept[number] = Kept(make, *arguments)
            self._threads.start(*self._resolved(request.call), answer)
        except Exception as error:
            answer(None, error)

    def _resolved(self, call: Call) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        chore = getattr(importlib.import_module(call.module), call.name)
        return chore, tuple(
            self._kept[call.kept[str(index)]] if str(index) in call.kept else convert(plain, kind)
            for index, (plain, kind) in enumerate(
                zip(call.arguments, annotations(chore).values(), strict=False)
            )
        )

    def _answer(self, number: int, value: Any, error: Exception | None) -> None:
        try:
            pieces = frame(Answer(number, value, Failure.of(error) if error else None))
        except (OSError, ValueError, TypeError) as unsendable:
            pieces = frame(Answer(number, None, Failure.of(unsendable)))
        self._writer.writelines(pieces)


async def serve(connection: socket.socket) -> None:
    reader, writer = await asyncio.open_unix_connection(sock=connection, limit=CHUNK_BYTES)
    writer.write(b"\n")
    servant = Servant(writer)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            servant.take(await read_frame(reader, Request))


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # the user's jobs may not look inside it
    reuse_buffers()
    asyncio.run(serve(socket.socket(fileno=0)))
