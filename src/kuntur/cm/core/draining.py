"""Making room for a large job that smaller ones keep overtaking, and filling the gap meanwhile."""

import heapq
import math
from collections.abc import Generator, Iterator

from kuntur.cm.core.negotiator import Drain, Negotiator
from kuntur.cm.core.requests import Request
from kuntur.cm.core.slots import Amounts, Slot, Start

SLOTS_COMPARED_MAX = 64


def admission(negotiator: Negotiator, drain: Drain, request: Request, takes: Amounts) -> bool | None:
    """None if the job may not have that much of a draining slot, or else whether it is only a filler."""
    large, left = drain.request, drain.slot.left
    if request is large or (request.submitter == large.submitter and request.priority > large.priority):
        return False
    if all(
        left.get(name, 0) - amount >= drain.takes.get(name, 0) for name, amount in takes.items() if amount
    ):
        return False
    return negotiator.shares.now.steady + negotiator.runtimes.get(request, math.inf) <= drain.due_at or None


def update_due(drain: Drain, now: float) -> None:
    """Jobs that end early bring it forward. Nothing puts it back, unless it has passed."""
    if not drain.request.parts:  # else it is when the last of several slots is ready
        at = ready_at(drain.slot, drain.takes, now)
        drain.due_at = at if drain.due_at < now else min(drain.due_at, at)


def may_begin(negotiator: Negotiator) -> bool:
    """What drains keep idle is at most what their jobs need, so that is what is bounded."""
    fraction, pool = negotiator.settings.drain_fraction, negotiator.shares.tree.root
    has_room = pool.reserved < fraction * pool.quota if negotiator.drains else fraction > 0
    return has_room and bool(negotiator.pool.starts)


def plan(negotiator: Negotiator) -> Iterator[Drain | None]:
    """Begin the drains that are due, for the jobs that have waited longest. None is a place to pause."""
    settings, now = negotiator.settings, negotiator.shares.now.steady
    if not may_begin(negotiator):
        return
    firsts = (_first_of(negotiator, submitter) for submitter in negotiator.queues)
    overdue = [each for each in firsts if each and each.least and now - each.since >= settings.drain_after_s]
    for request in sorted(overdue, key=lambda each: each.since):
        if negotiator.drain_for(request) or not (yield from _was_overtaken(negotiator, request)):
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


def _was_overtaken(negotiator: Negotiator, request: Request) -> Generator[None, None, bool]:
    """Whether, well into its wait, a smaller job that was owed no more started where it could run."""
    shares, patient_until = negotiator.shares, request.since + negotiator.settings.drain_after_s
    standing, tried = shares.standing(request.submitter), set[Slot]()
    for start in reversed(list(negotiator.pool.starts)):
        if start.at < patient_until:
            break
        if start.root in tried or start.root not in negotiator.roots or not _is_smaller(start, request):
            continue
        if start.submitter == request.submitter or shares.standing(start.submitter) > standing:
            tried.add(start.root)
            if negotiator.looks.needs(request, start.root, start.root.when_empty()) is not None:
                return True
            yield None
    return False


def _is_smaller(start: Start, request: Request) -> bool:
    return any(start.part.integer(name) < least for name, least in request.least.items())


def _quickest(negotiator: Negotiator, request: Request) -> Generator[None, None, Drain | None]:
    """Of the suitable slots with most room now, the one that will be ready first."""
    plans = []
    roots = [root for root in negotiator.roots if root.is_partitionable and root not in negotiator.drains]
    for root in sorted(roots, key=lambda each: -each.left.get("Cpus", 0)):
        empty = root.when_empty()
        is_open = root.ad.lookup("state") == "Unclaimed"
        if is_open and (takes := negotiator.looks.needs(request, root, empty)) is not None:
            due_at = ready_at(root, takes, negotiator.shares.now.steady)
            plans.append(
                Drain(request, root, takes, negotiator.charge_for(request, root, empty, takes), due_at)
            )
        if len(plans) == SLOTS_COMPARED_MAX:
            break
        yield None
    return min(plans, key=lambda each: each.due_at, default=None)


def ready_at(slot: Slot, takes: Amounts, now: float) -> float:
    if not slot.is_partitionable:
        return _ends_at(slot, now) if slot.charge else now
    lacking = {name: amount - slot.left.get(name, 0) for name, amount in takes.items()}
    lacking = {name: amount for name, amount in lacking.items() if amount > 0}
    ends = [(_ends_at(part, now), part.number, part) for part in slot.parts] if lacking else []
    heapq.heapify(ends)
    at = now
    while ends and any(amount > 0 for amount in lacking.values()):
        at, _, part = heapq.heappop(ends)
        lacking = {name: amount - part.ad.integer(name) for name, amount in lacking.items()}
    return at


def _ends_at(part: Slot, now: float) -> float:
    """A job with no limit, or past it, is taken to run for as long again."""
    limit_s = part.ad.lookup("claimruntimelimit")
    if isinstance(limit_s, int | float) and part.began_at + limit_s > now:
        return part.began_at + limit_s
    return now + (now - part.began_at)
