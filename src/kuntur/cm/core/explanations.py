"""Keeping access points told of why their shapes wait."""

from collections.abc import Callable, Iterable

from kuntur.cm.core.looks import Looks
from kuntur.cm.core.proposals import Proposals
from kuntur.cm.core.reasons import Reasons
from kuntur.cm.core.requests import Request
from kuntur.model.alarms import Alarms
from kuntur.model.waits import Cause
from kuntur.protocol import Message, matching

AFTER_S = 0.05
AGAIN_AFTER_S = 5.0
RECHECK_S = 60.0

_PASSING = (
    Cause.DRAINING_FOR_ANOTHER,
    Cause.DRAINING_FOR_IT,
    Cause.PREEMPTING,
    Cause.GATHERING,
    Cause.TOO_FEW_FREE,
)
"""These end without anything happening to the request."""


class Explanations:
    def __init__(self, reasons: Callable[[Request], Reasons], proposals: Proposals, looks: Looks) -> None:
        self._reasons, self._proposals, self._looks = reasons, proposals, looks
        self.alarms: Alarms[Request] = Alarms()

    def later(self, requests: Iterable[Request], steady: float) -> None:
        for request in requests:
            if request.waiting > request.proposed or (request.waiting and self._proposals.deferred):
                self.alarms.set(request, steady + (AGAIN_AFTER_S if request.wait else AFTER_S))

    def now(self, requests: Iterable[Request], steady: float) -> None:
        self.later(requests, steady - AGAIN_AFTER_S)

    def tell(self, steady: float) -> list[tuple[int, Message]]:
        """A slice of those that are due."""
        sends: list[tuple[int, Message]] = []
        self._looks.begin_slice(steady)
        for request in self.alarms.take_due(steady):
            if not request.is_too_costly and (until := self._looks.rests_until(request)):
                self.alarms.set(request, until)
                continue
            old, request.wait = request.wait, self._reasons(request).brief(self._proposals.deferred)
            if old is None or old.text != request.wait.text:
                sends.append(
                    (request.access_point.link, matching.Unmatched({request.shape: request.wait.text}))
                )
            if request.wait.cause in _PASSING:
                self.alarms.set(request, steady + RECHECK_S)
            if self._looks.is_slice_over:
                break
        return sends
