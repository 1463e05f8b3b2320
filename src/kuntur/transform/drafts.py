"""Doing once what comes out the same for many ads, which differ from a common one in a few values."""

from collections.abc import Callable, Hashable, Iterator, MutableMapping
from typing import Generic, TypeVar

from kuntur.classad import Ad, Context, Stored

Result = TypeVar("Result")
Values = dict[str, Stored | None]
"""By lower-case name. None hides the common ad's value."""

RESULTS_MAX = 1000
_NAMES = "<names>"  # among the reads: which attributes there are


class Draft(MutableMapping[str, Stored]):
    """An ad that notes what is read and written. It changes `own` and adds to `spellings`, never `base`."""

    __slots__ = ("base", "own", "reads", "spellings", "writes")

    def __init__(self, base: Ad, own: Values, spellings: dict[str, str]) -> None:
        self.base, self.own, self.spellings = base, own, spellings
        self.reads: set[str] = set()
        self.writes: Values = {}

    def lookup(self, key: str, /) -> Stored | None:
        self.reads.add(key)
        return self.own[key] if key in self.own else self.base.lookup(key)

    def spelling(self, key: str) -> str:
        return self.spellings.get(key) or self.base.spelling(key)

    def __getitem__(self, name: str) -> Stored:
        value = self.lookup(name.lower())
        if value is None:
            raise KeyError(name)
        return value

    def __setitem__(self, name: str, value: Stored) -> None:
        key = name.lower()
        if self.base.lookup(key) is None:
            self.spellings.setdefault(key, name)
        self.own[key] = self.writes[key] = value

    def __delitem__(self, name: str) -> None:
        self.own[name.lower()] = self.writes[name.lower()] = None

    def __iter__(self) -> Iterator[str]:
        self.reads.add(_NAMES)
        common = [name for name in self.base if name.lower() not in self.own]
        return iter(common + [self.spelling(key) for key, value in self.own.items() if value is not None])

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Memo(Generic[Result]):
    """What some work has done to drafts of one base, by the values that it has ever read of any of them."""

    def __init__(self) -> None:
        self._reads: set[str] = set()
        self._known: dict[object, tuple[Result, Values]] = {}

    def recall(
        self, draft: Draft, context: Context, work: Callable[[Draft], Result], given: Hashable = None
    ) -> Result:
        """Do the work, or repeat its writes. `given` is whatever else it depends on."""
        known = self._known.get(self._key(draft, given))
        if known is None:
            trial, draws = Draft(draft.base, draft.own.copy(), draft.spellings), context.draws
            known = work(trial), trial.writes
            if not self._reads.issuperset(trial.reads) or len(self._known) >= RESULTS_MAX:
                self._reads |= trial.reads
                self._known.clear()
            if context.draws == draws:
                self._known[self._key(draft, given)] = known
        result, writes = known
        draft.reads |= self._reads
        draft.own |= writes
        draft.writes |= writes
        return result

    def _key(self, draft: Draft, given: Hashable) -> object:
        reads, own = self._reads, draft.own
        # With types, since Python takes 1, 1.0 and True for equal.
        values = tuple([(key, type(value), value) for key, value in own.items() if key in reads])
        names = tuple([(key, value is None) for key, value in own.items()]) if _NAMES in reads else None
        return values, names, given
