"""Taking claims back at the end of their jobs, when the slot would go to somebody else if it were free."""

from bisect import bisect_left
from collections.abc import Generator, Iterator

from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.requests import Request
from kuntur.cm.core.shares import Charge, Standing
from kuntur.cm.core.slots import Slot


class Recalls:
    """One look at all the claims that have not been recalled yet."""

    def __init__(self, negotiator: Negotiator) -> None:
        self._negotiator, self._shares = negotiator, negotiator.shares
        self._line: list[Standing] | None = None
        self._first_taker: dict[Slot, tuple[int, bool]] = {}
        """By root: how far down the line it has been offered, and whether the last one there wants it."""

    def due(self) -> Iterator[Slot | None]:
        """None is a place to pause."""
        for submitter, held in list(self._negotiator.holdings.items()):
            verdicts: dict[Charge, tuple[bool, int, list[Request]]] = {}
            for slot in list(held):
                if (charge := slot.charge) is None or charge.submitter != submitter:
                    continue
                if charge not in verdicts:
                    verdicts[charge] = self._judge(charge)
                    yield None
                is_excess, ahead, unblocked = verdicts[charge]
                if is_excess or unblocked or (ahead and (yield from self._is_wanted(slot.root, ahead))):
                    yield slot

    def _judge(self, charge: Charge) -> tuple[bool, int, list[Request]]:
        """Without that slot: whether a cap would refuse it, how many would stand ahead, and who of them would
        have the room under a cap that they wait for."""
        negotiator, shares = self._negotiator, self._shares
        has_rivals = len(negotiator.queues) > (charge.submitter in negotiator.queues)
        if has_rivals and self._line is None:
            self._line = sorted(map(shares.standing, negotiator.queues))
        with shares.without([charge]):
            standing = shares.standing(charge.submitter)
            is_excess = shares.obstacle(charge) is not None
            unblocked = [
                request
                for request, cap in negotiator.capped.items()
                if request.submitter != charge.submitter
                and negotiator.obstacle(request, cap.charge) is None
                and shares.standing(request.submitter) < standing
            ]
        return is_excess, bisect_left(self._line, standing) if has_rivals and self._line else 0, unblocked

    def _is_wanted(self, root: Slot, ahead: int) -> Generator[None, None, bool]:
        """Whether one of the first so many in the line has a job that could run there."""
        assert self._line
        negotiator = self._negotiator
        offered, is_wanted = self._first_taker.get(root, (0, False))
        empty = root.when_empty()
        while offered < ahead and not is_wanted:
            for request in list(negotiator.queue(self._line[offered][3])):
                if request.unmet > 0 and not request.suits_no_slot and request not in negotiator.capped:
                    if is_wanted := negotiator.looks.needs(request, root, empty) is not None:
                        break
                    yield None
            offered += 1
        self._first_taker[root] = offered, is_wanted
        return is_wanted and offered <= ahead
