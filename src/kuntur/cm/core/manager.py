"""The central manager's state, and the events that change it."""

from collections import Counter
from collections.abc import Collection, Iterator
from random import Random
from typing import Any

from kuntur.classad import Ad, Context, ad_from_wire
from kuntur.cm.core import preemption, reports
from kuntur.cm.core.books import Books, Saved
from kuntur.cm.core.explanations import AGAIN_AFTER_S, Explanations
from kuntur.cm.core.looks import Looks
from kuntur.cm.core.matchmaking import Matchmaking
from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.proposals import Proposals
from kuntur.cm.core.reasons import Reasons
from kuntur.cm.core.requests import AccessPoint, Proposal, Request
from kuntur.cm.core.settings import Settings
from kuntur.cm.core.slots import Pool
from kuntur.model.clock import Now
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION
from kuntur.protocol import Message, matching
from kuntur.protocol.accounts import Edit, WaitQuery

SHUN_S = 3.0


class CentralManagerCore:
    """Events only note what changed, and `step` does the work that follows."""

    def __init__(self, settings: Settings, now: Now, random: Random, saved: Saved | None = None) -> None:
        self._context = Context(now.wall, random)
        self._looks = looks = Looks(self._context)
        self._pool = pool = Pool()
        self.books = books = Books(settings, pool, looks, saved, now)
        self._proposals = Proposals(pool, books, int(now.wall * 1e6))  # so that a restart reuses no id
        self._work = Matchmaking(pool, books, self._proposals, looks)
        self._explanations = Explanations(self._reasons, self._proposals, looks)
        self._access_points: dict[int, AccessPoint] = {}
        self._significant: set[str] = set()
        self._pool_changed_at: float | None = None
        """When machines came, went or changed in a way that the reasons to wait do not reflect yet."""
        self._adopt(settings)
        self._at(now)

    def reconfigure(self, settings: Settings, now: Now) -> None:
        self._at(now)
        self._adopt(settings)
        self.books.reopen(settings, self._proposals.under_way())
        for slot in self._pool.roots:
            self._pool.reckon(slot)
        self._work.abandon()
        self._reconsider(self._requests())

    def edit(self, edit: Edit, now: Now) -> None:
        """Raises Refused."""
        self._at(now)
        self.books.edit(edit)
        self._work.review_soon()

    def saved(self, now: Now) -> Saved:
        self._at(now)
        return self.books.saved()

    def ads(self, now: Now, types: Collection[str] = ()) -> list[Ad]:
        """At least those of some types, in lower case. No type stands for all."""
        self._at(now)
        name, negotiators = self._settings.name, self.books.negotiators.values()
        ours = Ad(
            {
                "Name": name,
                "Machine": name,
                "CondorVersion": CONDOR_VERSION,
                "CondorPlatform": CONDOR_PLATFORM,
            }
        )
        accounted = negotiators if not types or "accounting" in types else []
        return [
            *(slot.ad for slot in (self._pool.slots() if not types or "machine" in types else ())),
            *(ad for access_point in self._access_points.values() for ad in access_point.ads),
            *(ad for each in accounted for ad in reports.accounting_ads(each)),
            *(Ad(reports.negotiator_ad(each, self.books.limits), ours) for each in negotiators),
            Ad({"MyType": "Collector"}, ours),
        ]

    def waits(self, query: WaitQuery) -> Iterator[dict[str, Any]]:
        """Why shapes wait, worked out afresh. Events may come between one and the next."""
        for request in self._requests():
            asker = request.access_point.name
            is_chosen = query.access_point in (None, asker) and query.submitter in (None, request.submitter)
            if is_chosen and request.waiting and (query.shapes is None or request.shape in query.shapes):
                for negotiator in self.books.negotiators.values() if request in self._work.fresh else ():
                    negotiator.admit(request)
                about = {"access_point": asker, "shape": request.shape, "submitter": request.submitter}
                yield about | self._reasons(request).in_full(self._proposals.deferred)._asdict()

    def on_slots(self, link: int, news: matching.Slots, now: Now) -> None:
        self._at(now)
        pool, is_of_machine = self._pool, news.machine is not None
        changed = dict.fromkeys(pool.update(link, news, now))
        for slot in changed:
            self.books.note(slot, is_resized=is_of_machine)
        for match in (*news.deferred, *news.granted, *news.refused):
            if (proposal := self._proposals.by_id.get(match)) and proposal.choice.slot.link == link:
                self._answer(proposal, news)
                changed[proposal.choice.slot] = None
        for slot in changed:
            pool.reckon(slot, is_news=is_of_machine or not news.granted)
        if is_of_machine and self._pool_changed_at is None and self._requests():
            self._pool_changed_at = now.steady
        if any(map(self._is_contested, self.books.negotiators.values())):
            self._work.review_soon()

    def on_machine_gone(self, link: int, now: Now) -> None:
        self._at(now)
        slots = self._pool.remove(link)
        held = [(slot.root.name, slot.charge.limits) for slot in slots if slot.charge and slot.charge.limits]
        for slot in slots:
            self.books.note(slot, is_resized=True)
            self._pool.reckon(slot)
        self.books.await_return(held, self._settings.absence_s)
        for proposal in [each for each in self._proposals.by_id.values() if each.choice.slot.link == link]:
            self._give_up(proposal)
        if self._pool_changed_at is None and self._requests():
            self._pool_changed_at = now.steady
        self._work.review_soon()

    def on_access_point(self, link: int, name: str) -> None:
        self._access_points[link] = AccessPoint(name, link)
        self._work.sends.append((link, matching.Significant(sorted(self._significant))))

    def on_demand(self, link: int, message: matching.FromAccessPoint, now: Now) -> None:
        self._at(now)
        access_point = self._access_points[link]
        if isinstance(message, matching.Advertise):
            access_point.ads = [ad_from_wire(ad) for ad in message.ads]
            if not access_point.address and access_point.ads:
                access_point.address = access_point.ads[0].text("MyAddress")
                self._reconsider(access_point.requests.values())
        elif isinstance(message, matching.Missing):
            links = self._pool.links_to(set(message.machines)) if access_point.address else []
            self._work.sends += [(link, matching.Summons(access_point.address)) for link in links]
        else:
            self._on_counts(access_point, message)

    def on_access_point_gone(self, link: int) -> None:
        for request in list(self._access_points.pop(link).requests.values()):
            self._set_waiting(request, 0)
        self._withdraw_unwanted()

    def step(self, now: Now) -> list[tuple[int, Message]]:
        """Do a slice of the work that is due, and return what to send, by link."""
        self._at(now)
        work = self._work
        self.books.tick()
        for proposal in self._proposals.expiries.take_due(now.steady):
            self._give_up(proposal)
        if new := (self._pool.job_attributes | self._job_attributes) - self._significant:
            self._significant |= new
            work.sends += [(link, matching.Significant(sorted(new))) for link in self._access_points]
        work.work()
        self._explain()
        sends, work.sends = work.sends, []
        return sends

    def next_step_at(self) -> float | None:
        if self.books.has_more_room or self._work.sends:
            return self._now.steady
        changed_at = self._pool_changed_at
        times = (
            self._work.due,
            self.books.due,
            self._proposals.expiries.next_due(),
            self._explanations.alarms.next_due(),
            None if changed_at is None else changed_at + AGAIN_AFTER_S,
        )
        return min((time for time in times if time is not None), default=None)

    def check(self) -> None:
        """Recount all that is kept by increments."""
        proposals, requests = self._proposals.by_id, self._requests()
        assert len(self._proposals.expiries) + len(self._proposals.deferred) == len(proposals)
        awaited = Counter(each.choice.request for each in proposals.values() if not each.is_settled)
        assert all(each.waiting and each.proposed == awaited[each] for each in requests)
        assert all(set(requests).issuperset(each.runtimes) for each in self.books.negotiators.values())
        for slot in self._pool.slots():
            assert slot.promised.keys() <= proposals.keys()
            assert +slot.taken == sum(map(Counter, slot.promised.values()), Counter())
            assert (slot in self._pool.free) == (slot.offer is not None)
        self.books.check(self._proposals.under_way())

    def _adopt(self, settings: Settings) -> None:
        self._settings, self._work.interval_s = settings, settings.interval_s
        self._context.user_maps = settings.user_maps
        self._job_attributes = {name for each in settings.negotiators for name in each.job_attributes}

    def _at(self, now: Now) -> None:
        self._now, self._context.now, self._work.steady = now, now.wall, now.steady
        self.books.at(now)

    def _answer(self, proposal: Proposal, news: matching.Slots) -> None:
        if proposal.id in news.refused:
            self._proposals.answered(proposal, self._now.steady)
            self._settle(proposal, shun=True)
        elif proposal.id in news.granted:
            self._proposals.answered(proposal, self._now.steady)
        else:
            self._proposals.defer(proposal)
            self._work.unexplained[proposal.choice.request] = None
            self._withdraw_unwanted()

    def _on_counts(self, access_point: AccessPoint, demand: matching.Demand) -> None:
        requests, steady = access_point.requests, self._now.steady
        for shape in demand.shapes:
            if shape.id in requests:
                self._set_waiting(requests[shape.id], 0)
            job = ad_from_wire(shape.job)
            requests[shape.id] = Request(
                access_point, shape.id, shape.submitter, shape.priority, shape.job, job, steady
            )
            if shape.parts:
                requests[shape.id].divide(shape.parts)
        for shape_id, first in demand.firsts.items():
            if (request := requests.get(shape_id)) and request.first != first:
                request.first, request.since = first, steady
                for negotiator in self.books.negotiators.values():
                    negotiator.reorder(request)
        for shape_id, count in demand.waiting.items():
            if request := requests.get(shape_id):
                self._set_waiting(request, count)
        for match in demand.settled:
            proposal = self._proposals.by_id.get(match)
            if proposal and proposal.choice.request.access_point is access_point:
                self._settle(proposal, shun=match in demand.unfit)
        self._withdraw_unwanted()

    def _settle(self, proposal: Proposal, shun: bool) -> None:
        was_met, request = proposal.choice.request.unmet <= 0, self._proposals.settle(proposal)
        if was_met and request.unmet > 0:
            self._work.fresh[request] = None
        if shun and request.waiting:
            request.shunned[proposal.choice.slot.name] = self._now.steady + SHUN_S
            self._work.retries.set(request, self._now.steady + SHUN_S)
            self._work.unexplained[request] = None

    def _give_up(self, proposal: Proposal) -> None:
        self._proposals.answered(proposal, self._now.steady)
        self._pool.reckon(proposal.choice.slot)
        self._settle(proposal, shun=False)

    def _withdraw_unwanted(self) -> None:
        """No job is evicted for one that has meanwhile started elsewhere, or gone."""
        for proposal in self._proposals.deferred:
            request = proposal.choice.request
            if request.proposed > request.waiting and not proposal.is_settled:
                self._proposals.settle(proposal)
                self._work.sends.append((proposal.choice.slot.link, matching.Withdrawal(proposal.id)))

    def _set_waiting(self, request: Request, count: int) -> None:
        # One that already lacked slots has been held against all that are free.
        was_met, request.waiting = request.unmet <= 0, count
        if count and was_met and request.waiting > request.proposed:
            self._work.fresh[request] = None
        if not count:
            del request.access_point.requests[request.shape]
            self._work.fresh.pop(request, None)
            self._work.unexplained.pop(request, None)
            self._work.retries.cancel(request)
            self._explanations.alarms.cancel(request)
            for negotiator in self.books.negotiators.values():
                self.books.has_more_room |= negotiator.dismiss(request)

    def _reconsider(self, requests: Collection[Request]) -> None:
        for request in requests:
            request.refusals.clear()
            request.roundings.clear()
            self._work.fresh[request] = None
        self._work.review_soon()

    def _requests(self) -> list[Request]:
        return [request for each in self._access_points.values() for request in each.requests.values()]

    def _is_contested(self, negotiator: Negotiator) -> bool:
        """Whether a change of claims may call for a recall or a preemption."""
        queues, holdings = negotiator.queues, negotiator.holdings
        if len(queues) == 1 and not preemption.is_possible(negotiator):
            return len(holdings) > (next(iter(queues)) in holdings)
        return bool(queues)

    def _reasons(self, request: Request) -> Reasons:
        return Reasons(request, self.books.negotiators.values(), self._pool, self._looks, self._now.steady)

    def _explain(self) -> None:
        work, steady = self._work, self._now.steady
        unexplained, work.unexplained = work.unexplained, {}
        is_stale = self._pool_changed_at is not None and steady >= self._pool_changed_at + AGAIN_AFTER_S
        if is_stale:
            self._pool_changed_at = None
        if not self._settings.explains:
            return
        self._explanations.later(unexplained, steady)
        if is_stale:
            self._explanations.now(self._requests(), steady)
        if not work.is_matching:
            work.sends += self._explanations.tell(steady)
