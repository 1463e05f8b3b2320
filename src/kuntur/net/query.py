"""Answering a query over ads, whichever role holds them."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, Protocol

from kuntur.classad import Context, Expr, Stored, WireAd, parse, to_stored, to_wire, truth
from kuntur.classad.syntax import Name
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
        self._columns = None if query.columns is None else [_column(text) for text in query.columns]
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
            row = []
            for key, expression in self._columns:
                value = ad.lookup(key) if key else None
                if value is None or isinstance(value, Expr):
                    value = to_stored(expression.evaluate(ad, None, self._context))
                row.append(to_wire(value))
            return row
        if self._projection is not None:
            return project(ad, self._projection)
        return {name: to_wire(value) for name, value in ad.items()}


def _column(text: str) -> tuple[str, Expr]:
    """Most are just an attribute, whose key then comes first: a plain value needs no evaluating."""
    expression = parse(text)
    return expression.node.key if isinstance(expression.node, Name) else "", expression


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
