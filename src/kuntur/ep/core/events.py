"""All that can happen to an execution point. A `key` names an attempt, and an `address` an access point."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from kuntur.ep.core.actions import AfterDrain
from kuntur.ep.core.bulletins import Bulletin
from kuntur.ep.core.launch import Launch
from kuntur.ep.core.terms import Terms
from kuntur.gpus.readings import Reading
from kuntur.keeper import messages as keeper
from kuntur.model.states import Phase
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
    keyboard_idle_s: int = 0
    console_idle_s: int = 0


class Published(Event):
    """All that one of the site's programs now says."""

    source: str
    bulletins: list[Bulletin]
    is_news: bool = True


class Gauged(Event):
    """What the slots that a bulletin is for have used since the last, by the names of the metrics."""

    bulletin: Bulletin
    seconds: dict[str, float]
    peaks: dict[str, float]


class GpusRead(Event):
    readings: dict[str, Reading]
    """By id."""


class Vacate(Event, forbid_unknown_fields=True):
    """Also the body of the request."""

    fast: bool = False
    slot: str | None = None


class Drain(Event, forbid_unknown_fields=True):
    """Also the body of the request, which need give no id."""

    how: Literal["graceful", "quick", "fast"] = "graceful"
    then: AfterDrain = "stay"
    reason: Annotated[str, Meta(max_length=1000)] = ""
    check: str | None = None
    start: str | None = None
    id: Annotated[str, Meta(max_length=100)] = ""


class CancelDrain(Event, forbid_unknown_fields=True):
    """Also the body of the request."""

    id: str | None = None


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


class Preparing(Event):
    key: str
    phase: Phase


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


FilesEvent = Preparing | Prepared | CheckpointSent | OutputSent | FilesFailed | DiskMeasured
