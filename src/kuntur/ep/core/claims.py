"""Granting claims, holding them to their terms, and taking them back."""

from collections.abc import Sequence

from kuntur.classad import Ad, Expr, ParseError, accepts, ad_from_wire, ad_to_wire
from kuntur.ep.core.actions import Log
from kuntur.ep.core.adverts import Adverts
from kuntur.ep.core.approval import approve
from kuntur.ep.core.attempt import Attempt, Claim
from kuntur.ep.core.notes import Grant
from kuntur.ep.core.peers import Peer, Peers
from kuntur.ep.core.running import rank_of
from kuntur.ep.core.slots import Slot, SlotTable
from kuntur.ep.core.stock import Stock
from kuntur.ep.core.turn import Turn
from kuntur.model.resources import consumption
from kuntur.protocol import claims as protocol
from kuntur.protocol.matching import Match, Recall

UNATTENDED_S = 10.0
"""How long an idle claim waits for an access point that is away."""


class Claims:
    def __init__(self, turn: Turn, peers: Peers) -> None:
        self._turn = turn
        self._peers = peers
        self._layout_is_stale = False
        self.by_id: dict[str, Claim] = {}
        self.by_slot: dict[Slot, Claim] = {}
        self.adverts = Adverts(turn, SlotTable(turn.terms.name, turn.terms.slots), self.by_slot)

    @property
    def slots(self) -> SlotTable:
        return self.adverts.slots

    def reconfigure(self) -> None:
        plans = self._turn.terms.slots
        self.slots.take_attributes(plans)
        self.adverts.refresh()
        self._layout_is_stale = not self.slots.has_layout(plans)
        if self._layout_is_stale and self.by_id:
            self._turn.actions.append(Log("The new layout of slots takes effect once none is claimed"))
        for claim in self.by_id.values():
            claim.variables = self.adverts.supply.variables(claim.grant.assigned)
        self._change_layout()

    def _change_layout(self) -> None:
        if self._layout_is_stale and not self.by_id:
            self._layout_is_stale = False
            self.adverts.replace_slots(SlotTable(self._turn.terms.name, self._turn.terms.slots))

    def ask_owner(self) -> None:
        for slot in self.slots.roots.values():
            if not slot.taken:
                self._ask_owner_of(slot)

    def _ask_owner_of(self, slot: Slot) -> None:
        self.adverts.ask_owner(slot)
        if isinstance(self.adverts.ad_of(slot).lookup("isowner"), Expr):
            self._turn.wake_at(self._turn.steady + self._turn.terms.poll_s)

    def consider(self, match: Match) -> None:
        (self.adverts.granted if self.grant(match) else self.adverts.refused).append(match.id)

    def grant(self, match: Match) -> bool:
        root = self.slots.by_name.get(match.slot)
        stock = self.allot(root, match) if root and not root.taken else None
        if root is None or stock is None:
            return False
        turn, ad = self._turn, self.adverts.ad_of(root)
        rank = rank_of(ad, ad_from_wire(match.job), turn.context) if ad.lookup("rank") else 0.0
        slot = self.slots.take(root, stock)
        grant = Grant(
            id=f"{slot.name}#{turn.random.getrandbits(64):016x}",
            secret=f"{turn.random.getrandbits(128):032x}",
            submitter=match.submitter,
            access_point=match.access_point,
            slot_id=slot.plan.id,
            slot_number=slot.number,
            amounts=stock.amounts,
            granted_at=turn.steady,
            terms=match.terms,
            is_for_one_job=match.is_for_one_job,
            assigned={name: ids for name in slot.plan.devices if (ids := stock.ids(name))},
        )
        claim = self._add(grant, self._peers.reach(match.address), slot, match.id)
        claim.rank, claim.came_while_draining = rank, self.adverts.draining is not None
        if claim.peer.linked:
            self._peers.tell(claim.peer, self.offer(claim))
        else:
            turn.wake_at(turn.steady + UNATTENDED_S)
        return True

    def allot(self, root: Slot, match: Match, leaving: Sequence[Slot] = ()) -> Stock | None:
        """What the match would get once some claims have left, if the slot and the job accept each other."""
        adverts, context = self.adverts, self._turn.context
        is_another_holders = root.holder and root.holder.address != match.address
        is_spoken_for = is_another_holders or (root.promises and not root.partitionable)
        if root.owner_is_back or is_spoken_for or adverts.closing:
            return None
        try:
            job = ad_from_wire(match.job)
            ad_from_wire(match.terms)
        except ParseError:
            return None
        offer, ad = adverts.supply.offer(root, leaving), adverts.ad_of(root)
        if leaving:
            ad = Ad(adverts.supply.attributes(root, offer), ad)
        if not (accepts(ad, job, context) and accepts(job, ad, context)):
            return None
        if not root.partitionable:
            return offer
        wanted = consumption(ad, job, context)
        # STARTD_ATTRS can make an ad promise more than there is.
        if wanted is None or Stock.of(wanted, {}).beyond(offer):
            return None
        amounts = {name: wanted.get(name, 0) for name in offer.amounts}
        assigned = {
            name: adverts.supply.pick(offer, name, amounts[name], ad, job) for name in root.plan.devices
        }
        return (
            Stock.of(amounts, assigned)
            if all(len(ids) == amounts[name] for name, ids in assigned.items())
            else None
        )

    def readopt(self, grant: Grant, peer: Peer) -> Claim | None:
        if grant.id in self.by_id:
            return None
        slot = self.slots.retake(grant.slot_id, grant.slot_number, Stock.of(grant.amounts, grant.assigned))
        return self._add(grant, peer, slot, None) if slot else None

    def _add(self, grant: Grant, peer: Peer, slot: Slot, match: int | None) -> Claim:
        claim = self.by_id[grant.id] = self.by_slot[slot] = Claim(grant, peer, slot, match)
        claim.variables = self.adverts.supply.variables(grant.assigned)
        slot.changes.pop("State", None)
        self._turn.is_unsettled = True
        self.adverts.changed(slot)
        if slot.parent:
            self.adverts.changed(slot.parent)
        return claim

    def offer(self, claim: Claim) -> protocol.Claim:
        grant, match, claim.match = claim.grant, claim.match, None
        slot = ad_to_wire(self.adverts.ad_of(claim.slot).own())
        return protocol.Claim(grant.id, grant.secret, grant.submitter, slot, match, self._worklife_s(claim))

    def _worklife_s(self, claim: Claim) -> float | None:
        whole_s = 0.0 if claim.recalled else self._turn.terms.worklife_s
        return None if whole_s is None else max(0.0, claim.grant.granted_at + whole_s - self._turn.steady)

    def recall(self, recall: Recall) -> None:
        if self._turn.terms.worklife_shields and not recall.overrides_worklife:
            return
        for claim in filter(None, map(self.by_id.get, recall.claims)):
            self.end_with_job(claim)

    def end_with_job(self, claim: Claim) -> None:
        """It starts no job after the present one, or after its first."""
        claim.recalled = True
        if claim.used and not claim.attempt:
            self.close(claim)

    def take_back(self, claim: Claim) -> None:
        """It starts no more jobs, not even a first."""
        claim.recalled = True
        if claim.attempt is None:
            self.close(claim)

    def of(self, peer: Peer, claim_id: str) -> Claim | None:
        claim = self.by_id.get(claim_id)
        return claim if claim and claim.peer is peer else None

    def objection(self, claim: Claim, job: Ad) -> str | None:
        """Why an idle claim will not start a job."""
        if claim.used and self._worklife_s(claim) == 0:
            return "its claim was recalled" if claim.recalled else "its claim is older than CLAIM_WORKLIFE"
        slot = self.adverts.ad_of(claim.slot)
        if not (claim.approval and claim.approval.covers(slot, job)):
            claim.approval = approve(slot, job, self._turn.context)
        return None if claim.approval else "its START policy or its size rules the job out"

    def occupy(self, claim: Claim, attempt: Attempt) -> None:
        claim.attempt, claim.used = attempt, True
        attempt.claim = claim
        (claim.slot.parent or claim.slot).starts.total += 1
        self.adverts.touched(claim.slot)

    def leave(self, claim: Claim) -> None:
        """The claim's attempt has no process left."""
        assert claim.attempt
        claim.ran_s += claim.attempt.ran_s(self._turn.steady)
        claim.idle_since, claim.attempt.claim = self._turn.wall, None
        claim.attempt = None
        if claim.closed or self._worklife_s(claim) == 0:
            self.close(claim)
        else:
            self.adverts.touched(claim.slot)
            if not claim.peer.linked:
                self._turn.wake_at(self._turn.steady)

    def close(self, claim: Claim, tell: bool = True) -> None:
        """It takes no more jobs, and its slot is free as soon as it has none."""
        if tell and not claim.closed:
            self._peers.tell(claim.peer, protocol.ClaimClosed(claim.grant.id))
        claim.closed = True
        slot = claim.slot
        if claim.attempt:
            self.adverts.touched(slot)
            return
        del self.by_id[claim.grant.id], self.by_slot[slot]
        claim.peer.wanted_at = self._turn.steady
        self.slots.give_back(slot)
        self._turn.is_unsettled = True
        if slot.parent:
            self.adverts.gone(slot)
        self.adverts.changed(slot.parent or slot)
        self._ask_owner_of(slot.parent or slot)
        self._change_layout()

    def close_all(self) -> None:
        """For good."""
        self.adverts.closing = True
        self.adverts.refresh()
        for claim in list(self.by_id.values()):
            self.close(claim)
        for peer in self._peers.by_address.values() if self._turn.terms.local else ():
            self._peers.tell(peer, protocol.ClaimClosed(protocol.LOCAL_CLAIM))

    def tick(self) -> None:
        for claim in list(self.by_id.values()):
            if claim.attempt or claim.peer.linked:
                continue
            if self._turn.reached(max(claim.peer.away_since, claim.grant.granted_at) + UNATTENDED_S):
                where = claim.grant.access_point
                self._turn.actions.append(Log(f"Taking back {claim.slot.name}, since {where} is away"))
                self.close(claim)
        self.ask_owner()

    def check(self) -> None:
        self.slots.check()
        assert {claim.slot: claim for claim in self.by_id.values()} == self.by_slot
        assert {slot for slot in self.slots if slot.taken} == self.by_slot.keys()
        for claim in self.by_id.values():
            assert self._peers.by_address[claim.peer.address] is claim.peer
            assert claim.attempt.claim is claim if claim.attempt else not claim.closed
            assert claim.closed or not self.adverts.closing
