"""What access points want."""

from dataclasses import dataclass, field

from kuntur.classad import Ad, WireAd
from kuntur.cm.core.slots import Slot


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
    waiting: int = 0
    proposed: int = 0
    """Matches whose claims the access point has not seen yet."""
    shunned: dict[str, float] = field(default_factory=dict)
    """By name: slots that a match came to nothing with, and until when they are left alone."""
    reason: str = ""
    is_too_costly: bool = False
    """Holding it against a slot ran out of steps, so it is matched no more."""

    @property
    def unmet(self) -> int:
        return self.waiting - self.proposed if self.access_point.address and not self.is_too_costly else 0


@dataclass(slots=True, eq=False)
class Proposal:
    """A match, from when it is made until both the slot's machine and the access point have answered."""

    id: int
    request: Request
    slot: Slot
    is_settled: bool = False
