"""What the nodes log tells. A run's state follows from these alone, so reading the log again restores it."""

from enum import Enum, auto
from typing import NamedTuple

# What $RETURN gives where no job did.
NOT_SUBMITTED = -1001
REMOVED = -1002
SKIPPED = -1004

# The id that a NOOP node's job has in the log, as in HTCondor.
NO_CLUSTER, NO_PROC = 0, 2**31 - 1


class What(Enum):
    # Written by the access point.
    SUBMITTED = auto()
    FACTORY_OPENED = auto()
    FACTORY_CLOSED = auto()
    STARTED = auto()
    INTERRUPTED = auto()
    HELD = auto()
    RELEASED = auto()
    ENDED = auto()
    REMOVED = auto()
    OTHER = auto()
    # Written by DAGMan.
    PRE_FAILED = auto()
    PRE_SKIPPED = auto()
    NOT_SUBMITTED = auto()
    POST_ENDED = auto()


class Fact(NamedTuple):
    what: What
    node: str = ""  # where the log names it
    cluster: int = NO_CLUSTER
    proc: int = NO_PROC
    serial: int = 0  # tells NOOP jobs apart
    code: int = 0  # an exit status, or minus a signal
    reason: str = ""
    time: float = 0.0


def ending(code: int) -> str:
    return f"failed with signal {-code}" if code < 0 else f"failed with status {code}"
