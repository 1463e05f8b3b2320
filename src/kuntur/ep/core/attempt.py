"""What is known of one attempt to run a job, and of the claim that it runs on."""

import math
from collections import Counter
from enum import Enum, auto

from kuntur.classad import Ad, WireAd
from kuntur.ep.core.approval import Approval
from kuntur.ep.core.launch import Launch
from kuntur.ep.core.notes import Grant, Note, Stopping, encode_note
from kuntur.ep.core.peers import Cluster, Peer
from kuntur.ep.core.slots import Slot
from kuntur.ep.core.stock import Stock
from kuntur.model.ids import AttemptId
from kuntur.model.states import Phase
from kuntur.protocol.claims import Exited, Outcome, Report, Usage

NO_USAGE = Usage()


class Claim:
    def __init__(self, grant: Grant, peer: Peer, slot: Slot, match: int | None) -> None:
        self.grant = grant
        self.peer = peer
        self.slot = slot
        self.match = match
        self.attempt: Attempt | None = None
        self.approval: Approval | None = None
        self.used = False
        self.recalled = grant.is_for_one_job
        self.closed = False
        self.stock = Stock.of(
            slot.amounts | {name: len(grant.assigned.get(name, ())) for name in slot.plan.devices},
            grant.assigned,
        )
        """The slot's, less any devices of a static one that were withheld."""
        self.variables: dict[str, str] = {}
        """What tells its jobs which devices are theirs."""
        self.rank = 0.0
        """The machine's, of the job that it was matched for."""
        self.ran_s = self.idle_since = 0.0
        self.came_while_draining = False
        self.eviction: str | None = None
        """Why its job must leave, once nothing can change that."""
        self.preempted = False
        """PREEMPT has been true of its job."""


class Stage(Enum):
    PREPARING = auto()
    WAITING = auto()  # for its time, its lease, the keeper, or to be continued
    RUNNING = auto()  # from when the keeper is asked until it says that no process is left
    CHECKPOINTING = auto()
    SENDING = auto()
    ENDED = auto()


_PHASES = {
    Stage.WAITING: Phase.STARTING,
    Stage.RUNNING: Phase.EXECUTING,
    Stage.CHECKPOINTING: Phase.CHECKPOINTING,
    Stage.SENDING: Phase.SENDING_OUTPUT,
    Stage.ENDED: Phase.DELIVERING,
}


def key_of(peer: Peer, attempt: AttemptId) -> str:
    return f"{attempt[0]}.{attempt[1]}.{attempt[2]}@{peer.address}"


class Attempt:
    # Most attempts never change most of these, so they are not set one by one.
    stage = Stage.PREPARING
    preparing = Phase.RECEIVING_INPUT
    claim: Claim | None = None
    grant: Grant | None = None
    """Outlasts the claim."""
    slot: Ad | None = None
    """There if it has a sandbox."""
    lease_s: float | None = None
    launch: Launch | None = None
    scratch = ""
    sandbox_state = b""
    transfers = False
    deferred_until: float | None = None
    suspended = False
    suspended_by_user = False
    suspended_by_owner = False
    suspended_at = 0.0
    suspended_s = 0.0
    """Without the present suspension."""
    activity: tuple[str, int] | None = None
    """What its slot last showed, and since when."""
    preempting_since = 0
    pid = 0
    busy_s: Counter[str] | None = None
    """By resource that a monitor follows."""
    metrics: dict[str, float] | None = None
    report_metrics_at = -math.inf
    stopping: Stopping | None = None
    released = False
    """The access point has no more interest in it, and only its processes are still awaited."""
    started_at: float | None = None
    ended_at: float | None = None
    exited: Exited | None = None
    outcome: Outcome | None = None
    report_at = math.inf
    """When a state that usually passes at once becomes worth telling."""
    earlier = NO_USAGE
    usage = NO_USAGE
    reported_usage = NO_USAGE
    load = 0.0
    measured_at = 0.0
    measure_at = math.inf
    report_usage_at = math.inf
    measure_disk_at = math.inf

    def __init__(
        self, peer: Peer, attempt: AttemptId, cluster: Cluster | None, wire: WireAd, job: Ad, now: float
    ) -> None:
        self.key = key_of(peer, attempt)
        self.peer = peer
        self.id = attempt
        self.cluster = cluster
        self.wire = wire
        self.job = job
        self.arrived_at = self.began_at = now

    def ran_s(self, steady: float) -> float:
        """Its time on the slot, less its suspensions."""
        return (self.suspended_at if self.suspended else steady) - self.began_at - self.suspended_s

    @property
    def phase(self) -> Phase:
        if self.suspended and self.stage not in (Stage.SENDING, Stage.ENDED):
            return Phase.SUSPENDED
        if self.stage in (Stage.WAITING, Stage.RUNNING):
            if self.stopping:
                return Phase.STOPPING
            if self.started_at is None:
                return Phase.STARTING if self.deferred_until is None else Phase.DEFERRED
        return _PHASES.get(self.stage, self.preparing)

    @property
    def lease_ends_at(self) -> float:
        return math.inf if self.lease_s is None else max(self.peer.renewed_at, self.arrived_at) + self.lease_s

    def report(self) -> Report:
        self.reported_usage, self.report_at = self.usage, math.inf
        return Report(
            self.id,
            self.phase,
            self.started_at,
            self.ended_at,
            self.scratch,
            self.usage,
            self.outcome,
            self.metrics,
        )

    def note(self) -> bytes:
        assert self.cluster
        return encode_note(
            Note(
                self.peer.address,
                self.id,
                self.cluster.encoded,
                self.wire,
                self.lease_s,
                self.grant,
                self.sandbox_state,
                self.scratch,
                self.transfers,
                self.started_at,
                None if self.earlier is NO_USAGE else self.earlier,
                self.stopping,
                self.began_at + self.suspended_s,
                self.suspended_by_owner,
            )
        )
