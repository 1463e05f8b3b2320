"""Bytes both ways between this process and a service beside a running job."""

import contextlib
import os
import select
import socket
import ssl

from kuntur.client.access_point import AccessPoint

PIECE_BYTES = 1 << 16
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Tunnel:
    """Both bodies of one HTTP request, in chunks. One thread does all, since TLS allows no more."""

    def __init__(self, access_point: AccessPoint, job: str, node: int, service: str, request: bytes) -> None:
        path = f"/v1/jobs/{job}/tunnel/{service}?node={node}"
        self._socket: socket.socket = access_point.connection.converse(path, request)
        self._chunks = b""
        self._arrived = b""
        self._has_ended = False

    def read_line(self) -> bytes:
        while b"\n" not in self._arrived and not self._has_ended:
            self._receive()
        line, _, self._arrived = self._arrived.partition(b"\n")
        return line

    def relay(self, source: int, sink: int) -> None:
        """Until the service has ended, and `sink` has all that it said."""
        link, unsent, has_more = self._socket, b"", True
        link.setblocking(False)
        os.set_blocking(sink, False)
        with link, contextlib.suppress(OSError):
            while self._arrived or not self._has_ended:
                wants_more = not (self._arrived or self._has_ended)
                if wants_more and isinstance(link, ssl.SSLSocket) and link.pending():
                    self._receive()
                    continue
                readable, writable, _ = select.select(
                    [link.fileno()] * wants_more + [source] * (has_more and not unsent),
                    [link.fileno()] * bool(unsent) + [sink] * bool(self._arrived),
                    [],
                )
                if source in readable:
                    piece = os.read(source, PIECE_BYTES)
                    unsent, has_more = b"%x\r\n%b\r\n" % (len(piece), piece), bool(piece)
                if link.fileno() in readable:
                    self._receive()
                if link.fileno() in writable:
                    try:
                        unsent = unsent[link.send(unsent) :]
                    except _NOT_YET:
                        pass
                    except OSError:  # the service's last words may still be on their way
                        unsent, has_more = b"", False
                if sink in writable:
                    try:
                        self._arrived = self._arrived[os.write(sink, self._arrived) :]
                    except BlockingIOError:
                        pass
                    except BrokenPipeError:
                        self._arrived = b""

    def _receive(self) -> None:
        try:
            piece = self._socket.recv(PIECE_BYTES)
        except _NOT_YET:
            return
        except OSError:
            piece = b""
        self._chunks += piece
        self._has_ended = not piece
        while (start := self._chunks.find(b"\n") + 1) and not self._has_ended:
            end = start + int(self._chunks[:start], 16)
            if len(self._chunks) < end + 2:
                return
            self._arrived += self._chunks[start:end]
            self._chunks, self._has_ended = self._chunks[end + 2 :], end == start
