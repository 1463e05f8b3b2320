"""What each submitter has used, and what an administrator has set for it."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from kuntur.cm.core.groups import Group
from kuntur.model.clock import Now
from kuntur.model.errors import Refused
from kuntur.protocol.accounts import Edit, Leased

PRIORITY_MIN = 0.5

_Amount = Annotated[float, msgspec.Meta(ge=0)]


class Lease(msgspec.Struct):
    ends_at: float
    """By the wall clock, since it outlasts a reboot."""
    duration_s: float
    then: float | None


class Record(msgspec.Struct, omit_defaults=True):
    """The part of an account that is stored."""

    priority: _Amount = PRIORITY_MIN
    """The weight in use, averaged with PRIORITY_HALFLIFE. HTCondor's real user priority."""
    factor: _Amount | None = None
    floor: _Amount | None = None
    ceiling: _Amount | None = None
    slot_seconds: _Amount = 0.0
    weighted_seconds: _Amount = 0.0
    began_at: float = 0.0
    last_used_at: float = 0.0
    leases: dict[Leased, Lease] = {}


Records = dict[str, Record]
"""By submitter."""

Use = Literal["claimed", "pending", "reserved"]


@dataclass(slots=True, eq=False)
class Account:
    name: str
    record: Record
    group: Group
    default_factor: float
    half_life_s: float
    accrued_at: float
    slots: int = 0
    claimed: float = 0.0
    """The weight of those slots. Only this is charged for."""
    load: float = 0.0
    """What it will hold once the matches and preemptions under way have come about."""
    reserved: float = 0.0
    """The weight of its jobs for which machines are draining."""

    @property
    def factor(self) -> float:
        return self.record.factor or self.default_factor

    @property
    def ceiling(self) -> float:
        return math.inf if self.record.ceiling is None else self.record.ceiling

    def priority(self, now: Now) -> float:
        """The effective one: the lower, the larger its share."""
        self.accrue(now)
        return self.record.priority * self.factor

    def accrue(self, now: Now) -> None:
        elapsed_s, record = now.steady - self.accrued_at, self.record
        if elapsed_s <= 0:
            return
        self.accrued_at = now.steady
        kept = 0.5 ** (elapsed_s / self.half_life_s)
        record.priority = max(PRIORITY_MIN, kept * record.priority + (1 - kept) * self.claimed)
        if self.slots:
            record.slot_seconds += self.slots * elapsed_s
            record.weighted_seconds += self.claimed * elapsed_s
            record.began_at = record.began_at or now.wall - elapsed_s
            record.last_used_at = now.wall

    def add(self, weight: float, sign: int, use: Use, now: Now) -> None:
        # Rounding keeps a sum of fractional weights from drifting.
        if use == "reserved":
            self.reserved = round(self.reserved + sign * weight, 6)
            self.group.add(0.0, sign * weight)
            return
        if use == "claimed":
            self.accrue(now)
            self.slots += sign
            self.claimed = round(self.claimed + sign * weight, 6)
        self.load = round(self.load + sign * weight, 6)
        self.group.add(sign * weight, 0.0)

    def edit(self, edit: Edit, now: Now) -> None:
        self.accrue(now)
        record, value = self.record, edit.value
        match edit.change:
            case "factor" | "floor" | "ceiling" as name:
                self._set(name, value, edit.duration_s, now)
            case "priority":
                record.priority = max(PRIORITY_MIN, value or 0.0)
            case "usage":
                record.slot_seconds = record.weighted_seconds = value or 0.0
            case "begin_time":
                record.began_at = value or 0.0
            case "last_time":
                record.last_used_at = value or 0.0
            case "reset":
                record.slot_seconds = record.weighted_seconds = 0.0
                record.began_at = now.wall
            case "delete":
                self.record = Record()
            case "end_lease":
                if edit.lease not in record.leases:
                    raise Refused(f"{self.name} has no lease on its {edit.lease}", 404)
                self.end_lease(edit.lease)

    def end_lease(self, name: Leased) -> None:
        setattr(self.record, name, self.record.leases.pop(name).then)

    def _set(self, name: Leased, value: float | None, duration_s: float | None, now: Now) -> None:
        leases = self.record.leases
        if duration_s is None:
            leases.pop(name, None)
        elif name in leases:
            raise Refused(f"{self.name} already has a lease on its {name}: cancel that first", 409)
        else:
            leases[name] = Lease(now.wall + duration_s, duration_s, getattr(self.record, name))
        setattr(self.record, name, value)
