"""What evaluations have found of slots, kept for the other slots that agree on all that was read."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from kuntur.classad import Ad

Finding = TypeVar("Finding")

KEPT_MAX = 128
"""Of the sets of attributes that were read, and of the values for each."""


class Findings(Generic[Finding]):
    __slots__ = ("_by_names",)

    def __init__(self) -> None:
        self._by_names: dict[tuple[str, ...], dict[tuple[object, ...], Finding]] = {}

    def of(self, ad: Ad) -> Finding | None:
        for names, by_values in self._by_names.items():
            if (finding := by_values.get(values_of(ad, names))) is not None:
                return finding
        return None

    def note(self, ad: Ad, reads: Iterable[str], finding: Finding) -> None:
        if len(self._by_names) < KEPT_MAX:
            names = tuple(sorted(reads))
            by_values = self._by_names.setdefault(names, {})
            if len(by_values) >= KEPT_MAX:
                by_values.clear()
            by_values[values_of(ad, names)] = finding

    def clear(self) -> None:
        self._by_names.clear()


def values_of(ad: Ad, names: tuple[str, ...]) -> tuple[object, ...]:
    """With their types, since Python takes 1, 1.0 and True for equal."""
    values = tuple(map(ad.lookup, names))
    return values + tuple(map(type, values))
