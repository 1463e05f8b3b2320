"""Jobs, their clusters and their attempts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from kuntur.classad import Ad, Context, Stored, WireAd, evaluate, from_wire, to_wire, truth
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.states import JobStatus, Phase
from kuntur.protocol.claims import Declined, Evicted, Exited, Failed, Outcome, Stop, Usage
from kuntur.protocol.requests import Changes

if TYPE_CHECKING:
    from kuntur.ap.core.factory import Factory
    from kuntur.ap.core.gang import Gang
    from kuntur.ap.core.shapes import Shape

IDLE, RUNNING, REMOVED, COMPLETED, HELD, _, SUSPENDED = JobStatus


class Tally(msgspec.Struct, omit_defaults=True):
    """How the nodes of a parallel job's attempt have fared."""

    nodes: int
    started: int = 0
    exited: int = 0
    first_exit: Exited | None = None
    """Node 0's."""
    setback: Evicted | Declined | Failed | None = None
    """What befell the first node to be lost, which the others then follow."""
    spent: Usage = Usage()
    """By those that have ended."""


class Attempt(msgspec.Struct, omit_defaults=True):
    """A try at running a job, from its commit to its outcome's. It is stored with the job."""

    machine: str
    claim: str
    secret: str
    slot: str
    began_at: float
    lease_s: float
    runs_as: Literal["slot", "local", "scheduler", "node", "grid", "routed"] = "slot"
    execute_attrs: WireAd = {}
    """What the execute event says of the slot."""
    expanded: WireAd = {}
    """The job's attributes that had $$(), as this slot filled them in."""
    phase: Phase = Phase.STARTING
    note: str = ""
    """Why it is in that phase, if there is more to say than where."""
    started_at: float | None = None
    committed_until: float = 0.0
    """The time of the last checkpoint, up to which the attempt is goodput whatever happens."""
    usage: Usage = Usage()
    input_bytes: int = 0
    output_bytes: int = 0
    wants_suspension: bool = False
    disconnected: bool = False
    stop: Stop | None = None
    stop_is_quiet: bool = False
    """The job's policy stopped it, and the event that says so stands for the eviction too."""
    hold_is_unlogged: bool = False
    """The held event waits for the job's processes to end."""
    moves: list[tuple[bytes, bytes]] = []
    outcome: Outcome | None = None
    """Set once this attempt has won, while its outputs are being put in place."""
    tally: Tally | None = None

    @property
    def is_elsewhere(self) -> bool:
        """Whether another queue carries it out, and no execution point of ours."""
        return self.runs_as in ("grid", "routed")


class Wait(NamedTuple):
    """Why a job is not asking for a slot, or not using the one that it has, until a steady time."""

    phase: Phase
    until: float
    reason: str


class Cluster:
    """The jobs of one submission. Its ad never changes, so history and execution points can share it."""

    __slots__ = ("ad", "counts", "factory", "gang", "id", "jobs", "memo", "owner", "spellings", "submitted")

    def __init__(self, cluster_id: int, ad: Ad) -> None:
        self.id = cluster_id
        self.ad = ad
        self.owner = ad.text("Owner")
        self.jobs: dict[int, Job] = {}
        self.counts = [0] * (len(JobStatus) + 1)
        self.submitted = ad.integer("TotalSubmitProcs")
        self.factory: Factory | None = None
        self.gang: Gang | None = None
        self.spellings: dict[str, str] = {}
        """By lower-case name: every attribute that one of its jobs has had a value of its own for."""
        self.memo: dict[str, Any] = {}
        """What others have worked out from `ad`, under their own names. Emptied when the settings change."""

    @property
    def unmaterialized(self) -> int:
        return self.factory.unmaterialized if self.factory else 0

    @property
    def departed(self) -> int:
        return self.submitted - self.unmaterialized - len(self.jobs)

    def may_have(self, key: str, value: int) -> bool:
        """Whether an attribute could equal this in one of its jobs, made or to come."""
        if key in self.spellings or key in DERIVED or (self.factory and key != "clusterid"):
            return True
        common = self.ad.lookup(key)
        return common == value if isinstance(common, int) else common is not None

    def listed(self, procs: list[int] | None) -> list[Job]:
        """Those of these jobs that are in the queue; with None, all."""
        return list(self.jobs.values() if procs is None else filter(None, map(self.jobs.get, procs)))


