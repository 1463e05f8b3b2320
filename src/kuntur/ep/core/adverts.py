"""The ads of the machine and its slots, and keeping the central manager's copies fresh."""

import math
from collections.abc import Iterable

from kuntur.classad import Ad, Stored, Value, ad_from_wire, ad_to_wire, to_stored, truth
from kuntur.ep.core.attempt import Attempt, Claim
from kuntur.ep.core.events import Sensed
from kuntur.ep.core.slots import Slot, SlotTable
from kuntur.ep.core.turn import Turn
from kuntur.protocol.matching import Slots

# Changes that free or take no capacity go out at once while they are rare, and otherwise at this pace.
COSMETIC_GAP_S = 0.25
COSMETIC_BURST = 20
COSMETIC_ADS_PER_S_MAX = 200
LISTED_PARTS_MAX = 256
"""Beyond this a partitionable slot drops its Child lists, which are sent whole at each change."""

Attributes = dict[str, Stored]


class Adverts:
    def __init__(self, turn: Turn, slots: SlotTable, claims: dict[Slot, Claim]) -> None:
        self.slots = slots
        self.closing = False
        self.machine = Ad()
        self.granted: list[int] = []
        self.refused: list[int] = []
        self._turn = turn
        self._claims = claims
        self._sensed = Sensed(0.0, 0, 0)
        self._linked = False
        self._urgent = False
        self._machine_changed = False
        self._changed: dict[str, Slot] = {}
        self._gone: dict[str, None] = {}
        self._cosmetic_at = -math.inf
        self._entered: dict[tuple[str, str], tuple[str, int]] = {}
        self.refresh()

    def link(self) -> None:
        self._linked = True
        self._gone, self.granted, self.refused = {}, [], []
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

    def refresh(self, sensed: Sensed | None = None) -> None:
        """The machine itself has changed, and so has every ad."""
        only_sensed = sensed is not None
        self._sensed = sensed = sensed or self._sensed
        self.machine = Ad(
            {
                "MyCurrentTime": int(self._turn.wall),
                "ClockDay": sensed.day,
                "ClockMin": sensed.minute,
                "TotalLoadAvg": round(sensed.load, 2),
                "TotalCondorLoadAvg": round(self._jobs_load(), 2),
                "TotalSlots": len(self.slots.roots),
                **self._turn.terms.machine,
            }
        )
        for slot in self.slots:
            slot.ad = None
        for root in self.slots.roots.values():
            root.starts.sample(self._turn.steady)
        self._machine_and(self.slots.roots.values() if only_sensed else self.slots)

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
        for aspect in ("State", "Activity"):
            self._entered.pop((slot.name, aspect), None)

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
        turn.actions.append(Slots(changed, machine, list(self._gone), self.granted, self.refused))
        self._urgent = self._machine_changed = False
        self._changed, self._gone, self.granted, self.refused = {}, {}, [], []

    def ad_of(self, slot: Slot) -> Ad:
        """The slot as it is between jobs, which is how the next one is judged."""
        if slot.ad is None:
            slot.ad = Ad(self._own_attributes(slot), self.machine)
        return slot.ad

    def _own_attributes(self, slot: Slot) -> Attributes:
        claim = self._claims.get(slot)
        state = "Claimed" if claim else "Drained" if self.closing else "Unclaimed"
        own: Attributes = {
            "Name": slot.name,
            "SlotID": slot.plan.id,
            "SlotTypeID": slot.plan.type_id,
            "SlotType": "Dynamic" if slot.parent else "Partitionable" if slot.partitionable else "Static",
            "LoadAvg": 0.0 if slot.parent else self._owners_load(),
            "CondorLoadAvg": 0.0,
            **self._since(slot, "State", "Owner" if slot.owner_is_back and not claim else state),
            **slot.left,
            **{f"TotalSlot{resource}": amount for resource, amount in slot.amounts.items()},
        }
        if slot.parent is None:
            own |= {"JobStarts": slot.starts.total, "RecentJobStarts": slot.starts.recent}
        if slot.parent:
            own |= {"DynamicSlot": True, "DSlotId": slot.number, "ParentSlotId": slot.plan.id}
        elif slot.partitionable:
            own |= {"PartitionableSlot": True, "NumDynamicSlots": len(slot.parts)}
        if claim:
            grant = claim.grant
            own |= {"Activity": "Idle", "EnteredCurrentActivity": own["EnteredCurrentState"]}
            own |= {"RemoteUser": grant.submitter, "RemoteOwner": grant.submitter}
            own["ClientMachine"] = grant.access_point.rpartition("@")[2]
            own |= {"RemoteScheddName": grant.access_point, "PublicClaimId": grant.id}
            own |= ad_from_wire(grant.terms).own()
        else:
            own |= self._since(slot, "Activity", "Idle")
        return own | slot.plan.attributes

    def _shown(self, slot: Slot) -> Attributes:
        shown = self.ad_of(slot).own()
        claim = self._claims.get(slot)
        if claim and claim.attempt:
            shown |= self._doing(claim, claim.attempt)
        elif claim:
            shown |= self._since(slot, "Activity", "Idle")
        elif slot.partitionable and len(slot.parts) <= LISTED_PARTS_MAX:
            parts = slot.parts.values()
            lists: dict[str, list[Value]] = {
                "ChildName": [part.name for part in parts],
                "ChildState": ["Claimed" for _ in parts],
                "ChildRemoteUser": [self._claims[part].grant.submitter for part in parts],
                **{f"Child{name}": [part.amounts[name] for part in parts] for name in slot.amounts},
            }
            shown |= {name: to_stored(values) for name, values in lists.items()}
        return shown

    def _doing(self, claim: Claim, attempt: Attempt) -> Attributes:
        job, slot, usage = attempt.job, claim.slot, attempt.usage
        evicting = attempt.stopping is not None and claim.closed
        activity = "Suspended" if attempt.suspended else "Retiring" if self.closing else "Busy"
        load = round(attempt.load, 2)
        shown: Attributes = {
            **self._since(slot, "State", "Preempting" if evicting else "Claimed"),
            **self._since(slot, "Activity", "Vacating" if evicting else activity),
            "JobId": str(attempt.id.job),
            "JobStart": int(attempt.started_at or self._turn.wall),
            **dict.fromkeys(("LoadAvg", "CondorLoadAvg", "CpusUsage"), load),
        }
        for name in ("GlobalJobId", "JobUniverse", "AccountingGroup", *self._turn.terms.job_attributes):
            if name in job:
                shown[name] = to_stored(job.evaluate(name, None, self._turn.context))
        if user := job.text("User"):
            shown["RemoteUser"] = shown["RemoteOwner"] = user
        if usage.resident_kb:
            shown |= {"ResidentSetSize": usage.resident_kb, "ImageSize": usage.image_kb}
            shown["MemoryUsage"] = math.ceil(usage.resident_kb / 1024)
        if usage.disk_kb:
            shown["DiskUsage"] = usage.disk_kb
        return shown

    def _since(self, slot: Slot, aspect: str, value: str) -> Attributes:
        """The State or the Activity, and since when it has been shown."""
        entered = self._entered.get((slot.name, aspect))
        if entered is None or entered[0] != value:
            entered = self._entered[slot.name, aspect] = value, int(self._turn.wall)
        return {aspect: value, f"EnteredCurrent{aspect}": entered[1]}

    def _jobs_load(self) -> float:
        return sum((claim.attempt.load for claim in self._claims.values() if claim.attempt), 0.0)

    def _owners_load(self) -> float:
        """A slot's even share of the load that is not from jobs."""
        others = self._sensed.load - self.machine.real("TotalCondorLoadAvg")
        return round(max(0.0, others) / len(self.slots.roots), 2)
