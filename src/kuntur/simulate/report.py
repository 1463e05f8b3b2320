"""Waits, shares and utilization, as data. docs/trying-a-policy.md describes each field."""

import math
from collections.abc import Callable
from typing import Any

from kuntur.simulate.run import Fate, Outcome

Row = dict[str, Any]

STEPS = 240

_GROUPINGS: dict[str, Callable[[Fate], str | int]] = {
    "groups": lambda fate: fate.group,
    "users": lambda fate: fate.user,
    "categories": lambda fate: fate.category,
    "sizes": lambda fate: fate.cores,
}


def report(name: str, outcome: Outcome) -> Row:
    duration_s, fates = outcome.duration_s, outcome.fates
    capacity = outcome.cores.total() * duration_s
    weighted = sum(fate.weighted_seconds for fate in fates)

    def row(some: list[Fate]) -> Row:
        waits = sorted(each.started_at - each.submitted_at for each in some if each.started_at is not None)
        waiting = [duration_s - each.submitted_at for each in some if each.started_at is None]
        core_seconds = sum((end - start) * cores for each in some for start, end, cores in each.runs)
        return {
            "submitted": len(some),
            "started": len(waits),
            "finished": sum(each.is_finished for each in some),
            "evictions": sum(each.evictions for each in some),
            "still_waiting": len(waiting),
            "still_waiting_max_s": _rounded(max(waiting, default=None)),
            "wait_mean_s": _rounded(sum(waits) / len(waits) if waits else None),
            "wait_median_s": _quantile(waits, 0.5),
            "wait_p95_s": _quantile(waits, 0.95),
            "wait_max_s": _quantile(waits, 1),
            "core_hours": round(core_seconds / 3600, 3),
            "share": _part(sum(each.weighted_seconds for each in some), weighted),
            "utilization": _part(core_seconds, capacity),
        }

    made: Row = {"configuration": name, "duration_s": round(duration_s, 3), "total": row(fates)}
    for grouping, key_of in _GROUPINGS.items():
        members: dict[Any, list[Fate]] = {}
        for fate in fates:
            members.setdefault(key_of(fate), []).append(fate)
        made[grouping] = [{"name": str(key)} | row(members[key]) for key in sorted(members)]
    for group in made["groups"]:
        group["quota_share"] = _rounded(outcome.quota_shares.get(group["name"]), 6)
    made["machines"] = [
        {
            "name": kind,
            "cores": cores,
            "utilization": _part(outcome.used_core_seconds.get(kind, 0), cores * duration_s),
        }
        for kind, cores in outcome.cores.items()
    ]
    made["timeline"] = _timeline(fates, duration_s)
    made["refused"] = [{"reason": reason, "jobs": count} for reason, count in outcome.refusals.most_common()]
    return made | {"warnings": outcome.warnings}


def _timeline(fates: list[Fate], duration_s: float) -> Row:
    """The mean of each step."""
    step_s = duration_s / STEPS or 1.0
    busy = {fate.group: [0.0] * STEPS for fate in fates}
    waiting = [0.0] * STEPS

    def spread(series: list[float], start_s: float, end_s: float, amount: int) -> None:
        start, end = start_s / step_s, end_s / step_s
        for step in range(int(start), min(STEPS, math.ceil(end))):
            series[step] += amount * (min(end, step + 1) - max(start, step))

    for fate in fates:
        spread(waiting, fate.submitted_at, duration_s if fate.started_at is None else fate.started_at, 1)
        for run in fate.runs:
            spread(busy[fate.group], *run)
    return {
        "step_s": round(step_s, 3),
        "busy_cores": {group: [round(each, 2) for each in busy[group]] for group in sorted(busy)},
        "waiting_jobs": [round(each, 2) for each in waiting],
    }


def _part(some: float, whole: float) -> float:
    return round(some / whole, 6) if whole else 0.0


def _quantile(ordered: list[float], part: float) -> float | None:
    return _rounded(ordered[math.ceil(part * len(ordered)) - 1] if ordered else None)


def _rounded(value: float | None, digits: int = 3) -> float | None:
    return None if value is None else round(value, digits)
