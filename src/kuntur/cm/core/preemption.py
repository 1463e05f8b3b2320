"""Taking a running job's slot, for a job that the machine ranks higher or a submitter who is owed it."""

import heapq
from collections import Counter
from typing import NamedTuple

from kuntur.classad import Ad, Stored, evaluate, truth
from kuntur.cm.core.looks import number
from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.requests import Choice, Request
from kuntur.cm.core.round import Choices, Ranks, in_turn, ranks_of
from kuntur.cm.core.slots import Amounts, Slot
from kuntur.model import parallel

_BUSY = ("Busy", "Suspended")


class _Victim(NamedTuple):
    """The lowest goes first."""

    is_for_priority: bool
    reluctance: float
    number: int
    slot: Slot


_Option = tuple[Ranks, _Victim, Choice]


def is_possible(negotiator: Negotiator) -> bool:
    settings = negotiator.settings
    return settings.considers_preemption and bool(settings.preemption_requirements or negotiator.pool.ranking)


class Preemption:
    """One pass over the jobs that have found no free slot."""

    def __init__(self, negotiator: Negotiator) -> None:
        self._negotiator, self._settings = negotiator, negotiator.settings
        self._shares, self._looks = negotiator.shares, negotiator.looks
        roots = negotiator.roots if self._settings.preemption_requirements else negotiator.pool.ranking
        self._roots = [root for root in roots if root in negotiator.roots and (root.parts or root.charge)]
        self.shielded: dict[Slot, None] = {}
        """Claims that only their retirement time saved. They should get no further job."""

    def choices(self) -> Choices:
        return in_turn(self._shares, self._negotiator.queues if self._roots else (), self._serve)

    def _serve(self, submitter: str) -> Choices:
        for request in list(self._negotiator.queue(submitter)):
            options = []
            for root in self._roots:
                if not self._is_eager(request):
                    break
                if option := self._option(request, root):
                    options.append(option)
                yield None
            heapq.heapify(options)
            while options and self._is_eager(request):
                root = heapq.heappop(options)[2].slot
                if option := self._option(request, root):  # since things may have changed
                    yield option[2]
                    if option := self._option(request, root):
                        heapq.heappush(options, option)

    def _is_eager(self, request: Request) -> bool:
        is_served = request in self._negotiator.runtimes and not self._looks.rests_until(request)
        return is_served and request.unmet > 0 and not request.suits_no_slot

    def _option(self, request: Request, root: Slot) -> _Option | None:
        is_closed = root.is_partitionable and root.ad.lookup("state") != "Unclaimed"
        if is_closed or root.name in request.shunned:
            return None
        running = [each for each in root.parts or [root] if each.charge and not each.is_doomed]
        victims = sorted(filter(None, (self._victim(request, each) for each in running)))
        for victim in victims:
            if option := self._instead_of([victim], request, victim.slot.ad, {}):
                return option
        if not (self._settings.preempts_several and root.is_partitionable):
            return None
        room = Counter(root.left)
        for count, victim in enumerate(victims, 1):
            room.update(victim.slot.amounts)
            offer = root.with_devices_of([each.slot for each in victims[:count]], Ad(room, root.ad))
            if not request.exceeds(room) and (
                option := self._instead_of(victims[:count], request, offer, room)
            ):
                return option
        return None

    def _instead_of(
        self, victims: list[_Victim], request: Request, offer: Ad, room: Amounts
    ) -> _Option | None:
        negotiator, shares, root = self._negotiator, self._shares, victims[0].slot.root
        takes = self._looks.needs(request, root, offer)
        ranks = self._looks.take(request, lambda: ranks_of(negotiator, request.job, offer)) if takes else None
        if takes is None or ranks is None:
            return None
        charge = negotiator.charge_for(request, root, offer, takes)
        charges = [victim.slot.charge for victim in victims if victim.slot.charge]
        losers = [
            each.submitter for each, victim in zip(charges, victims, strict=True) if victim.is_for_priority
        ]
        with shares.without(charges):
            standing = shares.standing(request.submitter)
            if negotiator.obstacle(request, charge) or any(
                shares.standing(each) < standing for each in losers
            ):
                return None
        slots = tuple(victim.slot for victim in victims)
        if shielded := [slot for slot in slots if self._is_shielded(slot)]:
            self.shielded.update(dict.fromkeys(shielded))
            return None
        of_the_free = {name: max(0, takes.get(name, 0) - (room[name] - root.left[name])) for name in room}
        return ranks, max(victims), Choice(request, root, of_the_free, charge, victims=slots)

    def _is_shielded(self, slot: Slot) -> bool:
        left_s = number(slot.ad.evaluate("RetirementTimeRemaining", None, self._looks.context))
        return left_s > 0 and not self._settings.preempts_early

    def _victim(self, request: Request, slot: Slot) -> _Victim | None:
        if slot.ad.lookup("state") != "Claimed" or slot.ad.lookup("activity") not in _BUSY:
            return None
        if parallel.PLACEMENT in slot.ad:  # all its job's other nodes would go with it
            return None
        assert slot.charge
        shares, names = self._shares, (request.submitter, slot.charge.submitter)
        ours, theirs = (shares.account(name).priority(shares.now) for name in names)
        if ours >= theirs and slot.root not in self._negotiator.pool.ranking:
            return None
        return self._looks.take(request, lambda: self._grounds(request, slot, names, ours < theirs))

    def _grounds(
        self, request: Request, slot: Slot, names: tuple[str, str], is_better: bool
    ) -> _Victim | None:
        settings, context = self._settings, self._looks.context
        gain = number(evaluate(slot.ad, "Rank", request.job, context)) - slot.ad.real("CurrentRank")
        if gain < 0 or (gain == 0 and not (is_better and settings.preemption_requirements)):
            return None
        job, ad = (
            Ad(self._facts("Submitter", names[0]), request.job),
            Ad(self._facts("Remote", names[1]), slot.ad),
        )
        if gain == 0:
            assert settings.preemption_requirements
            if not truth(settings.preemption_requirements.evaluate(ad, job, context)):
                return None
        eagerness = (
            number(settings.preemption_rank.evaluate(ad, job, context)) if settings.preemption_rank else 0
        )
        return _Victim(gain == 0, -eagerness, slot.number, slot)

    def _facts(self, side: str, submitter: str) -> dict[str, Stored]:
        """The attributes that exist only for PREEMPTION_REQUIREMENTS and PREEMPTION_RANK."""
        account = self._shares.account(submitter)
        group = account.group
        facts: dict[str, Stored] = {
            "UserPrio": account.priority(self._shares.now),
            "UserResourcesInUse": account.load,
            "UserFloor": account.record.floor or 0,
        }
        if self._settings.groups:
            facts |= {"Group": group.name, "GroupQuota": group.quota, "GroupResourcesInUse": group.own_load}
        if self._settings.groups and side == "Submitter":  # a claim has these in its terms
            negotiating = self._shares.tree.negotiating(group)
            facts |= {"Autoregroup": negotiating is not group, "NegotiatingGroup": negotiating.name}
        return {side + name: value for name, value in facts.items()}
