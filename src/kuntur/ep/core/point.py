"""The core as its shell sees it: events in, actions out."""

import math
from collections.abc import Callable
from random import Random
from typing import Any

from kuntur.classad import Ad, ParseError, ad_to_wire
from kuntur.ep.core import events
from kuntur.ep.core.actions import Action, Finish, Log
from kuntur.ep.core.attempt import Attempt, Stage, key_of
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.custody import Custody
from kuntur.ep.core.launch import Launch
from kuntur.ep.core.lifecycle import Lifecycle
from kuntur.ep.core.meter import Meter
from kuntur.ep.core.notes import Stopping
from kuntur.ep.core.owner import Owner
from kuntur.ep.core.peers import Cluster, Peer, Peers
from kuntur.ep.core.spawning import environment
from kuntur.ep.core.terms import Terms
from kuntur.ep.core.turn import Turn
from kuntur.ep.core.whole_slots import WholeSlots
from kuntur.keeper import messages as keeper
from kuntur.model.clock import Now
from kuntur.model.errors import Refused
from kuntur.model.posix import SIGKILL, kill_signal
from kuntur.protocol import claims as protocol
from kuntur.protocol.matching import Match, Recall, Summons

FAREWELL_S, FAST_FAREWELL_S = 3.0, 0.5
"""How long a shutdown waits for access points to take its last results."""


