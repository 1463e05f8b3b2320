"""Work with other systems: machines borrowed from them, and glide-ins that they send here."""

from kuntur.classad import quote
from kuntur.grid import reports
from kuntur.web.activity import PERIODS
from kuntur.web.visit import View, Visit

PILOTS_MAX = 200
_TONES = {"attached": "succeeded", "starting": "running", "failed": "failed", "unavailable": "held"}
_TONES |= {"sending": "idle", "queued": "idle", "dormant": "removed", "stopping": "evicted"}


def show_annexes(visit: Visit) -> View:
    pool = visit.pool
    shown = {
        "annexes": reports.annexes(pool.access_point),
        "tones": _TONES,
        "pilots_max": PILOTS_MAX,
        "systems": list(pool.manager.query(["Grid"], f"ScheddName =?= {quote(pool.name)}").ads()),
    }
    return View("annexes.html", shown)


def show_entry_point(visit: Visit) -> View:
    period = visit.choice("period", list(PERIODS), "1d")
    title, step_s, steps = PERIODS[period]
    projects = reports.projects(visit.pool.access_point, visit.now, visit.now - step_s * steps)
    shown = {
        "period": period,
        "periods": PERIODS,
        "during": title,
        "projects": sorted(projects, key=lambda project: -project.core_hours),
    }
    return View("entry_point.html", shown)
