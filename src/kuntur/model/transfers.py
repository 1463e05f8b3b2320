"""How the queue and the code that moves files speak of a transfer."""

from enum import Enum, auto
from typing import NamedTuple


class Direction(Enum):
    INPUT = auto()
    OUTPUT = auto()


class TransferStep(Enum):
    QUEUED = auto()
    STARTED = auto()
    FINISHED = auto()


class Move(NamedTuple):
    """An output that has arrived under a temporary name."""

    staged: str
    destination: str
