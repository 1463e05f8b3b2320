"""A role's connection to its keeper."""

import asyncio
from collections.abc import Callable

import msgspec

from kuntur.keeper.messages import Event, Request, frame, take_frames
from kuntur.net.tasks import Backoff

_RETRY_SECONDS_MIN = 0.005
_RETRY_SECONDS_MAX = 0.25
_decode = msgspec.msgpack.Decoder(list[Event]).decode


class KeeperClient(asyncio.Protocol):
    """Keep `run()` going as a task, and call `send()`.

    `on_events` gets each batch of events. Every connection begins with a Listing, by which the role
    puts its own records right. Requests made while not `connected` are dropped, as those in flight
    are when a keeper dies: the next Listing shows that they never happened.
    """

    def __init__(
        self,
        path: str,
        on_events: Callable[[list[Event]], None],
        on_lost: Callable[[], None] = lambda: None,
    ) -> None:
        self.connected = False
        self._path = path
        self._on_events = on_events
        self._on_lost = on_lost
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._unsent: list[Request] = []
        self._lost = asyncio.Event()

    async def run(self) -> None:
        """Connect, and connect again whenever the keeper is lost, until cancelled."""
        loop = asyncio.get_running_loop()
        backoff = Backoff(_RETRY_SECONDS_MIN, _RETRY_SECONDS_MAX, 1.2)
        while True:
            self._lost.clear()
            try:
                transport, _ = await loop.create_unix_connection(lambda: self, self._path)
            except (FileNotFoundError, ConnectionError):
                pass
            else:
                backoff.reset()
                try:
                    await self._lost.wait()
                finally:
                    self.flush()
                    transport.close()
                self._on_lost()
            await backoff.pause()

    def send(self, request: Request) -> None:
        """Requests made in one turn of the event loop leave in order, in one frame."""
        if not self.connected:
            return
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self.flush)
        self._unsent.append(request)

    def flush(self) -> None:
        """Write now what `send` would write at the end of this turn."""
        unsent, self._unsent = self._unsent, []
        if unsent and self._transport is not None and not self._transport.is_closing():
            self._transport.write(frame(unsent))

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        for body in take_frames(self._received):
            self.connected = True
            self._on_events(_decode(body))

    def connection_lost(self, exc: Exception | None) -> None:
        self.connected = False
        self._transport = None
        self._received.clear()
        self._unsent.clear()
        self._lost.set()
