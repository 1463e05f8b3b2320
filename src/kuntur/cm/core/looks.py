"""Holding a job against a slot, and what that costs."""

from collections.abc import Callable
from typing import TypeVar

from kuntur.classad import Ad, Context, Expr, Scope, Value, accepts, truth
from kuntur.classad.context import Recorder
from kuntur.cm.core.requests import Request
from kuntur.cm.core.slots import Amounts, Slot
from kuntur.model.pacing import REST_S_PER_STEP, SLICE_STEPS, Tab
from kuntur.model.resources import has_room, rounded_requests

Result = TypeVar("Result")

SLICE_LOOKS, STEPS_PER_LOOK = 200, 100
"""A new job's match takes a few turns of the loop, and may wait for a slice of other work in each."""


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
        return self.count >= SLICE_LOOKS or self._spent >= SLICE_LOOKS * STEPS_PER_LOOK

    def begin_slice(self, steady: float) -> None:
        self.count, self._spent, self._now = 0, 0, steady
        self._rests = {submitter: until for submitter, until in self._rests.items() if until > steady}

    def rests_until(self, request: Request) -> float | None:
        return self._rests.get(request.submitter)

    def take(self, request: Request, look: Callable[[], Result]) -> Result | None:
        if request.is_too_costly:
            return None
        context, clock_reads = self.context, self.context.clock_reads
        with Tab(context, SLICE_STEPS) as tab:
            result = look()
        self.has_read_clock = context.clock_reads > clock_reads
        self._spent += tab.spent
        if context.overrun is None:
            return result
        request.is_too_costly = True
        self._rests[request.submitter] = self._now + tab.spent * REST_S_PER_STEP
        return None

    def needs(self, request: Request, slot: Slot, offer: Ad) -> Amounts | None:
        """What the job would take of the slot, if the two accept each other.

        A refusal holds for every slot that agrees on what was read, and so does the rounding of a request.
        """
        self.has_read_clock = False
        if request.refusals.of(offer):
            return None
        job, context, reads = request.job, self.context, set[str]()
        watched = Recorder(offer, reads)
        if not self.take(request, lambda: accepts(job, watched, context) and accepts(watched, job, context)):
            if not self.has_read_clock:
                request.refusals.note(offer, reads, True)
            return None
        if not slot.root.is_partitionable:
            return {"Cpus": offer.integer("Cpus")}
        amounts = request.roundings.of(offer) or self._round_requests(request, offer)
        return amounts if amounts is not None and has_room(offer, amounts) else None

    def _round_requests(self, request: Request, offer: Ad) -> Amounts | None:
        had_read_clock, reads = self.has_read_clock, {"machineresources"}
        watched, resources = Recorder(offer, reads), offer.text("MachineResources").split()
        amounts = self.take(request, lambda: rounded_requests(watched, resources, request.job, self.context))
        if amounts and not self.has_read_clock and isinstance(offer.lookup("machineresources"), str):
            request.roundings.note(offer, reads, amounts)
        self.has_read_clock |= had_read_clock
        return amounts

    def holds(self, constraint: Expr | None, ad: Scope) -> bool:
        return constraint is None or truth(constraint.evaluate(ad, None, self.context)) is True


def number(value: Value) -> float:
    return float(value) if isinstance(value, int | float) and value == value else 0.0