class Job:
    """A job's ad is its cluster's, the few values that differ, and some that follow from its state."""

    __slots__ = ("attempt", "cluster", "epoch", "own", "proc", "setbacks", "shape", "stale", "status", "wait")

    def __init__(self, cluster: Cluster, proc: int, status: JobStatus, own: Changes, epoch: int = 0) -> None:
        self.cluster = cluster
        self.proc = proc
        self.status = status
        self.epoch = epoch
        self.attempt: Attempt | None = None
        self.shape: Shape | None = None
        self.wait: Wait | None = None
        self.setbacks = 0
        """How many attempts in a row have come to nothing quickly."""
        self.stale = False
        self.own: dict[str, Stored | None] = {}
        """By lower-case name. None hides the cluster's value."""
        for name, value in own.items():
            self.own[_key(cluster, name)] = None if value is None else from_wire(value)

    @property
    def id(self) -> JobId:
        return JobId(self.cluster.id, self.proc)

    @property
    def attempt_id(self) -> AttemptId:
        return AttemptId(self.cluster.id, self.proc, self.epoch)

    def __lt__(self, other: Job) -> bool:
        return self.proc < other.proc if self.cluster is other.cluster else self.cluster.id < other.cluster.id

    @property
    def leader(self) -> Job:
        """The job that what is done to this one is done to: itself, unless it is part of a parallel job."""
        return self.cluster.gang.leader if self.cluster.gang else self

    def lookup(self, key: str, /) -> Stored | None:
        if key in self.own:
            return self.own[key]
        if key in DERIVED:
            return DERIVED[key][1](self)
        return self.cluster.ad.lookup(key)

    def spelling(self, key: str) -> str:
        if key in DERIVED:
            return DERIVED[key][0]
        return self.cluster.spellings.get(key) or self.cluster.ad.spelling(key)

    def items(self) -> Iterable[tuple[str, Stored]]:
        return self.to_ad().items()

    def to_ad(self) -> Ad:
        """A copy that later changes leave alone."""
        own, cluster = self.own, self.cluster
        shown = [(cluster.spellings[key], value) for key, value in own.items() if value is not None]
        derived = [(name, derive(self)) for name, derive in DERIVED.values()]
        if len(shown) == len(own):
            return Ad(shown + derived, cluster.ad)
        return Ad([item for item in cluster.ad.items() if item[0].lower() not in own] + shown + derived)

    def own_to_wire(self) -> Changes:
        spellings = self.cluster.spellings
        return {
            spellings[key]: value if value is None or isinstance(value, int) else to_wire(value)
            for key, value in self.own.items()
        }

    def update(self, changes: Mapping[str, Stored | None]) -> None:
        """Only the queue calls this, since it must know of every change."""
        own, cluster = self.own, self.cluster
        for name, value in changes.items():
            key = _key(cluster, name)
            if value is None and cluster.ad.lookup(key) is None:
                own.pop(key, None)
            else:
                own[key] = value

    def number(self, name: str, context: Context, default: float = 0) -> float:
        value = evaluate(self, name, None, context)
        return value if isinstance(value, int | float) and abs(value) < 2**62 else default

    def integer(self, name: str, context: Context, default: int = 0) -> int:
        return int(self.number(name, context, default))

    def text(self, name: str, context: Context) -> str:
        value = evaluate(self, name, None, context)
        return value if isinstance(value, str) else ""

    def boolean(self, name: str, context: Context, default: bool = False) -> bool:
        value = truth(evaluate(self, name, None, context))
        return default if value is None else value


_KEYS: dict[str, str] = {}
_KEYS_MAX = 10_000


def _key(cluster: Cluster, name: str) -> str:
    """The lower-case name, as one string shared by all jobs."""
    key = _KEYS.get(name)
    if key is None:
        key = name.lower()
        if len(_KEYS) < _KEYS_MAX:
            _KEYS[name] = key
    if key not in cluster.spellings:
        cluster.spellings[key] = name
    return key


def explain(job: Job) -> tuple[Phase, str]:
    """What a job is doing, and why."""
    job = job.leader if job.cluster.gang and job.status != HELD else job
    attempt = job.attempt
    if job.status == HELD:
        return Phase.HELD, str(job.lookup("holdreason") or "")
    if attempt and attempt.disconnected:
        return Phase.DISCONNECTED, f"{attempt.machine} is out of touch; the job may still be running there"
    if attempt and attempt.stop:
        return Phase.STOPPING, attempt.stop.reason
    if job.status == REMOVED:
        return Phase.REMOVED, str(job.lookup("removereason") or "")
    if job.status == COMPLETED:
        signal = job.lookup("exitsignal") if job.lookup("exitbysignal") else None
        return (
            Phase.COMPLETED,
            f"killed by signal {signal}" if signal else f"exited with {job.lookup('exitcode')}",
        )
    if job.wait:
        return job.wait.phase, job.wait.reason
    if attempt and attempt.phase is Phase.SUSPENDED and not attempt.wants_suspension:
        return attempt.phase, f"by the SUSPEND policy of {attempt.slot}"
    if attempt:
        return attempt.phase, attempt.note or f"on {attempt.slot}"
    return Phase.MATCHING, job.shape.reason() if job.shape else "it has only just become idle"


def _global_id(job: Job) -> str:
    ad = job.cluster.ad
    return f"{ad.lookup('accesspoint')}#{job.cluster.id}.{job.proc}#{ad.lookup('qdate')}"


DERIVED: dict[str, tuple[str, Callable[[Job], Stored]]] = {
    "procid": ("ProcId", lambda job: job.proc),
    "jobstatus": ("JobStatus", lambda job: int(job.status)),
    "globaljobid": ("GlobalJobId", _global_id),
    "phase": ("Phase", lambda job: explain(job)[0].value),
    "phasereason": ("PhaseReason", lambda job: explain(job)[1]),
}
