"""Words for how a job and the pool's slots disagree, before the job is submitted or after."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from kuntur.classad import UNDEFINED, Ad, Expr, Value, to_stored, unparse
from kuntur.client import analysis
from kuntur.client.central_manager import CentralManager
from kuntur.config import Config
from kuntur.config.addresses import pool_address
from kuntur.model import wording
from kuntur.model.spelling import closest

SHOWN_MAX = 4
_HUGE_BYTES = {"Memory": 2**39, "Disk": 2**47}
_ROUNDINGS = (1, 128, 1024)


def empty_slots(manager: CentralManager) -> list[Ad]:
    """The pool's slots as they would be with no job on them."""
    return list(map(analysis.emptied, manager.query(["Machine"], "DynamicSlot isnt true").ads()))


def cannot_grow(config: Config) -> bool:
    """A pool of one machine is sure to have no other slots than those that it shows."""
    return not (pool_address(config) or config.get("FLOCK_TO"))


def largest_request(resource: str, slots: Iterable[Ad]) -> int:
    """The most that a job can ask for, given that a slot may round a request up."""

    def fits(slot: Ad, amount: int) -> bool:
        taken = slot.evaluate(f"Consumption{resource}", Ad({f"Request{resource}": amount}))
        return not isinstance(taken, int | float) or taken <= slot.integer(resource)

    tries = ((slot, slot.integer(resource) // step * step) for slot in slots for step in _ROUNDINGS)
    return max((amount for slot, amount in tries if fits(slot, amount)), default=0)


def excesses(job: Ad, slots: Sequence[Ad]) -> Iterator[tuple[str, float, int]]:
    """Each resource of which the job asks for more than any slot has, with those two amounts."""
    listed = (name for slot in slots for name in slot.text("MachineResources").split())
    resources = {name.lower(): name for name in ("GPUs", *listed)}
    needed = analysis.attributes_behind(analysis.conditions_of(job), job)[1]
    resources |= {
        key: job.spelling(f"request{key}")[len("request") :]
        for key in needed
        if key not in resources and f"request{key}" in job
    }
    for resource in resources.values() if slots else ():
        wanted = job.evaluate(f"Request{resource}", slots[0])
        largest = max(slot.integer(resource) for slot in slots)
        if isinstance(wanted, int | float) and largest < wanted < 2**63:
            yield resource, wanted, largest


def shortfall(resource: str, wanted: float, largest: float) -> str:
    asked, most = wording.amount(resource, wanted), wording.amount(resource, largest)
    if asked == most and resource in wording.UNIT_BYTES:
        asked, most = (
            f"{each * wording.UNIT_BYTES[resource] / wording.KB:,.0f} KB" for each in (wanted, largest)
        )
    asked += f" of {resource.lower()}" * (resource in wording.UNIT_BYTES)
    return f"it asks for {asked}, and " + (f"the largest slot has {most}" if largest else "no slot has any")


def unit_hint(resource: str, wanted: float) -> str:
    """For a request that is so large that its writer must have meant a smaller unit."""
    # One that was written in GB or TB is a multiple of 1024, and is suspect only if far larger.
    least = _HUGE_BYTES.get(resource, math.inf) * (1 if wanted % 1024 else 8)
    if wanted * wording.UNIT_BYTES.get(resource, 0) < least:
        return ""
    return f"a request_{resource.lower()} with no unit is in {'MB' if resource == 'Memory' else 'KB'}"


def describe(report: analysis.Requirements, job: Ad, slots: Sequence[Ad]) -> list[str]:
    """What of a job's Requirements no slot meets, and then what the slots have. Nothing, if one meets all."""
    if unmet := [each.expr for each in report.conditions if not each.matched]:
        first = f"no slot meets its requirement {unmet[0]}"
        others = [f"Nor does any meet {each}" for each in unmet[1:SHOWN_MAX]]
        return [first, *_offers(unmet[:1], job, slots), *others]
    if report.conflicts:
        blamed = [report.conditions[at].expr for at in report.conflicts[0]]
        first = f"no slot meets these requirements together: {' and '.join(map(str, blamed))}"
        return [first, *_offers(blamed, job, slots)]
    return []


def values_behind(clause: Expr, slot: Ad, job: Ad) -> Iterator[str]:
    """What a slot's condition reads."""
    for owner, ad, names in zip(
        ("The slot's", "The job's"), (slot, job), analysis.attributes_behind([clause], slot), strict=True
    ):
        for name in names[:SHOWN_MAX]:
            yield f"{owner} {_spelled(name, [clause], ad)} is {_shown(ad.evaluate(name))}"


def joined(clauses: Iterable[Expr]) -> str:
    """Requirements that ask for all of these."""
    texts = map(str, clauses)
    return " && ".join(f"({text})" if "||" in text or "?" in text else text for text in texts) or "true"


def _offers(clauses: list[Expr], job: Ad, slots: Sequence[Ad]) -> Iterator[str]:
    for key in analysis.attributes_behind(clauses, job)[1][:SHOWN_MAX]:
        having = [slot for slot in slots if slot.evaluate(key) is not UNDEFINED]
        if not having:
            known = {name.lower(): name for slot in slots[:100] for name in slot}
            near = closest(key, known, likeness=0.8)
            yield f"No slot has the attribute {_spelled(key, clauses, job)}" + (
                f": perhaps you meant {known[near]}" if near else ""
            )
            continue
        values = Counter(_shown(slot.evaluate(key)) for slot in having)
        listed = " or ".join(value for value, _ in values.most_common(SHOWN_MAX))
        more = f", or one of {len(values) - SHOWN_MAX} more" * (len(values) > SHOWN_MAX)
        yield f"The slots' {having[0].spelling(key)} is {listed}{more}"


def _spelled(key: str, clauses: list[Expr], ad: Ad) -> str:
    if key in ad:
        return ad.spelling(key)
    text = " ".join(map(str, clauses))
    at = text.lower().find(key)
    return text[at : at + len(key)] if at >= 0 else key


def _shown(value: Value) -> str:
    return f"{unparse(to_stored(value), old=True):.80}"
