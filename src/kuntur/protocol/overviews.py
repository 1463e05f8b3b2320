"""The bodies of the private routes behind the dashboard."""

from typing import Annotated

import msgspec

from kuntur.protocol.requests import Body, Selection

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class Listing(Selection, kw_only=True):
    """One page of the jobs that pass every test."""

    words: Annotated[list[str], msgspec.Meta(max_length=20)] = []
    """Each is part of the job's command, arguments, batch, node, owner, machine or hold reason."""
    universe: int | None = None
    statuses: list[int] = []
    projection: Annotated[list[str], msgspec.Meta(max_length=100)] = []
    start: Count = 0
    """The `next` of the page before."""
    limit: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 50


class Runs(Body, kw_only=True):
    """History's records by number: the first few above `after`, or else the last few below `before`."""

    after: Count | None = None
    before: Count | None = None
