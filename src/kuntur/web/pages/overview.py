"""The first page: how full the pool is and has been, and what holds jobs up."""

from kuntur.classad import ad_from_wire
from kuntur.model.errors import Unreachable
from kuntur.web.activity import ENDINGS, PERIODS
from kuntur.web.charts import TONES, Series, TimeChart
from kuntur.web.inventory import all_machines, together
from kuntur.web.visit import View, Visit


def show(visit: Visit) -> View:
    pool, period = visit.pool, visit.choice("period", list(PERIODS), "1h")
    status = pool.access_point.status()
    glance = pool.access_point.connection.call("POST", "/v1/jobs/glance")
    report = pool.activities.report(period, glance["running"], visit.now)
    try:
        machines, trouble = all_machines(pool.manager), status["trouble"]
    except Unreachable as error:  # jobs run on without it
        machines, trouble = [], str(error)
    whole = together(machines)
    tones = _tones(report.cores)
    endings = [Series(ending, ending, report.endings[ending]) for ending in ENDINGS]
    shown = {
        "period": period,
        "periods": PERIODS,
        "totals": status["totals"],
        "trouble": trouble,
        "machines": len(machines),
        "whole": whole,
        "read_back_to": report.read_back_to,
        "cores": TimeChart(_by_owner(report.cores, tones), report.times, ceiling=whole.total["Cpus"]),
        "gpus": TimeChart(_by_owner(report.gpus, tones), report.times, ceiling=whole.total["GPUs"]),
        "endings": TimeChart(endings, report.times, has_gaps=True),
        "failed": sum(report.endings["failed"]),
        "stalled": [(ad_from_wire(ad), count) for ad, count in glance["stalled"]],
        "latest": [each | {"ad": ad_from_wire(each["ad"])} for each in glance["latest"]],
    }
    return View("overview.html", shown)


def _tones(used: dict[str, list[float]]) -> dict[str, str]:
    """For the largest users. By name, so that colours stay put while they overtake each other."""
    largest = sorted(used, key=lambda owner: -sum(used[owner]))[: len(TONES)]
    return dict(zip(sorted(largest), TONES, strict=False))


def _by_owner(used: dict[str, list[float]], tones: dict[str, str]) -> list[Series]:
    others = [values for owner, values in used.items() if owner not in tones]
    return [
        *(Series(owner, tone, used[owner]) for owner, tone in tones.items() if owner in used),
        Series("others", "rest", [sum(step) for step in zip(*others, strict=True)]),
    ]
