"""Finding jobs, and holding, releasing and removing them."""

import re
import shlex
from typing import Any

from kuntur.classad import Ad, ParseError, parse, quote
from kuntur.client import Acted, Selection
from kuntur.client.job_facts import Facts, facts_of, has_failed
from kuntur.model import wording
from kuntur.model.arguments import arguments_of
from kuntur.model.errors import Refused
from kuntur.model.ids import parse_selector
from kuntur.model.states import ACTIVE, Action, ActionResult, JobStatus
from kuntur.web.visit import Done, Listing, View, Visit

PAGE_JOBS = 50
WORDS_MAX = 20
TABS: dict[str, tuple[JobStatus, ...]] = {
    "queue": tuple(JobStatus),
    "running": ACTIVE,
    "idle": (JobStatus.IDLE,),
    "held": (JobStatus.HELD,),
    "finished": (),
}
_PROJECTION = (
    "ClusterId", "ProcId", "Owner", "Cmd", "Arguments", "Args", "JobBatchName", "DAGNodeName", "JobStatus",
    "Phase", "PhaseReason", "HoldReason", "RemoveReason", "EnteredCurrentStatus", "ExitCode",
    "ExitBySignal", "ExitSignal", "RequestCpus", "RequestMemory", "RequestGPUs", "RemoteHost",
    "LastRemoteWallClockTime", "JobSuccessExitCode",
)  # fmt: skip
_DONE = {Action.HOLD: "Held", Action.RELEASE: "Released", Action.REMOVE: "Removed"}
_REFUSALS = {
    ActionResult.DENIED: "not yours",
    ActionResult.NOT_FOUND: "no longer in the queue",
    ActionResult.ALREADY_DONE: "so already",
    ActionResult.BAD_STATUS: "in no state for that",
}
_OPERATOR = re.compile(r"[=!<>?]=|&&|\|\||\s[<>]\s|\w\(")


def show(visit: Visit) -> View:
    tab, start = visit.choice("tab", list(TABS), "queue"), visit.number("start")
    tests, mistake = search_terms(visit.text("q")), ""
    try:
        found = visit.pool.listing(
            tab == "finished",
            **tests,
            statuses=TABS[tab],
            projection=_PROJECTION,
            start=start,
            limit=PAGE_JOBS,
        )
    except (Refused, ParseError) as error:
        found, mistake = Listing([], None, None), str(error)
    counts = {
        name: sum(found.counts[each] for each in TABS[name]) for name in TABS if found.counts and TABS[name]
    }
    shown = {
        "tab": tab,
        "tabs": [(name, name.title(), counts.get(name)) for name in TABS],
        "total": counts.get(tab, 0),
        "rows": [
            (ad, facts := facts_of(ad, visit.now), standing_of(ad, facts), command_of(ad))
            for ad in found.jobs
        ],
        "start": start,
        "next": found.next,
        "page_jobs": PAGE_JOBS,
        "mistake": mistake,
        "may_act_on_all": not tests.get("words"),
    }
    return View("jobs.html", shown)


def search_terms(search: str) -> dict[str, Any]:
    """A ClassAd expression, if it has an operator. Otherwise ids, user:NAME and other words."""
    if _OPERATOR.search(search):
        return {"constraint": search}
    words = search.split()
    if len(words) > WORDS_MAX:
        raise Refused(f"A search may have at most {WORDS_MAX} words")
    ids = [word for word in words if parse_selector(word)]
    owners = [word.removeprefix("user:") for word in words if word.startswith("user:")]
    rest = [word.strip('"') for word in words if word not in ids and not word.startswith("user:")]
    # The access point would select the jobs that have either an id or an owner.
    return {"ids": ids, "words": rest + owners} if ids else {"owners": owners, "words": rest}


def command_of(ad: Ad) -> str:
    try:
        arguments = arguments_of(ad)
    except ValueError:
        arguments = [ad.text("Arguments")]
    return shlex.join([ad.text("Cmd").rpartition("/")[2], *arguments])


def standing_of(ad: Ad, facts: Facts) -> str:
    """The status, with "completed" told apart by how it ended."""
    if facts["status"] == "completed":
        return "failed" if has_failed(ad) else "succeeded"
    return "running" if facts["status"] == "transferring output" else str(facts["status"])


def act(visit: Visit) -> Done:
    action, back = Action(visit.choice("action", list(_DONE), "")), visit.text("back", "/jobs")
    if not re.fullmatch(r"/[!-~]*", back):
        raise Refused("`back` must be the path of a page")
    if visit.text("all"):
        selection = _all_found(visit)
    elif not (selection := Selection(visit.fields.getall("job", []))).ids:
        return Done(back, "No job was selected.", is_trouble=True)
    acted = visit.pool.access_point.act(action, selection, "via the dashboard")
    return Done(back, _account(action, acted), is_trouble=not acted.totals[ActionResult.SUCCESS])


def _all_found(visit: Visit) -> Selection:
    """Only the user's own, so that a superuser cannot empty the whole queue with one slip."""
    statuses, terms = TABS[visit.choice("tab", list(TABS)[:-1], "queue")], search_terms(visit.text("q"))
    if terms.get("words"):
        raise Refused("Words may match more than you mean: search by id or with an expression")
    clauses = (
        f"Owner =?= {quote(visit.pool.user)}",
        " || ".join(f"JobStatus == {status:d}" for status in statuses),
        terms.get("constraint", "true"),
    )
    constraint = " && ".join(f"({parse(clause)})" for clause in clauses)
    return Selection(terms.get("ids", ()), terms.get("owners", ()), constraint)


def _account(action: Action, acted: Acted) -> str:
    done = f"{_DONE[action]} {wording.count(acted.totals[ActionResult.SUCCESS], 'job')}."
    left = [f"{acted.totals[result]:,} {why}" for result, why in _REFUSALS.items() if acted.totals[result]]
    return f"{done} Left alone: {', '.join(left)}." if left else done
