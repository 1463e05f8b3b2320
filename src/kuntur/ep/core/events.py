"""All that can happen to an execution point. A `key` names an attempt, and an `address` an access point."""

from msgspec import Struct

from kuntur.ep.core.launch import Launch
from kuntur.ep.core.terms import Terms
from kuntur.keeper import messages as keeper
from kuntur.protocol import matching
from kuntur.protocol.claims import Failed, ToExecutionPoint


class Event(Struct, gc=False):
    pass


class Tick(Event):
    """The core's `due` has come."""


class Configured(Event):
    terms: Terms


class Sensed(Event):
    """How the machine is doing. The day and the minute are local, and Sunday is 0."""

    load: float
    day: int
    minute: int


class Vacate(Event, forbid_unknown_fields=True):
    """Also the body of the request."""

    fast: bool = False
    slot: str | None = None


class Retire(Event):
    """Take no more jobs, and finish when the last has ended."""


class Shutdown(Event):
    """Evict all jobs, and finish."""

    fast: bool


class ManagerLinked(Event):
    pass


class ManagerLost(Event):
    pass


class Matched(Event):
    matches: list[matching.ToExecutionPoint]


class Linked(Event):
    address: str


class Unlinked(Event):
    address: str


class Heard(Event):
    address: str
    messages: list[ToExecutionPoint]


class KeeperSaid(Event):
    events: list[keeper.Event]


class KeeperLost(Event):
    pass


class Prepared(Event):
    key: str
    launch: Launch
    scratch: str
    transfers: bool
    """Whether anything has to be sent when the program ends."""
    state: bytes
    """What `AdoptSandbox` gives back."""


class CheckpointSent(Event):
    key: str
    launch: Launch


class OutputSent(Event):
    """Answers `SendOutput` and `SendEviction`."""

    key: str


class FilesFailed(Event):
    key: str
    failed: Failed


class DiskMeasured(Event):
    key: str
    disk_kb: int


FilesEvent = Prepared | CheckpointSent | OutputSent | FilesFailed | DiskMeasured
