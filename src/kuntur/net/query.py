"""Answering a query over ads, whichever role holds them."""

from collections.abc import Iterable
from typing import Any, Protocol

from kuntur.classad import Context, Expr, Stored, WireAd, parse, to_stored, to_wire, truth
from kuntur.protocol.requests import Query

SLICE_ADS = 1000


class Listable(Protocol):
    def lookup(self, key: str) -> Stored | None: ...

    def items(self) -> Iterable[tuple[str, Stored]]: ...

    def spelling(self, key: str) -> str: ...


class Answerer:
    """Filters ads and puts them in the form that a query asked for, up to its limit."""

    def __init__(self, query: Query, context: Context) -> None:
        self._context = context
        self._constraint = parse(query.constraint) if query.constraint else None
        self._columns = None if query.columns is None else [parse(text) for text in query.columns]
        self._projection = None if query.projection is None else [name.lower() for name in query.projection]
        self._left = query.limit

    @property
    def done(self) -> bool:
        return self._left == 0

    def answer(self, ads: Iterable[Listable]) -> list[Any]:
        context, constraint = self._context, self._constraint
        chosen = [ad for ad in ads if not constraint or truth(constraint.evaluate(ad, None, context))]
        if self._left is not None:
            del chosen[self._left :]
            self._left -= len(chosen)
        if self._columns is not None:
            evaluators = [column.evaluate for column in self._columns]
            return [[to_wire(to_stored(column(ad, None, context))) for column in evaluators] for ad in chosen]
        if self._projection is not None:
            return [project(ad, self._projection) for ad in chosen]
        return [{name: to_wire(value) for name, value in ad.items()} for ad in chosen]


def project(ad: Listable, keys: list[str]) -> WireAd:
    """The named attributes, and those that they refer to, so that the reader can evaluate them."""
    projected: WireAd = {}
    wanted = list(keys)
    for key in wanted:
        value = ad.lookup(key)
        if value is not None and (name := ad.spelling(key)) not in projected:
            projected[name] = to_wire(value)
            if isinstance(value, Expr):
                wanted += value.references.my | value.references.bare
    return projected
