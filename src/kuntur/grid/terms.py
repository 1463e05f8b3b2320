"""What the access point's core and the adapters say to each other. A job in another system is a *task*."""

import re
from typing import Literal, NamedTuple

from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.protocol.claims import Code, Seconds

SYSTEMS = ("slurm", "condor", "ssh")
PING_FAILED, NO_ACCESS = 1, 2
"""GridResourceUnavailableTimeReasonCode: the system does not answer, or its commands cannot be run."""
UNUSED = 3
"""The exit code of a pilot that never had a job."""

TaskState = Literal["unsent", "queued", "running", "exited", "failed", "lost", "missing"]

_ADDRESS = re.compile(r"[\w\[][\w.@:\[\]-]{0,255}", re.ASCII)


class Resource(NamedTuple):
    """A grid_resource, taken apart."""

    system: str
    """One of SYSTEMS, or `kuntur` for another access point."""
    address: str = ""
    """What to give ssh, if anything; or the name of the access point."""
    pool: str = ""

    @classmethod
    def parse(cls, text: str) -> "Resource":
        kind, *rest = text.split() or [""]
        if kind.lower() == "condor" and len(rest) == 2:
            resource = cls("kuntur", *rest)
        elif kind.lower() == "batch" and 1 <= len(rest) <= 2 and rest[0].lower() in SYSTEMS:
            resource = cls(rest[0].lower(), *rest[1:])
        else:
            raise Refused(
                f"The grid resource {text!r:.200} is not supported; these are: batch slurm [LOGIN],"
                " batch condor [LOGIN], batch ssh LOGIN, and condor AP POOL"
            )
        for word in filter(None, resource[1:]):
            if not _ADDRESS.fullmatch(word):
                raise Refused(f"{word!r:.200} is not of the form [USER@]HOST[:PORT]")
        if resource == ("ssh", "", ""):
            raise Refused("The grid resource `batch ssh` needs a host to log in to")
        return resource


class Place(NamedTuple):
    """A resource, as one user reaches it."""

    resource: str
    setup: str = ""
    """Lines of shell that come before its commands."""
    ssh_agent: str = ""


class Sighting(NamedTuple):
    """How a task stands."""

    state: TaskState
    """A `lost` task may well run next time, and a `failed` one will not. A `missing` one has left neither
    a result nor a reason, though a network file system may yet show them."""
    id: str = ""
    words: str = ""
    """The system's own."""
    code: Code | None = None
    signal: Code | None = None
    cpu_s: tuple[Seconds, Seconds] = (0.0, 0.0)

    @property
    def is_live(self) -> bool:
        return self.state in ("queued", "running")


class Orders(NamedTuple):
    """What to do before a survey: the system's ids of tasks, by their tags."""

    warn: dict[str, str]
    kill: dict[str, str]
    forget: list[str]


class Trouble(NamedTuple):
    words: str
    code: int = PING_FAILED
    hold_code: HoldCode | None = None
    """Given if the job is at fault, so that trying again is of no use."""
    hold_subcode: Code = 0


class TroubleError(Exception):
    def __init__(self, trouble: Trouble) -> None:
        super().__init__(trouble.words)
        self.trouble = trouble
