"""condor_q's -analyze and -better-analyze: an analysis, in words."""

from collections.abc import Iterator, Sequence

from kuntur.classad import UNDEFINED, Ad, Expr, accepts
from kuntur.cli.condor import cells, slot_tables
from kuntur.cli.condor.options import Arguments, UsageError
from kuntur.cli.condor.selecting import (
    Source,
    ads_in_file,
    all_of,
    central_manager,
    constraint_of,
    selector_for,
)
from kuntur.cli.condor.table import Heading, render
from kuntur.client import Selection
from kuntur.client.analysis import (
    Requirements,
    Verdicts,
    attributes_behind,
    conditions_of,
    emptied,
    examine,
    judge,
)
from kuntur.client.job_facts import id_of
from kuntur.config import Config
from kuntur.model.states import UNMATCHED_UNIVERSES, JobStatus
from kuntur.model.wording import printable

_NAMED_SLOTS_MAX = 10
_VERDICTS = (
    "are rejected by your job's requirements",
    "reject your job because of their own requirements",
    "match and are willing to run your job",
    "would match if drained of the jobs that they run now",
)


def analysis(config: Config, arguments: Arguments, jobs: Source) -> Iterator[str]:
    qualifiers = _qualifiers(arguments)
    slots = _slots(config, arguments)
    if "reverse" in qualifiers:
        ads = [job for job in jobs.ads() if _needs_slot(job)]
        if "summary" in qualifiers:
            yield from _slots_summary(slots, ads)
        else:
            yield from (line for slot in slots for line in _slot_report(slot, ads))
    elif "summary" in qualifiers:
        yield from _jobs_summary(jobs.ads(), slots)
    else:
        for job in jobs.ads():
            yield from _job_report(job, slots, "better-analyze" in arguments, "verbose" in arguments)


def unmatchable(config: Config, arguments: Arguments, jobs: Source) -> Iterator[Ad]:
    slots = [emptied(slot) for slot in _slots(config, arguments)]
    for job in filter(_needs_slot, jobs.ads()):
        if not any(accepts(job, slot) and accepts(slot, job) for slot in slots):
            yield job


def _qualifiers(arguments: Arguments) -> set[str]:
    found = {"reverse"} if "reverse-analyze" in arguments else set()
    suffixes = (given.suffix for given in arguments if given.name in ("analyze", "better-analyze"))
    for word in filter(None, ",".join(suffixes).split(",")):
        qualifier = next((each for each in ("summary", "reverse") if each.startswith(word)), None)
        if qualifier is None:
            raise UsageError(f"-analyze:{word} is not supported by Kuntur; summary and reverse are")
        found.add(qualifier)
    return found


def _slots(config: Config, arguments: Arguments) -> list[Ad]:
    """A dynamic slot is left out, since the partitionable slot that it came from stands for it."""
    named = " || ".join(map(slot_tables.named, arguments.values("machine")))
    real = "DynamicSlot =!= true && AdvertisedBy is undefined"
    constraint = all_of(real, constraint_of(arguments, "mconstraint"), named)
    if file := arguments.last("slotads"):
        return list(
            filter(selector_for(Selection(constraint=constraint)), ads_in_file(file.values[0], file.suffix))
        )
    return list(central_manager(config, arguments).query(["Machine"], constraint).ads())


def _needs_slot(job: Ad) -> bool:
    return job.integer("JobUniverse") not in UNMATCHED_UNIVERSES


def _job_report(job: Ad, slots: Sequence[Ad], in_full: bool, verbose: bool) -> Iterator[str]:
    name = f"{job.integer('ClusterId')}.{job.integer('ProcId'):03}"
    label = f"{job.integer('ClusterId'):03}.{job.integer('ProcId'):03}:  "
    if _needs_slot(job):
        verdicts = judge(job, slots)
        hopeless = not (verdicts.available or verdicts.busy)
        stuck = hopeless and (in_full or job.integer("JobStatus") == JobStatus.IDLE)
        if in_full or (stuck and verdicts.rejected):
            yield from _requirements(f"job {name}", job, [emptied(slot) for slot in slots], "Slots")
        if stuck and verdicts.rejecting:
            yield from _objections(verdicts.rejecting[0], job)
        machines = len({slot.text("Machine") for slot in slots})
        yield f"\n{label}Run analysis summary ignoring user priority.  "
        yield f"Of {len(slots)} slots on {machines} machines,\n"
        yield from _verdicts(verdicts, verbose)
        if hopeless:
            yield "\nWARNING:  Be advised:\n"
            if verdicts.rejecting:
                yield "   Job did not match any machines' constraints\n"
            else:
                yield "   No machines matched the job's constraints\n"
    yield from _state(label, job)


def _state(label: str, job: Ad) -> Iterator[str]:
    status = job.integer("JobStatus")
    words = next(
        (each.name.lower().replace("_", " ") for each in JobStatus if each == status), "in no known state"
    )
    yield f"\n{label}Job is {words}.\n"
    if status == JobStatus.HELD:
        yield f"Hold reason: {printable(job.text('HoldReason'))}\n"
    elif phase := job.text("Phase"):
        reason = printable(job.text("PhaseReason"))
        yield f"Phase: {phase}\n" + f"Reason: {reason}\n" * bool(reason)


def _verdicts(verdicts: Verdicts, verbose: bool) -> Iterator[str]:
    for slots, words in zip(verdicts, _VERDICTS, strict=True):
        if slots or slots is not verdicts.busy:
            yield f"{len(slots):7} slots {words}\n"
        if verbose:
            yield from (f"{'':10}{slot.text('Name')}\n" for slot in slots[:_NAMED_SLOTS_MAX])


