"""The keeper's end of the connection to its role. It never waits for the role."""

import socket

import msgspec

from kuntur.keeper.messages import Event, Request, frame, take_frames

# A role that has stopped reading is cut off: when it comes back, its listing tells it everything.
_UNSENT_BYTES_MAX = 64 << 20
_READ_BYTES = 1 << 16
_decode = msgspec.msgpack.Decoder(list[Request]).decode


class Link:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.broken = False
        self.unsent = bytearray()
        self._received = bytearray()

    def receive(self) -> list[Request]:
        """Every whole request that has arrived."""
        try:
            while len(data := self.socket.recv(_READ_BYTES)) == _READ_BYTES:
                self._received += data
            self._received += data
            self.broken = not data
        except BlockingIOError:
            pass
        except ConnectionError:
            self.broken = True
        try:
            return [request for body in take_frames(self._received) for request in _decode(body)]
        except msgspec.DecodeError as error:
            print(f"The keeper cut off its role, which sent what it cannot read: {error}", flush=True)
            self.broken = True
            return []

    def send(self, events: list[Event]) -> None:
        if events:
            self.unsent += frame(events)
        try:
            del self.unsent[: self.socket.send(self.unsent)]
        except BlockingIOError:
            self.broken = len(self.unsent) > _UNSENT_BYTES_MAX
        except ConnectionError:
            self.broken = True
