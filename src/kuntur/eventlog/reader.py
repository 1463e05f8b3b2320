"""Reading a log while it is being written."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Self

from kuntur.eventlog.event import Event
from kuntur.eventlog.records import EVENT_BYTES_MAX, Record, split_records
from kuntur.eventlog.rotation import rotated_event_logs

if TYPE_CHECKING:
    from kuntur.eventlog.watch import FileWatch

_CHUNK_BYTES = 1 << 18
_MARK_BYTES = 256


class EventLogReader:
    """Gives each whole event of a log once, in order, from `offset` (some record's `end`) on.

    A half-written event waits for its rest. When the log is rotated or replaced, the reader finishes
    the old file and goes on with the next. When it is truncated, the reader starts again from the top.
    """

    def __init__(self, path: str, offset: int = 0) -> None:
        """Raises OSError if the log cannot be opened."""
        self.path = path
        self._watch: FileWatch | None = None
        self._open(path, offset)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        if self._watch:
            self._watch.close()
            self._watch = None

    def read(self, timeout: float | None = 0) -> list[Record]:
        """The next batch of records: empty only if none came within `timeout` seconds (None: for ever)."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while not (records := self._read_now()) and (left := deadline - time.monotonic()) > 0:
            if self._watch:
                self._watch.wait(left)
            else:
                from kuntur.eventlog.watch import FileWatch

                self._watch = FileWatch()
                self._watch.follow(self.path)
        return records

    def events(self, timeout: float | None = 0) -> Iterator[Event]:
        """Parsed events, until none has come for `timeout` seconds. Malformed ones are passed over."""
        while records := self.read(timeout):
            for record in records:
                try:
                    event = record.event()
                except ValueError:
                    continue
                yield event

    def _open(self, path: str, offset: int = 0) -> None:
        self._file = open(path, "rb", buffering=0)  # noqa: SIM115 (closed by close)
        self._start_at(offset)
        if self._watch:
            self._watch.follow(path)

    def _start_at(self, offset: int) -> None:
        self._offset = offset
        self._unfinished = b""
        self._mark = b""  # the last bytes read: if they have changed, so has the file

    def _read_now(self) -> list[Record]:
        while True:
            # Asked before reading, so that nothing written to the old file just before it moved is lost.
            successor = self._successor()
            if chunk := self._read_chunk():
                data = self._unfinished + chunk
                records, used = split_records(data, self._offset - len(data))
                self._unfinished = data[used:] if len(data) - used < EVENT_BYTES_MAX else b""
                if records:
                    return records
            elif successor is None:
                return []
            else:
                old = self._file
                with suppress(FileNotFoundError):
                    self._open(successor)
                    old.close()

    def _read_chunk(self) -> bytes:
        data = os.pread(self._file.fileno(), len(self._mark) + _CHUNK_BYTES, self._offset - len(self._mark))
        if not data.startswith(self._mark) or (
            not data and os.fstat(self._file.fileno()).st_size < self._offset
        ):
            self._start_at(0)
            return self._read_chunk()
        chunk = data[len(self._mark) :]
        self._offset += len(chunk)
        self._mark = data[-_MARK_BYTES:]
        return chunk

    def _successor(self) -> str | None:
        """The file that comes after the open one, if that no longer is the log."""
        opened = os.fstat(self._file.fileno())
        try:
            if os.path.samestat(opened, os.stat(self.path)):
                return None
            parts = [*rotated_event_logs(self.path), self.path]
            for part, following in pairwise(parts):
                if os.path.samestat(opened, os.stat(part)):
                    return following
        except FileNotFoundError:
            return None
        return self.path
