"""The clock, and making, formatting and taking apart times."""

import math
import re
import time

from kuntur.classad import timetext
from kuntur.classad.ad import Ad, NestedAd
from kuntur.classad.context import Context
from kuntur.classad.expr import NO_AD
from kuntur.classad.functions.types import to_integer
from kuntur.classad.timetext import DAY
from kuntur.classad.values import ERROR, UNDEFINED, AbsTime, RelTime, Special, Stored, Value

# strftime() would pad to any width that a format asks for.
_WIDE_FIELD = r"%[-_^#0]*+[1-9]\d\d"
_STEPS_PER_FORMAT_CHAR = 2


def now(context: Context) -> int:
    return int(context.read_clock())


def zone_offset(context: Context) -> RelTime:
    return RelTime(float(time.localtime(now(context)).tm_gmtoff))


def time_of_day(context: Context) -> RelTime:
    return RelTime((now(context) + zone_offset(context).seconds) % DAY)


def _seconds(value: Value) -> int | Special:
    return ERROR if isinstance(value, (bool, str)) else to_integer(value)


def absolute(context: Context, when: Value | None = None, offset: Value | None = None) -> Value:
    if isinstance(when, str):
        return timetext.parse_moment(when) or ERROR
    if isinstance(when, AbsTime) and offset is None:
        return when
    seconds = now(context) if when is None else _seconds(when)
    east = None if offset is None else _seconds(offset)
    if isinstance(east, Special):
        return ERROR
    return seconds if isinstance(seconds, Special) else timetext.moment(seconds, east) or ERROR


def relative(value: Value) -> Value:
    if isinstance(value, str):
        return timetext.parse_span(value) or ERROR
    if isinstance(value, (AbsTime, RelTime)):
        return RelTime(float(value.seconds))
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return timetext.span(value) or ERROR
    return UNDEFINED if value is UNDEFINED else ERROR


def interval(value: Value) -> Value:
    seconds = to_integer(value)
    if isinstance(seconds, Special):
        return ERROR
    return re.sub(r"^(-?)0(?=\d)", r"\1", timetext.print_time(RelTime(seconds)))


def format_time(context: Context, when: Value | None = None, template: str = "%c") -> Value:
    context.spend(_STEPS_PER_FORMAT_CHAR * len(template))
    value = absolute(context, when) if when is None or type(when) in (int, float, AbsTime) else None
    if not isinstance(value, AbsTime) or re.search(_WIDE_FIELD, template) or "\0" in template:
        return ERROR
    shown = time.localtime(value.seconds)
    if shown.tm_gmtoff != value.offset_seconds:
        shown = time.gmtime(value.seconds + value.offset_seconds)
    return time.strftime(template, shown)


def split_time(value: Value) -> Value:
    parts: dict[str, Stored]
    if isinstance(value, (int, float)) and isinstance(seconds := _seconds(value), int):
        value = timetext.moment(seconds) or ERROR
    if isinstance(value, AbsTime):
        names = ("Year", "Month", "Day", "Hours", "Minutes", "Seconds")
        parts = dict(zip(names, timetext.wall_clock(value).timetuple(), strict=False))
        parts |= {"Type": "AbsoluteTime", "Offset": value.offset_seconds}
    elif isinstance(value, RelTime):
        parts = dict(zip(("Days", "Hours", "Minutes"), _signed_span(value), strict=False))
        parts |= {"Type": "RelativeTime", "Seconds": math.fmod(value.seconds, 60)}
    else:
        return UNDEFINED if value is UNDEFINED else ERROR
    return NestedAd(Ad(parts), NO_AD, None)


def part_of(part: str, value: Value) -> Value:
    parts: dict[str, int] = {}
    if isinstance(value, AbsTime):
        shown = timetext.wall_clock(value).timetuple()
        parts = dict(zip(("Year", "Month", "DayOfMonth", "Hours", "Minutes", "Seconds"), shown, strict=False))
        parts |= {"DayOfYear": shown.tm_yday - 1, "DayOfWeek": (shown.tm_wday + 1) % 7}
    elif isinstance(value, RelTime):
        parts = dict(zip(("Days", "Hours", "Minutes", "Seconds"), _signed_span(value), strict=True))
    return parts.get(part, ERROR)


def _signed_span(value: RelTime) -> list[int]:
    return [-part if value.seconds < 0 else part for part in timetext.split_span(value.seconds)]
