"""Emptying a machine at an administrator's request."""

from kuntur.classad import Expr, ParseError, parse, truth
from kuntur.ep.core.actions import DrainEnded, Log
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.events import CancelDrain, Drain
from kuntur.ep.core.slot_ads import Draining
from kuntur.ep.core.terms import Attributes
from kuntur.ep.core.turn import Turn
from kuntur.model.errors import Refused


class Drains:
    def __init__(self, turn: Turn, claims: Claims) -> None:
        self._turn, self._claims, self._adverts = turn, claims, claims.adverts
        self._request: Drain | None = None
        self._history: Attributes = {}

    def begin(self, request: Drain) -> None:
        turn, adverts = self._turn, self._adverts
        if self._request:
            raise Refused(f"{turn.terms.name} is already draining: {self._request.reason}", 409)
        if request.start and request.how != "graceful":
            raise Refused("Only a graceful drain can have a START expression", 400)
        start, check = _parsed(request.start, "START"), _parsed(request.check, "check")
        if check:
            self.estimate()
            adverts.refresh()
            for slot in self._claims.slots:
                if truth(check.evaluate(adverts.whole(slot), None, turn.context)) is not True:
                    raise Refused(f"Not draining, since the check is not true of {slot.name}: {check}", 409)
        turn.actions.append(Log(f"Draining ({request.how}): {request.reason}"))
        self._request = request
        is_graceful = request.how == "graceful"
        start = (start or turn.terms.draining_start) if is_graceful else None
        adverts.draining = Draining(request.reason, is_graceful, request.how == "fast", start)
        self._history["LastDrainStartTime"] = int(turn.wall)
        now: Attributes = {"Draining": True, "DrainReason": request.reason, "DrainingRequestId": request.id}
        adverts.publish("drain", self._history | now)
        for claim in list(self._claims.by_id.values()):
            claim.came_while_draining = False
            self._claims.take_back(claim)

    def cancel(self, request: CancelDrain) -> None:
        if request.id and not (self._request and self._request.id == request.id):
            raise Refused(f"{self._turn.terms.name} is not draining for a request {request.id!r:.40}", 404)
        if self._request:
            self._turn.actions += Log("The drain was cancelled"), DrainEnded("resume")
            self._end()

    def advance(self) -> None:
        draining, request = self._adverts.draining, self._request
        if not (draining and request):
            return
        claims = list(self._claims.by_id.values())
        if draining.start and all(claim.came_while_draining for claim in claims):
            self._adverts.draining = draining = draining._replace(start=None)
            self._adverts.refresh()
            for claim in claims:
                self._claims.close(claim)
        if self._claims.by_id or draining.is_complete:
            return
        self._turn.actions.append(Log("Drained"))
        self._adverts.draining = draining._replace(is_complete=True)
        self._adverts.refresh()
        if request.then != "stay":
            self._turn.actions.append(DrainEnded(request.then))
        if request.then in ("resume", "reconfig"):
            self._end()

    def _end(self) -> None:
        self._request = self._adverts.draining = None
        self._history["LastDrainStopTime"] = int(self._turn.wall)
        self._adverts.publish("drain", {**self._history})

    def estimate(self) -> None:
        """When a drain that began now would end, and the core-seconds of work that it would throw away."""
        jobs = [self._adverts.running(claim) for claim in self._claims.by_id.values() if claim.attempt]
        estimates: Attributes = {}
        for how, left_s in (("Graceful", max((each.retirement_s for each in jobs), default=0)), ("Quick", 0)):
            ends = [(each, max(left_s, each.vacate_s(left_s))) for each in jobs]
            lost_s = sum(each.claim.slot.amounts["Cpus"] * (each.ran_s + end_s) for each, end_s in ends)
            done_at = self._turn.wall + max((end_s for _, end_s in ends), default=0)
            estimates[f"ExpectedMachine{how}DrainingBadput"] = int(min(lost_s, 1 << 62))
            estimates[f"ExpectedMachine{how}DrainingCompletion"] = int(min(done_at, 1 << 62))
        self._adverts.publish("estimates", estimates, is_urgent=False)


def _parsed(text: str | None, what: str) -> Expr | None:
    try:
        return parse(text, old=True) if text else None
    except ParseError as error:
        raise Refused(f"The drain's {what} is not a ClassAd expression: {error}", 400) from None
