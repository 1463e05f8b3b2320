"""Why a job has no slot."""

import re
import shlex
from collections.abc import Callable

from kuntur.classad import accepts, parse, truth
from kuntur.client import analysis, mismatch
from kuntur.client.why.case import Answer, Case, Fix, State
from kuntur.model import wording
from kuntur.model.waits import Cause, Wait

MISMATCHES = (Cause.TOO_LARGE, Cause.REQUIREMENTS, Cause.RULED_OUT, Cause.TURNED_DOWN)
"""The job and the slots disagree. To say how takes the slots' ads."""


def waiting(case: Case) -> Answer:
    reason = case.ad.text("PhaseReason")
    if case.standing.is_kept_here:
        return _kept_here(case, reason)
    if case.wait is None:
        return Answer(State.WAITING, "matching", f"is waiting: {reason}")
    answer = CAUSES[case.wait.cause](case, case.wait)
    cause = answer.cause or case.wait.cause.value
    return answer._replace(cause=cause, facts={**case.wait.facts, **answer.facts})


def _kept_here(case: Case, reason: str) -> Answer:
    if "central manager" in reason:
        fixes = [Fix("To see whether it is running", "kuntur cm status")]
    elif setting := re.search(r"\b[A-Z]+(?:_[A-Z]+)+\b", reason):
        fixes = [_setting(setting[0])]
    elif "Requirements" in reason:
        fixes = [
            Fix(f"To drop {_its(case)} Requirements", f"condor_qedit {case.selector()} Requirements true")
        ]
        return Answer(State.STUCK, "access_point", f"cannot start: {reason}", fixes=fixes)
    else:
        fixes = []
    return Answer(State.WAITING, "access_point", f"is waiting: {reason}", fixes=fixes)


def _stuck(text: str, *fixes: Fix) -> Answer:
    return Answer(State.STUCK, "", f"cannot start: {text}", fixes=fixes)


def _waits(text: str, *details: str) -> Answer:
    return Answer(State.WAITING, "", f"is waiting: {text}", details)


def _its(case: Case) -> str:
    return "its" if case.it == "it" else "their"


def _setting(name: str) -> Fix:
    return Fix("An administrator can change the setting. To see it", f"condor_config_val -v {name}")


def _analysis(case: Case) -> Fix:
    return Fix("To see how each condition fares", f"condor_q -better-analyze {case.id}")


def _no_slots(_: Case, wait: Wait) -> Answer:
    return _stuck(wait.text, Fix("To see whether this machine offers any", "kuntur ep status"))


def _no_negotiator(_: Case, wait: Wait) -> Answer:
    return _stuck(wait.text, Fix("To see what the negotiators take", "condor_config_val -dump _CONSTRAINT"))


def _too_large(case: Case, wait: Wait) -> Answer:
    resource, wanted = str(wait.facts["resource"]), float(wait.facts["wanted"])
    largest = mismatch.largest_request(resource, case.slots)
    attribute = f"Request{resource}"
    edit = f"condor_qedit {case.selector(f'{attribute} > {largest}')} {attribute} {largest}"
    answer = _stuck(
        mismatch.shortfall(resource, wanted, float(wait.facts["largest"])),
        Fix("If that is enough" if largest else f"To run {case.it} with none", edit),
    )
    hint = mismatch.unit_hint(resource, wanted)
    return answer._replace(details=[f"{hint[0].upper()}{hint[1:]}."] if hint else [])


def _mismatch(case: Case, wait: Wait) -> Answer:
    ad, slots = case.ad, case.slots
    for resource, wanted, largest in mismatch.excesses(ad, slots):  # of a resource that the pool lacks
        facts: dict[str, str | float] = {"resource": resource, "wanted": wanted, "largest": largest}
        return _too_large(case, wait._replace(facts=facts))._replace(cause=Cause.TOO_LARGE.value, facts=facts)
    report = analysis.examine(ad, slots)
    if not (found := mismatch.describe(report, ad, slots)):
        return _refused(case, wait)
    clauses = [each.expr for each in report.conditions]
    fixes = [_analysis(case)]
    if report.suggestions and case.is_named_exactly:
        changed = {each.condition: each.replacement for each in report.suggestions}
        kept = [changed.get(at, str(clause)) for at, clause in enumerate(clauses)]
        edit = shlex.quote(mismatch.joined(map(parse, filter(None, kept))))
        fixes.insert(0, Fix("To settle for what there is", f"condor_qedit {case.ids} Requirements {edit}"))
    return _stuck(found[0], *fixes)._replace(details=[f"{each}." for each in found[1:]])


