"""A named matchmaker, with its own slots, jobs and accounts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from kuntur.classad import Ad, Expr, WireAd, parse
from kuntur.cm.core.looks import Looks, number
from kuntur.cm.core.requests import Choice, Request
from kuntur.cm.core.settings import NegotiatorSettings
from kuntur.cm.core.shares import Charge, Shares
from kuntur.cm.core.slots import Amounts, Pool, Slot
from kuntur.model.limits import limits_of, spell
from kuntur.model.waits import Wait

WEIGHT_MAX = 1e9
_CPUS = parse("Cpus")
_place = attrgetter("place")


class Cap(NamedTuple):
    """A ceiling, quota or concurrency limit has kept a request from a free slot."""

    charge: Charge
    wait: Wait
    is_everywhere: bool
    """It would on any slot."""


@dataclass(slots=True, eq=False)
class Drain:
    """A slot is being emptied as far as one large job needs. A parallel job may have several."""

    request: Request
    slot: Slot
    takes: Amounts
    charge: Charge
    due_at: float
    recalled: set[str] = field(default_factory=set)
    evicted: set[str] = field(default_factory=set)
    machine: Ad | None = None
    """The ad with which the machine was last found to suit the job."""


class Negotiator:
    def __init__(self, settings: NegotiatorSettings, shares: Shares, pool: Pool, looks: Looks) -> None:
        self.settings, self.shares, self.pool, self.looks = settings, shares, pool, looks
        self.roots: dict[Slot, float] = {}
        """The slots that it gives out, each with what it adds to the size of the pool."""
        self.runtimes: dict[Request, float] = {}
        """The requests that it serves, each with the longest that its jobs may run."""
        self.queues: dict[str, list[Request]] = {}
        """The same by submitter. `queue` puts one in order."""
        self.gangs: dict[Request, int] = {}
        """Parallel jobs are in no queue. Each has what `surveys` was when it found the pool too small."""
        self.surveys = 0
        self.capped: dict[Request, Cap] = {}
        self.drains: dict[Slot, Drain] = {}
        self.holdings: dict[str, dict[Slot, None]] = {}
        """By submitter: the claims that it has not recalled."""
        self.ranked_by: tuple[str, ...] = ()
        """The attributes of jobs that ranking slots has ever read."""
        self._unsorted: set[str] = set()
        self._is_size_stale = False
        self._by_scheduler: tuple[int, dict[str, dict[Slot, None]]] = (0, {})

    def survey(self, root: Slot) -> None:
        """A slot has come or gone, or its machine has changed."""
        before, ad = self.roots.get(root), root.when_empty()
        if root in self.pool.roots and self.looks.holds(self.settings.slot_constraint, ad):
            counts = self.looks.holds(self.settings.pool_size_constraint, ad)
            self.roots[root] = self._size_of(root, ad) if counts else 0.0
        else:
            self.roots.pop(root, None)
        self._is_size_stale |= self.roots.get(root) != before
        self.surveys += 1

    def roots_by_scheduler(self) -> dict[str, dict[Slot, None]]:
        """By their DedicatedScheduler in lower case, which most lack."""
        if self._by_scheduler[0] != self.surveys:
            self._by_scheduler = self.surveys, {}
            for root in self.roots:
                self._by_scheduler[1].setdefault(root.ad.text("DedicatedScheduler").lower(), {})[root] = None
        return self._by_scheduler[1]

    def resize(self) -> bool:
        """Bring the quotas up to date, and say if they were not."""
        was_stale, self._is_size_stale = self._is_size_stale, False
        if was_stale:
            self.shares.tree.resize(sum(self.roots.values()))
        return was_stale

    def admit(self, request: Request) -> bool:
        """Serve it if the constraints allow. Says whether they may do so later, though not now."""
        settings, looks, asker = self.settings, self.looks, request.access_point

        def runtime_s() -> float | None:
            named = {"MyType": "Submitter", "Name": request.submitter, "ScheddName": asker.name}
            submitter = Ad(named, asker.ads[0] if asker.ads else None)
            if not looks.holds(settings.submitter_constraint, submitter):
                return None
            if not looks.holds(settings.job_constraint, request.job):
                return None
            limit = settings.runtime_limit and settings.runtime_limit.evaluate(
                request.job, None, looks.context
            )
            return number(limit) if limit and number(limit) > 0 else math.inf

        runtime = looks.take(request, runtime_s)
        is_timed = looks.has_read_clock
        if runtime is None:
            self.dismiss(request)
        elif request not in self.runtimes:
            self.runtimes[request] = runtime
            if request.parts:
                self.gangs[request] = -1
            else:
                self.queues.setdefault(request.submitter, []).append(request)
            self.shares.account(request.submitter)
            self.reorder(request)
        return runtime is None and is_timed

    def dismiss(self, request: Request) -> bool:
        """Says whether that ended a drain."""
        if self.runtimes.pop(request, None) is None:
            return False
        self.capped.pop(request, None)
        if self.gangs.pop(request, None) is not None:
            return self.end_drain(request)
        self.queues[request.submitter].remove(request)
        if not self.queues[request.submitter]:
            del self.queues[request.submitter]
            self._unsorted.discard(request.submitter)
        return self.end_drain(request)

    def reorder(self, request: Request) -> None:
        if request in self.runtimes and not request.parts:
            self._unsorted.add(request.submitter)

    def queue(self, submitter: str) -> list[Request]:
        if submitter in self._unsorted:
            self._unsorted.remove(submitter)
            self.queues[submitter].sort(key=_place)
        return self.queues.get(submitter, [])

    def freed(self) -> Iterator[Request]:
        """Those for which there is room again, or which something else now stops."""
        waits: dict[tuple[Charge, bool], Wait | None] = {}
        draining = {drain.request for drain in self.drains.values()}
        for request, cap in list(self.capped.items()):
            if (key := (cap.charge, request in draining)) not in waits:
                waits[key] = self.obstacle(request, cap.charge)
            if (wait := waits[key]) is None or wait.text != cap.wait.text:
                del self.capped[request]
                yield request

    def obstacle(self, request: Request, charge: Charge) -> Wait | None:
        """Room under a cap is kept for a job that a machine drains for, as the machine's cores are."""
        return self.shares.obstacle(charge, heeds_reserved=self.drain_for(request) is None)

    def drain_for(self, request: Request) -> Drain | None:
        return next((each for each in self.drains.values() if each.request is request), None)

    def begin_drain(self, drain: Drain) -> None:
        self.drains[drain.slot] = drain
        self.shares.add(drain.charge, 1, "reserved")

    def end_drain(self, request: Request) -> bool:
        """Says whether there was one."""
        ended = [each for each in self.drains.values() if each.request is request]
        for drain in ended:
            del self.drains[drain.slot]
            self.shares.add(drain.charge, -1, "reserved")
            self.pool.reckon(drain.slot)
        return bool(ended)

    def charge_for(self, request: Request, slot: Slot, offer: Ad, takes: Amounts) -> Charge:
        limits, job = None, request.job
        if job.lookup("concurrencylimits") is not None:
            limits = self.looks.take(request, lambda: limits_of(job, offer, self.looks.context))
        weight = self.weight(offer, takes if slot.root.is_partitionable else {})
        return Charge(self.settings.key, request.submitter, weight, limits or ())

    def weight(self, ad: Ad, amounts: Amounts) -> float:
        """Of the slot, or of a part of it with those amounts."""
        if not self.settings.uses_slot_weights:
            return 1.0
        weight = self.settings.forced_weight or ad.lookup("slotweight")
        if weight is None or weight == _CPUS:
            return float(amounts["Cpus"] if "Cpus" in amounts else ad.integer("Cpus", 1))
        value = (
            weight.evaluate(Ad(amounts, ad), None, self.looks.context) if isinstance(weight, Expr) else weight
        )
        return round(value, 6) if isinstance(value, int | float) and 0 <= value <= WEIGHT_MAX else 1.0

    def terms(self, choice: Choice) -> WireAd:
        settings, charge, runtime_s = self.settings, choice.charge, self.runtimes[choice.request]
        terms: WireAd = {"RemoteSubmitter": charge.submitter}
        constraints = [settings.job_constraint] if settings.job_constraint else []
        if settings.key:
            terms["RemoteNegotiator"] = settings.key
        if settings.groups:
            group = self.shares.account(charge.submitter).group
            negotiating = self.shares.tree.negotiating(group, charge.weight)
            terms |= {"RemoteGroup": group.name, "RemoteNegotiatingGroup": negotiating.name}
            terms["RemoteAutoregroup"] = negotiating is not group
        if charge.limits:
            terms["ConcurrencyLimits"] = spell(charge.limits)
        if runtime_s < math.inf:
            terms["ClaimRuntimeLimit"] = runtime_s
        if choice.fills_a_gap:
            constraints.append(parse(f"({settings.runtime_limit}) <= {runtime_s!r}"))
        if constraints:
            terms["ClaimConstraint"] = " && ".join(f"({each})" for each in constraints)
        return terms

    def let_go(self, slot: Slot, submitter: str) -> None:
        held = self.holdings.get(submitter, {})
        held.pop(slot, None)
        if not held:
            self.holdings.pop(submitter, None)

    def _size_of(self, root: Slot, empty: Ad) -> float:
        if root.is_partitionable and not self.settings.uses_slot_weights:
            return empty.real("Cpus")
        return self.weight(empty, {})
