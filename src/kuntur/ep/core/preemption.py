"""Matches that must wait for other claims to make way."""

from kuntur.classad import ad_from_wire
from kuntur.ep.core.attempt import Claim
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.running import rank_of
from kuntur.ep.core.slots import Promise, Slot
from kuntur.ep.core.turn import Turn
from kuntur.protocol.matching import Match


class Preemptions:
    """A promise keeps for its match what is free of the slot, and what each victim gives up."""

    def __init__(self, turn: Turn, claims: Claims) -> None:
        self._turn, self._claims, self._adverts = turn, claims, claims.adverts
        self._promises: dict[int, Promise] = {}

    def consider(self, match: Match) -> None:
        claims = self._claims
        victims = [claims.by_id[each] for each in dict.fromkeys(match.preempts) if each in claims.by_id]
        if not victims:
            claims.consider(match)
            return
        promise = self._promise(match, victims)
        if promise is None:
            self._adverts.refused.append(match.id)
            return
        self._promises[match.id] = promise
        promise.root.promises.append(promise)
        self._adverts.deferred.append(match.id)
        self._adverts.changed(promise.root)
        self._turn.stir()
        for victim in victims:
            victim.slot.promised = promise
            self._adverts.changed(victim.slot)
            claims.take_back(victim)

    def _promise(self, match: Match, victims: list[Claim]) -> Promise | None:
        root, leaving = self._claims.slots.by_name.get(match.slot), [victim.slot for victim in victims]
        if root is None or self._adverts.draining or match.id in self._promises:
            return None
        if any((slot.parent or slot) is not root or slot.promised for slot in leaving):
            return None
        if (stock := self._claims.allot(root, match, leaving)) is None:
            return None
        rank = rank_of(self._adverts.ad_of(root), ad_from_wire(match.job), self._turn.context)
        if any(rank < (self._adverts.running(each).rank if each.attempt else each.rank) for each in victims):
            return None
        return Promise(match, rank, root, stock, leaving)

    def advance(self) -> None:
        """Decide the matches whose victims have all left, and those that can no longer be met."""
        for promise in list(self._promises.values()):
            if self._adverts.closing or self._adverts.draining:
                self.withdraw(promise.match.id)
            elif not promise.leaving:
                self._forget(promise)
                self._claims.consider(promise.match)

    def withdraw(self, match: int) -> None:
        """A victim that has not yet been warned carries on."""
        if promise := self._promises.get(match):
            self._forget(promise)
            self._adverts.refused.append(match)

    def withdraw_all(self) -> None:
        for match in list(self._promises):
            self.withdraw(match)

    def _forget(self, promise: Promise) -> None:
        del self._promises[promise.match.id]
        promise.root.promises.remove(promise)
        changed: list[Slot] = [promise.root, *promise.leaving]
        for slot in changed:
            slot.promised = None
            if self._claims.slots.by_name.get(slot.name) is slot:  # or the layout has changed
                self._adverts.changed(slot)

    def check(self) -> None:
        roots = self._claims.slots.roots.values()
        assert {each for root in roots for each in root.promises} == set(self._promises.values())
        for promise in self._promises.values():
            assert promise.leaving and all(
                slot.taken and slot.promised is promise for slot in promise.leaving
            )
        for root in (root for root in roots if root.partitionable and root.promises):
            first, *others = (promise.outstanding() for promise in root.promises)
            assert not first.plus(others).beyond(root.left)
