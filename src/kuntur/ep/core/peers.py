"""The access points that an execution point works for."""

import math

import msgspec

from kuntur.classad import WireAd, ad_from_wire
from kuntur.ep.core.actions import Dial, HangUp, Tell
from kuntur.ep.core.turn import Turn
from kuntur.protocol.claims import FromExecutionPoint, Renew

LINGER_S = 60.0
RENEWAL_GAP_MAX_S = 60.0
RENEWAL_GAP_MIN_S = 0.1


class Cluster:
    """What is worked out once for all the jobs of a cluster. Raises ParseError."""

    def __init__(self, wire: WireAd) -> None:
        self.ad = ad_from_wire(wire)
        self.encoded = msgspec.Raw(msgspec.msgpack.encode(wire))
        self.environment: dict[str, str] | None = None


class Peer:
    def __init__(self, address: str, now: float) -> None:
        self.address = address
        self.linked = False
        self.away_since = now
        self.wanted_at = now
        self.clusters: dict[int, Cluster] = {}
        self.asked_at = -math.inf
        self.renewed_at = -math.inf
        """When the last renewal that it acknowledged was sent."""


class Peers:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.by_address: dict[str, Peer] = {}

    def reach(self, address: str) -> Peer:
        peer = self.by_address.get(address)
        if peer is None:
            peer = self.by_address[address] = Peer(address, self._turn.steady)
            self._turn.actions.append(Dial(address))
            self._turn.wake_at(self._turn.steady + LINGER_S)
        peer.wanted_at = self._turn.steady
        return peer

    def tell(self, peer: Peer, message: FromExecutionPoint) -> None:
        """What cannot be told now is made up for by the next link's Attach."""
        if peer.linked:
            self._turn.actions.append(Tell(peer.address, message))

    def keep_renewing(self, peer: Peer, lease_s: float) -> None:
        gap_s = min(max(lease_s / 3, RENEWAL_GAP_MIN_S), RENEWAL_GAP_MAX_S)
        if peer.linked and self._turn.reached(peer.asked_at + gap_s):
            peer.asked_at = self._turn.steady
            self.tell(peer, Renew(peer.asked_at))
            self._turn.wake_at(peer.asked_at + gap_s)

    def hang_up_on_others(self, wanted: set[Peer]) -> None:
        turn = self._turn
        for peer in list(self.by_address.values()):
            if peer.address == turn.terms.home_address:
                continue
            if peer in wanted:
                peer.wanted_at = turn.steady
            if turn.reached(peer.wanted_at + LINGER_S):
                del self.by_address[peer.address]
                turn.actions.append(HangUp(peer.address))