def _objections(slot: Ad, job: Ad) -> Iterator[str]:
    yield f"\n{slot.text('Name')} rejects the job, because it requires:\n\n"
    for condition in examine(emptied(slot), [job]).conditions:
        if not condition.matched:
            yield f"    {cells.quoted(condition.expr)}\n"


def _requirements(subject: str, ad: Ad, candidates: Sequence[Ad], plural: str) -> Iterator[str]:
    clauses = conditions_of(ad)
    yield f"\nThe Requirements expression for {subject} is\n\n"
    yield "    " + " &&\n    ".join(f"({cells.quoted(clause)})" for clause in clauses) + "\n"
    own, theirs = attributes_behind(clauses, ad)
    yield from _attributes(f"{subject[0].upper()}{subject[1:]} defines", "", own, ad)
    if len(candidates) == 1:
        (only,) = candidates
        yield from _attributes(f"{only.text('Name') or 'Job ' + id_of(only)} has", "TARGET.", theirs, only)
    yield f"\nThe Requirements expression for {subject} reduces to these conditions:\n\n"
    yield from _conditions(examine(ad, candidates), plural)


def _attributes(intro: str, prefix: str, keys: Sequence[str], ad: Ad) -> Iterator[str]:
    if present := [key for key in keys if key in ad]:
        yield f"\n{intro} the following attributes:\n\n"
    for key in present:
        stored, value = ad[key], ad.evaluate(key)
        worked_out = f"  (now {cells.quoted(value)})" * (isinstance(stored, Expr) and value is not UNDEFINED)
        yield f"    {prefix}{ad.spelling(key)} = {cells.quoted(stored)}{worked_out}\n"


def _conditions(requirements: Requirements, plural: str) -> Iterator[str]:
    rows: list[list[str]] = []

    def add(matched: int, text: str) -> str:
        rows.append([f"[{len(rows)}]", str(matched), text])
        return rows[-1][0]

    steps = []
    for condition in requirements.conditions:
        either = " || ".join([add(0, cells.quoted(each)) for each in condition.alternatives])
        steps.append(add(condition.matched, either or cells.quoted(condition.expr)))
    conflicts = [[steps[at] for at in conflict] for conflict in requirements.conflicts]
    for conflict in conflicts:
        add(0, " && ".join(conflict))
    yield f"{plural:>14}\n"
    headings = [Heading("Step", -5), Heading("Matched", 9, "  "), Heading("Condition")]
    yield from render(headings, [["-----", "---------", "---------"], *rows])
    for conflict in conflicts:
        yield f"\nConditions {' and '.join(conflict)} conflict: each matches, but never all at once.\n"
    if requirements.suggestions:
        yield "\nSuggestions:\n\n"
    for at, replacement, setting in requirements.suggestions:
        advice = f"MODIFY TO {replacement}" if replacement else "REMOVE"
        yield f"    Step {steps[at]}: {advice}" + (" (set {} = {})\n".format(*setting) if setting else "\n")


def _slot_report(slot: Ad, jobs: Sequence[Ad]) -> Iterator[str]:
    yield from _requirements(f"slot {slot.text('Name')}", emptied(slot), jobs, "Jobs")
    wanted, wanting, both = _interest(slot, jobs)
    yield f"\n{slot.text('Name')}: Run analysis summary of {len(jobs)} jobs.\n"
    yield f"{both:5} match both slot and job requirements.\n"
    yield f"{wanted:5} match the requirements of this slot.\n"
    yield f"{wanting:5} have job requirements that match this slot.\n"


def _interest(slot: Ad, jobs: Sequence[Ad]) -> tuple[int, int, int]:
    """How many jobs the slot would take, how many would take the slot, and how many do both."""
    whole = emptied(slot)
    pairs = [(accepts(whole, job), accepts(job, whole)) for job in jobs]
    return sum(pair[0] for pair in pairs), sum(pair[1] for pair in pairs), sum(map(all, pairs))


def _slots_summary(slots: Sequence[Ad], jobs: Sequence[Ad]) -> Iterator[str]:
    yield f"Analyzing matches for {len(jobs)} jobs\n"
    headings = [
        Heading("Name", -24),
        *(Heading(title, 1) for title in ("SlotMatchesJob", "JobMatchesSlot", "Both")),
    ]
    yield from render(headings, ([slot.text("Name"), *map(str, _interest(slot, jobs))] for slot in slots))


def _jobs_summary(jobs: Iterator[Ad], slots: Sequence[Ad]) -> Iterator[str]:
    """A row for each set of jobs that the slots cannot tell apart."""
    asked = {name for slot in slots for name in attributes_behind(conditions_of(slot), slot)[1]}
    alike: dict[tuple[object, ...], tuple[Ad, list[int]]] = {}
    for job in filter(_needs_slot, jobs):
        exprs = [stored for name in (*asked, "requirements") if isinstance(stored := job.get(name), Expr)]
        names = sorted({*asked, "owner", "requirements", *attributes_behind(exprs, job)[0]})
        alike.setdefault(tuple(map(job.get, names)), (job, []))[1].append(job.integer("JobStatus"))
    rows = []
    for job, statuses in alike.values():
        members = f"{len(statuses)}/{statuses.count(JobStatus.IDLE)}"
        _, *matching = map(len, judge(job, slots))
        rows.append([id_of(job), members, *map(str, (sum(matching), *matching)), job.text("Owner")])
    counts = (Heading(title, 1) for title in ("Matches", "RejectsJob", "Available", "Busy"))
    yield f"Analyzing matches for {len(slots)} slots\n"
    yield from render([Heading("JobId", -13), Heading("Members/Idle"), *counts, Heading("Owner")], rows)
