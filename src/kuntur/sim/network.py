"""Links and requests between processes. Messages are encoded and decoded as on a real link."""

import functools
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

import msgspec

from kuntur.model.errors import Refused, Unreachable
from kuntur.sim.world import Process, Signal, Sleep, World

REDIAL_FIRST_S, REDIAL_MAX_S = 0.05, 1.0

Result = TypeVar("Result")

_encode = msgspec.msgpack.Encoder().encode


@functools.cache
def _decoder(expected: Any) -> Callable[[bytes], Any]:
    return msgspec.msgpack.Decoder(expected).decode


class End:
    """One end of a link. What it is sent arrives in order, until the link drops."""

    far: "End"

    def __init__(self, network: "Network", process: Process, peer: str) -> None:
        self.process, self.peer = process, peer
        self.number = network.enter(self)
        self.closed = Signal()
        self.stalled_until = 0.0
        self._network = network
        self._is_severed = False
        self._inbox: deque[tuple[float, bytes | None]] = deque()
        self._sent_at = -1.0
        process.at_death[self._die] = None

    def read(self, expected: Any, hear: Callable[[list[Any]], None], lose: Callable[[], None]) -> None:
        """`expected` is the union of the messages that may arrive."""
        self._decode, self._hear, self._lose = _decoder(expected), hear, lose

    def send(self, message: object) -> None:
        self.process.note("to", self.far.process.name, message)
        if not self.closed.is_set:
            self.far._post(_encode(message))

    def close(self) -> None:
        if not self.closed.is_set:
            self.closed.set()
            self._network.leave(self)
            self.process.at_death.pop(self._die, None)
            self.far._post(None)

    def sever(self, notice_s: float) -> None:
        """Nothing more arrives here, and after a while this end finds out."""
        if not self._is_severed:
            self._inbox.clear()
            self._post(None, notice_s)
            self._is_severed = True

    def _die(self) -> None:
        """The last things that a process said may never have left it."""
        inbox = self.far._inbox
        while inbox and inbox[-1][1] and self._network.world.chance(0.5):
            inbox.pop()
        self.close()

    def _post(self, frame: bytes | None, delay_s: float | None = None) -> None:
        if self._is_severed or self.closed.is_set:
            return
        inbox, now = self._inbox, self._network.world.time
        if inbox and self._sent_at == now:  # messages of one turn travel together
            inbox.append((inbox[-1][0], frame))
            return
        arrives_at = now + (delay_s or self._network.latency_s(self.far.process, self.process))
        self._sent_at = now
        inbox.append((arrives_at, frame))
        self._network.world.schedule(arrives_at, self.process, self._receive)

    def _receive(self) -> None:
        world, inbox = self._network.world, self._inbox
        blocked_until = max(self.stalled_until, self._network.apart_until(self.process, self.far.process))
        if blocked_until > world.time and not self._is_severed:
            world.schedule(blocked_until, self.process, self._receive)
            return
        frames = []
        while inbox and inbox[0][0] <= world.time:
            frames.append(inbox.popleft()[1])
        if self.closed.is_set:
            return
        if messages := [self._decode(frame) for frame in frames if frame]:
            self._hear(messages)
        if None in frames and not self.closed.is_set:
            self.process.note("loses its link to", self.far.process.name)
            self.close()
            self._lose()


class _Listener(NamedTuple):
    process: Process
    accept: Callable[[End], None]


class Network:
    def __init__(self, world: World, latency_max_s: float = 0.002) -> None:
        self.world = world
        self.ends: dict[End, None] = {}
        """Those that are open."""
        self.on_link: Callable[[End], None] = lambda _: None
        """Is shown the dialler's end of each new link."""
        self._latency_max_s = latency_max_s
        self._listeners: dict[str, _Listener] = {}
        self._count = 0

    def enter(self, end: End) -> int:
        self.ends[end] = None
        self._count += 1
        return self._count

    def leave(self, end: End) -> None:
        del self.ends[end]

    def latency_s(self, one: Process, other: Process) -> float:
        return self.world.between(0.0001, 0.002 if one.host is other.host else self._latency_max_s)

    def apart_until(self, one: Process, other: Process) -> float:
        return 0.0 if one.host is other.host else max(one.host.unplugged_until, other.host.unplugged_until)

    def listen(self, process: Process, address: str, accept: Callable[[End], None]) -> None:
        self._listeners[address] = _Listener(process, accept)
        process.at_death[functools.partial(self._listeners.pop, address)] = None

    def listener(self, client: Process, address: str) -> Process | None:
        """Who would answer now."""
        if address not in self._listeners:
            return None
        server = self._listeners[address].process
        is_away = max(self.apart_until(client, server), server.host.frozen_until) > self.world.time
        return None if is_away else server

    async def keep_dialling(
        self, client: Process, name: str, address: str, linked: Callable[[End], None]
    ) -> None:
        delay_s = REDIAL_FIRST_S
        while True:
            if server := self.listener(client, address):
                near, far = End(self, client, address), End(self, server, name)
                near.far, far.far = far, near
                client.note("links to", server.name)
                self._listeners[address].accept(far)
                linked(near)
                self.on_link(near)
                await near.closed
                delay_s = REDIAL_FIRST_S
            await Sleep(delay_s * (1 - self.world.random.random() / 2))
            delay_s = min(delay_s * 2, REDIAL_MAX_S)

    async def request(self, client: Process, address: str, serve: Callable[[], Awaitable[Result]]) -> Result:
        """Run `serve` in whatever listens at the address. Unreachable does not mean that it did nothing."""
        await Sleep(self.world.between(0.0001, self._latency_max_s))
        server = self.listener(client, address)
        if server is None:
            raise Unreachable(address)
        answers: list[Result] = []
        refusals: list[Refused] = []

        async def handle() -> None:
            try:
                answer = await serve()
            except Refused as refusal:
                refusals.append(refusal)
            else:
                server.step("answer")
                answers.append(answer)

        await server.begin(handle()).ended
        await Sleep(self.latency_s(server, client))
        if refusals:
            raise refusals[0]
        if not answers or self.apart_until(client, server) > self.world.time:
            raise Unreachable(address)
        return answers[0]

    async def insist(self, client: Process, address: str, serve: Callable[[], Awaitable[Result]]) -> Result:
        """Repeat a request for as long as nobody answers it."""
        delay_s = REDIAL_FIRST_S
        while True:
            try:
                return await self.request(client, address, serve)
            except Unreachable:
                await Sleep(delay_s)
                delay_s = min(delay_s * 2, 2 * REDIAL_MAX_S)
