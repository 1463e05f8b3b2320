"""When a job with a cron schedule runs next."""

import re
from datetime import date, datetime, time, timedelta

from kuntur.classad import Context, Scope, evaluate

_FIELDS = {
    "CronMinute": range(60),
    "CronHour": range(24),
    "CronDayOfMonth": range(1, 32),
    "CronMonth": range(1, 13),
    "CronDayOfWeek": range(8),
}
KEYS = frozenset(name.lower() for name in _FIELDS)
_PART = re.compile(r"(?:\*|(\d{1,4})(?:-(\d{1,4}))?)(?:/(\d{1,4}))?", re.ASCII)
_DAYS_TO_ANY_DATE = 8 * 366  # 29 February can be eight years off


def is_scheduled(job: Scope) -> bool:
    return any(job.lookup(key) is not None for key in KEYS)


def next_time(job: Scope, now: float, context: Context) -> int:
    """The first minute after `now`, in local time, that the schedule names. Raises ValueError."""
    minutes, hours, days, months, weekdays = (_values(job, name, context) for name in _FIELDS)
    weekdays = {weekday % 7 for weekday in weekdays}
    # As in cron, a date may fit either of the two fields for days if both are narrowed.
    either = len(days) < 31 and len(weekdays) < 7
    today = date.fromtimestamp(now)
    for day in (today + timedelta(offset) for offset in range(_DAYS_TO_ANY_DATE)):
        fits = (day.day in days, day.isoweekday() % 7 in weekdays)
        if day.month in months and (any(fits) if either else all(fits)):
            times = (
                datetime.combine(day, time(h, m)).timestamp() for h in sorted(hours) for m in sorted(minutes)
            )
            if found := next((when for when in times if when > now), None):
                return int(found)
    raise ValueError("CronDayOfMonth and CronMonth name no date that exists")


def _values(job: Scope, name: str, context: Context) -> set[int]:
    allowed = _FIELDS[name]
    text = "*" if job.lookup(name.lower()) is None else str(evaluate(job, name, None, context))
    values: set[int] = set()
    for part in text.replace(" ", "").split(","):
        if match := _PART.fullmatch(part):
            low = int(match[1]) if match[1] else allowed[0]
            high = int(match[2] or low) if match[1] else allowed[-1]
            step = int(match[3] or 1)
            if step and low <= high and low in allowed and high in allowed:
                values.update(range(low, high + 1, step))
                continue
        raise ValueError(
            f"{name} is {text!r}, but takes *, lists and ranges of {allowed[0]} to {allowed[-1]}"
        )
    return values
