"""Finding a slot for every node of a parallel job."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from kuntur.classad import Ad, evaluate
from kuntur.cm.core import draining
from kuntur.cm.core.looks import number
from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.requests import Request
from kuntur.cm.core.round import ranks_of
from kuntur.cm.core.shares import Charge
from kuntur.cm.core.slots import Amounts, Slot
from kuntur.model import parallel


class Seat(NamedTuple):
    """Where one node would run."""

    part: int
    root: Slot
    takes: Amounts
    charge: Charge
    is_free: bool


class Plan(NamedTuple):
    seats: list[Seat]
    """Too few, if the slots cannot hold the job."""
    nodes: int

    @property
    def is_whole(self) -> bool:
        return len(self.seats) == self.nodes

    @property
    def free(self) -> int:
        return sum(seat.is_free for seat in self.seats)


class _Place(NamedTuple):
    root: Slot
    ad: Ad
    takes: Amounts


class Packing:
    """First fit, starting with the part that has the fewest places."""

    def __init__(self, negotiator: Negotiator, request: Request) -> None:
        self._negotiator, self._request, self._looks = negotiator, request, negotiator.looks
        by_scheduler = negotiator.roots_by_scheduler()
        scheduler = str(request.job.lookup("scheduler")).lower()
        self.roots = by_scheduler.get(scheduler) or by_scheduler.get("", {})
        """Those that are dedicated to its access point or, if there are none, to nobody."""

    def free_roots(self) -> list[Slot]:
        return [root for root in self._negotiator.pool.free if root in self.roots]

    def plan(self, free: Iterable[Slot], awaited: Iterable[Slot] = ()) -> Plan:
        """Seats on what `free` has now, and then on what `awaited` will have once its jobs have ended."""
        groups: defaultdict[str, tuple[list[Slot], list[Slot]]] = defaultdict(lambda: ([], []))
        stays_in_group = self._request.job.lookup("wantparallelschedulinggroups") is True
        for kind, roots in enumerate((free, awaited)):
            for root in roots:
                name = root.ad.text("ParallelSchedulingGroup") if stays_in_group else "all"
                if name:
                    groups[name][kind].append(root)
        plans = []
        for free_roots, awaited_roots in groups.values() or [([], [])]:
            plans.append(plan := self._fill(free_roots, awaited_roots))
            if free_roots and awaited_roots and not plan.is_whole:  # taking what is free may be the mistake
                plans.append(self._fill([], awaited_roots))
        return max(plans, key=lambda each: (len(each.seats), each.free))

    def _fill(self, free: list[Slot], awaited: list[Slot]) -> Plan:
        parts = self._request.parts
        places = [(self._free_places(part, free), self._awaited_places(part, awaited)) for part in parts]
        used: defaultdict[Slot, Counter[str]] = defaultdict(Counter)
        seats: list[Seat] = []

        def scarcity(index: int) -> tuple[int, int, int]:
            least, roots = parts[index].least, {place.root for each in places[index] for place in each}
            return len(roots), -least.get("Cpus", 0), -least.get("Memory", 0)

        for index in sorted(range(len(parts)), key=scarcity):
            end = len(seats) + parts[index].waiting
            for is_free, some in zip((True, False), places[index], strict=True):
                for root, ad, takes in some:
                    if count := min(end - len(seats), _room_for(takes, ad, root, used[root])):
                        charge = self._negotiator.charge_for(parts[index], root, ad, takes)
                        seats += [Seat(index, root, takes, charge, is_free)] * count
                        used[root].update({name: amount * count for name, amount in takes.items()})
        return Plan(seats, sum(part.waiting for part in parts))

    def _free_places(self, part: Request, roots: list[Slot]) -> list[_Place]:
        negotiator, request, ranked = self._negotiator, self._request, []
        for root in roots:
            drain, offer = negotiator.drains.get(root), root.offer
            if offer is None or root.name in request.shunned or (drain and drain.request is not request):
                continue
            takes = self._looks.needs(part, root, offer)
            ranks = takes and self._looks.take(part, partial(ranks_of, negotiator, part.job, offer))
            if takes and ranks:
                order = drain is None, ranks[:2], -offer.integer("Cpus"), root.number
                ranked.append((order, _Place(root, offer, takes)))
        return [place for _, place in sorted(ranked, key=lambda each: each[0])]

    def _awaited_places(self, part: Request, roots: list[Slot]) -> list[_Place]:
        now, timed = self._negotiator.shares.now.steady, []
        for root in roots:
            empty = root.when_empty()
            if takes := self._looks.needs(part, root, empty):
                can_evict = outranked_on(self._negotiator, part, root, takes)
                order = now if can_evict else draining.ready_at(root, takes, now), root.number
                timed.append((order, _Place(root, empty, takes)))
        return [place for _, place in sorted(timed, key=lambda each: each[0])]


def outranked_on(negotiator: Negotiator, request: Request, root: Slot, takes: Amounts) -> list[Slot]:
    """The youngest plain jobs that the machine's RANK puts below this one, if enough of them make room."""
    if root not in negotiator.pool.ranking or not negotiator.settings.considers_preemption:
        return []
    room, victims, context = Counter(root.left), [], negotiator.looks.context
    for slot in sorted(root.parts or [root], key=lambda each: -each.began_at):
        if slot.charge and parallel.PLACEMENT not in slot.ad:
            rank = negotiator.looks.take(request, partial(evaluate, slot.ad, "Rank", request.job, context))
            if rank is not None and number(rank) > slot.ad.real("CurrentRank"):
                victims.append(slot)
                room.update(slot.amounts)
                if all(room[name] >= amount for name, amount in takes.items()):
                    return victims
    return []


def _room_for(takes: Amounts, ad: Ad, root: Slot, used: Counter[str]) -> int:
    """How many more nodes fit."""
    if not root.is_partitionable:
        return 0 if used else 1
    counts = ((ad.integer(name) - used[name]) // amount for name, amount in takes.items() if amount > 0)
    return max(0, min(counts, default=0))


def total_of(charges: list[Charge]) -> Charge:
    limits: dict[str, float] = {}
    for name, amount in (limit for charge in charges for limit in charge.limits):
        limits[name] = limits.get(name, 0) + amount
    return charges[0]._replace(weight=sum(each.weight for each in charges), limits=tuple(limits.items()))
