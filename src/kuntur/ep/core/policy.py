"""Suspending, retiring and evicting jobs, as the machine's owner wants."""

import math
from collections import Counter

from kuntur.ep.core import wishes
from kuntur.ep.core.actions import Log, Sense
from kuntur.ep.core.attempt import Claim, Stage
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.lifecycle import Lifecycle
from kuntur.ep.core.notes import Stopping
from kuntur.ep.core.running import Running
from kuntur.ep.core.spawning import failure_at
from kuntur.ep.core.turn import Turn
from kuntur.model.holds import HoldCode
from kuntur.model.posix import SIGKILL, kill_signal
from kuntur.protocol.claims import Evicted, Failed


class Policy:
    """Jobs are reviewed all together: when the machine or their usage changes, and each POLLING_INTERVAL.

    So one that starts costs nothing, and where there is no policy and none has to leave, nor does the rest.
    """

    def __init__(self, turn: Turn, claims: Claims, lifecycle: Lifecycle) -> None:
        self._turn, self._claims, self._lifecycle = turn, claims, lifecycle
        self._adverts = claims.adverts
        self._review_at = math.inf
        self._sense_at = -math.inf
        self._preemptions = Counter[str]()

    def retire(self, claim: Claim, reason: str) -> None:
        """Close the claim, and evict its job once its retirement is over."""
        claim.eviction = claim.eviction or reason
        self._claims.close(claim)
        self._turn.stir()

    @property
    def is_dormant(self) -> bool:
        """There is a policy, but there was no claim when it was last applied."""
        return self._turn.terms.watches_jobs and self._review_at == math.inf

    def tick(self) -> None:
        if self._turn.reached(self._review_at):
            self._turn.stir()

    def measured(self) -> None:
        if self._turn.terms.watches_jobs:
            self._turn.stir()

    def review(self) -> None:
        turn, adverts = self._turn, self._adverts
        watches = turn.terms.watches_jobs
        claims = [claim for claim in self._claims.by_id.values() if watches or adverts.must_leave(claim)]
        self._review_at = turn.steady + turn.terms.poll_s if claims else math.inf
        if claims and turn.terms.watches_owner and turn.steady >= self._sense_at:
            self._sense_at = turn.steady + turn.terms.poll_s / 2
            turn.actions.append(Sense())
        jobs = [adverts.running(claim) for claim in claims if claim.attempt]
        drained_in_s = self._drained_in_s(jobs)
        for running in jobs:
            if running.attempt.stopping:
                self._hasten(running)
            elif running.attempt.stage is not Stage.SENDING:
                self._judge(running, drained_in_s)
        turn.wake_at(self._review_at)

    def _drained_in_s(self, jobs: list[Running]) -> float:
        """No job need leave a draining machine before the one with the longest retirement."""
        if (draining := self._adverts.draining) is None:
            return math.inf
        promised = [each for each in jobs if not (each.claim.came_while_draining or each.attempt.stopping)]
        return max((each.retirement_s for each in promised), default=0.0) if draining.is_graceful else 0.0

    def _hasten(self, running: Running) -> None:
        attempt, draining = running.attempt, self._adverts.draining
        if (draining and draining.is_fast) or (running.claim.closed and running.holds("KILL")):
            self._lifecycle.evict(attempt, "KILL is true", SIGKILL)

    def _judge(self, running: Running, drained_in_s: float) -> None:
        claim, attempt = running.claim, running.attempt
        # A job that is about to start is let start, or a policy against it would spin through matches.
        is_judged = attempt.started_at is not None or running.ran_s >= self._turn.terms.poll_s
        wants_suspend, is_suspended = running.holds("WANT_SUSPEND"), attempt.suspended_by_owner
        may_preempt = is_judged and not claim.preempted and (is_suspended or not wants_suspend)
        if preempts := may_preempt and running.holds("PREEMPT"):
            claim.preempted = True
            conflict = f" ({claim.slot.conflict} went to a primary slot)" if claim.slot.conflict else ""
            claim.eviction = f"The owner's PREEMPT policy took back {claim.slot.name}{conflict}"
            self._claims.close(claim)
        if self._adverts.must_leave(claim) and self._evict_if_due(running, drained_in_s):
            return
        if not is_judged:
            return
        if not is_suspended or preempts:
            suspends = wants_suspend and running.holds("SUSPEND")
        else:
            suspends = "CONTINUE" in running.slot and not running.holds("CONTINUE")
        if suspends != is_suspended:
            what = "SUSPEND" if suspends else "PREEMPT" if preempts else "CONTINUE"
            self._turn.actions.append(Log(f"Job {attempt.id.job} on {claim.slot.name}: {what} is true"))
            self._lifecycle.suspend(attempt, suspends, by_owner=True)
        if preempts or suspends != is_suspended:
            self._adverts.running(claim)  # which notes when the new activity began

    def _evict_if_due(self, running: Running, drained_in_s: float) -> bool:
        turn, claim, draining = self._turn, running.claim, self._adverts.draining
        reason, left_s, counted = self._notice(running)
        if draining and drained_in_s < left_s:
            reason, left_s, counted = (
                f"{turn.terms.name} is being drained: {draining.reason}",
                drained_in_s,
                "",
            )
        vacate_s = 0.0 if draining and draining.is_fast else running.vacate_s(left_s)
        # The warning comes early enough for the end to fall at the end of the retirement.
        if left_s > vacate_s:
            self._review_at = min(self._review_at, turn.steady + max(1.0, left_s - vacate_s))
            return False
        is_held = claim.preempted and running.holds("WANT_HOLD")
        outcome = _hold(running) if is_held else Evicted(reason)
        signal = kill_signal(running.attempt.job, turn.context) if vacate_s else SIGKILL
        self._claims.close(claim)
        self._lifecycle.stop(running.attempt, Stopping(outcome, signal, not is_held, grace_s=vacate_s))
        if counted:
            self._preemptions.update(("JobPreemptions", counted))
            self._adverts.publish("preemptions", {**self._preemptions})
        return True

    def _notice(self, running: Running) -> tuple[str, float, str]:
        """Draining apart: why the job must leave, within how many seconds, and what counts such cases."""
        claim, promise = running.claim, running.claim.slot.promised
        if claim.eviction:
            return claim.eviction, running.retirement_s, ""
        if promise is None:
            return "", math.inf, ""
        went = f"{claim.slot.name} went to {promise.match.submitter}"
        if promise.rank > running.rank:
            return f"{went}, whose job the machine's RANK prefers", running.retirement_s, "JobRankPreemptions"
        return f"{went}, who has the better priority", running.retirement_s, "JobUserPrioPreemptions"


def _hold(running: Running) -> Failed:
    reason, subcode = running.value("WANT_HOLD_REASON"), wishes.number(running.value("WANT_HOLD_SUBCODE"))
    if not (isinstance(reason, str) and reason):
        reason = "The machine's WANT_HOLD policy is true of the job"
    fits = subcode is not None and abs(subcode) < 1 << 31
    return failure_at(running.attempt, reason, HoldCode.StartdHeldJob, int(subcode or 0) if fits else 0)
