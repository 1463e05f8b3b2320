"""Workflows: all of them, and one drawn by the state of its nodes."""

from typing import Any

from kuntur.classad import Ad
from kuntur.client.job_facts import facts_of
from kuntur.dagman import overview
from kuntur.model.arguments import arguments_of
from kuntur.model.errors import KunturError
from kuntur.model.states import Universe
from kuntur.web.dag_drawing import Drawing, draw
from kuntur.web.pages.jobs import standing_of
from kuntur.web.visit import Pool, View, Visit

PAGE_DAGS = 25
DRAWN_UNASKED_MAX = 5000
"""To draw a DAG is to read its files and its whole log again."""
_PROJECTION = (
    "ClusterId", "ProcId", "Owner", "Arguments", "Args", "QDate", "JobStatus", "EnteredCurrentStatus",
    "ExitCode", "ExitBySignal", *(f"DAG_Nodes{name}" for name in overview.NODE_COUNTS),
)  # fmt: skip


def show_all(visit: Visit) -> View:
    tab, start = visit.choice("tab", ("queue", "finished"), "queue"), visit.number("start")
    found = visit.pool.listing(
        tab == "finished",
        universe=Universe.SCHEDULER,
        words=["-dag"],
        projection=_PROJECTION,
        start=start,
        limit=PAGE_DAGS,
    )
    rows = [_outline(ad, visit.now) for ad in found.jobs]
    return View("dags.html", {"tab": tab, "rows": rows, "start": start, "next": found.next})


def show(visit: Visit) -> View:
    pool = visit.pool
    ad = overview.find_dagman(pool.access_point, visit.subject)
    outline, summary, drawing, note = _outline(ad, visit.now), None, None, ""
    is_large = ad.integer("DAG_NodesTotal") > DRAWN_UNASKED_MAX
    # Reading a DAG's configuration can run commands, and that would be with our rights.
    if ad.text("Owner") != pool.user:
        note = "Only its owner can see its nodes, which are read from its files."
    else:
        summary = overview.summarize(pool.access_point, ad)
        if visit.text("draw") or not is_large:
            drawing, note = _drawing(pool, ad)
    is_still = is_large and drawing is not None
    return View(
        "dag.html", outline | {"summary": summary, "drawing": drawing, "note": note, "is_still": is_still}
    )


def _drawing(pool: Pool, ad: Ad) -> tuple[Drawing | None, str]:
    try:
        workflow = overview.replay(*pool.read_dag(arguments_of(ad)), ad)
    except (KunturError, OSError, ValueError) as error:
        return None, f"Its files cannot be read here: {error}"
    clusters = {each.node.name: each.jobs.cluster for each in workflow.progress if each.jobs}
    return draw(overview.graph_data(workflow), clusters), ""


def _outline(ad: Ad, now: float) -> dict[str, Any]:
    facts, nodes = facts_of(ad, now), overview.count_nodes(ad)
    return {
        "ad": ad,
        "facts": facts,
        "standing": standing_of(ad, facts),
        "files": overview.files_of(ad),
        "seconds": (facts["since"] if overview.is_over(ad) else now) - facts["submitted_at"],
        "total": nodes["total"],
        "states": [
            ("succeeded", nodes["done"], "done"),
            ("failed", nodes["failed"] + nodes["stopped"], "failed"),
            ("running", nodes["prerun"] + nodes["queued"] + nodes["postrun"], "submitted"),
            ("idle", nodes["ready"], "ready"),
            ("removed", nodes["futile"], "futile"),
            ("waiting", nodes["unready"], "waiting"),
        ],
    }
