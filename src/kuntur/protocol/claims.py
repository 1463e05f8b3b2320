"""What an execution point and an access point say to each other, on the link that the former dials.

Nothing is replayed after a link drops. The execution point opens each link with `Attach`, which lists all
that it holds, and the access point repeats whatever it still wants. So every message is safe to repeat.
"""

from typing import Annotated

import msgspec

from kuntur.classad import WireAd, ad_from_wire
from kuntur.model.ids import AttemptId
from kuntur.model.states import Phase
from kuntur.protocol import Message
from kuntur.protocol.matching import Shape

CLAIMS_LINK = "/v1/links/claims"

LOCAL_CLAIM = "local"
"""Stands for the claim of local and scheduler universe jobs, which need no slot and may be many at once."""

# These bounds also keep out NaN and the infinities.
Seconds = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
Size = Annotated[int, msgspec.Meta(ge=0, le=1 << 52)]
Code = Annotated[int, msgspec.Meta(ge=-(1 << 31), lt=1 << 31)]
Metric = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]{0,99}Usage\Z")]


class Claim(Message):
    """A slot that the access point may run one submitter's jobs on, one after another."""

    id: str
    """Never used twice, and safe to log."""
    secret: str
    """Opens the files of this claim's attempt, and nothing else."""
    submitter: str
    slot: WireAd
    """The slot's ad, less the machine's. Its Requirements say which jobs it would start."""
    match: int | None = None
    """The match that led to it, until the access point has been told once."""
    worklife_s: Seconds | None = None
    """For how much longer it may start jobs after its first. None is for ever."""

    def check(self) -> None:
        ad_from_wire(self.slot)


class Usage(msgspec.Struct, omit_defaults=True, gc=False, frozen=True):
    """What an attempt has used so far, over all its restarts in place."""

    user_cpu_s: Seconds = 0.0
    system_cpu_s: Seconds = 0.0
    resident_kb: Size = 0
    """The peak."""
    image_kb: Size = 0
    disk_kb: Size = 0


class Exited(Message):
    """The program ended by itself, and its output has been handed over."""

    code: Code | None = None
    signal: Code | None = None
    core_dumped: bool = False


class _Explained(Message):
    reason: str

    def __post_init__(self) -> None:
        # A reason may quote a file name that is not UTF-8, which no message can carry.
        self.reason = self.reason.encode(errors="backslashreplace").decode()


class Evicted(_Explained):
    """The attempt was ended by `Stop` or by the machine, or was lost. The job itself is not at fault."""


class Declined(_Explained):
    """The slot will not start this job: its terms or Requirements forbid it. Nothing was done."""


class Failed(_Explained):
    """The attempt could not start, or its files could not be moved."""

    hold_code: Code | None = None
    """None if the fault is the machine's or a passing one, so that the job should be tried again."""
    hold_subcode: Code = 0
    exited: Exited | None = None
    """How the program ended, if it got that far."""


Outcome = Exited | Evicted | Declined | Failed


class Report(Message):
    """The whole state of an attempt. It is sent on each change, and a later one makes earlier ones needless.

    One with an outcome means that no process is left and the claim is free. The execution point keeps it,
    and the sandbox, until `Release`.
    """

    attempt: AttemptId
    phase: Phase
    started_at: Seconds | None = None
    """When the program first started in this attempt."""
    ended_at: Seconds | None = None
    scratch: str = ""
    usage: Usage = Usage()
    outcome: Outcome | None = None
    metrics: dict[Metric, Seconds] | None = None
    """What monitors have measured, such as GPUsAverageUsage, for the job's ad."""


class Machine(Message):
    """What all the execution point's slots share, sent again when it changes."""

    ad: WireAd

    def check(self) -> None:
        ad_from_wire(self.ad)


class Attach(Message):
    """The first message. An attempt that it does not list is not there, and never will be."""

    home: str
    """Equal for roles under one master, which need no lease."""
    machine: WireAd
    claims: list[Claim]
    reports: list[Report]
    local: bool = False
    """It runs the access point's own local and scheduler universe jobs, and has no slots."""

    def check(self) -> None:
        ad_from_wire(self.machine)
        for claim in self.claims:
            claim.check()


class ClaimClosed(Message):
    """The claim takes no more jobs. It comes before the last outcome of the claim's attempt, if any."""

    claim: str


class Renew(Message):
    """Asks to renew the lease of all attempts. `stamp` is the sender's steady clock."""

    stamp: Seconds


class Renewed(Message):
    stamp: Seconds


class Cluster(Message):
    """The ad that a cluster's jobs share. It never changes, and comes once a link, before its first `Run`."""

    id: int
    ad: WireAd


class ForgetCluster(Message):
    id: int


class Run(Message):
    attempt: AttemptId
    claim: str
    job: WireAd
    """All of the job's ad that its cluster's does not say, with $$() filled in."""
    lease_s: Seconds | None = None
    """How long the attempt may outlive the last renewal. None is for ever."""


class Stop(_Explained):
    """End the attempt. The answer is a report with an outcome."""

    attempt: AttemptId
    signal: Annotated[int, msgspec.Meta(ge=0, le=64)]
    """Sent first; SIGKILL follows after the job's vacate time."""
    will_rerun: bool
    """Whether files kept on eviction are of any use."""
    wants_output: bool = False
    """Whether to send the outputs that there are, as if the program had ended by itself."""


class Suspend(Message):
    attempt: AttemptId


class Continue(Message):
    attempt: AttemptId


class Release(Message):
    """The attempt is of no more interest: its outcome is committed, or it is stale. Kill what is left of it,
    and delete it. If it was still running, its claim goes with it."""

    attempt: AttemptId


class ReleaseClaim(Message):
    claim: str


class ClaimWhole(Message):
    """Asks for all of the partitionable slot that this claim was cut from. A refusal is not answered."""

    claim: str


class WholeSlot(Message):
    """A partitionable slot that is the access point's to divide. It is sent on each change."""

    slot: str
    ad: WireAd | None
    """Less the machine's. None once the slot is the pool's again, as it also is when the link drops."""
    refused: list[int] | None = None
    """In the answer to `Divide`: the shapes that did not get all their parts."""

    def check(self) -> None:
        ad_from_wire(self.ad or {})


class Divide(Message):
    """Cut a part for one job of each of these shapes. Its claim's `match` is minus the shape's id."""

    slot: str
    parts: list[Shape]

    def check(self) -> None:
        for part in self.parts:
            ad_from_wire(part.job)


FromExecutionPoint = Attach | Machine | Claim | ClaimClosed | Report | Renew | WholeSlot
ToExecutionPoint = (
    Renewed
    | Cluster
    | ForgetCluster
    | Run
    | Stop
    | Suspend
    | Continue
    | Release
    | ReleaseClaim
    | ClaimWhole
    | Divide
)
