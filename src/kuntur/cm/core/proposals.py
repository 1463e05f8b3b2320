"""Matches that have been made, and that the machine or the access point has not answered yet."""

import itertools

from kuntur.cm.core.books import Books
from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.requests import Choice, Proposal, Request
from kuntur.cm.core.slots import Pool
from kuntur.model.alarms import Alarms
from kuntur.protocol import matching

PATIENCE_S = 60.0


class Proposals:
    def __init__(self, pool: Pool, books: Books, first_id: int) -> None:
        self._pool, self._books = pool, books
        self._ids = itertools.count(first_id)
        self.by_id: dict[int, Proposal] = {}
        self.deferred: dict[Proposal, None] = {}
        """Those whose victims are on their way out, which may take as long as their retirement."""
        self.expiries: Alarms[Proposal] = Alarms()

    def under_way(self) -> list[Choice]:
        """Those that the machine has not answered."""
        return [each.choice for each in self.by_id.values() if each.id in each.choice.slot.promised]

    def make(self, negotiator: Negotiator, choice: Choice, steady: float) -> matching.Match:
        request, slot, asker = choice.request, choice.slot, choice.request.access_point
        proposal = Proposal(next(self._ids), choice)
        match = matching.Match(
            proposal.id, slot.name, asker.name, asker.address, request.submitter, request.wire
        )
        match.terms, match.is_for_one_job = negotiator.terms(choice), choice.fills_a_gap
        self.by_id[proposal.id] = proposal
        self.expiries.set(proposal, steady + PATIENCE_S)
        request.proposed += 1
        request.since = steady
        slot.promised[proposal.id] = choice.takes
        slot.taken.update(choice.takes)
        self._pool.reckon(slot, is_news=False)
        self._books.promise(choice, 1)
        for victim in choice.victims:
            match.preempts.append(victim.claim)
            self._books.doom(victim, True)
        return match

    def defer(self, proposal: Proposal) -> None:
        """The machine's ads now leave out what it keeps for the match."""
        slot = proposal.choice.slot
        if proposal.id in slot.promised:
            slot.taken.subtract(slot.promised[proposal.id])
            slot.promised[proposal.id] = {}
            self.deferred[proposal] = None
            self.expiries.cancel(proposal)

    def answered(self, proposal: Proposal, steady: float) -> None:
        """By the machine, or never. Its slot must then be reckoned."""
        choice = proposal.choice
        if (takes := choice.slot.promised.pop(proposal.id, None)) is not None:
            choice.slot.taken.subtract(takes)
            self._books.promise(choice, -1)
            for victim in choice.victims:
                self._books.doom(victim, False)
        self.deferred.pop(proposal, None)
        self.expiries.set(proposal, steady + PATIENCE_S)
        self._forget_if_done(proposal)

    def settle(self, proposal: Proposal) -> Request:
        """The request no longer counts on the match. The slot stays promised until its machine answers."""
        if not proposal.is_settled:
            proposal.is_settled = True
            proposal.choice.request.proposed -= 1
        self._forget_if_done(proposal)
        return proposal.choice.request

    def _forget_if_done(self, proposal: Proposal) -> None:
        if proposal.is_settled and proposal.id not in proposal.choice.slot.promised:
            self.by_id.pop(proposal.id, None)
            self.expiries.cancel(proposal)
