"""What access points want."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kuntur.classad import Ad, WireAd, ad_from_wire
from kuntur.cm.core.findings import Findings
from kuntur.cm.core.shares import Charge
from kuntur.cm.core.slots import Amounts, Slot
from kuntur.model.waits import Cause, Wait

UNSUITED = (Cause.NO_SLOTS, Cause.NO_NEGOTIATOR, Cause.TOO_LARGE, Cause.REQUIREMENTS, Cause.RULED_OUT)


@dataclass(slots=True, eq=False)
class AccessPoint:
    name: str
    link: int
    address: str = ""
    ads: list[Ad] = field(default_factory=list)
    requests: dict[int, "Request"] = field(default_factory=dict)
    """By shape."""


@dataclass(slots=True, eq=False)
class Request:
    """A shape that is waiting for slots."""

    access_point: AccessPoint
    shape: int
    submitter: str
    priority: int
    wire: WireAd
    job: Ad
    since: float
    """When its first job came to the front of it."""
    first: tuple[int, int, int] = (0, 0, 0)
    """That job's QDate, cluster and number."""
    waiting: int = 0
    proposed: int = 0
    """Matches whose claims the access point has not seen yet."""
    shunned: dict[str, float] = field(default_factory=dict)
    """By name: slots that a match came to nothing with, and until when they are left alone."""
    refusals: Findings[bool] = field(default_factory=Findings)
    """Of the slots with which the two did not accept each other."""
    roundings: Findings[Amounts] = field(default_factory=Findings)
    """What it would take of partitionable slots."""
    least: Amounts = field(init=False)
    """What it asks for in plain numbers. A partitionable slot with less is not worth a look."""
    wait: Wait | None = None
    is_too_costly: bool = False
    """Holding it against a slot ran out of steps, so it is matched no more."""
    parts: list["Request"] = field(default_factory=list)
    """Of a parallel job: each kind of node, of which so many are `waiting`."""
    kind: str = ""
    """The same for parallel jobs that need the same."""

    def __post_init__(self) -> None:
        asked = {name: self.job.lookup(f"request{name.lower()}") for name in ("Cpus", "Memory", "GPUs")}
        self.least = {name: amount for name, amount in asked.items() if type(amount) is int and amount > 0}

    def divide(self, parts: list[tuple[int, WireAd]]) -> None:
        self.kind = repr([(nodes, sorted(wire.items())) for nodes, wire in parts])
        for nodes, wire in parts:
            job = ad_from_wire(wire)
            self.parts.append(
                Request(self.access_point, self.shape, self.submitter, 0, wire, job, 0, waiting=nodes)
            )

    @property
    def unmet(self) -> int:
        return self.waiting - self.proposed if self.access_point.address and not self.is_too_costly else 0

    @property
    def place(self) -> tuple[int, tuple[int, int, int], int]:
        """Among its submitter's."""
        return -self.priority, self.first, self.shape

    @property
    def suits_no_slot(self) -> bool:
        """As far as was last found. It only saves looks where no slot is free anyway."""
        return self.wait is not None and self.wait.cause in UNSUITED

    def exceeds(self, amounts: Amounts) -> bool:
        return any(amounts.get(name, least) < least for name, least in self.least.items())


class Choice(NamedTuple):
    """A negotiator's decision."""

    request: Request
    slot: Slot
    takes: Amounts
    """Of what the slot has free."""
    charge: Charge
    fills_a_gap: bool = False
    """It may have a draining slot only because it will end in time."""
    victims: tuple[Slot, ...] = ()


@dataclass(slots=True, eq=False)
class Proposal:
    """A match, from when it is made until both the slot's machine and the access point have answered."""

    id: int
    choice: Choice
    is_settled: bool = False
