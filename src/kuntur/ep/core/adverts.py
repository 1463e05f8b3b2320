"""Keeping the slots' ads, and the central manager's copies of them, fresh."""

import math
from collections.abc import Iterable

from kuntur.classad import UNDEFINED, ad_to_wire, to_stored, truth
from kuntur.ep.core.attempt import Claim
from kuntur.ep.core.bulletins import Bulletin
from kuntur.ep.core.events import Sensed
from kuntur.ep.core.slot_ads import SlotAds
from kuntur.ep.core.slots import Slot, SlotTable
from kuntur.ep.core.terms import Attributes
from kuntur.ep.core.turn import Turn
from kuntur.protocol.matching import Slots

# Changes that free or take no capacity go out at once while they are rare, and otherwise at this pace.
COSMETIC_GAP_S = 0.25
COSMETIC_BURST = 20
COSMETIC_ADS_PER_S_MAX = 200


class Adverts(SlotAds):
    def __init__(self, turn: Turn, slots: SlotTable, claims: dict[Slot, Claim]) -> None:
        super().__init__(turn, slots, claims)
        self.granted: list[int] = []
        self.refused: list[int] = []
        self.deferred: list[int] = []
        self._linked = False
        self._urgent = False
        self._machine_changed = False
        self._changed: dict[str, Slot] = {}
        self._gone: dict[str, None] = {}
        self._cosmetic_at = -math.inf
        self.refresh()

    def link(self) -> None:
        self._linked = True
        self._gone, self.granted, self.refused, self.deferred = {}, [], [], []
        self._machine_and(self.slots)

    def unlink(self) -> None:
        self._linked = False

    def replace_slots(self, slots: SlotTable) -> None:
        for slot in self.slots:
            self.gone(slot)
        self.slots = slots
        for slot in slots:
            self.changed(slot)
        self.refresh()

    def refresh(self, to_send: Iterable[Slot] | None = None) -> None:
        """The machine itself has changed, and so has every ad."""
        self._remake_machine()
        self._machine_and(self.slots if to_send is None else to_send)
        self._turn.stir()

    def sense(self, sensed: Sensed) -> None:
        self._take_in(sensed)
        self.refresh(None if self._turn.terms.watches_jobs else self.slots.roots.values())

    def publish(self, topic: str, attributes: Attributes, is_urgent: bool = True) -> None:
        """Replace what the machine's ad says on a topic."""
        is_news = attributes != self._published.get(topic, {})
        self._published[topic] = attributes
        if is_news and is_urgent:
            self.refresh()

    def post(self, source: str, bulletins: list[Bulletin], is_urgent: bool = True) -> None:
        """Replace what a program has printed."""
        self._bulletins[source] = bulletins
        if is_urgent:
            self.refresh()

    def share_attributes(self) -> None:
        """Show STARTD_SLOT_ATTRS of each slot to all."""
        if self._changed or self._gone:
            names, context = self._turn.terms.shared_attributes, self._turn.context
            ads = {slot.short_name: self.whole(slot) for slot in self.slots}
            values = {
                f"{slot}_{name}": ad.evaluate(name, None, context)
                for slot, ad in ads.items()
                for name in names
            }
            self.publish(
                "slots", {name: to_stored(each) for name, each in values.items() if each is not UNDEFINED}
            )

    def _machine_and(self, slots: Iterable[Slot]) -> None:
        self._urgent = self._machine_changed = True
        self._changed |= {slot.name: slot for slot in slots}

    def changed(self, slot: Slot) -> None:
        """Its capacity or its state has changed."""
        slot.ad = None
        self._urgent = True
        self._changed[slot.name] = slot
        self._gone.pop(slot.name, None)

    def touched(self, slot: Slot) -> None:
        """Only what it shows of its job has changed."""
        self._changed[slot.name] = slot

    def gone(self, slot: Slot) -> None:
        self._urgent = True
        self._gone[slot.name] = None
        self._changed.pop(slot.name, None)

    def ask_owner(self, slot: Slot) -> None:
        """Evaluate IsOwner for a slot that is not claimed."""
        back = truth(self.ad_of(slot).evaluate("IsOwner", None, self._turn.context)) is True
        if back != slot.owner_is_back:
            slot.owner_is_back = back
            self.changed(slot)

    def flush(self) -> None:
        if not (self._linked and (self._changed or self._urgent or self.refused)):
            return
        turn = self._turn
        if not (self._urgent or self.refused):
            if not turn.reached(self._cosmetic_at):
                return
            earliest = turn.steady - COSMETIC_BURST * COSMETIC_GAP_S
            gap_s = max(COSMETIC_GAP_S, len(self._changed) / COSMETIC_ADS_PER_S_MAX)
            self._cosmetic_at = max(self._cosmetic_at, earliest) + gap_s
        changed = {name: ad_to_wire(self._shown(slot)) for name, slot in self._changed.items()}
        machine = ad_to_wire(self.machine) if self._machine_changed else None
        # A match that was decided in the turn that deferred it gets the one answer.
        deferred = [match for match in self.deferred if match not in (*self.granted, *self.refused)]
        turn.actions.append(Slots(changed, machine, list(self._gone), self.granted, self.refused, deferred))
        self._urgent = self._machine_changed = False
        self._changed, self._gone, self.granted, self.refused, self.deferred = {}, {}, [], [], []
