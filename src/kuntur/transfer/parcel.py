"""The stream in which files cross, and its sending end. Everything here blocks.

A parcel is a series of frames, each a letter, a length and that many bytes. Each file or folder has an ENTRY
frame, then a file's bytes follow in DATA frames. A parcel without its END frame is torn.
"""

import errno
import json
import os
import stat
import struct
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

from kuntur.transfer.faults import Fault, os_error, reading

CHUNK_BYTES = 1 << 20
FRAME = struct.Struct("!cI")
ENTRY, DATA, END = b"N", b"D", b"E"


class Entry(NamedTuple):
    name: str
    """A relative path."""
    mode: int
    """As st_mode has it."""
    size: int = 0
    version: str = ""
    """Set on a file whose bytes are left out, since the receiver may have them already."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Source(NamedTuple):
    path: str
    entry: Entry


class Ending(NamedTuple):
    fault: Fault | None = None
    """The first of the sender's. It still sends what it can."""
    notes: Sequence[str] = ()
    """For the job's event log."""


WHOLE = Ending()


def size_of(sources: Sequence[Source]) -> int:
    return sum(source.entry.size for source in sources)


def open_regular(path: str, flags: int = 0) -> tuple[int, os.stat_result]:
    """Open a file for reading, without hanging if it has turned into a pipe."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        raise os_error(errno.EINVAL, "Not a regular file")
    return descriptor, status


class Packer:
    """Reads files into a parcel, a chunk at a time."""

    def __init__(
        self,
        sources: Sequence[Source],
        ending: Ending = WHOLE,
        last_check: Callable[[], Fault | None] = lambda: None,
    ) -> None:
        self._last_check = last_check
        self.fault = ending.fault
        self.done = False
        self._pieces = self._pack(sources, ending.notes)

    def read(self) -> bytes:
        pieces, size = [], 0
        for piece in self._pieces:
            pieces.append(piece)
            size += len(piece)
            if size >= CHUNK_BYTES:
                break
        else:
            self.done = True
        return b"".join(pieces)

    def chunks(self) -> Iterator[bytes]:
        while not self.done:
            yield self.read()

    def close(self) -> None:
        self._pieces.close()

    def _pack(self, sources: Sequence[Source], notes: Sequence[str]) -> Generator[bytes, None, None]:
        for path, entry in sources:
            try:
                if entry.is_folder or entry.version:
                    yield _frame(ENTRY, entry)
                else:
                    yield from _pack_file(path, entry)
            except OSError as error:
                self.fault = self.fault or reading(path, error)
        self.fault = self._last_check() or self.fault
        yield _frame(END, Ending(self.fault, notes))


def _pack_file(path: str, entry: Entry) -> Iterator[bytes]:
    descriptor, status = open_regular(path)
    try:
        left = status.st_size
        yield _frame(ENTRY, Entry(entry.name, entry.mode, left))
        while left:
            data = os.read(descriptor, min(left, CHUNK_BYTES))
            if not data:
                raise os_error(errno.EIO, "The file shrank while it was being sent")
            left -= len(data)
            yield FRAME.pack(DATA, len(data))
            yield data
    finally:
        os.close(descriptor)


def _frame(kind: bytes, content: Entry | Ending) -> bytes:
    text = json.dumps(content).encode()
    return FRAME.pack(kind, len(text)) + text
