"""The central manager's state, and the events that change it."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from kuntur.classad import CLOCK, Ad, Context, ad_from_wire
from kuntur.cm.core.negotiator import Choice, Looks, Round, Settings
from kuntur.cm.core.reasons import why_waiting
from kuntur.cm.core.requests import AccessPoint, Proposal, Request
from kuntur.cm.core.slots import Pool, Slot
from kuntur.model.alarms import Alarms
from kuntur.model.clock import Now
from kuntur.model.pacing import SLICE_STEPS
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION
from kuntur.protocol import Message, matching

LOOKS_PER_STEP = 1000
SHUN_S = 3.0
PROPOSAL_PATIENCE_S = 60.0
CLOCK_RETRY_S = 2.0
"""How soon a shape is tried again if a match read the time, unless NEGOTIATOR_INTERVAL is less."""
EXPLAIN_AFTER_S = 0.05
EXPLAIN_AGAIN_AFTER_S = 5.0


class CentralManagerCore:
    """Events only note what changed. `step` holds new shapes against all free slots, and old against new."""

    def __init__(self, settings: Settings, now: Now, random: Random) -> None:
        self._settings = settings
        self._now = now
        self._context = Context(now.wall, random)
        self._looks = Looks(self._context)
        self._pool = Pool()
        self._access_points: dict[int, AccessPoint] = {}
        self._fresh: dict[Request, None] = {}
        self._proposals: dict[int, Proposal] = {}
        self._next_match = int(now.wall * 1e6)  # so that a restart does not reuse an id
        self._significant: set[str] = set()
        self._round: Iterator[Choice | None] | None = None
        self._retries: Alarms[Request] = Alarms()
        self._explanations: Alarms[Request] = Alarms()
        self._expiries: Alarms[Proposal] = Alarms()
        self._sends: list[tuple[int, Message]] = []

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings
        self._fresh.update(dict.fromkeys(self._requests()))

    def ads(self) -> list[Ad]:
        ours = {"Name": self._settings.name, "Machine": self._settings.name}
        ours |= {"CondorVersion": CONDOR_VERSION, "CondorPlatform": CONDOR_PLATFORM}
        return [
            *(slot.ad for slot in self._pool.slots()),
            *(ad for access_point in self._access_points.values() for ad in access_point.ads),
            *(Ad({"MyType": kind} | ours) for kind in ("Collector", "Negotiator")),
        ]

    def on_slots(self, link: int, news: matching.Slots, now: Now) -> None:
        self._now = now
        self._pool.update(link, news)
        for match in (*news.granted, *news.refused):
            if (proposal := self._proposals.get(match)) and proposal.slot.link == link:
                self._unpromise(proposal)
                if match in news.refused:
                    self._settle(proposal, shun=True)
                elif proposal.is_settled:
                    self._forget(proposal)

    def on_machine_gone(self, link: int, now: Now) -> None:
        self._now = now
        self._pool.remove(link)
        for proposal in [each for each in self._proposals.values() if each.slot.link == link]:
            self._give_up(proposal)
        self._explain_later(self._requests())

    def on_access_point(self, link: int, name: str) -> None:
        self._access_points[link] = AccessPoint(name, link)
        self._sends.append((link, matching.Significant(sorted(self._significant))))

    def on_demand(self, link: int, message: matching.FromAccessPoint, now: Now) -> None:
        self._now = now
        access_point = self._access_points[link]
        if isinstance(message, matching.Advertise):
            access_point.ads = [ad_from_wire(ad) for ad in message.ads]
            if not access_point.address and access_point.ads:
                access_point.address = access_point.ads[0].text("MyAddress")
                self._fresh.update(dict.fromkeys(access_point.requests.values()))
            return
        if isinstance(message, matching.Missing):
            links = self._pool.links_to(set(message.machines)) if access_point.address else []
            self._sends += [(link, matching.Summons(access_point.address)) for link in links]
            return
        for shape in message.shapes:
            job = ad_from_wire(shape.job)
            access_point.requests[shape.id] = Request(
                access_point, shape.id, shape.submitter, shape.priority, shape.job, job
            )
        for shape_id, count in message.waiting.items():
            if request := access_point.requests.get(shape_id):
                self._set_waiting(request, count)
        for match in message.settled:
            if (proposal := self._proposals.get(match)) and proposal.request.access_point is access_point:
                self._settle(proposal, shun=match in message.unfit)

    def on_access_point_gone(self, link: int) -> None:
        for request in list(self._access_points.pop(link).requests.values()):
            self._set_waiting(request, 0)

    def step(self, now: Now) -> list[tuple[int, Message]]:
        """Do a slice of the matching that is due, and return what to send, by link."""
        self._now, self._context.now = now, now.wall
        self._looks.begin_slice(now.steady)
        for proposal in self._expiries.take_due(now.steady):
            self._give_up(proposal)
        for request in self._retries.take_due(now.steady):
            request.shunned = {name: until for name, until in request.shunned.items() if until > now.steady}
            self._fresh[request] = None
            if request.shunned:
                self._retries.set(request, min(request.shunned.values()))
        if new := (self._pool.job_attributes | self._settings.job_attributes) - self._significant:
            self._significant |= new
            self._sends += [(link, matching.Significant(sorted(new))) for link in self._access_points]
        self._match()
        if self._round is None:
            self._explain()
        sends, self._sends = self._sends, []
        return sends

    def next_step_at(self) -> float | None:
        if self._round or self._fresh or self._pool.fresh:
            return self._now.steady
        times = (alarms.next_due() for alarms in (self._retries, self._explanations, self._expiries))
        return min((time for time in times if time is not None), default=None)

    def check(self) -> None:
        """Recount all that is kept by increments."""
        proposals = self._proposals.values()
        assert len(self._expiries) == len(proposals)
        awaited = Counter(proposal.request for proposal in proposals if not proposal.is_settled)
        assert all(each.waiting and each.proposed == awaited[each] for each in self._requests())
        for slot in self._pool.slots():
            assert slot.promised.keys() <= self._proposals.keys()
            assert +slot.taken == sum(map(Counter, slot.promised.values()), Counter())
            assert (slot in self._pool.free) == (slot.offer is not None)

    def _match(self) -> None:
        if self._round is None and (self._fresh or self._pool.fresh):
            self._round = self._begin_round()
        for _ in range(LOOKS_PER_STEP if self._round else 0):
            assert self._round
            choice = next(self._round, False)
            if choice is False:
                self._round = None
                return
            if isinstance(choice, Choice):
                self._propose(choice)
            if self._looks.spent >= SLICE_STEPS:
                return

    def _begin_round(self) -> Iterator[Choice | None]:
        fresh, fresh_slots = self._fresh, list(self._pool.fresh)
        self._fresh, self._pool.fresh = {}, {}
        free = list(self._pool.free) if fresh else []
        requests = [request for request in (self._requests() if fresh_slots else fresh) if request.unmet > 0]
        work: list[tuple[Request, list[Slot]]] = [
            (each, free if each in fresh else fresh_slots) for each in requests
        ]
        reads = self._context.reads = set()
        turn = Round(self._settings, self._looks, self._pool.cpus_in_use)
        yield from turn.choices(work)
        self._context.reads = None
        unmet = [request for request in requests if request.unmet > 0]
        self._explain_later([*unmet, *(each for each in requests if each.is_too_costly and each.waiting)])
        for request in filter(turn.put_off.__contains__, unmet):
            self._retries.set(request, turn.put_off[request])
        for request in unmet if CLOCK in reads else ():
            self._retries.set(request, self._now.steady + min(CLOCK_RETRY_S, self._settings.interval_s))

    def _propose(self, choice: Choice) -> None:
        request, slot = choice.request, choice.slot
        proposal = Proposal(self._next_match, request, slot)
        self._next_match += 1
        self._proposals[proposal.id] = proposal
        self._expiries.set(proposal, self._now.steady + PROPOSAL_PATIENCE_S)
        request.proposed += 1
        slot.promised[proposal.id] = choice.takes
        slot.taken.update(choice.takes)
        self._pool.reckon(slot, is_news=False)
        asker = request.access_point
        match = matching.Match(
            proposal.id, slot.name, asker.name, asker.address, request.submitter, request.wire
        )
        self._sends.append((slot.link, match))

    def _unpromise(self, proposal: Proposal) -> None:
        if (takes := proposal.slot.promised.pop(proposal.id, None)) is not None:
            proposal.slot.taken.subtract(takes)
            self._pool.reckon(proposal.slot)

    def _settle(self, proposal: Proposal, shun: bool) -> None:
        """The request no longer counts on the match. The slot stays promised until its machine answers."""
        request = proposal.request
        if not proposal.is_settled:
            proposal.is_settled = True
            request.proposed -= 1
        if request.waiting:
            self._fresh[request] = None
        if shun and request.waiting:
            request.shunned[proposal.slot.name] = self._now.steady + SHUN_S
            self._retries.set(request, self._now.steady + SHUN_S)
        if proposal.id not in proposal.slot.promised:
            self._forget(proposal)

    def _give_up(self, proposal: Proposal) -> None:
        self._unpromise(proposal)
        self._settle(proposal, shun=False)

    def _forget(self, proposal: Proposal) -> None:
        del self._proposals[proposal.id]
        self._expiries.cancel(proposal)

    def _set_waiting(self, request: Request, count: int) -> None:
        if count > request.waiting:
            self._fresh[request] = None
        request.waiting = count
        if not count:
            del request.access_point.requests[request.shape]
            self._fresh.pop(request, None)
            self._retries.cancel(request)
            self._explanations.cancel(request)

    def _requests(self) -> list[Request]:
        return [request for each in self._access_points.values() for request in each.requests.values()]

    def _explain_later(self, requests: list[Request]) -> None:
        for request in requests:
            delay_s = EXPLAIN_AGAIN_AFTER_S if request.reason else EXPLAIN_AFTER_S
            self._explanations.set(request, self._now.steady + delay_s)

    def _explain(self) -> None:
        looks = 0
        for request in self._explanations.take_due(self._now.steady):
            if not request.is_too_costly and (until := self._looks.rests_until(request)):
                self._explanations.set(request, until)
                continue
            slots = self._pool.slots()
            if (reason := why_waiting(request, slots, self._looks)) != request.reason:
                request.reason = reason
                self._sends.append((request.access_point.link, matching.Unmatched({request.shape: reason})))
            looks += len(slots) + 1
            if looks > LOOKS_PER_STEP or self._looks.spent >= SLICE_STEPS:
                return
