"""Amounts of resources, and the devices among them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

Amounts = dict[str, int]
"""By resource: Cpus, Memory in MB, Disk in KB, and the site's own."""

Assignment = dict[str, tuple[str, ...]]
"""By resource whose units have ids. A device that several jobs may share has its id once for each."""

Device = tuple[str, str]
"""A resource and an id."""


class Stock(NamedTuple):
    """Never changed. No amount is negative, so taking too much leaves none."""

    amounts: Amounts
    shares: Counter[Device]

    @staticmethod
    def of(amounts: Amounts, assigned: Assignment) -> "Stock":
        return Stock(amounts, Counter((name, each) for name, ids in assigned.items() for each in ids))

    def ids(self, resource: str) -> tuple[str, ...]:
        return tuple(sorted(each for name, each in self.shares.elements() if name == resource))

    def plus(self, others: Iterable["Stock"]) -> "Stock":
        amounts, shares = self
        for other in others:
            amounts = {name: amount + other.amounts.get(name, 0) for name, amount in amounts.items()}
            shares = shares + other.shares
        return Stock(amounts, shares)

    def minus(self, others: Iterable["Stock"]) -> "Stock":
        amounts, shares = self
        for other in others:
            amounts = {name: max(0, amount - other.amounts.get(name, 0)) for name, amount in amounts.items()}
            shares = shares - other.shares
        return Stock(amounts, shares)

    def within(self, limit: "Stock") -> "Stock":
        amounts = {name: min(amount, limit.amounts.get(name, 0)) for name, amount in self.amounts.items()}
        return Stock(amounts, self.shares & limit.shares)

    def beyond(self, limit: "Stock") -> list[str]:
        """The resources and the ids of which it has more."""
        resources = [name for name, amount in self.amounts.items() if amount > limit.amounts.get(name, 0)]
        return resources + [each for _, each in self.shares - limit.shares]
