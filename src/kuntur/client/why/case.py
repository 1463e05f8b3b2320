"""What is known of a job, and the form of what is said about it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.model.waits import Wait

LISTED_MAX = 6
START_NOW = "DeferralTime 'time()' DeferralWindow 60"
"""For condor_qedit, which cannot take an attribute away."""


class State(StrEnum):
    """In order of how much each needs its owner."""

    FAILED = "failed"
    HELD = "held"
    STUCK = "stuck"
    """It waits for something that will not happen by itself."""
    WAITING = "waiting"
    RUNNING = "running"
    REMOVED = "removed"
    SUCCEEDED = "succeeded"


class Fix(NamedTuple):
    advice: str
    command: str = ""
    """A line for a shell, which the advice leads up to."""


class Answer(NamedTuple):
    state: State
    cause: str
    """The name of a Cause, a HoldCode or a Phase, or one of the few more that docs/troubleshooting.md has."""
    text: str
    """It follows "Job 12.0"."""
    details: Sequence[str] = ()
    fixes: Sequence[Fix] = ()
    facts: Mapping[str, str | float] = {}
    stderr: Sequence[str] = ()
    """Its last lines, where they bear on the cause."""


class Standing(NamedTuple):
    access_point: str = ""
    shape: int | None = None
    ahead: int = 0
    """Its submitter's waiting jobs that come before it."""
    is_kept_here: bool = False
    """It is the access point that keeps it waiting, and not the central manager."""
    resumes_in_s: float = 0.0
    transfer_place: int | None = None
    next_proc: int = 0
    """This and the rest are about a cluster that makes its jobs gradually."""
    unmade: int = 0
    paused: str = ""
    is_crowded_out: bool = False


class Case(NamedTuple):
    ad: Ad
    now: float
    procs: Sequence[int]
    """The jobs that it stands for, itself first."""
    is_whole_cluster: bool = False
    standing: Standing = Standing()
    wait: Wait | None = None
    """What the central manager says, if it was asked."""
    slots: Sequence[Ad] = ()
    """Those that it might match, each as if empty; fetched only if none of them does."""
    seconds_per_end: float | None = None
    """How often one of its owner's running jobs can be expected to end."""

    @property
    def cluster(self) -> int:
        return self.ad.integer("ClusterId")

    @property
    def id(self) -> str:
        return f"{self.cluster}.{self.procs[0]}"

    @property
    def it(self) -> str:
        return "it" if len(self.procs) == 1 else "them"

    @property
    def is_named_exactly(self) -> bool:
        """Whether `ids` names these jobs and no others."""
        return self.is_whole_cluster or len(self.procs) <= LISTED_MAX

    @property
    def ids(self) -> str:
        """The jobs, as `kuntur job retry` takes them."""
        if self.is_whole_cluster or len(self.procs) > LISTED_MAX:
            return str(self.cluster)
        return " ".join(f"{self.cluster}.{proc}" for proc in self.procs)

    def selector(self, condition: str = "") -> str:
        """The jobs, as the condor_* commands take them. `condition` tells many from the rest of a cluster."""
        if self.is_named_exactly:
            return self.ids
        name = "HoldReasonCode" if "HoldReasonCode" in self.ad else "JobStatus"
        condition = condition or f"{name} == {self.ad.integer(name)}"
        return f"-constraint 'ClusterId == {self.cluster} && {condition}'"
