"""The receiving end of a parcel, which trusts nothing in it. Everything here blocks."""

import errno
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

from kuntur.model.errors import Refused
from kuntur.model.files import sync_descriptor
from kuntur.transfer.faults import Fault, os_error, writing
from kuntur.transfer.listing import ENTRIES_MAX, is_plain_name
from kuntur.transfer.parcel import DATA, END, ENTRY, FRAME, Ending, Entry

HEADER_BYTES_MAX = 1 << 20
WRITEBACK_BYTES = 16 << 20
UNSYNCED_FILES_MAX = 16


class Limit(NamedTuple):
    size: int
    fault: Fault
    """What a parcel with more bytes than that gets."""


class Target(ABC):
    """Where a parcel's files go."""

    @abstractmethod
    def path(self, name: str) -> str:
        """Where the user expects to find an entry."""

    @abstractmethod
    def make_folder(self, entry: Entry) -> None: ...

    @abstractmethod
    def create(self, entry: Entry) -> int:
        """Open a file for writing."""

    @abstractmethod
    def drop(self, name: str) -> None:
        """Delete a file that did not arrive whole."""

    @abstractmethod
    def sync(self) -> None:
        """Make the names of the files durable."""


class Unpacker:
    """A file that cannot be written is left out, and the rest still arrive."""

    def __init__(
        self,
        target: Target,
        durable: bool = False,
        limit: Limit | None = None,
        before: Callable[[], None] = lambda: None,
    ) -> None:
        """`before` is called when the first frame arrives."""
        self._before = before
        self.fault: Fault | None = None
        """The first on this side."""
        self.ending: Ending | None = None
        self.size = 0
        self.left_out: list[Entry] = []
        """The files that came without their bytes."""
        self.target, self._durable, self._limit = target, durable, limit
        self._entries = 0
        self._head = bytearray()
        self._frame_left = 0
        self._file: tuple[str, int] | None = None
        self._file_left = 0
        self._unflushed = 0
        self._unsynced: list[tuple[str, int]] = []

    def feed(self, chunks: Iterable[bytes]) -> None:
        """Raises Refused if the parcel is malformed."""
        for chunk in chunks:
            view = memoryview(chunk)
            while view and not self.ending:
                view = view[self._take_data(view) if self._frame_left else self._take_head(view) :]

    def close(self) -> None:
        """Delete the file that is half written, if one is."""
        self._drop_file()
        while self._unsynced:
            os.close(self._unsynced.pop()[1])

    def _take_head(self, view: memoryview) -> int:
        head = self._head
        wanted = FRAME.size + (FRAME.unpack_from(head)[1] if len(head) >= FRAME.size else 0) - len(head)
        head += view[:wanted]
        if len(head) >= FRAME.size:
            kind, length = FRAME.unpack_from(head)
            if length > (self._file_left if kind == DATA else HEADER_BYTES_MAX):
                raise Refused("The files are malformed: a frame is too long")
            if kind == DATA:
                self._frame_left = length
                head.clear()
            elif len(head) == FRAME.size + length:
                self._on_header(_decode(kind, head[FRAME.size :]))
                head.clear()
        return wanted

    def _take_data(self, view: memoryview) -> int:
        data = view[: self._frame_left]
        self._frame_left -= len(data)
        self._file_left -= len(data)
        if self._file:
            try:
                self._write(self._file[1], data)
            except OSError as error:
                self._fail(self._file[0], error)
                self._drop_file()
            if not self._file_left:
                self._keep_file()
        return len(data)

    def _write(self, descriptor: int, data: memoryview) -> None:
        self._unflushed += len(data)
        while data:
            data = data[os.write(descriptor, data) :]
        if self._durable and (self._unflushed >= WRITEBACK_BYTES or not self._file_left):
            # This starts the disk now, so that it works while more arrives and several syncs share a commit.
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            self._unflushed = 0

    def _on_header(self, header: Entry | Ending) -> None:
        self._drop_file()
        if not self._entries:
            self._before()
        if isinstance(header, Ending):
            self._end(header)
            return
        self._entries += 1
        if self._entries > ENTRIES_MAX:
            raise Refused(f"A transfer may have at most {ENTRIES_MAX:,} files")
        self._file_left = 0 if header.version else header.size
        if self._limit and self.size + self._file_left > self._limit.size:
            self.fault = self._limit.fault
            self._end(Ending())
            return
        self.size += self._file_left
        try:
            if not is_plain_name(header.name):
                raise os_error(errno.EACCES, "The name leads outside the sandbox")
            if header.is_folder:
                self.target.make_folder(header)
            elif header.version:
                self.left_out.append(header)
            else:
                self._file = header.name, self.target.create(header)
                if not header.size:
                    self._keep_file()
        except OSError as error:
            self._fail(header.name, error)

    def _end(self, ending: Ending) -> None:
        self.ending = ending
        self._settle()
        if self._durable:
            try:
                self.target.sync()
            except OSError as error:
                self.fault = self.fault or writing(error.filename or "", error)

    def _keep_file(self) -> None:
        if self._file:
            self._unsynced.append(self._file)
            self._file = None
            if not self._durable or len(self._unsynced) == UNSYNCED_FILES_MAX:
                self._settle()

    def _settle(self) -> None:
        while self._unsynced:
            name, descriptor = self._unsynced.pop()
            try:
                try:
                    if self._durable:
                        sync_descriptor(descriptor)
                finally:
                    os.close(descriptor)
            except OSError as error:
                self._fail(name, error)
                self.target.drop(name)

    def _drop_file(self) -> None:
        if self._file:
            (name, descriptor), self._file = self._file, None
            self.target.drop(name)
            try:
                os.close(descriptor)
            except OSError as error:  # NFS reports a full disk only now
                self._fail(name, error)

    def _fail(self, name: str, error: OSError) -> None:
        self.fault = self.fault or writing(self.target.path(name), error)


def _decode(kind: bytes, text: bytearray) -> Entry | Ending:
    try:
        match kind, json.loads(text):
            case (_, [str(name), int(mode), int(size), str(version)]) if kind == ENTRY and size >= 0:
                return Entry(name, mode & 0o170777, size, version)
            case (_, [fault, list(notes)]) if kind == END:
                return Ending(fault and Fault(*fault), [str(note) for note in notes])
    except (ValueError, TypeError, RecursionError):
        pass
    raise Refused("The files are malformed: a header cannot be read")
