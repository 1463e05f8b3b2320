"""What ran and what finished over time, worked out from the access point's history.

Each record is read once for each period that is looked at, and only sums by step of time are kept.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from kuntur.client import Connection

KEPT_MAX_S = 86400
"""The sums are then made afresh, which drops the steps that have passed."""
READING_MAX_S = 0.2
"""A long history is read over several visits, the latest first."""
CATCHING_UP_MAX = 50_000
ENDINGS = ("succeeded", "failed", "removed")


class Period(NamedTuple):
    title: str
    step_s: int
    steps: int


PERIODS = {
    "15m": Period("15 min", 15, 60),
    "1h": Period("1 hour", 60, 60),
    "1d": Period("1 day", 1200, 72),
    "7d": Period("7 days", 7200, 84),
    "30d": Period("30 days", 43200, 60),
}


class Report(NamedTuple):
    times: range
    cores: dict[str, list[float]]
    """By owner: the average in use during each step."""
    gpus: dict[str, list[float]]
    endings: dict[str, list[float]]
    read_back_to: float | None
    """Set while older records remain to be read."""


class _Level:
    """An amount that rises and falls, as its changes within each step."""

    def __init__(self, step_s: int) -> None:
        self._step_s = step_s
        self._changes: defaultdict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def change(self, at: float, by: float) -> None:
        into_s = at % self._step_s
        sums = self._changes[int(at - into_s)]
        sums[0] += by
        sums[1] += by * into_s

    def averages(self, times: range, now: float) -> list[float]:
        """Going back from the end, where the level is known, needs nothing from before `times`."""
        level = sum(sums[0] for start, sums in self._changes.items() if start < times.stop)
        averages = []
        for start in reversed(times):
            change, late = self._changes.get(start, (0.0, 0.0))
            averages.append(max(0.0, round(level - late / max(1, min(now - start, times.step)), 4)))
            level -= change
        return averages[::-1]


_Levels = defaultdict[tuple[str, str], _Level]


class _Activity:
    def __init__(self, connection: Connection, period: Period) -> None:
        self._connection, self._period = connection, period
        self._forget()

    def _forget(self) -> None:
        self._levels = self._new_levels()
        self._endings = Counter[tuple[str, int]]()
        self._newest: int | None = None
        self._oldest: int | None = None
        self._read_back_to = time.time()
        self._has_older = True
        self._begun_at = time.monotonic()

    def _new_levels(self) -> _Levels:
        return defaultdict(lambda: _Level(self._period.step_s))

    def report(self, running: Iterable[tuple[str, float, float, float]], now: float) -> Report:
        """`running` has the owner, start, cores and GPUs of the runs that history does not know yet."""
        _, step_s, steps = self._period
        stop = int(now // step_s + 1) * step_s
        times = range(stop - steps * step_s, stop, step_s)
        self._read(times.start)
        present = self._new_levels()
        for owner, began_at, cores, gpus in running:
            present["cores", owner].change(min(began_at, now), cores)
            present["gpus", owner].change(min(began_at, now), gpus)
        used: dict[str, dict[str, list[float]]] = {"cores": {}, "gpus": {}}
        for (resource, owner), level in (*self._levels.items(), *present.items()):
            earlier = used[resource].get(owner, [0.0] * steps)
            used[resource][owner] = list(map(float.__add__, earlier, level.averages(times, now)))
        endings = {ending: [float(self._endings[ending, at]) for at in times] for ending in ENDINGS}
        return Report(
            times, used["cores"], used["gpus"], endings, self._read_back_to if self._has_older else None
        )

    def _read(self, since: float) -> None:
        until = time.monotonic() + READING_MAX_S
        if time.monotonic() > self._begun_at + KEPT_MAX_S or not self._catch_up():
            self._forget()
        while self._has_older and (self._newest is None or time.monotonic() < until):
            page = self._take({"before": self._oldest})
            self._newest = page["last"] if self._newest is None else self._newest
            if page["rows"]:
                self._oldest, self._read_back_to = page["rows"][-1][:2]
            self._has_older = page["has_more"] and self._read_back_to >= since

    def _catch_up(self) -> bool:
        """False if that would take long, or the queue has been restored from a backup."""
        while self._newest is not None:
            page = self._take({"after": self._newest})
            if not 0 <= page["last"] - self._newest <= CATCHING_UP_MAX:
                return False
            self._newest = page["rows"][-1][0] if page["rows"] else self._newest
            if not page["has_more"]:
                break
        return True

    def _take(self, which: dict[str, int | None]) -> dict[str, Any]:
        page: dict[str, Any] = self._connection.call("POST", "/v1/history/runs", which)
        step_s = self._period.step_s
        for _, ended_at, owner, ending, began_at, cores, gpus in page["rows"]:
            if ending:
                self._endings[ending, ended_at - ended_at % step_s] += 1
            for resource, amount in (("cores", cores), ("gpus", gpus)) if 0 < began_at < ended_at else ():
                if amount:
                    level = self._levels[resource, owner]
                    level.change(began_at, amount)
                    level.change(ended_at, -amount)
        return page


class Activities:
    def __init__(self, connection: Connection) -> None:
        self._by_period = {name: _Activity(connection, period) for name, period in PERIODS.items()}
        self._lock = threading.Lock()

    def report(self, period: str, running: Iterable[tuple[str, float, float, float]], now: float) -> Report:
        with self._lock:
            return self._by_period[period].report(running, now)
