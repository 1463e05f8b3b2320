"""Following what the keeper says, and putting the records right whenever it or this role has restarted."""

import math

import msgspec

from kuntur.classad import ParseError, WireAd, ad_from_wire
from kuntur.ep.core.actions import AdoptSandbox, Log, Recovered
from kuntur.ep.core.attempt import NO_USAGE, Attempt, Stage
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.lifecycle import Lifecycle
from kuntur.ep.core.meter import Meter, close_account
from kuntur.ep.core.notes import Stopping, decode_note
from kuntur.ep.core.peers import Cluster, Peers
from kuntur.ep.core.turn import Turn
from kuntur.keeper import messages as keeper
from kuntur.model.posix import SIGKILL
from kuntur.protocol.claims import LOCAL_CLAIM, Evicted


def _ended_at(entry: keeper.Entry) -> float:
    if entry.ended is None:
        return math.inf
    return entry.ended.at if isinstance(entry.ended, keeper.Exited) else 0.0


class Custody:
    def __init__(self, turn: Turn, peers: Peers, claims: Claims, lifecycle: Lifecycle, meter: Meter) -> None:
        self._turn = turn
        self._peers = peers
        self._claims = claims
        self._lifecycle = lifecycle
        self._meter = meter
        self.recovered = False

    def hear(self, event: keeper.Event) -> None:
        if isinstance(event, keeper.Listing):
            self._reconcile(event.entries)
        elif isinstance(event, keeper.Measured):
            for key, used in event.usage.items():
                if attempt := self._running(key):
                    self._meter.measured(attempt, used)
        elif attempt := self._running(event.key):
            if isinstance(event, keeper.Started):
                attempt.pid = event.pid
                self._meter.begin(attempt)
                self._lifecycle.started(attempt, event.at)
            elif isinstance(event, keeper.Exited):
                close_account(attempt, event)
                self._lifecycle.exited(attempt, event)
            else:
                self._lifecycle.failed_to_start(attempt, event)

    def _running(self, key: str) -> Attempt | None:
        attempt = self._lifecycle.attempts.get(key)
        return attempt if attempt and attempt.stage is Stage.RUNNING else None

    def _reconcile(self, entries: list[keeper.Entry]) -> None:
        turn, lifecycle = self._turn, self._lifecycle
        lifecycle.keeper_is_up = True
        if not self.recovered:
            self._recover(entries)
        for peer in self._peers.by_address.values():
            if peer.renewed_at > -math.inf:
                turn.actions.append(keeper.Renew(peer.address, peer.renewed_at))
        listed = {entry.key: entry for entry in entries}
        turn.actions += [keeper.Forget(key) for key in listed if key not in lifecycle.attempts]
        for attempt in list(lifecycle.attempts.values()):
            if attempt.stage is not Stage.RUNNING:
                lifecycle.start_if_ready(attempt)
            elif entry := listed.get(attempt.key):
                self._catch_up(attempt, entry)
            else:
                lifecycle.lost(attempt, f"The job was lost with the keeper of {turn.terms.name}")
        turn.wake_at(turn.steady)

    def _catch_up(self, attempt: Attempt, entry: keeper.Entry) -> None:
        for event in (entry.started, entry.ended):
            if event:
                self.hear(event)
        if entry.ended:
            return
        if attempt.stopping:
            self._turn.actions.append(keeper.SetNote(attempt.key, attempt.note()))
            if attempt.stopping.signal == SIGKILL or not entry.stopping:
                self._lifecycle.instruct_keeper(attempt)
        elif attempt.suspended != entry.suspended:
            self._lifecycle.instruct_keeper(attempt)

    def _recover(self, entries: list[keeper.Entry]) -> None:
        turn = self._turn
        clusters: dict[bytes, Cluster] = {}
        # The living come first: the slot of one that has ended may since have gone to another.
        for entry in sorted(entries, key=_ended_at, reverse=True):
            try:
                self._adopt(entry, clusters)
            except (msgspec.DecodeError, ParseError) as error:
                turn.actions.append(Log(f"Giving up {entry.key}, whose note cannot be read: {error}"))
        if entries:
            turn.actions.append(Log(f"Took over {len(self._lifecycle.attempts)} jobs from the keeper"))
        self.recovered = True
        turn.actions.append(Recovered())
        if turn.terms.home_address:
            # Even with nothing to show: that is how it learns at once of the attempts that were lost.
            self._peers.reach(turn.terms.home_address)

    def _adopt(self, entry: keeper.Entry, clusters: dict[bytes, Cluster]) -> None:
        turn, note = self._turn, decode_note(entry.note)
        encoded = bytes(note.cluster)
        if encoded not in clusters:
            clusters[encoded] = Cluster(msgspec.msgpack.decode(encoded, type=WireAd))
        job = ad_from_wire(note.job, clusters[encoded].ad)
        peer = self._peers.reach(note.address)
        attempt = Attempt(peer, note.attempt, clusters[encoded], note.job, job, turn.steady)
        self._lifecycle.attempts[attempt.key] = attempt
        attempt.stage, attempt.suspended, attempt.stopping = Stage.RUNNING, entry.suspended, note.stopping
        attempt.grant, attempt.lease_s, attempt.started_at = note.grant, note.lease_s, note.started_at
        attempt.sandbox_state, attempt.scratch, attempt.transfers = note.sandbox, note.scratch, note.transfers
        attempt.usage = attempt.earlier = note.earlier or NO_USAGE
        attempt.began_at, attempt.suspended_at = note.began_at or turn.steady, turn.steady
        attempt.suspended_by_owner = entry.suspended and note.suspended_by_owner
        attempt.suspended_by_user = entry.suspended and not note.suspended_by_owner
        adverts = self._claims.adverts
        claim = self._claims.readopt(note.grant, peer) if note.grant else None
        attempt.slot = adverts.ad_of(claim.slot) if claim else adverts.machine
        secret = note.grant.secret if note.grant else LOCAL_CLAIM
        turn.actions.append(
            AdoptSandbox(attempt.key, attempt.id, job, attempt.slot, peer.address, secret, note.sandbox)
        )
        if claim:
            self._claims.occupy(claim, attempt)
            if adverts.closing or (note.stopping and not note.stopping.by_access_point):
                self._claims.close(claim)
        elif note.grant:
            evicted = Evicted(f"The job's slot is no longer on {turn.terms.name}")
            attempt.stopping = note.stopping or Stopping(evicted, SIGKILL, will_rerun=True)
