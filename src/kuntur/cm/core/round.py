"""Giving out free slots."""

import heapq
from collections.abc import Callable, Generator, Iterable, Iterator

from kuntur.classad import Ad, Expr, evaluate
from kuntur.classad.context import Recorder
from kuntur.cm.core import draining
from kuntur.cm.core.findings import values_of
from kuntur.cm.core.looks import number
from kuntur.cm.core.negotiator import Cap, Negotiator
from kuntur.cm.core.requests import Choice, Request
from kuntur.cm.core.shares import Line, Shares
from kuntur.cm.core.slots import Slot
from kuntur.model.waits import Cause

Ranks = tuple[float, float, float]
"""NEGOTIATOR_PRE_JOB_RANK, the job's Rank and NEGOTIATOR_POST_JOB_RANK, negated: the lowest is best."""
Choices = Iterator[Choice | None]
"""None comes after each look, so that long work can be paused. Slots and demand may change meanwhile, and
whoever takes a choice must promise the slot before asking for the next."""

_Candidate = tuple[Ranks, int, Ad, Slot]
_RANKINGS_KEPT = 8


class Round:
    """New requests are held against all free slots, and the others against those that have changed."""

    def __init__(self, negotiator: Negotiator, fresh: dict[Request, None], fresh_slots: list[Slot]) -> None:
        self._negotiator, self._pool, self._looks = negotiator, negotiator.pool, negotiator.looks
        self._fresh = fresh
        self._changed = [slot for slot in fresh_slots if slot in negotiator.roots]
        self._free = [slot for slot in self._pool.free if slot in negotiator.roots] if fresh else []
        self._most_cpus = max(map(_cpus_of, self._changed), default=0)
        self._orders: dict[tuple[bool, tuple[object, ...]], list[_Candidate]] = {}
        self.put_off: dict[Request, float] = {}
        """Those that were passed over, and when to try them again."""
        self.timed: dict[Request, None] = {}
        """Those that a slot refused in a way that read the clock."""
        self.held_back: dict[Request, None] = {}
        """Those that a cap or a drain kept from a free slot."""

    def choices(self) -> Choices:
        negotiator = self._negotiator
        if not (self._changed or self._free):
            return
        submitters = negotiator.queues if self._changed else {each.submitter: None for each in self._fresh}
        for choice in in_turn(negotiator.shares, submitters, self._serve):
            yield choice
            if choice and choice.slot.offer is None and not self._pool.free:
                return
            if choice and len(self._changed) == 1:  # the usual round of a busy pool
                self._most_cpus = _cpus_of(self._changed[0])
                if not (self._most_cpus or self._free):
                    return

    def _serve(self, submitter: str) -> Choices:
        negotiator = self._negotiator
        for request in list(negotiator.queue(submitter)):
            is_fresh = request in self._fresh
            if (not is_fresh and request.least.get("Cpus", 0) > self._most_cpus) or request.unmet <= 0:
                continue
            if (cap := negotiator.capped.get(request)) and cap.is_everywhere:
                continue
            if until := self._looks.rests_until(request):
                self.put_off[request] = until
                continue
            heap = list((yield from self._order(request, is_fresh)))
            while heap and request.unmet > 0 and request in negotiator.runtimes:
                *_, offer, slot = heap[0]
                # One that has changed meanwhile is for the next round, in which all take part.
                if slot.offer is None or slot in self._pool.fresh or not self._is_worth_a_look(request, slot):
                    heapq.heappop(heap)
                elif offer is not slot.offer:
                    heapq.heappop(heap)
                    if candidate := self._candidate(request, slot):
                        heapq.heappush(heap, candidate)
                elif choice := self._choose(request, slot, offer):
                    yield choice
                elif (cap := negotiator.capped.get(request)) and cap.is_everywhere:
                    break
                else:
                    heapq.heappop(heap)
                    yield None

    def _is_worth_a_look(self, request: Request, slot: Slot) -> bool:
        if request.exceeds(slot.left) or slot.name in request.shunned:
            return False
        drain = self._negotiator.drains.get(slot)
        if drain and draining.admission(self._negotiator, drain, request, request.least) is None:
            self.held_back[request] = None
            return False
        return True

    def _choose(self, request: Request, slot: Slot, offer: Ad) -> Choice | None:
        negotiator = self._negotiator
        takes = self._looks.needs(request, slot, offer)
        if takes is None:
            if self._looks.has_read_clock:
                self.timed[request] = None
            return None
        drain = negotiator.drains.get(slot)
        fills_a_gap = draining.admission(negotiator, drain, request, takes) if drain else False
        if fills_a_gap is None:
            self.held_back[request] = None
            return None
        charge = negotiator.charge_for(request, slot, offer, takes)
        wait = negotiator.obstacle(request, charge)
        if wait is None:
            return Choice(request, slot, takes, charge, fills_a_gap)
        if wait.cause is Cause.CONCURRENCY_LIMIT:
            is_everywhere = not isinstance(request.job.lookup("concurrencylimits"), Expr)
        else:
            is_by_cores = slot.is_partitionable and charge.weight == takes.get("Cpus")
            is_everywhere = (
                is_by_cores or negotiator.obstacle(request, charge._replace(weight=0.001)) is not None
            )
        known = negotiator.capped.get(request)
        if is_everywhere or known is None or charge.weight <= known.charge.weight:
            negotiator.capped[request] = Cap(charge, wait, is_everywhere)
        self.held_back[request] = None
        return None

    def _order(self, request: Request, is_fresh: bool) -> Generator[None, None, list[_Candidate]]:
        """The slots from best to worst. Jobs that agree on all that ranking reads share one list."""
        names = self._negotiator.ranked_by
        key = is_fresh, values_of(request.job, names)
        if key in self._orders:
            self._orders[key] = [each for each in self._orders[key] if each[-1].offer is not None]
            return self._orders[key]
        order = []
        for slot in self._free if is_fresh else self._changed:
            if candidate := self._candidate(request, slot):
                order.append(candidate)
            yield None
        order.sort()
        if names is self._negotiator.ranked_by and not request.is_too_costly:
            self._orders[key] = order
        return order

    def _candidate(self, request: Request, slot: Slot) -> _Candidate | None:
        negotiator, offer = self._negotiator, slot.offer
        if offer is None:
            return None
        key = negotiator, values_of(request.job, negotiator.ranked_by)
        if key in slot.ranks:
            ranks = slot.ranks[key]
        else:
            reads: set[str] = set()
            ranks = self._looks.take(
                request, lambda: ranks_of(negotiator, Recorder(request.job, reads), offer)
            )
            if new := reads.difference(negotiator.ranked_by):
                negotiator.ranked_by += tuple(sorted(new))
            elif self._looks.has_read_clock:
                self.timed.update({} if ranks else {request: None})
            elif not request.is_too_costly and len(slot.ranks) < _RANKINGS_KEPT:
                slot.ranks[key] = ranks
        return (ranks, slot.number, offer, slot) if ranks else None


def in_turn(shares: Shares, submitters: Iterable[str], serve: Callable[[str], Choices]) -> Choices:
    """Each choice is that of the submitter who is then owed most."""
    line, turns = Line(shares, submitters), dict[str, Choices]()
    while (submitter := line.pop()) is not None:
        if submitter not in turns:
            turns[submitter] = serve(submitter)
        for choice in turns[submitter]:
            yield choice
            if choice:
                line.push(submitter)
                break


def ranks_of(negotiator: Negotiator, job: Ad | Recorder, slot: Ad) -> Ranks | None:
    """None if the slot, as it is now, is not this negotiator's to give."""
    settings, context = negotiator.settings, negotiator.looks.context
    if not negotiator.looks.holds(settings.slot_constraint, slot):
        return None
    before, after = (
        number(rank.evaluate(slot, job, context)) if rank else 0.0
        for rank in (settings.pre_job_rank, settings.post_job_rank)
    )
    return -before, -number(evaluate(job, "Rank", slot, context)), -after


def _cpus_of(slot: Slot) -> float:
    return 0 if slot.offer is None else slot.left["Cpus"] if slot.is_partitionable else float("inf")
