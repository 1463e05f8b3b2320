"""The JSON bodies of HTTP requests. kuntur.client writes the same by hand, since it may not load msgspec."""

from typing import Annotated, Any

import msgspec

from kuntur.classad import WireAd, WireValue
from kuntur.model.states import Action

LOT_MAX = 100

Changes = dict[str, WireValue | None]
"""Attributes to set, and with None, to delete."""


class Body(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Selection(Body, kw_only=True):
    """Ads that have one of the ids or owners, if any are given, and meet the constraint."""

    ids: list[str] = []
    owners: list[str] = []
    constraint: str | None = None


class Query(Selection, kw_only=True):
    projection: list[str] | None = None
    """Answer with these attributes and those that they refer to, instead of whole ads."""
    columns: list[str] | None = None
    """Answer with rows of these expressions' values, instead of ads."""
    limit: Annotated[int, msgspec.Meta(ge=0)] | None = None


class HistoryQuery(Query, kw_only=True):
    epochs: bool = False
    forwards: bool = False
    until: str | None = None
    """Stop before the first record for which this expression is true."""
    scan_limit: Annotated[int, msgspec.Meta(ge=0)] | None = None


class AdQuery(Query, kw_only=True):
    types: list[str] = []
    """Values of MyType. None at all means any."""


class Advertisement(Body, kw_only=True):
    ads: list[WireAd]


class Invalidation(Body, kw_only=True):
    type: str
    """The MyType of the advertised ads to remove."""
    constraint: str


class Summarize(Selection, kw_only=True):
    group_by: list[str] = []


class Act(Selection, kw_only=True):
    action: Action
    reason: str | None = None
    subcode: int = 0


class Edit(Selection, kw_only=True):
    changes: Changes


class EditUsers(Body, kw_only=True):
    users: list[str]
    changes: Changes = {}
    remove: bool = False


class NewCluster(Body, kw_only=True):
    cluster: int
    ad: WireAd
    jobs: list[Changes] = []
    factory: dict[str, Any] | None = None


class Submission(NewCluster, kw_only=True):
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
    """Made by the client. A submission whose id is known gets the first one's answer."""
    further: list[NewCluster] = []
    """More clusters, which are queued or refused together with this one."""


class Reservations(Body, kw_only=True):
    count: Annotated[int, msgspec.Meta(ge=1, le=LOT_MAX)]


class Submissions(Body, kw_only=True):
    """Each is queued or refused by itself, in order."""

    submissions: Annotated[list[Submission], msgspec.Meta(min_length=1, max_length=LOT_MAX)]
