"""Taking claims back at the end of their jobs, when the slot would go to somebody else if it were free."""

from bisect import bisect_left
from collections.abc import Generator, Iterator
from functools import cached_property

from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.requests import Request
from kuntur.cm.core.shares import Charge, Standing
from kuntur.cm.core.slots import Slot
from kuntur.model.waits import Cause

CLAIMS_PER_PAUSE = 32


class Recalls:
    """One look at all the claims that have not been recalled yet."""

    def __init__(self, negotiator: Negotiator) -> None:
        self._negotiator, self._shares = negotiator, negotiator.shares
        self._first_taker: dict[Slot, tuple[int, bool]] = {}
        """By root: how far down the line it has been offered, and whether the last one there wants it."""

    def due(self) -> Iterator[Slot | None]:
        """None is a place to pause."""
        for submitter, held in list(self._negotiator.holdings.items()):
            verdicts: dict[Charge, tuple[bool, int]] = {}
            for count, slot in enumerate(list(held)):
                if count % CLAIMS_PER_PAUSE == 0:
                    yield None
                if (charge := slot.charge) is None or charge.submitter != submitter:
                    continue
                is_due, ahead = verdicts.get(charge) or verdicts.setdefault(charge, self._judge(charge))
                if is_due or (ahead and (yield from self._is_wanted(slot.root, ahead))):
                    yield slot

    @cached_property
    def _line(self) -> list[Standing]:
        return sorted(map(self._shares.standing, self._negotiator.queues))

    @cached_property
    def _capped(self) -> dict[tuple[Cause, object], dict[Charge, Request]]:
        """By the quota or limit that stops them: one request for each charge."""
        capped: dict[tuple[Cause, object], dict[Charge, Request]] = {}
        for request, (charge, wait, _) in self._negotiator.capped.items():
            name = wait.facts.get("group") or wait.facts.get("limit")
            capped.setdefault((wait.cause, name), {})[charge] = request
        return capped

    def _judge(self, charge: Charge) -> tuple[bool, int]:
        """Without that slot: whether the room under some cap would not go back to it, and how many would
        stand ahead of its submitter."""
        negotiator, shares = self._negotiator, self._shares
        has_rivals = len(negotiator.queues) > (charge.submitter in negotiator.queues)
        line = self._line if has_rivals else []
        caps = [(Cause.QUOTA, group.name) for group in shares.account(charge.submitter).group.lineage()]
        caps += [(Cause.CONCURRENCY_LIMIT, name) for name, _ in charge.limits]
        rivals = [each for cap in caps for each in self._capped.get(cap, {}).items()]
        negotiator.looks.count += 1 + len(rivals)
        with shares.without([charge]):
            standing = shares.standing(charge.submitter)
            is_due = shares.obstacle(charge) is not None or any(
                shares.standing(wanted.submitter) < standing and negotiator.obstacle(request, wanted) is None
                for wanted, request in rivals
                if wanted.submitter != charge.submitter
            )
        return is_due, bisect_left(line, standing)

    def _is_wanted(self, root: Slot, ahead: int) -> Generator[None, None, bool]:
        """Whether one of the first so many in the line has a job that could run there."""
        negotiator = self._negotiator
        offered, is_wanted = self._first_taker.get(root, (0, False))
        empty = root.when_empty() if offered < ahead and not is_wanted else root.ad
        while offered < ahead and not is_wanted:
            for request in list(negotiator.queue(self._line[offered][3])):
                if request.unmet > 0 and not request.suits_no_slot and request not in negotiator.capped:
                    if is_wanted := negotiator.looks.needs(request, root, empty) is not None:
                        break
                    yield None
            offered += 1
        self._first_taker[root] = offered, is_wanted
        return is_wanted and offered <= ahead
