"""Moments and spans of time, to and from text."""

import re
import time
from datetime import UTC, datetime, timedelta

from kuntur.classad.values import AbsTime, RelTime

# Years 1 to 9999, less a day's margin for the offset.
SECONDS_MIN, SECONDS_MAX = -62_135_510_400, 253_402_214_399
DAY = 86_400

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TEXT_CHARS_MAX = 64
_MOMENT = r"(?a)\D*(\d{4})" + r"(?:\D*?(\d\d))?" * 5 + r"\s*"
_ZONE = r"(?a)(?:[zZ]|([-+])(\d\d):?(\d\d))\s*\Z"
_SPAN = r"(?ai)([-+]?)(?:(\d+)[d+])?(?:(\d+)(?:h|:(?=\d+[m:])))?(?:(\d+)[m:])?(?:(\d+\.?\d*)s?)?"


def moment(seconds: int, offset_seconds: int | None = None) -> AbsTime | None:
    """In the local zone unless an offset is given; None if it is beyond the calendar."""
    if not SECONDS_MIN <= seconds <= SECONDS_MAX or abs(offset_seconds or 0) >= DAY:
        return None
    return AbsTime(seconds, time.localtime(seconds).tm_gmtoff if offset_seconds is None else offset_seconds)


def span(seconds: float) -> RelTime | None:
    """To the millisecond; None if it is longer than the calendar."""
    return RelTime(round(float(seconds), 3)) if abs(seconds) <= SECONDS_MAX - SECONDS_MIN else None


def wall_clock(value: AbsTime) -> datetime:
    """What a clock in the value's own zone shows."""
    return _EPOCH + timedelta(seconds=value.seconds + value.offset_seconds)


def print_time(value: AbsTime | RelTime) -> str:
    if isinstance(value, AbsTime):
        hours, minutes = divmod(abs(value.offset_seconds) // 60, 60)
        sign = "+" if value.offset_seconds > 0 else "-"
        return f"{wall_clock(value).isoformat()[:19]}{sign}{hours:02}:{minutes:02}"
    days, *clock = split_span(value.seconds)
    while not days and len(clock) > 1 and not clock[0]:
        del clock[0]
    return "-" * (value.seconds < 0) + f"{days}+" * (days > 0) + ":".join(f"{part:02}" for part in clock)


def split_span(seconds: float) -> tuple[int, int, int, int]:
    """Whole days, hours, minutes and seconds, without the sign."""
    days, rest = divmod(int(abs(seconds)), DAY)
    return days, rest // 3600, rest // 60 % 60, rest % 60


def parse_moment(text: str) -> AbsTime | None:
    if len(text) > _TEXT_CHARS_MAX:
        return None
    zone = re.search(_ZONE, text)
    match = re.fullmatch(_MOMENT, text[: zone.start()] if zone else text)
    if match is None:
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
    years, month = divmod(max(month, 1) - 1, 12)
    try:
        shown = datetime(year + years, month + 1, 1, tzinfo=UTC) + timedelta(
            days=max(day, 1) - 1, hours=hour, minutes=minute, seconds=second
        )
        if zone is None:
            return moment(int(shown.replace(tzinfo=None).timestamp()))
    except (ValueError, OverflowError):
        return None
    offset = int(f"{zone[1]}1") * (int(zone[2]) * 3600 + int(zone[3]) * 60) if zone[1] else 0
    return moment(int(shown.timestamp()) - offset, offset)


def parse_span(text: str) -> RelTime | None:
    match = re.fullmatch(_SPAN, "".join(text.split())) if len(text) <= _TEXT_CHARS_MAX else None
    if match is None:
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
    total = days * DAY + hours * 3600 + minutes * 60 + seconds
    return span(-total if match[1] == "-" else total)
