"""Dividing the partitionable slots that this access point has claimed whole, with no central manager."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

from kuntur.ap.core.machines import Claim, Machine, Machines
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.shapes import LOCAL, Shape
from kuntur.classad import Ad, accepts, ad_from_wire, ad_to_wire
from kuntur.model.pacing import SLICE_STEPS, Tab
from kuntur.model.resources import consumption
from kuntur.protocol import claims as protocol
from kuntur.protocol import matching

Amounts = dict[str, int]


@dataclass(slots=True, eq=False)
class _Whole:
    machine: Machine
    link: int | None
    ad: Ad = field(default_factory=Ad)
    """With what is left of its resources."""
    asked: Counter[int] = field(default_factory=Counter)
    """By shape: the parts that have been asked for, until the answer comes."""
    needs: dict[int, Amounts | None] = field(default_factory=dict)
    """By shape: what a job would take of the slot if that were empty. None if they do not suit each other."""
    turns: dict[str, int] = field(default_factory=dict)
    """By submitter: when it was last given a part."""


class WholeSlots:
    """The next job is the first of the submitter that has least of the machine, or else has waited longest.

    If that job needs more than is left, nothing else starts there until it fits.
    """

    def __init__(self, queue: Queue, machines: Machines) -> None:
        self._queue, self._machines = queue, machines
        self._wholes: dict[tuple[Machine, str], _Whole] = {}
        self._matched: list[Claim] = []
        self._unfit: set[int] = set()
        """Shapes that would not run on the parts that were cut for them."""
        self._turns = itertools.count(1)

    def consider(self, claim: Claim) -> None:
        """A match has led to a claim. If it was the central manager's, it may bring the rest of its slot."""
        if self._queue.settings.claims_whole_slots and (claim.match or 0) >= 0:
            self._matched.append(claim)

    def hear(self, machine: Machine, news: protocol.WholeSlot) -> None:
        key = machine, news.slot
        if news.ad is None or not self._queue.settings.claims_whole_slots:
            self._wholes.pop(key, None)
            return
        if key not in self._wholes or self._wholes[key].link != machine.link:
            self._wholes[key] = _Whole(machine, machine.link)
        whole = self._wholes[key]
        whole.ad = ad_from_wire(news.ad, machine.ad)
        whole.needs = dict.fromkeys(news.refused or ())  # until the slot next changes
        if news.refused is not None:
            whole.asked.clear()

    def divide(self, headroom: int) -> None:
        """Call this once free claims have been served, and before the central manager is told of them."""
        if self._machines.settled_matches:
            self._take_own_matches()
        if not (self._wholes or self._matched):
            return
        for claim in self._matched:
            if claim.job and claim.slot.lookup("dynamicslot") is True:
                self._machines.send(claim.machine, protocol.ClaimWhole(claim.id))
        self._matched = []
        self._wholes = {key: each for key, each in self._wholes.items() if each.link == each.machine.link}
        spoken_for = sum((whole.asked for whole in self._wholes.values()), Counter[int]())
        # A large job waits for the slot that has most room.
        for (_, name), whole in sorted(self._wholes.items(), key=lambda each: -each[1].ad.integer("Cpus")):
            if not whole.asked and (parts := self._plan(whole, spoken_for, headroom)):
                whole.asked.update(part.id for part in parts)
                self._machines.send(whole.machine, protocol.Divide(name, parts))

    def _take_own_matches(self) -> None:
        machines, shapes = self._machines, self._queue.shapes.by_id
        if machines.unfit_matches:
            self._unfit = {*self._unfit, *(-match for match in machines.unfit_matches)} & shapes.keys()
        machines.settled_matches = [match for match in machines.settled_matches if match >= 0]
        machines.unfit_matches = [match for match in machines.unfit_matches if match >= 0]

    def _plan(self, whole: _Whole, spoken_for: Counter[int], headroom: int) -> list[matching.Shape]:
        left = {name: whole.ad.integer(name) for name in whole.ad.text("MachineResources").split()}
        if left.get("Cpus", 0) <= 0:
            return []
        cores = Counter[str]()
        for claim in whole.machine.claims.values():
            cores[claim.submitter] += claim.slot.integer("Cpus")
        parts: list[matching.Shape] = []
        while spoken_for.total() < headroom and (shape := self._next(whole, cores, spoken_for)):
            needs = whole.needs[shape.id] or {}
            spoken_for[shape.id] += 1
            if any(amount > left[name] for name, amount in needs.items()):
                break
            left = {name: amount - needs.get(name, 0) for name, amount in left.items()}
            cores[shape.submitter] += needs.get("Cpus", 0)
            whole.turns[shape.submitter] = next(self._turns)
            parts.append(matching.Shape(shape.id, shape.submitter, shape.priority, ad_to_wire(shape.ad)))
            if left["Cpus"] <= 0:
                break
        return parts

    def _next(self, whole: _Whole, cores: Counter[str], spoken_for: Counter[int]) -> Shape | None:
        by_submitter = self._queue.shapes.by_submitter
        for submitter in sorted(by_submitter, key=lambda each: (cores[each], whole.turns.get(each, 0))):
            for shape in by_submitter[submitter] if submitter != LOCAL else ():
                if shape.count > spoken_for[shape.id] and self._needs(whole, shape) is not None:
                    return shape
        return None

    def _needs(self, whole: _Whole, shape: Shape) -> Amounts | None:
        # Only the central manager can count concurrency limits.
        if shape.id in self._unfit or shape.ad.lookup("concurrencylimits") is not None:
            return None
        if shape.id not in whole.needs:
            ad, context = whole.ad, self._queue.context
            resources = ad.text("MachineResources").split()
            empty = Ad({name: ad.integer(f"TotalSlot{name}") for name in resources}, ad)
            with Tab(context, SLICE_STEPS):
                suits = accepts(shape.ad, empty, context) and accepts(empty, shape.ad, context)
                whole.needs[shape.id] = consumption(empty, shape.ad, context) if suits else None
        return whole.needs[shape.id]
