"""The slots of the pool, as their execution points last described them."""

from collections import Counter
from dataclasses import dataclass, field

from kuntur.classad import Ad, Expr, ad_from_wire
from kuntur.protocol.matching import Slots


@dataclass(slots=True, eq=False)
class Slot:
    name: str
    link: int
    ad: Ad
    """As advertised."""
    promised: dict[int, dict[str, int]] = field(default_factory=dict)
    """By match that the execution point has not answered yet: the resources that it takes."""
    taken: Counter[str] = field(default_factory=Counter)
    """The sum of those."""
    offer: Ad | None = None
    """The ad less what is promised, as a new object on each change. None if nothing more can be had."""

    @property
    def is_partitionable(self) -> bool:
        return self.ad.lookup("partitionableslot") is True

    def reckon(self) -> None:
        if self.ad.lookup("state") != "Unclaimed" or (self.promised and not self.is_partitionable):
            self.offer = None
            return
        offer = Ad({name: self.ad.integer(name) - amount for name, amount in self.taken.items()}, self.ad)
        self.offer = offer if offer.integer("Cpus") > 0 or not self.is_partitionable else None

    def when_empty(self) -> Ad:
        """The ad as it would be with no job on the slot."""
        resources = self.ad.text("MachineResources").split() if self.is_partitionable else []
        return Ad({name: self.ad.integer(f"TotalSlot{name}") for name in resources}, self.ad)


@dataclass(slots=True)
class _Machine:
    ad: Ad = field(default_factory=Ad)
    slots: dict[str, Slot] = field(default_factory=dict)


class Pool:
    def __init__(self) -> None:
        self._machines: dict[int, _Machine] = {}
        self.free: dict[Slot, None] = {}
        self.fresh: dict[Slot, None] = {}
        """Free slots that have changed since waiting shapes were last held against them."""
        self.cpus_in_use: Counter[str] = Counter()
        """By submitter."""
        self.job_attributes: set[str] = set()
        """All that slots refer to in jobs."""

    def slots(self) -> list[Slot]:
        return [slot for machine in self._machines.values() for slot in machine.slots.values()]

    def links_to(self, machines: set[str]) -> list[int]:
        """A slot's name is its own, an @, and its machine's."""
        firsts = (next(iter(machine.slots.values()), None) for machine in self._machines.values())
        return [slot.link for slot in firsts if slot and slot.name.partition("@")[2] in machines]

    def update(self, link: int, news: Slots) -> None:
        machine = self._machines.setdefault(link, _Machine())
        if news.machine is not None:
            machine.ad = ad_from_wire(news.machine)
        for name in news.gone:
            if name in machine.slots:
                self._withdraw(machine.slots.pop(name))
        for name, own in news.changed.items():
            ad = ad_from_wire(own, machine.ad)
            slot = machine.slots.setdefault(name, Slot(name, link, Ad()))
            self._charge(slot, -1)
            slot.ad = ad
            self._charge(slot, 1)
        for slot in (
            machine.slots.values()
            if news.machine is not None
            else map(machine.slots.__getitem__, news.changed)
        ):
            slot.ad.parent = machine.ad
            self.reckon(slot)
            if slot.offer is not None:
                self._note_references(slot.ad)

    def remove(self, link: int) -> None:
        for slot in self._machines.pop(link, _Machine()).slots.values():
            self._withdraw(slot)

    def reckon(self, slot: Slot, is_news: bool = True) -> None:
        slot.reckon()
        if slot.offer is None:
            self.free.pop(slot, None)
            self.fresh.pop(slot, None)
        else:
            self.free[slot] = None
            if is_news:
                self.fresh[slot] = None

    def _withdraw(self, slot: Slot) -> None:
        self._charge(slot, -1)
        slot.ad = Ad()
        self.reckon(slot)

    def _charge(self, slot: Slot, sign: int) -> None:
        user, _, domain = slot.ad.text("RemoteUser").partition("@")
        if user:
            submitter = f"{slot.ad.text('AccountingGroup').partition('@')[0] or user}@{domain}"
            self.cpus_in_use[submitter] += sign * slot.ad.integer("Cpus")
            if not self.cpus_in_use[submitter]:
                del self.cpus_in_use[submitter]

    def _note_references(self, ad: Ad) -> None:
        for value in ad.values():
            if isinstance(value, Expr):
                self.job_attributes |= value.references.target
                self.job_attributes.update(key for key in value.references.bare if ad.lookup(key) is None)
