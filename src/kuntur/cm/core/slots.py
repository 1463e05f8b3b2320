"""The slots of the pool, as their execution points last described them."""

import contextlib
import itertools
from collections import Counter, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from kuntur.classad import Ad, Expr, ParseError, ad_from_wire, parse
from kuntur.cm.core.shares import Charge
from kuntur.model.clock import Now
from kuntur.protocol.matching import Slots

STARTS_KEPT = 256

Amounts = dict[str, int]
"""By resource."""


@dataclass(slots=True, eq=False)
class Slot:
    name: str
    link: int
    number: int
    """In order of arrival, which settles ties."""
    ad: Ad = field(default_factory=Ad)
    """As advertised. It is empty once the slot has gone."""
    parent: "Slot | None" = None
    parts: dict["Slot", None] = field(default_factory=dict)
    is_partitionable: bool = False
    amounts: Amounts = field(default_factory=dict)
    """Of each of its MachineResources, as advertised."""
    promised: dict[int, Amounts] = field(default_factory=dict)
    """By match that the execution point has not answered yet: the resources that it takes."""
    taken: Counter[str] = field(default_factory=Counter)
    """The sum of those."""
    left: Amounts = field(default_factory=dict)
    """What a partitionable slot has, less what is promised."""
    offer: Ad | None = None
    """The ad less what is promised, as a new object on each change. None if nothing more can be had."""
    ranks: dict[Hashable, tuple[float, float, float] | None] = field(default_factory=dict)
    """What rounds have made of the offer."""
    claim: str = ""
    began_at: float = 0.0
    """When its present job started."""
    is_surveyed: bool = False
    """The negotiators have decided whose it is."""
    charge: Charge | None = None
    charged_claim: str = ""
    is_doomed: bool = False
    """A match that is under way preempts it."""

    @property
    def root(self) -> "Slot":
        return self.parent or self

    def reckon(self) -> None:
        self.offer, self.ranks = None, {}
        is_open = self.ad.lookup("state") == "Unclaimed"
        if self.is_partitionable:
            self.left = {name: amount - self.taken[name] for name, amount in self.amounts.items()}
            if is_open and self.left.get("Cpus", 0) > 0:
                self.offer = Ad(self.left, self.ad)
        elif is_open and not self.promised:
            self.offer = Ad(parent=self.ad)

    def when_empty(self) -> Ad:
        """The ad as it would be with no job on the slot."""
        resources = self.amounts if self.is_partitionable else {}
        empty = Ad({name: self.ad.integer(f"TotalSlot{name}") for name in resources}, self.ad)
        return self.with_devices_of(self.parts, empty)

    def with_devices_of(self, parts: Iterable["Slot"], ad: Ad) -> Ad:
        """Add to its lists of free devices, such as AvailableGPUs, those that some parts have."""
        for name in (f"Available{resource}" for resource in self.amounts):
            if name in ad:
                lists = (str(slot.ad.get(name, "")).strip("{ }") for slot in (self, *parts))
                with contextlib.suppress(ParseError):
                    ad[name] = parse(f"{{{', '.join(filter(None, lists))}}}")
        return ad


class Start(NamedTuple):
    """A job began on a part of a partitionable slot."""

    at: float
    root: Slot
    submitter: str
    amounts: Amounts


@dataclass(slots=True)
class _Machine:
    ad: Ad = field(default_factory=Ad)
    slots: dict[str, Slot] = field(default_factory=dict)
    roots: dict[int, Slot] = field(default_factory=dict)


