"""The bodies of requests about fair share. kuntur.client writes the same by hand."""

from typing import Annotated, Literal

import msgspec

from kuntur.protocol.requests import Body

Leased = Literal["factor", "floor", "ceiling"]
Change = Leased | Literal["priority", "usage", "begin_time", "last_time", "reset", "delete", "end_lease"]


class Edit(Body, kw_only=True):
    change: Change
    submitter: Annotated[str, msgspec.Meta(max_length=1000)] | None = None
    """None is all of them, which only `reset` takes."""
    value: Annotated[float, msgspec.Meta(ge=0, le=1e30)] | None = None
    """None takes a factor, floor or ceiling back to its default."""
    duration_s: Annotated[float, msgspec.Meta(gt=0, le=1e10)] | None = None
    """After this a factor, floor or ceiling goes back to what it was."""
    lease: Leased = "factor"
    """Which one `end_lease` ends."""
    negotiator: str = ""
    """Its name. Nothing is the first."""

    def __post_init__(self) -> None:
        if self.change != "reset" if self.submitter is None else "@" not in self.submitter:
            raise ValueError("A submitter's full name is needed, such as ann@lab.example")
        if self.change == "factor" and self.value is not None and self.value < 1:
            raise ValueError("A priority factor must be at least 1")
        if self.duration_s is not None and self.change not in ("factor", "floor", "ceiling"):
            raise ValueError("Only a factor, a floor or a ceiling can have a duration")


class WaitQuery(Body, kw_only=True):
    """The waiting shapes that meet all of these that are given."""

    access_point: str | None = None
    shapes: list[int] | None = None
    submitter: str | None = None