def _refused(case: Case, wait: Wait) -> Answer:
    """The slots that the job would take will not take it."""
    wanted = [slot for slot in case.slots if accepts(case.ad, slot)]
    slot = next((each for each in wanted if not accepts(each, case.ad)), None)
    if slot is None:
        return _stuck(wait.text, _analysis(case))
    name, conditions = slot.text("Name"), analysis.conditions_of(slot)
    unmet = [each for each in conditions if not truth(each.evaluate(slot, case.ad))]
    if slot.boolean("Draining"):
        details = [f"{name} is being drained: {slot.text('DrainReason')}."]
    elif not unmet or str(unmet[0]) == "false":
        details = [f"{name} takes no jobs: its START is false."]
    else:
        details = [f"The owner of {name} requires {unmet[0]}."]
        details += (f"{each}." for each in mismatch.values_behind(unmet[0], slot, case.ad))
    which = "the one slot" if len(wanted) == 1 else f"the {len(wanted):,} slots"
    command = f"condor_q -better-analyze -reverse -machine {shlex.quote(name)} {case.id}"
    answer = _waits(f"{which} that it could use will not take it", *details)
    return answer._replace(fixes=[Fix("To see all of that slot's conditions", command)])


def _turned_down(case: Case, wait: Wait) -> Answer:
    advice = "Use request_cpus, request_memory and request_disk to ask for those, and not requirements"
    return _stuck(wait.text, Fix(advice), _analysis(case))


def _too_costly(case: Case, wait: Wait) -> Answer:
    return _stuck(wait.text, Fix("To see them", f"condor_q {case.id} -af:rln Requirements Rank"))


def _capped(wait: Wait, what: str, fix: Fix) -> Answer:
    most, in_use, needed = (float(wait.facts[name]) for name in ("most", "in_use", "needed"))
    if needed > most:
        return _stuck(f"it alone counts as {needed:g}, and {what} is {most:g}", fix)
    if in_use + float(wait.facts["reserved"]) + needed <= most:
        return _waits(wait.text)
    text = f"{what} is {most:g}, and {in_use:g} of that {'is' if in_use == 1 else 'are'} in use"
    return _waits(text, "It starts as the jobs that use it end.")._replace(fixes=[fix])


def _ceiling(_: Case, wait: Wait) -> Answer:
    who = str(wait.facts["submitter"])
    fix = Fix("An administrator can lift it", f"condor_userprio -setceiling {shlex.quote(who)} -1")
    return _capped(wait, f"the ceiling of {who}", fix)


def _quota(_: Case, wait: Wait) -> Answer:
    fix = Fix("To see who in the group uses it", "condor_userprio -quotas")
    return _capped(wait, f"the quota of its group {wait.facts['group']}", fix)


def _concurrency_limit(_: Case, wait: Wait) -> Answer:
    fix = Fix("To see the jobs that count against limits", "condor_q -all -run -af:j Owner ConcurrencyLimits")
    return _capped(wait, f"the concurrency limit {wait.facts['limit']}", fix)


def _busy(case: Case, wait: Wait) -> Answer:
    suitable, ahead = int(wait.facts["suitable"]), case.standing.ahead
    text = (
        "the one slot that suits it is busy"
        if suitable == 1
        else f"all {suitable:,} slots that suit it are busy"
    )
    place = "It is the next of your jobs"
    if ahead:
        place = f"{ahead:,} of your jobs {'is' if ahead == 1 else 'are'} ahead of it"
    facts: dict[str, str | float] = {"own_jobs_ahead": ahead}
    if case.seconds_per_end is not None:
        facts["starts_in_s"] = starts_in_s = (ahead + 1) * case.seconds_per_end
        place += f", so it should start in {'about ' * (starts_in_s >= 1)}{wording.span(starts_in_s)}"
    first = f"condor_prio -p {case.ad.integer('JobPrio') + 1} {case.id}"
    fixes = [Fix("To put it before your other jobs", first)] if ahead and case.it == "it" else []
    return _waits(text, f"{place}.")._replace(fixes=fixes, facts=facts)


