"""Holding a job against a slot, and what that costs."""

from collections.abc import Callable
from typing import TypeVar

from kuntur.classad import CLOCK, Ad, Context, Expr, Scope, Value, accepts, truth
from kuntur.classad.context import Recorder
from kuntur.cm.core.requests import Request
from kuntur.cm.core.slots import Amounts, Slot
from kuntur.model.pacing import REST_S_PER_STEP, SLICE_ITEMS, SLICE_STEPS, Tab
from kuntur.model.resources import consumption

Result = TypeVar("Result")

REFUSALS_MAX = 128
"""Of the ways in which a request remembers being refused, and of the values for each."""


class Looks:
    """A request that runs out of steps makes its submitter rest."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.count = self._spent = 0
        self.has_read_clock = False
        """Whether the last look did, so that the next may differ though nothing has changed."""
        self._now = 0.0
        self._rests: dict[str, float] = {}

    @property
    def is_slice_over(self) -> bool:
        return self.count >= SLICE_ITEMS or self._spent >= SLICE_STEPS

    def begin_slice(self, steady: float) -> None:
        self.count, self._spent, self._now = 0, 0, steady
        self._rests = {submitter: until for submitter, until in self._rests.items() if until > steady}

    def rests_until(self, request: Request) -> float | None:
        return self._rests.get(request.submitter)

    def take(self, request: Request, look: Callable[[], Result]) -> Result | None:
        if request.is_too_costly:
            return None
        context = self.context
        reads = context.reads = set()
        with Tab(context, SLICE_STEPS) as tab:
            result = look()
        context.reads, self.has_read_clock = None, CLOCK in reads
        self._spent += tab.spent
        if context.overrun is None:
            return result
        request.is_too_costly = True
        self._rests[request.submitter] = self._now + tab.spent * REST_S_PER_STEP
        return None

    def needs(self, request: Request, slot: Slot, offer: Ad) -> Amounts | None:
        """What the job would take of the slot, if the two accept each other.

        A refusal holds for every slot that agrees on what was read, so most cost no evaluation.
        """
        self.has_read_clock = False
        for names, seen in request.refusals.items():
            if values_of(offer, names) in seen:
                return None
        job, context, reads = request.job, self.context, set[str]()
        watched = Recorder(offer, reads)
        if self.take(request, lambda: accepts(job, watched, context) and accepts(watched, job, context)):
            if slot.root.is_partitionable:
                return self.take(request, lambda: consumption(offer, job, context))
            return {"Cpus": offer.integer("Cpus")}
        if not self.has_read_clock and len(request.refusals) < REFUSALS_MAX:
            names = tuple(sorted(reads))
            seen = request.refusals.setdefault(names, set())
            if len(seen) >= REFUSALS_MAX:
                seen.clear()
            seen.add(values_of(offer, names))
        return None

    def holds(self, constraint: Expr | None, ad: Scope) -> bool:
        return constraint is None or truth(constraint.evaluate(ad, None, self.context)) is True


def values_of(ad: Ad, names: tuple[str, ...]) -> tuple[object, ...]:
    """With their types, since Python takes 1, 1.0 and True for equal."""
    values = tuple(map(ad.lookup, names))
    return values + tuple(map(type, values))


def number(value: Value) -> float:
    return float(value) if isinstance(value, int | float) and value == value else 0.0