class ExecutionPoint:
    """It does nothing until the keeper's first Listing has told it what is already running.

    `random` makes the claims' secrets, so outside a simulation it is the system's.
    """

    def __init__(self, terms: Terms, random: Random, now: Now) -> None:
        self._turn = turn = Turn(terms, random, now)
        self._peers = Peers(turn)
        self._claims = Claims(turn, self._peers)
        self._adverts = self._claims.adverts
        self._lifecycle = Lifecycle(turn, self._peers, self._claims)
        self._attempts = self._lifecycle.attempts
        self._meter = Meter(turn, self._lifecycle)
        self._custody = Custody(turn, self._peers, self._claims, self._lifecycle, self._meter)
        self._owner = Owner(turn, self._claims, self._lifecycle)
        self._whole_slots = WholeSlots(turn, self._peers, self._claims)
        self._machine_as_told = self._adverts.machine
        self._shutdown: events.Shutdown | None = None
        self._quiet_since: float | None = None
        self._finished = False
        self._handlers: dict[type[events.Event], Callable[[Any], None]] = {
            events.Tick: self._on_tick,
            **self._owner.handlers,
            events.Vacate: self._on_vacate,
            events.Retire: lambda _: self._claims.close_all(),
            events.Shutdown: self._on_shutdown,
            events.ManagerLinked: lambda _: self._adverts.link(),
            events.ManagerLost: self._on_manager_lost,
            events.Matched: self._on_matched,
            events.Linked: self._on_linked,
            events.Unlinked: self._on_unlinked,
            events.Heard: self._on_heard,
            events.KeeperSaid: self._on_keeper_said,
            events.KeeperLost: self._on_keeper_lost,
            events.Preparing: self._on_files,
            events.Prepared: self._on_files,
            events.CheckpointSent: self._on_files,
            events.OutputSent: self._on_files,
            events.FilesFailed: self._on_files,
            events.DiskMeasured: self._on_files,
        }

    @property
    def due(self) -> float:
        """The steady time at which it needs a `Tick`. An earlier one does no harm."""
        return self._turn.due

    @property
    def machine(self) -> Ad:
        return self._adverts.machine

    def running(self, key: str, launch: Launch) -> tuple[Attempt, dict[str, str]]:
        """An attempt whose program is running now, and its environment. Raises Refused."""
        attempt = self._attempts.get(key)
        if not (attempt and attempt.stage is Stage.RUNNING and attempt.pid):
            raise Refused("The job's program is not running", 409)
        if attempt.suspended:
            raise Refused("The job is suspended", 409)
        return attempt, environment(attempt, launch, self._turn.terms)

    def handle(self, event: events.Event, now: Now) -> list[Action]:
        """Raises Refused, and changes nothing, for an administrator's request that cannot be met."""
        self._turn.begin(now)
        self._handlers[type(event)](event)
        if self._custody.recovered:
            self._owner.settle()
        if self._adverts.machine is not self._machine_as_told:
            self._tell_of_machine()
        self._whole_slots.settle()
        self._lifecycle.flush()
        if self._custody.recovered:
            self._adverts.flush()
        if self._adverts.closing and not self._finished and self._has_wound_down():
            self._finished = True
            self._turn.actions.append(Finish())
        return self._turn.actions

    def census(self) -> tuple[list[Ad], list[Attempt], dict[str, int]]:
        """Its slots' ads, its attempts, and how many have ended with each kind of outcome."""
        slots = [self._adverts.whole(slot) for slot in self._claims.slots]
        return slots, list(self._attempts.values()), dict(self._lifecycle.outcomes)

    def summary(self) -> dict[str, Any]:
        return {
            "name": self._turn.terms.name,
            "slots": len(self._claims.slots.by_name),
            "claims": len(self._claims.by_id),
            "jobs": sum(attempt.outcome is None for attempt in self._attempts.values()),
            "retiring": self._adverts.closing,
        }

    def check(self) -> None:
        """Recount everything."""
        self._claims.check()
        self._lifecycle.check()
        self._owner.preemptions.check()

    def _on_tick(self, _: events.Tick) -> None:
        self._turn.due = math.inf
        self._lifecycle.tick()
        self._meter.tick()
        self._claims.tick()
        self._owner.policy.tick()
        claiming = {claim.peer for claim in self._claims.by_id.values()} | self._whole_slots.holders
        self._peers.hang_up_on_others(claiming | {attempt.peer for attempt in self._attempts.values()})

    # The machine and its administrator

    def _tell_of_machine(self) -> None:
        self._machine_as_told = self._adverts.machine
        machine = protocol.Machine(ad_to_wire(self._adverts.machine))
        for peer in self._peers.by_address.values():
            self._peers.tell(peer, machine)

    def _on_vacate(self, event: events.Vacate) -> None:
        name = self._turn.terms.name
        slots = self._claims.slots.named(event.slot) if event.slot else list(self._claims.slots)
        if event.slot and not slots:
            raise Refused(f"{name} has no slot {event.slot}", 404)
        for claim in filter(None, [self._claims.by_slot.get(slot) for slot in slots]):
            if claim.attempt:
                self._evict(claim.attempt, f"{claim.slot.name} was vacated by an administrator", event.fast)
            else:
                self._claims.close(claim)

    def _on_shutdown(self, event: events.Shutdown) -> None:
        self._shutdown = event
        self._claims.close_all()
        for attempt in list(self._attempts.values()):
            # A finished job's output is not thrown away: if it cannot be sent now, the next start sends it.
            if attempt.stage is not Stage.SENDING or attempt.stopping:
                self._evict(attempt, f"{self._turn.terms.name} was shut down", event.fast)

    def _evict(self, attempt: Attempt, reason: str, fast: bool) -> None:
        if attempt.claim and not fast:
            self._owner.policy.retire(attempt.claim, reason)
        else:
            signal = SIGKILL if fast else kill_signal(attempt.job, self._turn.context)
            self._lifecycle.evict(attempt, reason, signal)

    def _has_wound_down(self) -> bool:
        """A retirement waits for as long as it takes. A shutdown waits only for what is getting somewhere."""
        if self._custody.recovered and not self._attempts:
            return True
        if self._shutdown is None or any(map(self._is_progressing, self._attempts.values())):
            self._quiet_since = None
            return False
        if self._custody.recovered and not any(attempt.peer.linked for attempt in self._attempts.values()):
            return True
        if self._quiet_since is None:
            self._quiet_since = self._turn.steady
        return self._turn.reached(
            self._quiet_since + (FAST_FAREWELL_S if self._shutdown.fast else FAREWELL_S)
        )

    def _is_progressing(self, attempt: Attempt) -> bool:
        assert self._shutdown
        if attempt.stage is Stage.RUNNING:
            return self._lifecycle.keeper_is_up
        return attempt.outcome is None and attempt.peer.linked and not self._shutdown.fast

    # The other roles

    def _on_matched(self, event: events.Matched) -> None:
        for match in event.matches:
            if isinstance(match, Summons):
                self._peers.reach(match.address)
            elif isinstance(match, Recall) and match.evicts:
                for claim in filter(None, map(self._claims.by_id.get, match.claims)):
                    self._owner.policy.retire(claim, "The machine's RANK prefers a parallel job")
            elif isinstance(match, Recall):
                self._claims.recall(match)
            elif isinstance(match, Match):
                self._owner.preemptions.consider(match)
            else:
                self._owner.preemptions.withdraw(match.match)

    def _on_manager_lost(self, _: events.ManagerLost) -> None:
        self._adverts.unlink()
        self._owner.preemptions.withdraw_all()

    def _on_linked(self, event: events.Linked) -> None:
        peer, terms = self._peers.by_address[event.address], self._turn.terms
        peer.linked, peer.asked_at = True, -math.inf
        claims = [claim for claim in self._claims.by_id.values() if claim.peer is peer and not claim.closed]
        reports = [
            each.report() for each in self._attempts.values() if each.peer is peer and not each.released
        ]
        machine, offers = ad_to_wire(self._adverts.machine), list(map(self._claims.offer, claims))
        takes_local_jobs = terms.local and not self._adverts.closing
        self._peers.tell(peer, protocol.Attach(terms.home, machine, offers, reports, takes_local_jobs))
        self._turn.wake_at(self._turn.steady)

    def _on_unlinked(self, event: events.Unlinked) -> None:
        peer = self._peers.by_address[event.address]
        peer.linked, peer.away_since = False, self._turn.steady
        peer.clusters.clear()
        self._turn.wake_at(self._turn.steady)

    def _on_heard(self, event: events.Heard) -> None:
        peer = self._peers.by_address[event.address]
        for message in event.messages:
            if isinstance(message, protocol.Run):
                self._lifecycle.run(peer, message)
            elif isinstance(message, protocol.Release | protocol.Stop | protocol.Suspend | protocol.Continue):
                self._command(peer, message)
            elif isinstance(message, protocol.Cluster):
                try:
                    peer.clusters[message.id] = Cluster(message.ad)
                except ParseError as error:
                    self._turn.actions.append(Log(f"Cannot read cluster {message.id}: {error}"))
            elif isinstance(message, protocol.ForgetCluster):
                peer.clusters.pop(message.id, None)
            elif isinstance(message, protocol.Renewed):
                self._renewed(peer, message.stamp)
            elif isinstance(message, protocol.ClaimWhole | protocol.Divide):
                self._whole_slots.hear(peer, message)
            elif claim := self._claims.of(peer, message.claim):
                self._claims.close(claim, tell=False)

    def _command(
        self, peer: Peer, message: protocol.Release | protocol.Stop | protocol.Suspend | protocol.Continue
    ) -> None:
        attempt = self._attempts.get(key_of(peer, message.attempt))
        if attempt is None:
            return
        if isinstance(message, protocol.Release):
            self._lifecycle.release(attempt)
        elif isinstance(message, protocol.Stop):
            evicted = protocol.Evicted(message.reason)
            stopping = Stopping(evicted, message.signal, message.will_rerun, True, None, message.wants_output)
            self._lifecycle.stop(attempt, stopping)
        else:
            self._lifecycle.suspend(attempt, isinstance(message, protocol.Suspend))

    def _renewed(self, peer: Peer, stamp: float) -> None:
        peer.renewed_at = max(peer.renewed_at, min(stamp, peer.asked_at))
        self._turn.actions.append(keeper.Renew(peer.address, peer.renewed_at))
        for attempt in list(self._attempts.values()):
            self._lifecycle.start_if_ready(attempt)

    # The keeper and the sandboxes

    def _on_keeper_said(self, event: events.KeeperSaid) -> None:
        was_recovered = self._custody.recovered
        for each in event.events:
            self._custody.hear(each)
            if isinstance(each, keeper.Measured):
                self._owner.policy.measured()
        if self._shutdown and not was_recovered:
            self._on_shutdown(self._shutdown)

    def _on_keeper_lost(self, _: events.KeeperLost) -> None:
        self._lifecycle.keeper_is_up = False
        self._turn.actions.append(Log("Lost the keeper"))

    def _on_files(self, event: events.FilesEvent) -> None:
        attempt = self._attempts.get(event.key)
        if attempt is None:
            return
        if isinstance(event, events.Prepared):
            self._lifecycle.prepared(attempt, event)
        elif isinstance(event, events.Preparing):
            attempt.preparing = event.phase
            self._lifecycle.report(attempt)
        elif isinstance(event, events.OutputSent):
            self._lifecycle.output_sent(attempt)
        elif isinstance(event, events.CheckpointSent):
            self._lifecycle.checkpoint_sent(attempt, event)
        elif isinstance(event, events.FilesFailed):
            self._lifecycle.files_failed(attempt, event.failed)
        else:
            self._meter.disk_measured(attempt, event.disk_kb)
