"""Saying why a shape has no slot."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from kuntur.classad import Ad, Context, Expr, accepts, truth
from kuntur.cm.core import gangs
from kuntur.cm.core.looks import Looks
from kuntur.cm.core.negotiator import Drain, Negotiator
from kuntur.cm.core.requests import Proposal, Request
from kuntur.cm.core.slots import Pool, Slot
from kuntur.model.pacing import SLICE_STEPS
from kuntur.model.waits import Cause, Wait

_UNITS = {"Memory": " MB", "Disk": " KB"}


class Reasons:
    """Each slot is judged as if it were empty, so that being busy is told apart from being unsuitable."""

    def __init__(
        self, request: Request, negotiators: Iterable[Negotiator], pool: Pool, looks: Looks, steady: float
    ) -> None:
        self._request, self._pool, self._looks, self._steady = request, pool, looks, steady
        self._negotiators = [each for each in negotiators if request in each.runtimes]

    def brief(self, deferred: Iterable[Proposal]) -> Wait:
        """Only what seldom changes, and takes no count of the pool to find."""
        request = self._request
        if not self._pool.roots:
            return Wait(Cause.NO_SLOTS, "the pool has no slots", {})
        wait = self._policy(deferred) or self._of_slots()
        if request.parts and wait.cause in (Cause.BUSY, Cause.DRAINING_FOR_IT, Cause.DRAINING_FOR_ANOTHER):
            wait = gangs.wait_of(self._negotiators[0], request)
        if request.is_too_costly:
            text = f"holding it against one slot takes more than {SLICE_STEPS:,} steps of evaluation"
            text += ", so it is not matched: simplify its Requirements and Rank"
            return Wait(Cause.TOO_COSTLY, text, {"steps": SLICE_STEPS})
        return wait

    def in_full(self, deferred: Iterable[Proposal]) -> Wait:
        """For a shape whose slots are all busy, also how many they are and who goes first."""
        wait, request = self.brief(deferred), self._request
        suitable = list(self._suitable()) if wait.cause is Cause.BUSY else []
        if not suitable:
            return wait
        negotiator = next(each for each in self._negotiators if suitable[0] in each.roots)
        shares, queue = negotiator.shares, negotiator.queue(request.submitter)
        standing, account = shares.standing(request.submitter), shares.account(request.submitter)
        ahead = [
            name
            for *_, name in sorted(
                each for each in map(shares.standing, negotiator.queues) if each < standing
            )
            if any(each.unmet > 0 and not each.suits_no_slot for each in negotiator.queue(name))
        ]
        facts: dict[str, str | float] = {
            "suitable": len(suitable),
            "slots": len(self._pool.roots),
            "own_jobs_ahead": sum(each.waiting for each in queue[: queue.index(request)]),
            "in_use": account.claimed,
            "priority": account.priority(shares.now),
        }
        text = f"{wait.text} ({len(suitable)} of {len(self._pool.roots)} would)"
        if not ahead:
            return Wait(Cause.BUSY, text, facts)
        who = ahead[0] + (f" and {len(ahead) - 1} more are" if ahead[1:] else " is")
        facts |= {"submitters_ahead": len(ahead), "first": ahead[0]}
        return Wait(Cause.OTHERS_OWED, f"{text}, and {who} owed the next one first", facts)

    def _policy(self, deferred: Iterable[Proposal]) -> Wait | None:
        request = self._request
        for name in (each.choice.slot.name for each in deferred if each.choice.request is request):
            text = f"it preempts a job on {name}, which has not left yet"
            return Wait(Cause.PREEMPTING, text, {"slot": name})
        for negotiator in self._negotiators:
            if drain := negotiator.drain_for(request):
                text = f"{drain.slot.name} is draining to make room for it"
                return Wait(Cause.DRAINING_FOR_IT, text, self._facts_of(drain))
            if cap := negotiator.capped.get(request):
                return negotiator.obstacle(request, cap.charge) or cap.wait
            for drain in filter(self._has_room, negotiator.drains.values()):
                text = f"{drain.slot.name} has room, but is draining for a larger job of"
                text += f" {drain.request.submitter}, and this job might not end in time"
                return Wait(Cause.DRAINING_FOR_ANOTHER, text, self._facts_of(drain))
        return None

    def _has_room(self, drain: Drain) -> bool:
        request, slot = self._request, drain.slot
        if slot.offer is None or request.exceeds(slot.left):
            return False
        return self._looks.needs(request, slot, slot.offer) is not None

    def _facts_of(self, drain: Drain) -> dict[str, str | float]:
        ready_in_s = max(0.0, drain.due_at - self._steady) if drain.due_at < math.inf else 0.0
        return {"slot": drain.slot.name, "submitter": drain.request.submitter, "ready_in_s": ready_in_s}

    def _roots(self) -> Iterator[Slot]:
        for place, negotiator in enumerate(self._negotiators):
            earlier = self._negotiators[:place]
            yield from (root for root in negotiator.roots if not any(root in each.roots for each in earlier))

    def _suitable(self) -> Iterator[Slot]:
        for root in self._roots():
            self._looks.count += 1
            if self._looks.needs(self._request, root, root.when_empty()) is not None:
                yield root

    def _of_slots(self) -> Wait:
        request, turned_down = self._request, None
        for root in self._suitable():
            if root.name not in request.shunned:
                return Wait(Cause.BUSY, "every slot that suits it is busy", {})
            turned_down = turned_down or root.name
        if turned_down:
            text = "its Requirements must also hold of the part of a slot that it asks for"
            text = f"{turned_down} matches, but then turns it down: {text}"
            return Wait(Cause.TURNED_DOWN, text, {"slot": turned_down})
        if not self._negotiators:
            text = (
                "NEGOTIATOR_JOB_CONSTRAINT or NEGOTIATOR_SUBMITTER_CONSTRAINT keeps it from every negotiator"
            )
            return Wait(Cause.NO_NEGOTIATOR, text, {})
        job, context, ads = request.job, self._looks.context, [root.when_empty() for root in self._roots()]
        if not ads:
            text = "NEGOTIATOR_SLOT_CONSTRAINT leaves no slot to a negotiator that takes it"
            return Wait(Cause.NO_NEGOTIATOR, text, {})
        if request.is_too_costly:
            return Wait(Cause.TOO_COSTLY, "", {})
        return _too_large(job, ads, context) or _unmet_clause(job, ads, context) or _mixed(job, ads, context)


def _too_large(job: Ad, ads: list[Ad], context: Context) -> Wait | None:
    for resource in dict.fromkeys(name for ad in ads for name in ad.text("MachineResources").split()):
        wanted = job.evaluate(f"Request{resource}", ads[0], context)
        largest, unit = max(ad.integer(resource) for ad in ads), _UNITS.get(resource, "")
        if isinstance(wanted, int | float) and wanted > largest:
            text = f"its request_{resource.lower()} is {wanted:.0f}{unit}"
            text += f", and the largest slot has {largest}{unit}"
            return Wait(Cause.TOO_LARGE, text, {"resource": resource, "wanted": wanted, "largest": largest})
    return None


def _unmet_clause(job: Ad, ads: list[Ad], context: Context) -> Wait | None:
    requirements = job.lookup("requirements")
    for clause in requirements.clauses("&&") if isinstance(requirements, Expr) else []:
        if not any(truth(clause.evaluate(job, ad, context)) for ad in ads):
            text = f"no slot meets this part of its Requirements: {clause}"
            return Wait(Cause.REQUIREMENTS, text, {"clause": str(clause)})
    return None


def _mixed(job: Ad, ads: list[Ad], context: Context) -> Wait:
    counts = Counter(accepts(job, ad, context) for ad in ads)
    who = {False: "its Requirements rule out", True: "their own START or size rules out"}
    text = f"of {len(ads)} slots, " + " and ".join(f"{who[side]} {count}" for side, count in counts.items())
    return Wait(Cause.RULED_OUT, text, {"slots": len(ads), "by_job": counts[False], "by_slot": counts[True]})
