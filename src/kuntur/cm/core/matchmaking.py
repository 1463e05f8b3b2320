"""The work that follows from events: rounds for free slots, and reviews of the claimed ones."""

import itertools
import math
from collections.abc import Iterable, Iterator

from kuntur.cm.core import draining, preemption
from kuntur.cm.core.books import Books
from kuntur.cm.core.gangs import Gangs
from kuntur.cm.core.looks import Looks
from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.proposals import Proposals
from kuntur.cm.core.recalls import Recalls
from kuntur.cm.core.requests import Request
from kuntur.cm.core.round import Choices, Round
from kuntur.cm.core.slots import Pool, Slot
from kuntur.model.alarms import Alarms
from kuntur.protocol import Message, matching

CLOCK_RETRY_S = 2.0
"""How soon a shape is tried again if a match read the time, unless NEGOTIATOR_INTERVAL is less."""
REVIEW_GAP_S = 0.1
REVIEW_REST_S_PER_LOOK = 0.0002
"""A long review rests several times as long as it took."""
REVIEW_LATE_S = 1.0
"""A review waits so long for the rounds to let up, and then for one to end."""


class Matchmaking:
    def __init__(self, pool: Pool, books: Books, proposals: Proposals, looks: Looks) -> None:
        self._pool, self._books, self._proposals, self._looks = pool, books, proposals, looks
        self.steady = 0.0
        self.interval_s = 60.0
        self.fresh: dict[Request, None] = {}
        """Those that have not been held against all free slots."""
        self.retries: Alarms[Request] = Alarms()
        self.unexplained: dict[Request, None] = {}
        """Those whose reason to wait may have changed."""
        self.sends: list[tuple[int, Message]] = []
        self._round: Iterator[None] | None = None
        self._review: Iterator[None] | None = None
        self._review_at, self._rested_at = math.inf, -math.inf

    @property
    def is_matching(self) -> bool:
        return bool(self._round or self.fresh or self._pool.fresh)

    @property
    def due(self) -> float | None:
        if self.is_matching or self._review:
            return self.steady
        due = min(self._review_at, self.retries.next_due() or math.inf)
        return None if due == math.inf else due

    def abandon(self) -> None:
        """The negotiators have been replaced."""
        self._round = self._review = None

    def review_soon(self, after_s: float = 0.0) -> None:
        self._review_at = min(self._review_at, max(self.steady + after_s, self._rested_at))

    def work(self) -> None:
        """One slice."""
        for request in self.retries.take_due(self.steady):
            request.shunned = {name: until for name, until in request.shunned.items() if until > self.steady}
            self.fresh[request] = None
            if request.shunned:
                self.retries.set(request, min(request.shunned.values()))
        if self._round is None:
            if self._books.has_more_room:
                self._books.has_more_room = False
                for negotiator in self._books.negotiators.values():
                    self.fresh.update(dict.fromkeys(negotiator.freed()))
            if self.is_matching:
                self._round = self._match()
        self._round = self._advance(self._round)
        may_wait = self.steady < self._review_at + REVIEW_LATE_S
        if not self._review and (self._round or (self.is_matching and may_wait)):
            return
        if self._review is None and self.steady >= self._review_at:
            self._review_at, self._review = math.inf, self._review_all()
        self._review = self._advance(self._review)

    def _advance(self, work: Iterator[None] | None) -> Iterator[None] | None:
        self._looks.begin_slice(self.steady)
        for _ in work or ():
            self._looks.count += 1
            if self._looks.is_slice_over:
                return work
        return None

    def _match(self) -> Iterator[None]:
        fresh, slots, negotiators = self.fresh, list(self._pool.fresh), self._books.negotiators.values()
        self.fresh, self._pool.fresh = {}, {}
        for negotiator in negotiators:
            soon = self.steady + min(CLOCK_RETRY_S, self.interval_s)
            for request in fresh:
                if request.waiting and negotiator.admit(request):
                    self.retries.set(request, soon)
            for slot in filter(negotiator.drains.__contains__, slots):
                draining.update_due(negotiator.drains[slot], self.steady)
            if negotiator.gangs:
                yield from self._serve_gangs(negotiator, takes_leftovers=False)
            turn = Round(negotiator, fresh, slots)
            yield from self._propose(negotiator, turn.choices())
            if negotiator.gangs and self._pool.free:
                yield from self._serve_gangs(negotiator, takes_leftovers=True)
            for request, at in (dict.fromkeys(turn.timed, soon) | turn.put_off).items():
                if request.unmet > 0:
                    self.retries.set(request, at)
            self.unexplained.update(turn.held_back)
        self.unexplained.update(fresh)
        if any(request.unmet > 0 for request in fresh):
            self.review_soon()

    def _propose(self, negotiator: Negotiator, choices: Choices) -> Iterator[None]:
        for choice in choices:
            if choice:
                self.sends.append((choice.slot.link, self._proposals.make(negotiator, choice, self.steady)))
                for each in self._books.negotiators.values():
                    drain = each.drain_for(choice.request)
                    # If the job has found room elsewhere, the next of its shape takes over what was drained.
                    if drain and (drain.slot is choice.slot or choice.request.unmet <= 0):
                        self._books.has_more_room |= each.end_drain(choice.request)
            yield None

    def _serve_gangs(self, negotiator: Negotiator, takes_leftovers: bool) -> Iterator[None]:
        gangs = Gangs(negotiator, self._proposals)
        for sends in gangs.serve(takes_leftovers):
            self.sends += sends
            yield None
        self._send_recalls(gangs.in_the_way(), overrides_worklife=True)
        self.sends += [(slot.link, matching.Recall([slot.claim], evicts=True)) for slot in gangs.outranked()]
        self.unexplained.update(dict.fromkeys(each for each in gangs.changed if each.waiting))
        self._books.has_more_room |= bool(gangs.changed)

    def _review_all(self) -> Iterator[None]:
        looks = 0
        for negotiator in self._books.negotiators.values():
            if negotiator.gangs:
                negotiator.surveys += 1  # an owner may have left a machine that a parallel job lacked
                yield from self._serve_gangs(negotiator, takes_leftovers=False)
            for _ in itertools.chain(
                self._drain(negotiator), self._recall(negotiator), self._preempt(negotiator)
            ):
                looks += 1
                yield None
            # Priorities drift, waits lengthen and expressions may read the time.
            if negotiator.shares.tree.root.load and any(each.unmet > 0 for each in negotiator.runtimes):
                drain_s = negotiator.settings.drain_after_s if draining.may_begin(negotiator) else math.inf
                self.review_soon(min(self.interval_s, max(1.0, drain_s)))
        self._rested_at = self.steady + max(REVIEW_GAP_S, looks * REVIEW_REST_S_PER_LOOK)
        self._review_at = max(self._review_at, self._rested_at)

    def _drain(self, negotiator: Negotiator) -> Iterator[None]:
        for drain in list(negotiator.drains.values()):
            if not (drain.request.parts or draining.is_of_use(negotiator, drain)):
                self._books.has_more_room |= negotiator.end_drain(drain.request)
                self.unexplained[drain.request] = None
        for begun in draining.plan(negotiator):
            if begun:
                self.unexplained[begun.request] = self.fresh[begun.request] = None
                negotiator.capped.pop(begun.request, None)
                self._send_recalls(begun.slot.parts, overrides_worklife=True)
            yield None

    def _recall(self, negotiator: Negotiator) -> Iterator[None]:
        due = []
        for slot in Recalls(negotiator).due():
            if slot:
                due.append(slot)
            else:
                yield None
        self._send_recalls(due)

    def _preempt(self, negotiator: Negotiator) -> Iterator[None]:
        if preemption.is_possible(negotiator):
            turn = preemption.Preemption(negotiator)
            yield from self._propose(negotiator, turn.choices())
            self._send_recalls(turn.shielded, overrides_worklife=True)

    def _send_recalls(self, slots: Iterable[Slot], overrides_worklife: bool = False) -> None:
        by_link: dict[int, list[str]] = {}
        for slot in slots:
            if slot.charge:
                by_link.setdefault(slot.link, []).append(slot.claim)
                self._books.negotiators[slot.charge.negotiator].let_go(slot, slot.charge.submitter)
        self.sends += [
            (link, matching.Recall(claims, overrides_worklife)) for link, claims in by_link.items()
        ]
