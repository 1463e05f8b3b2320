"""Who has how much of the machine."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kuntur.classad import Ad, WireAd
from kuntur.ep.core.stock import Device, Stock
from kuntur.ep.core.terms import SlotPlan
from kuntur.protocol.matching import Match

RECENT_S = 1200.0


class Tally:
    """A count, and how much of it came in about the last RECENT_S."""

    def __init__(self) -> None:
        self.total = 0
        self._long_ago = 0
        self._samples: deque[tuple[float, int]] = deque()

    @property
    def recent(self) -> int:
        return self.total - self._long_ago

    def sample(self, steady: float) -> None:
        self._samples.append((steady, self.total))
        while self._samples[0][0] < steady - RECENT_S:
            self._long_ago = self._samples.popleft()[1]


class Holder(NamedTuple):
    """The access point that has claimed a whole partitionable slot."""

    address: str
    access_point: str
    submitter: str
    """Who is charged for what is not in use."""
    terms: WireAd


class Slot:
    """A static slot, a partitionable one, or a dynamic one that was cut from its `parent`."""

    def __init__(
        self, machine: str, plan: SlotPlan, stock: Stock, parent: "Slot | None" = None, number: int = 0
    ) -> None:
        self.plan = plan
        self.parent = parent
        self.number = number
        self.short_name = f"slot{plan.id}_{number}" if parent else f"slot{plan.id}"
        self.name = f"{self.short_name}@{machine}"
        self.partitionable = plan.partitionable and parent is None
        self.stock = self.left = stock
        self.amounts = stock.amounts
        self.parts: dict[int, Slot] = {}
        self.taken = False
        self.holder: Holder | None = None
        self.promises: list[Promise] = []
        """Those that a match for this slot waits on."""
        self.promised: Promise | None = None
        """The one that its own claim is making way for."""
        self.conflict = ""
        """What this backfill slot has that a primary one is using."""
        self.starts = Tally()
        self.owner_is_back = False
        self.owners_load = 0.0
        self.changes: dict[str, tuple[object, int]] = {}
        """By attribute whose changes are timed: its value, and since when."""
        self.ad: Ad | None = None
        """Never changed, but dropped once it is out of date."""


@dataclass(eq=False)
class Promise:
    """A match that gets `stock` of `root` once some slots have been given back."""

    match: Match
    rank: float
    root: Slot
    stock: Stock
    leaving: list[Slot]

    def outstanding(self) -> Stock:
        """What it needs of the root's own."""
        return self.stock.minus(slot.stock for slot in self.leaving)


class SlotTable:
    def __init__(self, machine: str, plans: tuple[SlotPlan, ...]) -> None:
        self._machine = machine
        self.roots = {plan.id: Slot(machine, plan, Stock.of(plan.amounts, plan.devices)) for plan in plans}
        self.by_name = {slot.name: slot for slot in self.roots.values()}
        self._given_back: set[Device] = set()

    def __iter__(self) -> Iterator[Slot]:
        return iter(self.by_name.values())

    def named(self, name: str) -> list[Slot]:
        """The slot that a person means by a name, with or without the machine's, and all cut from it."""
        wanted = name.lower()
        slot = next((slot for slot in self if wanted in (slot.name.lower(), slot.short_name)), None)
        return [slot, *slot.parts.values()] if slot else []

    def has_layout(self, plans: tuple[SlotPlan, ...]) -> bool:
        return [_bare(slot.plan) for slot in self.roots.values()] == list(map(_bare, plans))

    def take_attributes(self, plans: tuple[SlotPlan, ...]) -> None:
        """From the plans that are for the same kind of slot as now."""
        by_kind = {(plan.id, plan.type_id, plan.partitionable): plan for plan in plans}
        for slot in self:
            plan = slot.plan
            new = by_kind.get((plan.id, plan.type_id, plan.partitionable), plan)
            slot.plan = plan._replace(attributes=new.attributes, policy=new.policy)

    def take(self, root: Slot, stock: Stock, number: int = 0) -> Slot:
        """The whole of a static slot, or a new part of a partitionable one."""
        slot = root
        if root.partitionable:
            assert not stock.beyond(root.left)
            likely_first = itertools.chain([len(root.parts) + 1], itertools.count(1))
            number = number or next(free for free in likely_first if free not in root.parts)
            slot = Slot(self._machine, root.plan, stock, root, number)
            root.parts[number] = self.by_name[slot.name] = slot
            root.left = root.left.minus([stock])
        assert not slot.taken
        slot.taken = True
        return slot

    def retake(self, slot_id: int, number: int, stock: Stock) -> Slot | None:
        """The slot that a claim had before a restart, if there is still room for it."""
        root = self.roots.get(slot_id)
        if root is None or root.taken or root.partitionable != bool(number) or number in root.parts:
            return None
        # Free disk is measured at each start, so what running jobs have written is already missing from it.
        amounts = stock.amounts | {"Disk": min(stock.amounts["Disk"], root.left.amounts["Disk"])}
        if Stock(amounts if number else {}, stock.shares).beyond(root.left):
            return None
        return self.take(
            root, Stock({name: amounts.get(name, 0) for name in root.amounts}, stock.shares), number
        )

    def give_back(self, slot: Slot) -> None:
        slot.taken = False
        self._given_back.update(slot.stock.shares)
        if slot.promised:
            slot.promised.leaving.remove(slot)
            slot.promised = None
        if slot.parent:
            del slot.parent.parts[slot.number], self.by_name[slot.name]
            slot.parent.left = slot.parent.left.plus([slot.stock])

    def devices_taken_lately(self) -> set[Device]:
        """Now, or at any time since this was last asked."""
        given_back, self._given_back = self._given_back, set()
        return given_back.union(*(slot.stock.shares for slot in self if slot.taken))

    def check(self) -> None:
        parts = [part for root in self.roots.values() for part in root.parts.values()]
        assert {slot.name: slot for slot in (*self.roots.values(), *parts)} == self.by_name
        assert all(part.taken for part in parts)
        for root in self.roots.values():
            assert not (root.taken if root.partitionable else root.parts)
            assert root.left.plus(part.stock for part in root.parts.values()) == root.stock


def _bare(plan: SlotPlan) -> SlotPlan:
    return plan._replace(attributes={}, policy={})
