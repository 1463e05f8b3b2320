"""Reading job event logs."""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Self

from kuntur.classad2.classes import wrap_ad
from kuntur.eventlog import Event, EventType, Format, Style, render
from kuntur.eventlog.codec import to_ad
from kuntur.eventlog.reader import EventLogReader
from kuntur.eventlog.records import Record
from kuntur.htcondor2.errors import translated

_TURN_SECONDS = 0.5  # how long one thread may wait for events while another wants the log


class JobEvent(Mapping[str, Any]):
    """The attributes of one event, by name in any case."""

    _types = EventType

    def __init__(self, event: Event, text: str) -> None:
        self.type = self._types(event.type)
        self.cluster, self.proc, self.timestamp = event.cluster, event.proc, int(event.time)
        self._ad, self._text = wrap_ad(to_ad(event)), text

    def __getitem__(self, name: str) -> Any:
        return self._ad[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ad)

    def __len__(self) -> int:
        return len(self._ad)

    def __str__(self) -> str:
        """As a text log has it."""
        return self._text

    def __repr__(self) -> str:
        where = f"cluster={self.cluster}, proc={self.proc}, timestamp={self.timestamp}"
        return f"JobEvent(type={self.type:d}, {where})"


class JobEventLog:
    """An iterator over a log in any format, which may still be growing. It can be pickled, and goes on."""

    _event_class = JobEvent

    def __init__(self, filename: str | os.PathLike[str]) -> None:
        self._open(os.path.abspath(filename), 0)

    def events(self, stop_after: float | None = None) -> Self:
        """This iterator, which stops waiting for new events that many seconds from now. None: never."""
        self._deadline = math.inf if stop_after is None else time.monotonic() + stop_after
        return self

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            self._reader.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> JobEvent:
        while not self._is_closed:
            left = self._deadline - time.monotonic()
            with self._lock:
                event = None if self._is_closed else self._take(max(0, min(left, _TURN_SECONDS)))
            if event is not None:
                return event
            if left <= 0:
                break
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        with suppress(AttributeError):  # if it could not be opened
            self._reader.close()

    def __getstate__(self) -> tuple[str, int, float]:
        return self._reader.path, self._offset, self._deadline - time.monotonic()

    def __setstate__(self, state: tuple[str, int, float]) -> None:
        self._open(*state[:2])
        self.events(state[2])

    @translated()
    def _open(self, path: str, offset: int) -> None:
        self._reader = EventLogReader(path, offset)
        self._offset = offset  # where the last event that was given out ends
        self._waiting: deque[Record] = deque()
        self._lock = threading.Lock()
        self._is_closed = False
        self._deadline = math.inf

    def _take(self, seconds: float) -> JobEvent | None:
        while self._waiting or self._refill(seconds):
            record = self._waiting.popleft()
            self._offset = record.end
            try:
                event = record.event()
            except ValueError:
                continue
            text = record.text if record.format is Format.TEXT else render(event, Style(Format.TEXT))
            return self._event_class(event, text.rstrip().removesuffix("..."))
        return None

    @translated()
    def _refill(self, seconds: float) -> bool:
        self._waiting += self._reader.read(seconds)
        return bool(self._waiting)
