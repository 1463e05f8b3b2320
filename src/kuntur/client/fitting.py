"""Cutting jobs that were written for a large pool down to the one machine of a throwaway pool."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from kuntur.classad import Ad, Context, Expr, Stored, parse_stored, quote, truth
from kuntur.client import AccessPoint, CentralManager, Selection, analysis, mismatch
from kuntur.client.job_facts import id_of
from kuntur.client.why.waiting import MISMATCHES
from kuntur.config import Config
from kuntur.model import wording
from kuntur.model.errors import KunturError
from kuntur.model.resources import consumption
from kuntur.model.states import JobStatus, Universe

LOOK_EVERY_S = 0.1
_RUNTIMES = {"hascontainer", "hasdocker", "hassingularity", "hasjava", "hasvm", "hascheckpointing"}


class Fit(NamedTuple):
    changes: dict[str, Stored]
    notes: list[str]
    """What was changed, or why nothing can help."""


def fit(job: Ad, slots: Sequence[Ad]) -> Fit:
    """The least that lets the largest of these empty slots take a job."""
    slot = max(slots, key=lambda each: (each.integer("Memory"), each.integer("Cpus")))
    found, fitted = Fit({}, []), Ad(parent=job)
    for resource, wanted, _ in list(mismatch.excesses(job, [slot])):
        found.changes[f"Request{resource}"] = most = mismatch.largest_request(resource, [slot])
        before, after = (wording.amount(resource, each) for each in (wanted, most))
        found.notes.append(f"request_{resource.lower()} cut from {before} to {after}")
    fitted.update(found.changes)
    part = Ad((consumption(slot, fitted, Context(time.time())) or {}).items(), slot)
    clauses = analysis.conditions_of(job)
    unmet = [each for each in clauses if not all(truth(each.evaluate(fitted, ad)) for ad in (slot, part))]
    for clause in unmet:
        if _is_for_its_runtime(clause, job):
            return Fit({}, [f"cannot run here, since it needs {clause} in order to start"])
        if not any(name.lower() in clause.references.bare | clause.references.my for name in found.changes):
            found.notes.append(f"requirement set aside: {clause}")
    if unmet:
        kept = mismatch.joined(each for each in clauses if each not in unmet)
        found.changes["Requirements"] = parse_stored(kept)
    return found


def _is_for_its_runtime(clause: Expr, job: Ad) -> bool:
    is_plain = job.integer("JobUniverse") in (Universe.VANILLA, Universe.PARALLEL)
    is_plain &= not (job.boolean("WantContainer") or job.boolean("WantDocker"))
    return not is_plain and not _RUNTIMES.isdisjoint(clause.references.target)


def keep_fitting(config: Config, say: Callable[[str], None]) -> NoReturn:
    """Fit whatever the matchmaker finds no slot for, whoever submitted it and however."""
    access_point, manager, said = AccessPoint(config), CentralManager(config), set[tuple[int, str]]()
    while True:
        with suppress(KunturError):  # a role is restarting
            reasons = {wait["text"] for wait in manager.waits() if wait["cause"] in MISMATCHES}
            for ids, job, found in _fits(access_point, manager, reasons) if reasons else ():
                for note in found.notes:
                    if (key := (job.integer("ClusterId"), note)) not in said:
                        said.add(key)
                        say(f"{_name(job)}: {note}")
                if found.changes:
                    access_point.edit(Selection(ids), found.changes)
        time.sleep(LOOK_EVERY_S)


def _fits(
    access_point: AccessPoint, manager: CentralManager, reasons: set[str]
) -> Iterator[tuple[list[str], Ad, Fit]]:
    """Jobs of a cluster that agree on all that their Requirements and requests read are fitted as one."""
    listed = ", ".join(map(quote, reasons))
    stuck = Selection(constraint=f"JobStatus == {JobStatus.IDLE} && member(PhaseReason, {{{listed}}})")
    alike: dict[tuple[object, ...], list[Ad]] = {}
    for job in access_point.query(stuck).ads():
        names = analysis.attributes_behind(analysis.conditions_of(job), job)[0]
        names += (name for name in job if name.lower().startswith("request"))
        key = job.integer("ClusterId"), job.get("Requirements"), *(str(job.evaluate(name)) for name in names)
        alike.setdefault(key, []).append(job)
    slots = mismatch.empty_slots(manager)
    for jobs in alike.values() if slots else ():
        ids = list(map(id_of, jobs))
        yield ids, jobs[0], fit(jobs[0], slots)


def _name(job: Ad) -> str:
    node = job.text("DAGNodeName")
    return f"cluster {job.integer('ClusterId')}" + f" (node {node})" * bool(node)
