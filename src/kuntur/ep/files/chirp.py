"""The door at which running jobs speak Chirp."""

import asyncio
import contextlib
import os
from collections.abc import Callable

from kuntur.ep.files.chirp_commands import Conversation
from kuntur.ep.files.site import Site
from kuntur.model.service import service_uid
from kuntur.transfer.chirp import LINE_BYTES_MAX, NOT_AUTHENTICATED, is_whole_line, words_of

GREETING_S = 30


class Guest:
    __slots__ = ("conversations", "delayed", "site")

    def __init__(self, site: Callable[[], Site]) -> None:
        self.site = site
        self.delayed: set[str] = set()
        self.conversations: set[asyncio.Task[None]] = set()


class ChirpServer:
    """Every job can reach it on a Unix socket. It opens a port on loopback only once a job asks for one."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._guests: dict[str, Guest] = {}
        self._servers: list[asyncio.Server] = []
        self._port = 0
        self._opening = asyncio.Lock()

    async def start(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.address)
        self._servers.append(await asyncio.start_unix_server(self._serve, self.address, limit=LINE_BYTES_MAX))
        if service_uid() is not None:
            os.chmod(self.address, 0o666)  # any job may knock; its cookie says which it is

    def close(self) -> None:
        for server in self._servers:
            server.close()

    async def configuration(self, cookie: str) -> bytes:
        """The content of a job's .chirp.config."""
        async with self._opening:
            if not self._port:
                self._servers.append(
                    await asyncio.start_server(self._serve, "127.0.0.1", 0, limit=LINE_BYTES_MAX)
                )
                self._port = self._servers[-1].sockets[0].getsockname()[1]
        return f"127.0.0.1 {self._port} {cookie}\n".encode()

    def admit(self, cookie: str, site: Callable[[], Site]) -> None:
        self._guests[cookie] = Guest(site)

    def dismiss(self, cookie: str) -> None:
        if guest := self._guests.pop(cookie, None):
            for conversation in guest.conversations:
                conversation.cancel()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ended = OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError, asyncio.CancelledError
        with contextlib.closing(writer), contextlib.suppress(*ended):
            greeting = await asyncio.wait_for(_read_words(reader), GREETING_S)
            guest = self._guests.get(greeting[1]) if len(greeting) == 2 and greeting[0] == "cookie" else None
            writer.write(b"%d\n" % (0 if guest else NOT_AUTHENTICATED))
            if guest and (task := asyncio.current_task()):
                guest.conversations.add(task)
                task.add_done_callback(guest.conversations.discard)
                conversation = Conversation(guest.site(), guest.delayed, reader, writer)
                while True:
                    await conversation.answer(await _read_words(reader))


async def _read_words(reader: asyncio.StreamReader) -> list[str]:
    line = await reader.readuntil(b"\n")
    while not is_whole_line(line):
        line += await reader.readuntil(b"\n")
        if len(line) > LINE_BYTES_MAX:
            raise asyncio.LimitOverrunError("The line is too long", 0)
    return words_of(line)
