"""The transfer queue: which transfers may go now. It reads no clock and touches nothing."""

import math
from collections import Counter
from typing import NamedTuple

from kuntur.model.ids import AttemptId
from kuntur.model.transfers import Direction

LOAD_HORIZON_S = 5.0
WIDEN_EVERY_S = 1.0


class Limits(NamedTuple):
    """Zero stands for no limit."""

    inputs: int = 0
    outputs: int = 0
    load_low: float = 0.0
    load_high: float = 0.0
    age_s: float = 0.0


class Line(NamedTuple):
    user: str
    direction: Direction


class TransferQueue:
    """The next to go is the oldest transfer of the user with the fewest under way, and then of the one who
    has gone longest without. An attempt has one transfer at a time."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.load = 0.0
        """How many transfers have lately been waiting on the disk, on average."""
        self._waiting: dict[AttemptId, Line] = {}
        self._lines: dict[Line, dict[AttemptId, None]] = {}
        """Those that have gone longest without a turn come first."""
        self._going: dict[AttemptId, tuple[Line, float]] = {}
        self._allowed = 0
        """How many at once the disk has been seen to bear."""
        self._measured_at = self._widened_at = 0.0

    @property
    def is_empty(self) -> bool:
        return not (self._waiting or self._going)

    def is_going(self, attempt: AttemptId) -> bool:
        return attempt in self._going

    def join(self, attempt: AttemptId, line: Line) -> None:
        self.leave(attempt)
        self._waiting[attempt] = line
        self._lines.setdefault(line, {})[attempt] = None

    def leave(self, attempt: AttemptId) -> None:
        self._going.pop(attempt, None)
        if line := self._waiting.pop(attempt, None):
            del self._lines[line][attempt]
            if not self._lines[line]:
                del self._lines[line]

    def position(self, attempt: AttemptId) -> int | None:
        """From 1, if users take even turns."""
        line = self._waiting.get(attempt)
        if line is None:
            return None
        ahead = list(self._lines[line]).index(attempt)
        others = (each for key, each in self._lines.items() if key.direction is line.direction)
        return 1 + sum(min(len(each), ahead) for each in others)

    def measure(self, now: float, on_disk: int) -> None:
        """Take a sample of how many transfers are waiting on the disk."""
        weight = 1 - math.exp((self._measured_at - now) / LOAD_HORIZON_S)
        self.load += (on_disk - self.load) * weight
        self._measured_at = now
        if now - self._widened_at >= WIDEN_EVERY_S:
            self._widened_at = now
            if self.load > self.limits.load_high:
                self._allowed = min(self._allowed, len(self._going) - 1)
            elif self.load < self.limits.load_low:
                self._allowed = len(self._going) + 1
        if self.limits.age_s:
            oldest = now - self.limits.age_s
            self._going = {attempt: turn for attempt, turn in self._going.items() if turn[1] > oldest}

    def admit(self, now: float) -> list[AttemptId]:
        admitted = []
        while self._lines and self._disk_has_room() and (line := self._next_line()):
            attempt = next(iter(self._lines[line]))
            self.leave(attempt)
            if line in self._lines:
                self._lines[line] = self._lines.pop(line)
            self._going[attempt] = line, now
            admitted.append(attempt)
        return admitted

    def _disk_has_room(self) -> bool:
        high = self.limits.load_high
        if not high or not self._going:
            return True
        return self.load <= high and len(self._going) < max(self._allowed, math.floor(high))

    def _next_line(self) -> Line | None:
        by_line = Counter(line for line, _ in self._going.values())
        by_direction = Counter(line.direction for line in by_line.elements())
        limits = {Direction.INPUT: self.limits.inputs, Direction.OUTPUT: self.limits.outputs}
        free = [
            line for line in self._lines if not 0 < limits[line.direction] <= by_direction[line.direction]
        ]
        return min(free, key=lambda line: by_line[line], default=None)
