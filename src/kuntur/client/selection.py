"""Choosing ads, and the two forms in which a role returns them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kuntur.classad import Ad, Stored, ad_from_wire, from_wire
from kuntur.client.connection import Connection


class Selection(NamedTuple):
    """Ads that have one of the ids ("12" or "12.3") or owners, if any are given, and meet the constraint."""

    ids: Sequence[str] = ()
    owners: Sequence[str] = ()
    constraint: str | None = None


class Query:
    """A question that has not been sent yet. Answers stream in as they are read."""

    def __init__(self, connection: Connection, path: str, body: dict[str, Any]) -> None:
        self._connection, self._path, self._body = connection, path, body

    def ads(self, projection: Sequence[str] | None = None) -> Iterator[Ad]:
        """Whole ads, or just these attributes and the ones that they refer to."""
        return map(ad_from_wire, self._connection.items(self._path, self._body | {"projection": projection}))

    def rows(self, expressions: Sequence[str]) -> Iterator[list[Stored]]:
        """The values of these in each ad. Undefined, error, lists and ads come as constant Exprs."""
        for row in self._connection.items(self._path, self._body | {"columns": expressions}):
            yield [from_wire(value) if type(value) is dict else value for value in row]