def _others_owed(case: Case, wait: Wait) -> Answer:
    answer, others = _busy(case, wait), int(wait.facts["submitters_ahead"]) - 1
    who = f"{wait.facts['first']} and {others} more are" if others else f"{wait.facts['first']} is"
    return answer._replace(
        details=[f"By fair share, {who} owed the next slot first.", *answer.details],
        fixes=[Fix("To see everybody's use and priority", "condor_userprio"), *answer.fixes],
    )


def _ready(wait: Wait) -> list[str]:
    seconds = float(wait.facts["ready_in_s"])
    return [f"Its jobs should have ended within {wording.span(seconds)}."] if 0 < seconds < 2**31 else []


def _draining_for_it(_: Case, wait: Wait) -> Answer:
    return _waits(f"{wait.facts['slot']} takes no new jobs until it has room for this one", *_ready(wait))


def _draining_for_another(_: Case, wait: Wait) -> Answer:
    advice = "A job may use that room if its allowed_execute_duration says that it will end in time"
    return _waits(wait.text, *_ready(wait))._replace(fixes=[Fix(advice)])


def _preempting(_: Case, wait: Wait) -> Answer:
    text = f"it has been given {wait.facts['slot']}, and the job that it displaces has not left yet"
    return _waits(text, "That job may first use up its retirement time, and its time to vacate.")


def _too_few_slots(case: Case, wait: Wait) -> Answer:
    advice = "Lower its machine_count or its requests, or loosen its requirements"
    return _stuck(wait.text, Fix(advice), _analysis(case))


def _for_all_nodes(_: Case, wait: Wait) -> Answer:
    return _waits(wait.text, "A parallel job starts only when there is a slot for every node.")


CAUSES: dict[Cause, Callable[[Case, Wait], Answer]] = {
    Cause.NO_SLOTS: _no_slots,
    Cause.NO_NEGOTIATOR: _no_negotiator,
    Cause.TOO_LARGE: _too_large,
    Cause.REQUIREMENTS: _mismatch,
    Cause.RULED_OUT: _mismatch,
    Cause.TURNED_DOWN: _turned_down,
    Cause.TOO_COSTLY: _too_costly,
    Cause.CEILING: _ceiling,
    Cause.QUOTA: _quota,
    Cause.CONCURRENCY_LIMIT: _concurrency_limit,
    Cause.BUSY: _busy,
    Cause.OTHERS_OWED: _others_owed,
    Cause.DRAINING_FOR_IT: _draining_for_it,
    Cause.DRAINING_FOR_ANOTHER: _draining_for_another,
    Cause.PREEMPTING: _preempting,
    Cause.TOO_FEW_SLOTS: _too_few_slots,
    Cause.TOO_FEW_FREE: _for_all_nodes,
    Cause.GATHERING: _for_all_nodes,
}


def unmade(case: Case) -> Answer:
    """Jobs that a cluster has yet to make. The ad is the cluster's."""
    standing, ad = case.standing, case.ad
    if standing.paused:
        text = f"has not been made, since its cluster is paused: {standing.paused}"
        return Answer(State.HELD, "paused", text, fixes=[Fix("To go on", f"condor_release {case.cluster}")])
    if standing.is_crowded_out:
        limit = "the access point is at MAX_JOBS_PER_OWNER or MAX_JOBS_SUBMITTED"
    elif most := ad.integer("JobMaterializeMaxIdle"):
        limit = f"max_idle allows {wording.count(most, 'idle or held job')} at a time"
    else:
        limit = f"max_materialize allows {wording.count(ad.integer('JobMaterializeLimit'), 'job')} at a time"
    return Answer(State.WAITING, "unmade", f"has not been made yet: {limit}")
