"""The reports of `kuntur simulate` as one page, which needs no other file."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from typing import Any

from kuntur.web import charts, formats
from kuntur.web.charts import Bar, Series, TimeChart
from kuntur.web.rendering import STATIC, render

Report = dict[str, Any]
Measure = tuple[str, str, Callable[[float], str]]

ROWS_MAX = 20
_NO_GROUP = "<none>"
_OF_JOBS: tuple[Measure, ...] = (
    ("Median wait", "wait_median_s", formats.span),
    ("95% start within", "wait_p95_s", formats.span),
    ("Share of what was used", "share", formats.percent),
)
_SECTIONS: tuple[tuple[str, str, tuple[Measure, ...]], ...] = (
    ("By group", "groups", _OF_JOBS),
    ("By category", "categories", _OF_JOBS),
    ("By a job's cores", "sizes", _OF_JOBS),
    ("By user", "users", _OF_JOBS),
    ("By kind of machine", "machines", (("Utilization", "utilization", formats.percent),)),
)
_TOTALS: tuple[Measure, ...] = (
    ("Utilization", "utilization", formats.percent),
    ("Jobs finished", "finished", formats.number),
    *_OF_JOBS[:2],
    ("Still waiting", "still_waiting", formats.number),
    ("Evictions", "evictions", formats.number),
)


def page_of(reports: list[Report]) -> bytes:
    style = (STATIC / "style.css").read_text(encoding="utf-8")
    shown = {
        "reports": list(zip(reports, charts.SIDES, strict=False)),
        "totals": [
            (title, ["none" if (it := each["total"][key]) is None else show(it) for each in reports])
            for title, key, show in _TOTALS
        ],
        "cores": _cores(reports),
        "waiting": _waiting(reports),
        "sections": list(_sections(reports)),
        "style": style,
        "style_hash": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    }
    return render("comparison.html", shown)


def _axis(report: Report) -> charts.Axis:
    return charts.elapsed_axis(report["timeline"]["step_s"], len(report["timeline"]["waiting_jobs"]))


def _cores(reports: list[Report]) -> list[TimeChart]:
    busy = [
        {_named(group): used for group, used in each["timeline"]["busy_cores"].items()} for each in reports
    ]
    tones = charts.tones_of({group: sum(used) for each in busy for group, used in each.items()})
    return [
        TimeChart(
            charts.stack(used, tones), _axis(report), ceiling=sum(it["cores"] for it in report["machines"])
        )
        for report, used in zip(reports, busy, strict=True)
    ]


def _waiting(reports: list[Report]) -> list[TimeChart]:
    reach = max(max(each["timeline"]["waiting_jobs"]) for each in reports)
    return [
        TimeChart([Series("waiting", "idle", each["timeline"]["waiting_jobs"])], _axis(each), reach=reach)
        for each in reports
    ]


def _sections(reports: list[Report]) -> Iterator[tuple[str, list[tuple[str, dict[str, list[Bar]]]]]]:
    for heading, section, measures in _SECTIONS:
        rows = [{row["name"]: row for row in report[section]} for report in reports]
        sizes = {name: row.get("core_hours", 0) for each in rows for name, row in each.items()}
        if list(sizes) in ([], [_NO_GROUP]):
            continue
        largest = sorted(sizes, key=lambda name: -sizes[name])[:ROWS_MAX]
        names = [name for name in sizes if name in largest]
        drawn = [
            (
                title,
                charts.bars(
                    {_named(name): [it.get(name, {}).get(key) for it in rows] for name in names}, show
                ),
            )
            for title, key, show in measures
        ]
        yield heading + f", the largest {ROWS_MAX}" * (len(sizes) > ROWS_MAX), drawn


def _named(name: str) -> str:
    return "none" if name == _NO_GROUP else name