class Pool:
    def __init__(self) -> None:
        self._machines: dict[int, _Machine] = {}
        self._numbers = itertools.count()
        self.roots: dict[Slot, None] = {}
        """All but the dynamic slots."""
        self.free: dict[Slot, None] = {}
        self.fresh: dict[Slot, None] = {}
        """Free slots that have changed since waiting shapes were last held against them."""
        self.ranking: dict[Slot, None] = {}
        """Roots whose Rank may prefer one job to another."""
        self.starts: deque[Start] = deque(maxlen=STARTS_KEPT)
        self.job_attributes: set[str] = set()
        """All that slots refer to in jobs."""

    def slots(self) -> list[Slot]:
        return [slot for machine in self._machines.values() for slot in machine.slots.values()]

    def links_to(self, machines: set[str]) -> list[int]:
        """A slot's name is its own, an @, and its machine's."""
        firsts = (next(iter(machine.slots.values()), None) for machine in self._machines.values())
        return [slot.link for slot in firsts if slot and slot.name.partition("@")[2] in machines]

    def update(self, link: int, news: Slots, now: Now) -> list[Slot]:
        """Returns the slots that have changed or gone. Each must then be reckoned."""
        is_first = link not in self._machines
        machine = self._machines.setdefault(link, _Machine())
        if news.machine is not None:
            machine.ad = ad_from_wire(news.machine)
        gone = [self._withdraw(machine.slots.pop(name)) for name in news.gone if name in machine.slots]
        ads = [(name, ad_from_wire(own, machine.ad)) for name, own in news.changed.items()]
        for name, ad in sorted(ads, key=lambda each: each[1].lookup("dynamicslot") is True):
            if name not in machine.slots:
                machine.slots[name] = Slot(name, link, next(self._numbers))
            self._describe(machine.slots[name], ad, machine, is_first, now)
        changed = [machine.slots[name] for name in (news.changed if news.machine is None else machine.slots)]
        for slot in changed:
            slot.ad.parent = machine.ad
            if slot.parent is None and (news.machine is not None or slot not in self.roots):
                self._learn(slot)
        return gone + changed

    def remove(self, link: int) -> list[Slot]:
        return list(map(self._withdraw, self._machines.pop(link, _Machine()).slots.values()))

    def reckon(self, slot: Slot, is_news: bool = True) -> None:
        """A slot is news in any case if it has more to offer than it had."""
        was_free, had = slot.offer is not None, slot.left
        slot.reckon()
        if slot.offer is None:
            self.free.pop(slot, None)
            self.fresh.pop(slot, None)
            return
        self.free[slot] = None
        if is_news or not was_free or any(left > had.get(name, 0) for name, left in slot.left.items()):
            self.fresh[slot] = None

    def _describe(self, slot: Slot, ad: Ad, machine: _Machine, is_first: bool, now: Now) -> None:
        claim, job = ad.text("PublicClaimId"), ad.lookup("jobid")
        has_begun = claim != slot.claim or job not in (None, slot.ad.lookup("jobid"))
        slot.ad, slot.claim = ad, claim
        slot.is_partitionable = ad.lookup("partitionableslot") is True
        slot.amounts = {name: ad.integer(name) for name in ad.text("MachineResources").split()}
        if ad.lookup("dynamicslot") is not True:
            machine.roots[ad.integer("SlotID")] = slot
        elif parent := slot.parent or machine.roots.get(ad.integer("SlotID")):
            slot.parent, parent.parts[slot] = parent, None
        if has_begun and is_first:
            slot.began_at = now.steady - max(0.0, now.wall - ad.real("JobStart", now.wall))
        elif has_begun:
            slot.began_at = now.steady
            if slot.parent:
                self.starts.append(Start(now.steady, slot.parent, submitter_of(ad), slot.amounts))

    def _learn(self, root: Slot) -> None:
        self.roots[root] = None
        self.ranking.pop(root, None)
        if isinstance(root.ad.lookup("rank"), Expr):
            self.ranking[root] = None
        for value in root.ad.values():
            if isinstance(value, Expr):
                self.job_attributes |= value.references.target
                self.job_attributes.update(
                    key for key in value.references.bare if root.ad.lookup(key) is None
                )

    def _withdraw(self, slot: Slot) -> Slot:
        slot.ad, slot.claim = Ad(), ""
        self.roots.pop(slot, None)
        self.ranking.pop(slot, None)
        if slot.parent:
            del slot.parent.parts[slot]
        return slot


def submitter_of(ad: Ad) -> str:
    """Who is charged for a slot, if anybody is."""
    return ad.text("RemoteSubmitter") or ad.text("RemoteUser")
