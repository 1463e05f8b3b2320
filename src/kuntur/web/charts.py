"""The geometry of the charts that templates/charts.html draws. Lengths are percentages of the plot."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from kuntur.web import formats

TONES = ("a", "b", "c", "d", "e")
"""The style sheet's colours for series that have no meaning of their own."""
SIDES = ("first", "second")
"""Those for the two sides of a comparison."""
_TICK_STEPS_S = (300, 900, 6 * 3600, 2 * 86400, 7 * 86400)
_TICKS_MAX = 5
_BAR_GAP = 0.12


class Series(NamedTuple):
    name: str
    tone: str
    values: Sequence[float]


class Mark(NamedTuple):
    at: float
    text: str


class Part(NamedTuple):
    tone: str
    start: float
    length: float


class Axis(NamedTuple):
    steps: list[str]
    """When each begins."""
    ticks: list[Mark]


def clock_axis(times: range) -> Axis:
    start, length = times.start, times.stop - times.start
    step = next((each for each in _TICK_STEPS_S if length / each <= _TICKS_MAX), _TICK_STEPS_S[-1])
    first = start + -(start + time.localtime(start).tm_gmtoff) % min(step, 86400)
    shape = "%H:%M" if step < 86400 else "%b %-d"
    ticks = (
        Mark(round(100 * (at - start) / length, 2), time.strftime(shape, time.localtime(at)))
        for at in range(first, times.stop, step)
    )
    return Axis(list(map(formats.moment, times)), [tick for tick in ticks if 2 < tick.at < 96])


def elapsed_axis(step_s: float, steps: int) -> Axis:
    length = step_s * steps
    unit = next((each for each in (86400, 3600, 60) if length >= 2 * each), 1)
    tick_s = int(unit * _round_step(max(1, length / unit / _TICKS_MAX)))
    ticks = [Mark(round(100 * at / length, 2), formats.span(at)) for at in range(0, int(length), tick_s)]
    return Axis([formats.span(step * step_s) for step in range(steps)], ticks)


class TimeChart:
    """Series stacked over equal steps of time. Paths have one unit of width for each step.

    The scale goes up to the `ceiling`, which is drawn, and to `reach`, so that two charts can share it.
    """

    def __init__(
        self,
        series: Sequence[Series],
        axis: Axis,
        *,
        has_gaps: bool = False,
        ceiling: float = 0,
        reach: float = 0,
    ) -> None:
        self.series = [each for each in series if any(each.values)]
        self.axis, self._gap = axis, _BAR_GAP if has_gaps else 0
        self.totals = [sum(each.values[step] for each in self.series) for step in range(len(axis.steps))]
        highest = max(*self.totals, ceiling, reach, 1)
        rise = _round_step(max(highest / 4, 1))
        rises = math.ceil(highest / rise - 0.01)
        self._top = rise * rises
        self.levels = [Mark(self._height(rise * each), _brief(rise * each)) for each in range(rises + 1)]
        self.ceiling = Mark(self._height(ceiling), formats.number(ceiling)) if ceiling else None

    def paths(self) -> Iterable[tuple[Series, str]]:
        below = [0.0] * len(self.totals)
        for series in self.series:
            above = [low + value for low, value in zip(below, series.values, strict=True)]
            yield (
                series,
                "".join(
                    f"M{step + self._gap:g} {self._height(low)}V{self._height(high)}"
                    f"H{step + 1 - self._gap:g}V{self._height(low)}Z"
                    for step, (low, high) in enumerate(zip(below, above, strict=True))
                    if high > low
                ),
            )
            below = above

    def _height(self, value: float) -> float:
        return round(100 - 100 * value / self._top, 2)


class Bar(NamedTuple):
    tone: str
    length: float
    text: str


def bars(rows: dict[str, Sequence[float | None]], show: Callable[[float], str]) -> dict[str, list[Bar]]:
    """For each name a bar from each side, all on one scale."""
    top = max((value or 0 for values in rows.values() for value in values), default=0) or 1
    return {
        name: [
            Bar(tone, round(100 * (value or 0) / top, 2), "none" if value is None else show(value))
            for tone, value in zip(SIDES, values, strict=False)
        ]
        for name, values in rows.items()
    }


def tones_of(sizes: Mapping[str, float]) -> dict[str, str]:
    """For the largest. By name, so that colours stay put while they overtake each other."""
    largest = sorted(filter(sizes.get, sizes), key=lambda name: -sizes[name])[: len(TONES)]
    return dict(zip(sorted(largest), TONES, strict=False))


def stack(values: Mapping[str, Sequence[float]], tones: Mapping[str, str]) -> list[Series]:
    """Those that have no tone are summed."""
    others = [each for name, each in values.items() if name not in tones]
    return [
        *(Series(name, tone, values[name]) for name, tone in tones.items() if name in values),
        Series("others", "rest", [sum(step) for step in zip(*others, strict=True)]),
    ]


def parts(amounts: Iterable[tuple[str, float]], whole: float = 0) -> list[Part]:
    """Amounts by tone, laid end to end in a bar that holds `whole`, or else all of them."""
    sound = [(tone, amount) for tone, amount in amounts if 0 < amount < math.inf]
    whole = max(sum(amount for _, amount in sound), whole)
    lengths = [100 * amount / whole for _, amount in sound]
    starts = itertools.accumulate(lengths, initial=0.0)
    return [
        Part(tone, round(start, 2), round(length, 2))
        for (tone, _), start, length in zip(sound, starts, lengths, strict=False)
    ]


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20... that is no less."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * each for each in (1, 2, 5, 10) if power * each >= least)


def _brief(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e3 else f"{value:g}"
