"""Answering a query over ads, whichever role holds them."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, Protocol

from kuntur.classad import Context, Expr, Stored, WireAd, parse, to_stored, to_wire, truth
from kuntur.model.pacing import sliced
from kuntur.protocol.requests import Query


class Listable(Protocol):
    def lookup(self, key: str) -> Stored | None: ...

    def items(self) -> Iterable[tuple[str, Stored]]: ...

    def spelling(self, key: str) -> str: ...


class Answerer:
    """Filters ads and puts them in the form that a query asked for, up to its limit."""

    def __init__(self, query: Query, context: Context) -> None:
        self._context = context
        self._constraint = parse(query.constraint) if query.constraint else None
        self._columns = None if query.columns is None else [parse(text).evaluate for text in query.columns]
        self._projection = None if query.projection is None else [name.lower() for name in query.projection]
        self._left = query.limit

    @property
    def done(self) -> bool:
        return self._left == 0

    def slices(self, ads: Iterable[Listable]) -> Iterator[list[Any]]:
        context, constraint, ready = self._context, self._constraint, list[Any]()

        def consider(ad: Listable) -> None:
            if not constraint or truth(constraint.evaluate(ad, None, context)):
                ready.append(self._shown(ad))
                self._left = self._left and self._left - 1

        wanted = ads if self._left is None else takewhile(lambda _: not self.done, ads)
        for _ in sliced(consider, wanted, context, may_refuse=True):
            yield ready[:]
            ready.clear()
        yield ready

    def _shown(self, ad: Listable) -> Any:
        if self._columns is not None:
            context = self._context
            return [to_wire(to_stored(column(ad, None, context))) for column in self._columns]
        if self._projection is not None:
            return project(ad, self._projection)
        return {name: to_wire(value) for name, value in ad.items()}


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
