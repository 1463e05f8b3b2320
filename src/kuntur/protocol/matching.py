"""What access points and execution points say to the central manager, and it to them.

The central manager forgets all that a peer said when its link drops, so a new link starts with everything.
"""

from typing import Annotated

import msgspec

from kuntur.classad import WireAd, ad_from_wire
from kuntur.model.parallel import NODES_MAX
from kuntur.protocol import Message

SLOTS_LINK = "/v1/links/slots"
DEMAND_LINK = "/v1/links/demand"
DIRECT_LINK = "/v1/links/direct"
"""As DEMAND_LINK, but dialled by a machine that matches its own slots for one access point."""


class Slots(Message):
    """What changed on an execution point, with the answers to the matches that these ads already reflect."""

    changed: dict[str, WireAd]
    """By slot name: all of a slot's ad that the machine's does not say."""
    machine: WireAd | None = None
    """What all its slots share, if that changed."""
    gone: list[str] = []
    granted: list[int] = []
    refused: list[int] = []
    deferred: list[int] = []
    """Matches that preempt, and were accepted. Each is granted or refused once its victims have left."""

    def check(self) -> None:
        for ad in (self.machine or {}, *self.changed.values()):
            ad_from_wire(ad)


class Match(Message):
    """A proposal to an execution point: claim this slot, or a part of it, for jobs like this one."""

    id: int
    slot: str
    access_point: str
    address: str
    """Where to dial the access point."""
    submitter: str
    job: WireAd
    """The shape's ad: only the attributes that bear on matching."""
    terms: WireAd = {}
    """Attributes that the claimed slot's ad shows for as long as the claim lasts. They tell the access point
    which jobs the claim may run, and a central manager that has restarted what the claim uses."""
    is_for_one_job: bool = False
    """The claim starts out recalled, whatever CLAIM_WORKLIFE says."""
    preempts: list[str] = []
    """The PublicClaimId of each claim that must make way, after its retirement: the one on `slot`, or some
    on parts of it. The slot's Rank of the job must be no less than the CurrentRank of any of them."""


class Withdrawal(Message):
    """To an execution point: a deferred match is no longer wanted. It answers that it is refused."""

    match: int


class Recall(Message):
    """To an execution point: these claims start no job after the present one, or after their first."""

    claims: list[str]
    """Their PublicClaimId."""
    overrides_worklife: bool = False
    """Otherwise it is passed over where the site has set CLAIM_WORKLIFE."""
    evicts: bool = False
    """Their jobs go too, after their retirement, for a parallel job that the machine ranks higher."""


class Summons(Message):
    """To an execution point: dial this access point, which believes that it has attempts there."""

    address: str


class Shape(msgspec.Struct, gc=False):
    """Idle jobs that no slot can tell apart."""

    id: int
    submitter: str
    priority: int
    job: WireAd
    parts: list[tuple[Annotated[int, msgspec.Meta(ge=1, le=NODES_MAX)], WireAd]] = []
    """It is one parallel job, which has so many nodes with each of these ads."""


class Demand(Message):
    """What changed in an access point's need for slots."""

    shapes: list[Shape] = []
    """Those that are new on this link."""
    waiting: dict[int, Annotated[int, msgspec.Meta(ge=0)]] = {}
    """By shape: how many more slots it could use now. Zero forgets the shape."""
    firsts: dict[int, tuple[int, int, int]] = {}
    """By shape: the QDate, cluster and number of its first job."""
    settled: list[int] = []
    """Matches whose claims have arrived, which `waiting` already reflects."""
    unfit: list[int] = []
    """Those of them whose slot, once claimed, suited none of the submitter's waiting jobs."""

    def check(self) -> None:
        for shape in self.shapes:
            for ad in (shape.job, *(ad for _, ad in shape.parts)):
                ad_from_wire(ad)


class Advertise(Message):
    """All the ads that describe an access point: its own, and its submitters'."""

    ads: list[WireAd]

    def check(self) -> None:
        for ad in self.ads:
            ad_from_wire(ad)


class Missing(Message):
    """Execution points that have attempts of ours and no link to us. It is repeated while that lasts.

    One that has restarted may know nothing of us, and would leave its jobs to wait out their leases.
    """

    machines: list[str]


class Significant(Message):
    """The job attributes, in lower case, that some slot or the negotiator refers to. It only ever grows."""

    names: list[str]


class Unmatched(Message):
    """Why shapes are waiting, in words for their owners. Sent when a reason changes."""

    reasons: dict[int, str]


FromAccessPoint = Demand | Advertise | Missing
ToAccessPoint = Significant | Unmatched
ToExecutionPoint = Match | Withdrawal | Recall | Summons
