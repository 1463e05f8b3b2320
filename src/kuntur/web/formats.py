"""Numbers, times and sizes as a page shows them."""

import time

from kuntur.model import wording

_UNKNOWN = "?"
_HUGE = 2**53
_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def number(value: float) -> str:
    """With the decimals that matter at its size."""
    if not abs(value) < _HUGE:
        return _UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 1 if abs(value) >= 1 else 2) + 0:g}"


def percent(part: float) -> str:
    """0% and 100% only where they are exact."""
    is_near_an_end = 0 < part < 0.01 or 0.99 < part < 1
    return f"{min(max(part, 0.001), 0.999):.1%}" if is_near_an_end else f"{part:.0%}"


def span(seconds: float) -> str:
    """In its largest unit and the next."""
    if not abs(seconds) < _HUGE:
        return _UNKNOWN
    left, pieces = max(0, round(seconds)), list[str]()
    for length, unit in _UNITS:
        count, left = divmod(left, length)
        if count or pieces:
            pieces.append(f"{count} {unit}" if count else "")
    return " ".join(pieces[:2]).strip() or "0 s"


def moment(timestamp: float) -> str:
    """With the date, unless that is today."""
    if not 0 < timestamp < 2**37:
        return _UNKNOWN
    then = time.localtime(timestamp)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%b %-d, %H:%M", then)


def megabytes(count: float) -> str:
    return wording.size(count * wording.MB)
