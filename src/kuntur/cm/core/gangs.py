"""Parallel jobs, each of which is given all its slots at once or none.

No job holds a slot while it waits for another, so no two can block each other. So that none starves, slots
are drained for one job at a time, once its submitter is owed them.
"""

import math
from collections import Counter
from collections.abc import Iterator

from kuntur.cm.core import draining
from kuntur.cm.core.negotiator import Cap, Drain, Negotiator
from kuntur.cm.core.packing import Packing, Plan, Seat, outranked_on, total_of
from kuntur.cm.core.proposals import Proposals
from kuntur.cm.core.requests import Choice, Request
from kuntur.cm.core.shares import Standing
from kuntur.cm.core.slots import Slot
from kuntur.model import parallel
from kuntur.model.waits import Cause, Wait
from kuntur.protocol import Message

Sends = list[tuple[int, Message]]


class Gangs:
    """One look at a negotiator's parallel jobs."""

    def __init__(self, negotiator: Negotiator, proposals: Proposals) -> None:
        self._negotiator, self._shares, self._proposals = negotiator, negotiator.shares, proposals
        self.changed: dict[Request, None] = {}
        """Those for which other slots are kept than before, or that have met a cap."""

    def serve(self, takes_leftovers: bool) -> Iterator[Sends]:
        """With `takes_leftovers`, all who are owed free slots have had them, so any job may have the rest."""
        negotiator, stuck = self._negotiator, set[tuple[str, str]]()
        for request in self._in_order():
            kind = request.submitter, request.kind
            if request.unmet <= 0 or request not in negotiator.gangs or kind in stuck:
                continue
            plan = None if negotiator.looks.rests_until(request) else self._plan(request, takes_leftovers)
            if plan is None:
                stuck.add(kind)
            request.is_too_costly |= any(part.is_too_costly for part in request.parts)
            yield self._propose(request, plan) if plan else []

    def in_the_way(self) -> Iterator[Slot]:
        """The claims that must end with their present jobs, and have not been told so."""
        for root, drain in self._negotiator.drains.items():
            if drain.request.parts and not _has_room(drain):
                for slot in root.parts or [root]:
                    if slot.charge and slot.claim not in drain.recalled:
                        drain.recalled.add(slot.claim)
                        yield slot

    def outranked(self) -> list[Slot]:
        """The claims to evict, once that alone would let the job that slots are kept for start."""
        negotiator, victims = self._negotiator, list[Slot]()
        drains = [each for each in negotiator.drains.values() if each.request.parts and not _has_room(each)]
        for drain in drains:
            if not (some := outranked_on(negotiator, drain.request, drain.slot, drain.takes)):
                return []
            victims += (slot for slot in some if slot.claim not in drain.evicted)
        for slot in victims:
            negotiator.drains[slot.root].evicted.add(slot.claim)
        return victims

    def _in_order(self) -> list[Request]:
        negotiator = self._negotiator
        standings = {name: self._standing(name) for name in {each.submitter for each in negotiator.gangs}}
        holder = self._holder()
        return sorted(negotiator.gangs, key=lambda g: (g is not holder, standings[g.submitter], g.place))

    def _holder(self) -> Request | None:
        return next((each.request for each in self._negotiator.drains.values() if each.request.parts), None)

    def _standing(self, submitter: str) -> Standing:
        """Its plain jobs do not count, or a stream of them could keep its parallel job from its turn."""
        held = self._negotiator.holdings.get(submitter, ())
        plain = [each.charge for each in held if each.charge and parallel.PLACEMENT not in each.ad]
        with self._shares.without(plain):
            return self._shares.standing(submitter)

    def _plan(self, request: Request, takes_leftovers: bool) -> Plan | None:
        """Where it may start now. If nowhere, slots may be kept for it."""
        negotiator, packing, holder = self._negotiator, Packing(self._negotiator, request), self._holder()
        held = [
            r for r, drain in negotiator.drains.items() if drain.request is request and r in negotiator.roots
        ]
        plan = packing.plan(packing.free_roots(), held)
        is_ready = plan.free == plan.nodes
        if not is_ready and not plan.is_whole:
            if holder not in (None, request) or negotiator.gangs[request] == negotiator.surveys:
                return None
            plan = self._plan_afresh(request, packing)
        if not (plan.is_whole and self._is_within_caps(request, plan)):
            self._keep_for(request, [])
            return None
        is_owed = holder is request or (is_ready and takes_leftovers) or not self._is_behind(request, plan)
        if is_owed and is_ready and request not in negotiator.capped:
            return plan
        if is_owed and holder in (None, request):
            self._keep_for(request, plan.seats)
        return None

    def _plan_afresh(self, request: Request, packing: Packing) -> Plan:
        negotiator, roots = self._negotiator, packing.roots
        others = {root for root, drain in negotiator.drains.items() if drain.request is not request}
        plan = packing.plan(packing.free_roots(), (root for root in roots if root not in others))
        if not (plan.is_whole or others):
            negotiator.gangs[request] = negotiator.surveys
        return plan

    def _is_within_caps(self, request: Request, plan: Plan) -> bool:
        """Or would be, once the jobs that use its own share have ended."""
        negotiator, charge = self._negotiator, total_of([seat.charge for seat in plan.seats])
        if (wait := negotiator.obstacle(request, charge)) is None:
            negotiator.capped.pop(request, None)
            return True
        if request not in negotiator.capped:
            self.changed[request] = None
        negotiator.capped[request] = Cap(charge, wait, is_everywhere=True)
        is_limited = self._shares.obstacle(charge._replace(weight=-math.inf)) is not None
        return self._shares.could_ever_hold(charge) and not is_limited

    def _is_behind(self, request: Request, plan: Plan) -> bool:
        """Whether a plain job that comes before it could use one of its slots."""
        negotiator, standing = self._negotiator, self._standing(request.submitter)
        roots = {seat.root: seat.root.when_empty() for seat in plan.seats}
        for submitter in negotiator.queues:
            is_own = submitter == request.submitter
            if not is_own and self._shares.standing(submitter) > standing:
                continue
            for other in negotiator.queue(submitter):
                if is_own and other.place > request.place:
                    break
                if other.unmet > 0 and not other.suits_no_slot and other not in negotiator.capped:
                    fits = (negotiator.looks.needs(other, *each) is not None for each in roots.items())
                    if any(fits):
                        return True
        return False

    def _keep_for(self, request: Request, seats: list[Seat]) -> None:
        negotiator, by_root = self._negotiator, dict[Slot, list[Seat]]()
        for seat in seats:
            by_root.setdefault(seat.root, []).append(seat)
        wanted = {
            root: sum((Counter(s.takes) for s in some), Counter[str]()) for root, some in by_root.items()
        }
        had = {root: drain for root, drain in negotiator.drains.items() if drain.request is request}
        if wanted == {root: drain.takes for root, drain in had.items()}:
            return
        negotiator.end_drain(request)
        now = self._shares.now.steady
        due_at = max((draining.ready_at(root, takes, now) for root, takes in wanted.items()), default=now)
        for root, takes in wanted.items():
            charge = total_of([seat.charge for seat in by_root[root]])
            told = (had[root].recalled, had[root].evicted) if root in had else ()
            negotiator.begin_drain(Drain(request, root, takes, charge, due_at, *told))
        self.changed[request] = None

    def _propose(self, request: Request, plan: Plan) -> Sends:
        negotiator, placement, sends = self._negotiator, 0, Sends()
        for part, root, takes, charge, _ in plan.seats:
            choice = Choice(request, root, takes, charge)
            match = self._proposals.make(negotiator, choice, self._shares.now.steady)
            placement = placement or match.id
            match.job, match.is_for_one_job = request.parts[part].wire, True
            match.terms |= {
                parallel.CLUSTER: request.first[1],
                parallel.PART: part,
                parallel.PLACEMENT: placement,
            }
            sends.append((root.link, match))
        self._keep_for(request, [])
        return sends


def wait_of(negotiator: Negotiator, request: Request) -> Wait:
    """Why a parallel job waits, though some slot suits its first node."""
    packing = Packing(negotiator, request)
    plan = packing.plan((), packing.roots)
    facts: dict[str, str | float] = {"nodes": plan.nodes, "seats": len(plan.seats)}
    if not plan.is_whole:
        text = f"it has {plan.nodes} nodes, and the slots that it may use could hold {len(plan.seats)}"
        return Wait(Cause.TOO_FEW_SLOTS, f"{text} of them even if all were free", facts)
    if cap := negotiator.capped.get(request):
        return negotiator.obstacle(request, cap.charge) or cap.wait
    if negotiator.drain_for(request):
        text = f"slots are being kept for its {plan.nodes} nodes as their jobs end"
        return Wait(Cause.GATHERING, text, facts)
    text = f"too few slots are free for its {plan.nodes} nodes, and other jobs are owed them first"
    return Wait(Cause.TOO_FEW_FREE, text, facts)


def _has_room(drain: Drain) -> bool:
    root = drain.slot
    if not root.is_partitionable:
        return root.offer is not None
    return all(root.left.get(name, 0) >= amount for name, amount in drain.takes.items())
