"""Making room for a large job that smaller ones keep overtaking, and filling the gap meanwhile."""

import functools
import math
from collections.abc import Callable, Generator, Iterable, Iterator

from kuntur.cm.core.negotiator import Drain, Negotiator
from kuntur.cm.core.requests import Request
from kuntur.cm.core.shares import Standing
from kuntur.cm.core.slots import Amounts, Slot

SLOTS_COMPARED = 64
RESERVED_PER_IDLE = 4
"""Drains are mostly busy or filled, so they may be for this many times the room that they may keep idle."""
LESS_OWED_DISCOUNT = 0.1
"""What a second of waiting counts for in the less owed half of the submitters. They too get their turn."""


def admission(negotiator: Negotiator, drain: Drain, request: Request, takes: Amounts) -> bool | None:
    """None if the job may not have that much of a draining slot, or else whether it is only a filler."""
    large, left = drain.request, drain.slot.left
    if request is large or (request.submitter == large.submitter and request.priority > large.priority):
        return False
    if all(
        left.get(name, 0) - amount >= drain.takes.get(name, 0) for name, amount in takes.items() if amount
    ):
        return False
    ends_at = negotiator.shares.now.steady + negotiator.runtimes.get(request, math.inf)
    return ends_at <= drain.due_at < math.inf or None


def update_due(drain: Drain, now: float) -> None:
    """Jobs that end early bring it forward. Nothing puts it back, unless it has passed."""
    if not drain.request.parts:  # else it is when the last of several slots is ready
        at = ready_at(drain.slot, drain.takes, now)
        drain.due_at = at if drain.due_at < now else min(drain.due_at, at)


def may_begin(negotiator: Negotiator) -> bool:
    fraction, pool = negotiator.settings.drain_fraction, negotiator.shares.tree.root
    if not (negotiator.drains and fraction):
        return bool(fraction and negotiator.pool.starts)
    idle = sum(
        drain.charge.weight * min(1, drain.slot.left.get("Cpus", 0) / (drain.takes.get("Cpus") or 1))
        for drain in negotiator.drains.values()
    )
    return idle < fraction * pool.quota and pool.reserved < RESERVED_PER_IDLE * fraction * pool.quota


def plan(negotiator: Negotiator) -> Iterator[Drain | None]:
    """Begin the drains that are due, for the jobs that have waited longest. None is a place to pause."""
    settings, now = negotiator.settings, negotiator.shares.now.steady
    if not may_begin(negotiator):
        return
    firsts = (_first_of(negotiator, submitter) for submitter in negotiator.queues)
    overdue = [each for each in firsts if each and each.least and now - each.since >= settings.drain_after_s]
    standing = functools.cache(negotiator.shares.standing)
    overdue.sort(key=lambda each: standing(each.submitter))
    waits_s = {
        request: (now - request.since) * (1 if 2 * place < len(overdue) else LESS_OWED_DISCOUNT)
        for place, request in enumerate(overdue)
    }
    for request in sorted(overdue, key=waits_s.__getitem__, reverse=True):
        if negotiator.drain_for(request) or not (yield from _was_overtaken(negotiator, request, standing)):
            continue
        best = yield from _quickest(negotiator, request)
        if best and request in negotiator.runtimes and is_of_use(negotiator, best):
            negotiator.begin_drain(best)
            yield best
            if not may_begin(negotiator):
                return


def _first_of(negotiator: Negotiator, submitter: str) -> Request | None:
    """Its first job that lacks nothing but room."""
    for request in negotiator.queue(submitter):
        cap = negotiator.capped.get(request)
        is_stuck = cap and (cap.charge.limits or not negotiator.shares.could_ever_hold(cap.charge))
        if request.unmet > 0 and not is_stuck and not request.suits_no_slot:
            return request
    return None


def is_of_use(negotiator: Negotiator, drain: Drain) -> bool:
    slot, request, shares = drain.slot, drain.request, negotiator.shares
    return (
        request.unmet > 0
        and slot in negotiator.roots
        and slot.ad.lookup("state") == "Unclaimed"
        and slot.name not in request.shunned
        and shares.could_ever_hold(drain.charge)
        and shares.obstacle(drain.charge._replace(weight=-math.inf)) is None
        and _still_suits(negotiator, drain)
    )


def _still_suits(negotiator: Negotiator, drain: Drain) -> bool:
    machine, slot = drain.slot.ad.parent, drain.slot
    if (
        drain.machine is not machine
        and negotiator.looks.needs(drain.request, slot, slot.when_empty()) is None
    ):
        return False
    drain.machine = None if negotiator.looks.has_read_clock else machine
    return True


def _was_overtaken(
    negotiator: Negotiator, request: Request, standing: Callable[[str], Standing]
) -> Generator[None, None, bool]:
    """Whether, well into its wait, a smaller job that was owed no more started where it could run."""
    patient_until, tried = request.since + negotiator.settings.drain_after_s, set[Slot]()
    for start in reversed(list(negotiator.pool.starts)):
        if start.at < patient_until:
            break
        if start.root in tried or standing(start.submitter) < standing(request.submitter):
            continue
        if start.root in negotiator.roots and request.exceeds(start.amounts):
            tried.add(start.root)
            if negotiator.looks.needs(request, start.root, start.root.when_empty()) is not None:
                return True
            yield None
    return False


def _quickest(negotiator: Negotiator, request: Request) -> Generator[None, None, Drain | None]:
    """Of the slots with most room now, the suitable one that smaller jobs will have left first.

    Room that one job leaves comes anyway. Waiting for that would win nothing back from the small ones.
    """
    now = negotiator.shares.now.steady

    def cleared_at(root: Slot) -> float:
        smaller = [part for part in root.parts if request.exceeds(part.amounts)]
        return _cleared_at(root, smaller, request.least, now)

    roots = [root for root in negotiator.roots if root.is_partitionable and root not in negotiator.drains]
    roots.sort(key=lambda each: -each.left.get("Cpus", 0))
    for at in range(0, len(roots), SLOTS_COMPARED):
        negotiator.looks.count += SLOTS_COMPARED
        for root in sorted(roots[at : at + SLOTS_COMPARED], key=cleared_at):
            empty, is_open = root.when_empty(), root.ad.lookup("state") == "Unclaimed"
            if is_open and (takes := negotiator.looks.needs(request, root, empty)) is not None:
                charge = negotiator.charge_for(request, root, empty, takes)
                return Drain(request, root, takes, charge, ready_at(root, takes, now))
            yield None
    return None


def ready_at(slot: Slot, takes: Amounts, now: float) -> float:
    if not slot.is_partitionable:
        return _ends_at(slot, now) if slot.charge else now
    return _cleared_at(slot, slot.parts, takes, now)


def _cleared_at(slot: Slot, parts: Iterable[Slot], takes: Amounts, now: float) -> float:
    """When enough of those parts will have ended."""
    lacking = {name: amount - slot.left.get(name, 0) for name, amount in takes.items()}
    lacking = {name: amount for name, amount in lacking.items() if amount > 0}
    if not lacking:
        return now
    for at, _, part in sorted((_ends_at(part, now), part.number, part) for part in parts):
        lacking = {name: amount - part.amounts.get(name, 0) for name, amount in lacking.items()}
        if max(lacking.values()) <= 0:
            return at
    return math.inf


def _ends_at(part: Slot, now: float) -> float:
    """A job with no limit, or past it, is taken to run for as long again."""
    limit_s = part.ad.lookup("claimruntimelimit")
    if isinstance(limit_s, int | float) and part.began_at + limit_s > now:
        return part.began_at + limit_s
    return now + (now - part.began_at)
