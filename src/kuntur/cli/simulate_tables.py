"""The tables of `kuntur simulate`. With two configurations, each cell is "first / second"."""

from collections.abc import Callable, Iterator
from typing import Any

from kuntur.cli.condor.table import Heading, render

Row = dict[str, Any]


def _percent(part: float) -> str:
    return f"{part:.1%}"


def _span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= (2 * size if unit == "d" else size):
            return f"{seconds / size:.1f}{unit}"
    return f"{seconds:.1f}s"


_Column = tuple[str, str, Callable[[Any], str]]
_USE: _Column = ("UTILIZATION", "utilization", _percent)
_OF_JOBS: tuple[_Column, ...] = (
    ("STARTED", "started", str),
    ("WAITING", "still_waiting", str),
    ("EVICTIONS", "evictions", str),
    ("MEDIAN WAIT", "wait_median_s", _span),
    ("95% WAIT", "wait_p95_s", _span),
    ("MAX WAIT", "wait_max_s", _span),
    _USE,
    ("SHARE", "share", _percent),
    ("QUOTA", "quota_share", _percent),
)
_SECTIONS = (
    ("MACHINES", "machines", (("CORES", "cores", str), _USE)),
    ("GROUP", "groups", _OF_JOBS),
    ("CATEGORY", "categories", _OF_JOBS),
    ("CORES", "sizes", _OF_JOBS),
    ("USER", "users", _OF_JOBS),
)
_IF_ANY = ("evictions", "quota_share")


def tables(reports: list[Row]) -> Iterator[str]:
    for report in reports:
        total = report["total"]
        yield (
            f"{report['configuration']}: {total['started']:,} of {total['submitted']:,} jobs started in"
            f" {_span(report['duration_s'])}, with a utilization of {_percent(total['utilization'])}\n"
        )
    for title, section, columns in _SECTIONS:
        by_name = [{row["name"]: row for row in report[section]} for report in reports]
        names = list({name: None for rows in by_name for name in rows})
        if names in ([], ["<none>"]):
            continue
        rows = [row for each in by_name for row in each.values()]
        shown = [each for each in columns if each[1] not in _IF_ANY or any(row.get(each[1]) for row in rows)]
        yield "\n"
        yield from render(
            [Heading(title, after="  "), *(Heading(heading, 1, "  ") for heading, _, _ in shown)],
            (
                [name, *(_cell(column, [each.get(name, {}) for each in by_name]) for column in shown)]
                for name in names
            ),
        )


def _cell(column: _Column, rows: list[Row]) -> str:
    _, key, show = column
    return " / ".join("-" if row.get(key) is None else show(row[key]) for row in rows)
