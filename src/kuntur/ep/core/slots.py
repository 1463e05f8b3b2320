"""Who has how much of the machine."""

import itertools
from collections import deque
from collections.abc import Iterator

from kuntur.classad import Ad
from kuntur.ep.core.terms import Amounts, SlotPlan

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


class Slot:
    """A static slot, a partitionable one, or a dynamic one that was cut from its `parent`."""

    def __init__(
        self, machine: str, plan: SlotPlan, amounts: Amounts, parent: "Slot | None" = None, number: int = 0
    ) -> None:
        self.plan = plan
        self.parent = parent
        self.number = number
        self.short_name = f"slot{plan.id}_{number}" if parent else f"slot{plan.id}"
        self.name = f"{self.short_name}@{machine}"
        self.partitionable = plan.partitionable and parent is None
        self.amounts = amounts
        self.left = dict(amounts)
        self.parts: dict[int, Slot] = {}
        self.taken = False
        self.starts = Tally()
        self.owner_is_back = False
        self.ad: Ad | None = None
        """Never changed, but dropped once it is out of date."""


class SlotTable:
    def __init__(self, machine: str, plans: tuple[SlotPlan, ...]) -> None:
        self._machine = machine
        self.roots = {plan.id: Slot(machine, plan, plan.amounts) for plan in plans}
        self.by_name = {slot.name: slot for slot in self.roots.values()}

    def __iter__(self) -> Iterator[Slot]:
        return iter(self.by_name.values())

    def named(self, name: str) -> list[Slot]:
        """The slot that a person means by a name, with or without the machine's, and all cut from it."""
        wanted = name.lower()
        slot = next((slot for slot in self if wanted in (slot.name.lower(), slot.short_name)), None)
        return [slot, *slot.parts.values()] if slot else []

    def has_layout(self, plans: tuple[SlotPlan, ...]) -> bool:
        return [slot.plan._replace(attributes={}) for slot in self.roots.values()] == [
            plan._replace(attributes={}) for plan in plans
        ]

    def take_attributes(self, plans: tuple[SlotPlan, ...]) -> None:
        """From the plans that are for the same kind of slot as now."""
        attributes = {(plan.id, plan.type_id, plan.partitionable): plan.attributes for plan in plans}
        for slot in self:
            plan = slot.plan
            kind = plan.id, plan.type_id, plan.partitionable
            slot.plan = plan._replace(attributes=attributes.get(kind, plan.attributes))

    def take(self, root: Slot, amounts: Amounts, number: int = 0) -> Slot:
        """The whole of a static slot, or a new part of a partitionable one."""
        slot = root
        if root.partitionable:
            likely_first = itertools.chain([len(root.parts) + 1], itertools.count(1))
            number = number or next(free for free in likely_first if free not in root.parts)
            slot = Slot(self._machine, root.plan, amounts, root, number)
            root.parts[number] = self.by_name[slot.name] = slot
            for resource, amount in amounts.items():
                root.left[resource] -= amount
                assert root.left[resource] >= 0
        assert not slot.taken
        slot.taken = True
        return slot

    def retake(self, slot_id: int, number: int, amounts: Amounts) -> Slot | None:
        """The slot that a claim had before a restart, if there is still room for it."""
        root = self.roots.get(slot_id)
        if root is None or root.taken or root.partitionable != bool(number) or number in root.parts:
            return None
        # Free disk is measured at each start, so what running jobs have written is already missing from it.
        amounts = amounts | {"Disk": min(amounts["Disk"], root.left["Disk"])}
        if number and any(amount > root.left.get(resource, -1) for resource, amount in amounts.items()):
            return None
        return self.take(root, amounts, number)

    def give_back(self, slot: Slot) -> None:
        slot.taken = False
        if slot.parent:
            del slot.parent.parts[slot.number], self.by_name[slot.name]
            for resource, amount in slot.amounts.items():
                slot.parent.left[resource] += amount

    def check(self) -> None:
        parts = [part for root in self.roots.values() for part in root.parts.values()]
        assert {slot.name: slot for slot in (*self.roots.values(), *parts)} == self.by_name
        assert all(part.taken for part in parts)
        for root in self.roots.values():
            assert not (root.taken if root.partitionable else root.parts)
            for resource, left in root.left.items():
                cut = sum(part.amounts[resource] for part in root.parts.values())
                assert left >= 0
                assert left + cut == root.amounts[resource]
