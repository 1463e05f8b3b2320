"""An ad: named expressions, whatever the case of the names."""

from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, Mapping, MutableMapping
from functools import lru_cache

from kuntur.classad.context import Context
from kuntur.classad.expr import Expr
from kuntur.classad.syntax import Name, Select
from kuntur.classad.values import UNDEFINED, Scope, Stored, Value, truth


class Ad(MutableMapping[str, Stored]):
    """Keeps each name's first spelling and place. What it lacks it reads from `parent`."""

    __slots__ = ("_names", "_values", "parent")

    def __init__(
        self, items: Mapping[str, Stored] | Iterable[tuple[str, Stored]] = (), parent: Ad | None = None
    ) -> None:
        self._names: dict[str, str] = {}
        self._values: dict[str, Stored] = {}
        self.parent = parent
        if items:
            for name, value in items.items() if isinstance(items, Mapping) else items:
                key = name.lower()
                self._names.setdefault(key, name)
                self._values[key] = value

    @staticmethod
    def adopt(names: dict[str, str], values: dict[str, Stored], parent: Ad | None) -> Ad:
        """An ad made of its spellings and its values, both by lower-case name and in one order."""
        ad = Ad(parent=parent)
        ad._names, ad._values = names, values
        return ad

    def lookup(self, key: str, /) -> Stored | None:
        value = self._values.get(key)
        if value is None and self.parent is not None:
            return self.parent.lookup(key)
        return value

    def __getitem__(self, name: str) -> Stored:
        value = self.lookup(name.lower())
        if value is None:
            raise KeyError(name)
        return value

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.lookup(name.lower()) is not None

    def __setitem__(self, name: str, value: Stored) -> None:
        key = name.lower()
        self._names.setdefault(key, name)
        self._values[key] = value

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._values.pop(name.lower(), None)
        self._names.pop(name.lower(), None)

    def _spellings(self) -> dict[str, str]:
        return self._names if self.parent is None else self.parent._spellings() | self._names

    def spelling(self, key: str) -> str:
        """How the ad spells a lower-case name; as given, if it has no such attribute."""
        name = self._names.get(key)
        return name or (key if self.parent is None else self.parent.spelling(key))

    def _by_key(self) -> dict[str, Stored]:
        return self._values if self.parent is None else self.parent._by_key() | self._values

    def items(self) -> ItemsView[str, Stored]:
        return dict(zip(self._spellings().values(), self._by_key().values(), strict=True)).items()

    def __iter__(self) -> Iterator[str]:
        return iter(self._spellings().values())

    def __len__(self) -> int:
        return len(self._spellings())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return len(self) == len(other) and all(self.get(name) == value for name, value in other.items())

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Ad({dict(self)!r})"

    def clear(self) -> None:
        self._names.clear()
        self._values.clear()

    def own(self) -> dict[str, Stored]:
        """The attributes that do not come from the parent."""
        return dict(zip(self._names.values(), self._values.values(), strict=True))

    def copy(self) -> Ad:
        return Ad.adopt(self._names.copy(), self._values.copy(), self.parent)

    def evaluate(self, name: str, target: Scope | None = None, context: Context | None = None) -> Value:
        return evaluate(self, name, target, context)

    def text(self, name: str, default: str = "") -> str:
        value = self._briefly(name)
        return value if isinstance(value, str) else default

    def integer(self, name: str, default: int = 0) -> int:
        value = self._briefly(name)
        return int(value) if isinstance(value, (int, float)) and value - value == 0 else default

    def real(self, name: str, default: float = 0.0) -> float:
        value = self._briefly(name)
        return float(value) if isinstance(value, (int, float)) else default

    def boolean(self, name: str, default: bool = False) -> bool:
        value = truth(self._briefly(name))
        return default if value is None else value

    def _briefly(self, name: str) -> Value:
        stored = self.lookup(name.lower())
        if isinstance(stored, Expr):
            return self.evaluate(name, None, Context.brief())
        return UNDEFINED if stored is None else stored


class NestedAd(Ad):
    """An ad as a value. Its expressions also see the ad around it, and that ad's TARGET.

    A bare name falls through to TARGET only from a `transparent` one, which stands in for an outermost ad.
    """

    __slots__ = ("outer", "target", "transparent")

    def __init__(self, content: Ad, outer: Scope, target: Scope | None, transparent: bool = False) -> None:
        self._names, self._values, self.parent = content._names.copy(), content._values.copy(), content.parent
        self.outer = outer
        self.target = target
        self.transparent = transparent

    def evaluate(self, name: str, target: Scope | None = None, context: Context | None = None) -> Value:
        return evaluate(self, name, self.target if target is None else target, context)


@lru_cache(maxsize=1024)
def _attribute(key: str) -> Expr:
    return Expr(Select(Name("my"), key))


def evaluate(my: Scope, name: str, target: Scope | None = None, context: Context | None = None) -> Value:
    """The value of one attribute of `my`; undefined if it has none."""
    key = name.lower()
    stored = my.lookup(key)
    if isinstance(stored, Expr) or key == "currenttime" or (context and context.reads is not None):
        return _attribute(key).evaluate(my, target, context)
    return UNDEFINED if stored is None else stored


def accepts(my: Scope, target: Scope, context: Context | None = None) -> bool:
    """Whether the Requirements of `my` hold for `target`. A match needs this both ways."""
    return truth(evaluate(my, "requirements", target, context)) is True
