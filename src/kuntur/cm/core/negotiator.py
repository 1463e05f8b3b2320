"""Choosing who gets which slot."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from kuntur.classad import Ad, Context, Expr, Value, accepts, evaluate
from kuntur.cm.core.requests import Request
from kuntur.cm.core.slots import Slot
from kuntur.model.pacing import REST_S_PER_STEP, SLICE_STEPS, Tab
from kuntur.model.resources import consumption

Result = TypeVar("Result")


@dataclass(frozen=True)
class Settings:
    name: str
    pre_job_rank: Expr | None = None
    post_job_rank: Expr | None = None
    interval_s: float = 60

    @property
    def job_attributes(self) -> set[str]:
        ranks = filter(None, (self.pre_job_rank, self.post_job_rank))
        return {name for rank in ranks for name in rank.references.target}


class Choice(NamedTuple):
    request: Request
    slot: Slot
    takes: dict[str, int]


class _Candidate(NamedTuple):
    standing: tuple[float, float, float, int]
    """The lowest is the best."""
    slot: Slot
    offer: Ad
    takes: dict[str, int]


def needs(job: Ad, slot: Slot, offer: Ad, context: Context) -> dict[str, int] | None:
    """What the job would take of the slot, if the two accept each other."""
    takes = consumption(offer, job, context) if slot.is_partitionable else {"Cpus": offer.integer("Cpus")}
    return (
        takes if takes is not None and accepts(job, offer, context) and accepts(offer, job, context) else None
    )


class Looks:
    """What holding requests against slots costs. One that runs out of steps makes its submitter rest."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.spent = 0
        self._now = 0.0
        self._rests: dict[str, float] = {}

    def begin_slice(self, steady: float) -> None:
        self.spent, self._now = 0, steady
        self._rests = {submitter: until for submitter, until in self._rests.items() if until > steady}

    def rests_until(self, request: Request) -> float | None:
        return self._rests.get(request.submitter)

    def take(self, request: Request, look: Callable[[], Result]) -> Result | None:
        if request.is_too_costly:
            return None
        with Tab(self.context, SLICE_STEPS) as tab:
            result = look()
        self.spent += tab.spent
        if self.context.overrun is None:
            return result
        request.is_too_costly = True
        self._rests[request.submitter] = self._now + tab.spent * REST_S_PER_STEP
        return None


class Round:
    """One pass over waiting shapes. Each slot goes to the submitter who then has the fewest cores.

    It yields None after each slot that it looks at, so that a long round can be paused. Slots and demand may
    change meanwhile, and whoever takes a choice must promise the slot before asking for the next.
    """

    def __init__(self, settings: Settings, looks: Looks, cpus_in_use: Counter[str]) -> None:
        self._settings, self._looks, self._cpus_in_use = settings, looks, cpus_in_use
        self.put_off: dict[Request, float] = {}
        """Those that were passed over, and when to try them again."""
        self._order = itertools.count()

    def choices(self, work: list[tuple[Request, list[Slot]]]) -> Iterator[Choice | None]:
        by_submitter: dict[str, list[tuple[Request, list[Slot]]]] = {}
        for request, slots in sorted(work, key=lambda item: (-item[0].priority, item[0].shape)):
            by_submitter.setdefault(request.submitter, []).append((request, slots))
        turns = [
            (self._cpus_in_use[name], next(self._order), self._serve(requests))
            for name, requests in by_submitter.items()
        ]
        heapq.heapify(turns)
        while turns:
            cpus, _, served = heapq.heappop(turns)
            for choice in served:
                yield choice
                if choice:
                    heapq.heappush(turns, (cpus + choice.takes.get("Cpus", 1), next(self._order), served))
                    break

    def _serve(self, requests: list[tuple[Request, list[Slot]]]) -> Iterator[Choice | None]:
        for request, slots in requests:
            if until := self._looks.rests_until(request):
                self.put_off[request] = until
                continue
            candidates: list[_Candidate] = []
            for slot in slots:
                if slot.offer is not None and slot.name not in request.shunned:
                    self._consider(request, slot, candidates)
                    yield None
            while candidates and request.unmet > 0:
                best = heapq.heappop(candidates)
                if best.offer is best.slot.offer:
                    yield Choice(request, best.slot, best.takes)
                self._consider(request, best.slot, candidates)

    def _consider(self, request: Request, slot: Slot, candidates: list[_Candidate]) -> None:
        if candidate := self._looks.take(request, lambda: self._candidate(request.job, slot)):
            heapq.heappush(candidates, candidate)

    def _candidate(self, job: Ad, slot: Slot) -> _Candidate | None:
        offer, context, settings = slot.offer, self._looks.context, self._settings
        if offer is None or (takes := needs(job, slot, offer, context)) is None:
            return None
        before, after = (
            _number(rank.evaluate(offer, job, context)) if rank else 0
            for rank in (settings.pre_job_rank, settings.post_job_rank)
        )
        standing = (-before, -_number(evaluate(job, "Rank", offer, context)), -after, next(self._order))
        return _Candidate(standing, slot, offer, takes)


def _number(value: Value) -> float:
    return float(value) if isinstance(value, int | float) and value == value else 0.0
