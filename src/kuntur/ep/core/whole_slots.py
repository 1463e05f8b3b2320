"""Partitionable slots that one access point holds for a time, and divides as it likes."""

from dataclasses import dataclass

from kuntur.classad import Ad, ad_to_wire
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.peers import Peer, Peers
from kuntur.ep.core.slots import Holder, Slot
from kuntur.ep.core.turn import Turn
from kuntur.protocol.claims import ClaimWhole, Divide, WholeSlot
from kuntur.protocol.matching import Match

EMPTY_MAX_S = 60.0
"""A slot that has had nothing on it for this long goes back to the pool before its time."""


@dataclass(slots=True)
class _Hold:
    peer: Peer
    ends_at: float
    empty_since: float | None = None
    told: Ad | None = None
    refused: list[int] | None = None
    """The answer to a Divide, until it is sent."""


class WholeSlots:
    """A hold is not stored: it ends with the link, and its parts run on as ordinary claims."""

    def __init__(self, turn: Turn, peers: Peers, claims: Claims) -> None:
        self._turn, self._peers, self._claims = turn, peers, claims
        self._holds: dict[Slot, _Hold] = {}

    @property
    def holders(self) -> set[Peer]:
        return {hold.peer for hold in self._holds.values()}

    def hear(self, peer: Peer, message: ClaimWhole | Divide) -> None:
        if isinstance(message, ClaimWhole):
            self._begin(peer, message.claim)
        elif (root := self._claims.slots.by_name.get(message.slot)) and root in self._holds:
            self._divide(peer, root, message)

    def settle(self) -> None:
        """End the holds that are over, and tell the others' access points what has changed."""
        for root, hold in list(self._holds.items()):
            if self._is_over(root, hold):
                del self._holds[root]
                root.holder = None
                if self._is_there(root):
                    self._claims.adverts.changed(root)
                self._peers.tell(hold.peer, WholeSlot(root.name, None))
                continue
            ad = self._claims.adverts.ad_of(root)
            if ad is hold.told and hold.refused is None:
                continue
            # Each part returns as its job ends, so that the holder decides afresh what comes next.
            for claim in [self._claims.by_slot[part] for part in root.parts.values()]:
                self._claims.end_with_job(claim)
            hold.told = ad = self._claims.adverts.ad_of(root)
            self._peers.tell(hold.peer, WholeSlot(root.name, ad_to_wire(ad.own()), hold.refused))
            hold.refused = None

    def _begin(self, peer: Peer, claim_id: str) -> None:
        turn, claim = self._turn, self._claims.of(peer, claim_id)
        root = claim.slot.parent if claim else None
        if not claim or not root or root.holder or root.promises or not self._may_be_held(root):
            return
        grant = claim.grant
        if claim.recalled or "ClaimConstraint" in grant.terms:  # the negotiator meant to give no more
            return
        terms = {name: value for name, value in grant.terms.items() if name == "RemoteNegotiator"}
        root.holder = Holder(peer.address, grant.access_point, grant.submitter, terms)
        self._holds[root] = _Hold(peer, turn.steady + turn.terms.whole_claim_s)
        self._claims.adverts.changed(root)

    def _divide(self, peer: Peer, root: Slot, divide: Divide) -> None:
        hold, holder = self._holds[root], root.holder
        if hold.peer is not peer or not holder or self._is_over(root, hold):
            return
        hold.refused = []
        for part in divide.parts:
            terms = holder.terms | {"RemoteSubmitter": part.submitter}
            match = Match(
                -part.id, root.name, holder.access_point, peer.address, part.submitter, part.job, terms, True
            )
            if not self._claims.grant(match):
                hold.refused.append(part.id)

    def _is_over(self, root: Slot, hold: _Hold) -> bool:
        turn = self._turn
        if root.parts:
            hold.empty_since = None
        elif hold.empty_since is None:
            hold.empty_since = turn.steady
        return (
            not (hold.peer.linked and self._may_be_held(root))
            or turn.reached(hold.ends_at)
            or (hold.empty_since is not None and turn.reached(hold.empty_since + EMPTY_MAX_S))
        )

    def _may_be_held(self, root: Slot) -> bool:
        adverts = self._claims.adverts
        is_wanted_back = adverts.closing or adverts.draining or root.owner_is_back
        return self._turn.terms.whole_claim_s > 0 and self._is_there(root) and not is_wanted_back

    def _is_there(self, root: Slot) -> bool:
        """A reconfiguration may have replaced it."""
        return self._claims.slots.by_name.get(root.name) is root
