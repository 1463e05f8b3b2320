"""What the core asks its shell to do."""

from collections.abc import Sequence
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from kuntur.dagman.core.facts import Fact
from kuntur.dagman.core.graph import Node, Script


class DagStatus(IntEnum):
    """HTCondor's DAG_Status."""

    OK = 0
    ERROR = 1
    NODE_FAILED = 2
    ABORT = 3
    RM = 4
    CYCLE = 5
    HALTED = 6


class Submit(NamedTuple):
    """The same node and retry must never be queued twice. Success shows in the log; report a refusal."""

    node: Node
    retry: int
    status: DagStatus
    failed: int
    is_held: bool


class RunScript(NamedTuple):
    node: Node
    script: Script
    words: Sequence[str]


class Record(NamedTuple):
    """Write this to the nodes log. It counts once it has been read back."""

    fact: Fact


class Remove(NamedTuple):
    cluster: int
    reason: str


class StopAll(NamedTuple):
    """Withdraw every submission, kill every script and remove every job, before any later action."""

    reason: str


class Save(NamedTuple):
    path: str


class Finish(NamedTuple):
    exit_code: int
    needs_rescue: bool


Action = Submit | RunScript | Record | Remove | StopAll | Save | Finish


class Topic(Enum):
    JOBS_ENDED = auto()
    RETRIED = auto()
    FAILED = auto()


class News(NamedTuple):
    """What followed from a fact, for the logs that people and monitors read."""

    topic: Topic
    node: Node
    number: int = 0  # the jobs' result, or the retry
    text: str = ""
