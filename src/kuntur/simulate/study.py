"""What is simulated: machines, and the jobs that come to them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kuntur.classad import Stored, WireAd
from kuntur.model.errors import KunturError
from kuntur.protocol.accounts import Edit


class Machine(NamedTuple):
    host: str
    kind: str
    """Machines of one kind are reported together."""
    config: str
    """Read after the configuration under test."""
    attributes: dict[str, Stored]


class Job(NamedTuple):
    at_s: float
    """When it is submitted, from the start."""
    owner: str
    runtime_s: float
    submit: str
    """Lines of a submit file."""
    attributes: WireAd
    """What its ad says otherwise than those lines."""


class Source(NamedTuple):
    """One stream of jobs, in order of time."""

    jobs: Callable[[], Iterator[Job]]
    """It gives the same jobs each time, so that two configurations meet the same work."""
    waiting_max: int | None = None
    """The next is held back while so many of them wait."""
    is_endless: bool = False


@dataclass
class Study:
    machines: list[Machine]
    sources: list[Source]
    duration_s: float | None = None
    """None is until the last job that can run has ended."""
    edits: list[Edit] = field(default_factory=list)
    """What an administrator sets at the start."""

    def check(self) -> None:
        if not self.sources:
            raise KunturError(
                "There is nothing to simulate: no work is described, and the history has no job that ran"
            )
        if not self.machines:
            raise KunturError("There are no machines to simulate")
        if self.duration_s is None and any(source.is_endless for source in self.sources):
            raise KunturError(
                "Some of the work never ends: give it a number of jobs, or say how many days to run"
            )
