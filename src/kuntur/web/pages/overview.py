"""The first page: how full the pool is and has been, and what holds jobs up."""

from kuntur.classad import ad_from_wire
from kuntur.model.errors import Unreachable
from kuntur.web.activity import ENDINGS, PERIODS
from kuntur.web.charts import Series, TimeChart, clock_axis, stack, tones_of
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
    axis, tones = (
        clock_axis(report.times),
        tones_of({owner: sum(used) for owner, used in report.cores.items()}),
    )
    endings = [Series(ending, ending, report.endings[ending]) for ending in ENDINGS]
    shown = {
        "period": period,
        "periods": PERIODS,
        "totals": status["totals"],
        "trouble": trouble,
        "machines": len(machines),
        "whole": whole,
        "read_back_to": report.read_back_to,
        "cores": TimeChart(stack(report.cores, tones), axis, ceiling=whole.total["Cpus"]),
        "gpus": TimeChart(stack(report.gpus, tones), axis, ceiling=whole.total["GPUs"]),
        "endings": TimeChart(endings, axis, has_gaps=True),
        "failed": sum(report.endings["failed"]),
        "stalled": [(ad_from_wire(ad), count) for ad, count in glance["stalled"]],
        "latest": [each | {"ad": ad_from_wire(each["ad"])} for each in glance["latest"]],
    }
    return View("overview.html", shown)
