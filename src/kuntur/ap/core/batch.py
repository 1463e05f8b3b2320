"""What the core asks of its shell: first commit the writes, then do the rest."""

from dataclasses import dataclass, field
from enum import IntFlag
from typing import Any, NamedTuple

from kuntur.ap.core.grid_sites import Errand
from kuntur.ap.core.job import Job
from kuntur.classad import WireAd
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.transfers import Move
from kuntur.protocol import Message
from kuntur.protocol.requests import Changes


class ClusterRow(NamedTuple):
    id: int
    owner: str
    submission: str | None
    """The submission's id, in its first cluster."""
    ad: WireAd | None
    """None while the id is only reserved."""


class JobRow(NamedTuple):
    cluster: int
    proc: int
    status: int
    epoch: int
    own: Changes
    attempt: bytes | None


class RecordKind(IntFlag):
    """A job that leaves as its attempt ends, as most do, has one record of both kinds."""

    DEPARTURE = 1
    EPOCH = 2


class Record(NamedTuple):
    """A job's ad as history keeps it."""

    kind: int
    cluster: int
    proc: int
    owner: str
    time: int
    status: int
    own: Changes


@dataclass(slots=True)
class Writes:
    """One transaction, applied in the order of these fields."""

    clusters: list[ClusterRow] = field(default_factory=list)
    factories: dict[int, dict[str, Any]] = field(default_factory=dict)
    """By cluster: the frozen description, which is written once."""
    factory_states: dict[int, bytes | None] = field(default_factory=dict)
    """None ends a factory."""
    jobs: list[JobRow] = field(default_factory=list)
    departed: list[JobId] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    closed_clusters: list[int] = field(default_factory=list)
    users: dict[str, WireAd | None] = field(default_factory=dict)
    """None deletes a record."""
    events: dict[str, list[str]] = field(default_factory=dict)
    """By the name of their log: its path, or what `users_log` makes of it."""

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)


def users_log(owner: str, path: str) -> str:
    """The name of a log that is written as a user."""
    return f"{owner}\0{path}"


def split_log(name: str) -> tuple[str, str]:
    """A log's path, after the user that it is written as, if that is not the access point's own."""
    owner, _, path = name.rpartition("\0")
    return owner, path


class Mail(NamedTuple):
    to: str
    subject: str
    body: str


@dataclass(slots=True)
class Batch:
    writes: Writes = field(default_factory=Writes)
    sends: list[tuple[int, Message]] = field(default_factory=list)
    """By link. A link's number is never used again, so nothing meant for one reaches its successor."""
    deliveries: list[tuple[AttemptId, list[Move]]] = field(default_factory=list)
    """Each is answered with `AccessPointCore.delivered`."""
    discards: list[tuple[str, list[Move]]] = field(default_factory=list)
    """By their owner."""
    ended: list[AttemptId] = field(default_factory=list)
    departed: list[Job] = field(default_factory=list)
    """They no longer change, and may have left something in the spool."""
    datings: list[Job] = field(default_factory=list)
    """Whether their outputs are newer than their inputs is answered with `Outcomes.dated`."""
    mails: list[Mail] = field(default_factory=list)
    errands: list[Errand] = field(default_factory=list)
    wants_local_machine: bool = False
