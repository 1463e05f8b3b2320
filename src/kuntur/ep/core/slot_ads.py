"""What the ads of the machine and of its slots say."""

import math
from typing import NamedTuple

from kuntur.classad import Ad, Expr, Stored, Value, ad_from_wire, to_stored
from kuntur.ep.core import wishes
from kuntur.ep.core.attempt import Claim
from kuntur.ep.core.bulletins import Bulletin
from kuntur.ep.core.events import Sensed
from kuntur.ep.core.running import Running
from kuntur.ep.core.slots import Slot, SlotTable
from kuntur.ep.core.supply import Supply
from kuntur.ep.core.terms import Attributes
from kuntur.ep.core.turn import Turn

LISTED_PARTS_MAX = 256
"""Beyond this a partitionable slot drops its Child lists, which are sent whole at each change."""
LOAD_MEMORY_S = 60.0
"""That of the kernel's shortest load average."""


class Draining(NamedTuple):
    reason: str
    is_graceful: bool
    is_fast: bool
    start: Expr | None
    """Which jobs may fill the gaps, until the last of the others has gone."""
    is_complete: bool = False


class SlotAds:
    def __init__(self, turn: Turn, slots: SlotTable, claims: dict[Slot, Claim]) -> None:
        self.slots = slots
        self.supply = Supply(turn)
        self.closing = False
        self.draining: Draining | None = None
        self.machine = Ad()
        self._turn = turn
        self._claims = claims
        self._sensed = Sensed(0.0, 0, 0)
        self._sensed_at = turn.steady
        self._jobs_load = 0.0
        self._published: dict[str, Attributes] = {}
        self._bulletins: dict[str, list[Bulletin]] = {}

    def must_leave(self, claim: Claim) -> bool:
        """Whether its job is evicted once its retirement is over."""
        if draining := self.draining:
            return not (claim.came_while_draining and draining.start) or claim.eviction is not None
        return claim.eviction is not None or claim.slot.promised is not None

    def ad_of(self, slot: Slot) -> Ad:
        """The slot as it is between jobs, which is how the next one is judged."""
        if slot.ad is None:
            slot.ad = ad = Ad(self._own_attributes(slot), self.machine)
            for bulletins in self._bulletins.values():
                for bulletin in bulletins:
                    if bulletin.audience and bulletin.is_for(ad, self._turn.context):
                        ad.update(bulletin.attributes)
            for name in self._turn.terms.latches:
                ad.update(self._latched(slot, ad, name))
        return slot.ad

    def running(self, claim: Claim) -> Running:
        return Running(self._turn, claim, self.ad_of(claim.slot), self.closing or self.must_leave(claim))

    def whole(self, slot: Slot) -> Ad:
        """The slot as the pool sees it."""
        return Ad(self._shown(slot), self.machine)

    def _remake_machine(self) -> None:
        turn, sensed = self._turn, self._sensed
        machine = Ad(
            {
                "MyCurrentTime": int(turn.wall),
                "ClockDay": sensed.day,
                "ClockMin": sensed.minute,
                "KeyboardIdle": sensed.keyboard_idle_s,
                "ConsoleIdle": sensed.console_idle_s,
                "TotalLoadAvg": round(sensed.load, 2),
                "TotalCondorLoadAvg": round(self._jobs_load, 2),
                "TotalSlots": len(self.slots.roots),
                **turn.terms.machine,
            }
        )
        for bulletins in self._bulletins.values():
            for bulletin in bulletins:
                machine.update({} if bulletin.audience else bulletin.attributes)
        for attributes in self._published.values():
            machine.update(attributes)
        self.machine = machine
        for slot in self.slots:
            slot.ad = None
        for root in self.slots.roots.values():
            root.starts.sample(turn.steady)

    def _take_in(self, sensed: Sensed) -> None:
        """The load that is not from jobs falls on free cores first, and only then on those of jobs."""
        kept = math.exp((self._sensed_at - self._turn.steady) / LOAD_MEMORY_S)
        jobs_load = sum(claim.attempt.load for claim in self._claims.values() if claim.attempt)
        self._jobs_load = kept * self._jobs_load + (1 - kept) * jobs_load
        self._sensed, self._sensed_at = sensed, self._turn.steady
        for backfill in (False, True):
            slots = [slot for slot in self.slots if slot.plan.backfill == backfill]
            slots.sort(key=lambda slot: (slot.taken, not slot.owner_is_back))
            load = max(0.0, sensed.load - self._jobs_load)
            for slot in slots:
                slot.owners_load = load if slot is slots[-1] else min(load, slot.left.amounts["Cpus"])
                load -= slot.owners_load

    def _own_attributes(self, slot: Slot) -> Attributes:
        claim = self._claims.get(slot)
        own: Attributes = {
            "Name": slot.name,
            "SlotID": slot.plan.id,
            "SlotTypeID": slot.plan.type_id,
            "SlotType": "Dynamic" if slot.parent else "Partitionable" if slot.partitionable else "Static",
            "LoadAvg": round(slot.owners_load, 2),
            "CondorLoadAvg": 0.0,
            **self.supply.attributes(slot, claim.stock if claim else self.supply.offer(slot)),
            **{f"TotalSlot{resource}": amount for resource, amount in slot.amounts.items()},
        }
        if slot.parent is None:
            own |= {"JobStarts": slot.starts.total, "RecentJobStarts": slot.starts.recent}
        if slot.parent:
            own |= {"DynamicSlot": True, "DSlotId": slot.number, "ParentSlotId": slot.plan.id}
        elif slot.partitionable:
            own |= {"PartitionableSlot": True, "NumDynamicSlots": len(slot.parts)}
        if slot.conflict:
            own["ResourceConflict"] = slot.conflict
        own |= self._claimed(claim) if claim else self._unclaimed(slot)
        own |= slot.plan.attributes
        if self.draining and self.draining.start and (claim is None or claim.came_while_draining):
            own["Start"] = self.draining.start
        return own

    def _claimed(self, claim: Claim) -> Attributes:
        grant = claim.grant
        state = self._since(claim.slot, "State", "Claimed")
        return {
            **state,
            "Activity": "Idle",
            "EnteredCurrentActivity": state["EnteredCurrentState"],
            "RemoteUser": grant.submitter,
            "RemoteOwner": grant.submitter,
            "ClientMachine": grant.access_point.rpartition("@")[2],
            "RemoteScheddName": grant.access_point,
            "PublicClaimId": grant.id,
            "CurrentRank": claim.rank,
            "AcceptedWhileDraining": claim.came_while_draining,
            **ad_from_wire(grant.terms).own(),
        }

    def _unclaimed(self, slot: Slot) -> Attributes:
        draining = self.draining if self.draining and not self.draining.start else None
        state = "Drained" if self.closing or draining else "Owner" if slot.owner_is_back else "Unclaimed"
        state = "Claimed" if slot.holder else state
        activity = "Retiring" if draining and not draining.is_complete else "Idle"
        own = self._since(slot, "State", state) | self._since(slot, "Activity", activity)
        own["EnteredCurrentActivity"] = max(slot.changes["State"][1], slot.changes["Activity"][1])
        if holder := slot.holder:
            own |= {"RemoteUser": holder.submitter, "RemoteOwner": holder.submitter}
            own |= {"RemoteScheddName": holder.access_point, **ad_from_wire(holder.terms).own()}
        return own | {"Requirements": False} if draining else own

    def _shown(self, slot: Slot) -> Attributes:
        shown = self.ad_of(slot).own()
        claim = self._claims.get(slot)
        if claim and claim.attempt:
            shown |= self.running(claim).shown()
        elif claim and claim.used:
            shown["EnteredCurrentActivity"] = int(claim.idle_since)
        elif slot.partitionable and len(slot.parts) <= LISTED_PARTS_MAX and self._turn.terms.lists_parts:
            parts = slot.parts.values()
            lists: dict[str, list[Value]] = {
                "ChildName": [part.name for part in parts],
                "ChildState": ["Claimed" for _ in parts],
                "ChildRemoteUser": [self._claims[part].grant.submitter for part in parts],
                **{f"Child{name}": [part.amounts[name] for part in parts] for name in slot.amounts},
            }
            shown |= {name: to_stored(values) for name, values in lists.items()}
        return shown

    def _since(self, slot: Slot, aspect: str, value: str) -> Attributes:
        return {aspect: value, f"EnteredCurrent{aspect}": self._changed_at(slot, aspect, value)}

    def _latched(self, slot: Slot, ad: Ad, name: str) -> dict[str, Stored]:
        number = wishes.number(ad.evaluate(name, None, self._turn.context))
        value = None if number is None else int(number)
        changed_at = self._changed_at(slot, f"{name}Time", value)
        if value is None:
            return {}
        return {f"{name}Time": changed_at} | (
            {f"{name}Value": value} if isinstance(ad.get(name), Expr) else {}
        )

    def _changed_at(self, slot: Slot, name: str, value: object) -> int:
        if name not in slot.changes or slot.changes[name][0] != value:
            slot.changes[name] = value, int(self._turn.wall)
        return slot.changes[name][1]
