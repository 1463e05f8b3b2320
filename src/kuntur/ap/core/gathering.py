"""Asking for a parallel job's slots, and starting its nodes once all their claims have come."""

from collections import Counter
from dataclasses import dataclass, field

from kuntur.ap.core.dispatch import Dispatch
from kuntur.ap.core.gang import FIRST_NODE_ROW, Gang, Node
from kuntur.ap.core.job import IDLE, Attempt, Job, Tally, Wait
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Claim, Machines
from kuntur.ap.core.queue import Queue
from kuntur.classad import UNDEFINED, Stored, WireAd, ad_to_wire, from_wire, to_stored
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.model import parallel
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.pacing import Tab
from kuntur.model.states import Phase

GATHER_S = 20.0
"""How long claims wait for the next of their placement, which a machine may have refused."""
NO_MACHINE = "the machine of a node"
"""Where the leader's own attempt is said to be."""


@dataclass(slots=True)
class _Placement:
    wait: Wait
    claims: dict[int, list[Claim]] = field(default_factory=dict)
    """By the central manager's decision, since a job that flocks may get several."""


class Gathering:
    """The central manager gives a job all its slots at once, so claims are kept for moments only."""

    def __init__(self, queue: Queue, machines: Machines, lifecycle: Lifecycle, dispatch: Dispatch) -> None:
        self._queue, self._machines, self._lifecycle, self._dispatch = queue, machines, lifecycle, dispatch
        self._placements: dict[Gang, _Placement] = {}

    def ask(self, gang: Gang) -> None:
        """Its leader is idle, and waits for nothing else."""
        queue = self._queue
        if parts := self._parts(gang):
            queue.shapes.add_parallel(parts, queue.context, queue.settings.uid_domain)

    def take(self, claim: Claim) -> None:
        """A claim that was matched for a node is free."""
        queue, slot, match = self._queue, claim.slot, claim.match
        cluster = queue.clusters.get(slot.integer(parallel.CLUSTER))
        gang = cluster.gang if cluster else None
        part = cluster.jobs.get(slot.integer(parallel.PART)) if cluster else None
        claim.match = None
        if match is None or not (gang and part and self._wants_claims(gang)):
            self._machines.release_claim(claim)
            return
        if not self._dispatch.may_use(claim, part):
            self._machines.unfit_matches.append(match)
            self._machines.release_claim(claim)
            return
        del self._machines.free_claims[claim]
        wait = gang.leader.wait = Wait(
            Phase.STARTING, queue.now.steady + GATHER_S, "its slots are being claimed"
        )
        placement = self._placements.setdefault(gang, _Placement(wait))
        placement.wait = wait
        placement.claims.setdefault(slot.integer(parallel.PLACEMENT), []).append(claim)
        queue.reconsider(gang.leader)  # which ends its demand, and sets its alarm

    def tend(self, gang: Gang) -> None:
        placement = self._placements.get(gang)
        if placement is None:
            return
        if self._is_gathering(gang):
            with Tab(self._queue.context, BRIEF_STEPS_MAX):
                parts = self._parts(gang)
            wanted = {job.proc: count for job, count in parts}
            for claims in placement.claims.values():
                if Counter(map(_part_of, filter(_is_open, claims))) == wanted and self._dispatch.headroom:
                    self._start(gang, sorted(filter(_is_open, claims), key=_order))
                    break
        if not self._is_gathering(gang):
            for claims in self._placements.pop(gang).claims.values():
                for claim in claims:
                    if _is_open(claim) and claim.job is None:
                        self._machines.release_claim(claim)

    def _is_gathering(self, gang: Gang) -> bool:
        leader, placement = gang.leader, self._placements.get(gang)
        if placement is None or leader.status != IDLE or leader.wait is not placement.wait:
            return False
        return self._queue.now.steady < placement.wait.until

    def _wants_claims(self, gang: Gang) -> bool:
        leader = gang.leader
        is_free = leader.status == IDLE and leader.attempt is None
        return is_free and (leader.shape is not None or self._is_gathering(gang))

    def _parts(self, gang: Gang) -> list[tuple[Job, int]]:
        try:
            return gang.parts(self._queue.context)
        except Refused as refusal:  # it has been edited
            self._lifecycle.hold(gang.leader, str(refusal), HoldCode.Unspecified)
            return []

    def _start(self, gang: Gang, claims: list[Claim]) -> None:
        queue, leader = self._queue, gang.leader
        parts = [gang.cluster.jobs[_part_of(claim)] for claim in claims]
        matches, attempts = leader.lookup("numjobmatches"), list[Attempt]()
        # Backwards, so that what a job's ad says of its slot is of its first node's.
        for claim, part in zip(reversed(claims), reversed(parts), strict=True):
            with Tab(queue.context, BRIEF_STEPS_MAX):
                try:
                    attempts.insert(0, self._dispatch.attempt_on(claim, part))
                except ValueError as error:
                    self._lifecycle.hold(leader, str(error), HoldCode.Unspecified)
                    queue.set(leader, {"RemoteHost": None})
                    return
        self._machines.stand_in(NO_MACHINE)
        whole = Attempt(NO_MACHINE, "", "", attempts[0].slot, queue.now.wall, attempts[0].lease_s)
        whole.tally = Tally(len(claims))
        leader.epoch, leader.wait = max(leader.epoch, queue.epoch_floor) + len(claims), None
        with Tab(queue.context, BRIEF_STEPS_MAX):
            queue.set(leader, {"NumJobMatches": matches})
            self._lifecycle.start(leader)
            leader.attempt = whole
            self._machines.occupy(leader)
            self._describe(gang, attempts, parts)
        for index, (attempt, part) in enumerate(zip(attempts, parts, strict=True)):
            node = Node(gang, FIRST_NODE_ROW + index, leader.epoch - index)
            node.attempt, attempt.runs_as = attempt, "node"
            attempt.expanded = _ad_of_node(index, part, queue.shapes.keys_of_part(part), attempt.expanded)
            self._machines.occupy(node)
            queue.changed(node)
            self._dispatch.send(node)

    def _describe(self, gang: Gang, attempts: list[Attempt], parts: list[Job]) -> None:
        queue, leader = self._queue, gang.leader
        slots: dict[Job, list[str]] = {}
        for attempt, part in zip(attempts, parts, strict=True):
            slots.setdefault(part, []).append(attempt.slot)
        for part, names in slots.items():
            queue.set(part, {"RemoteHosts": ",".join(names), "CurrentHosts": len(attempts)})
        folder = f"{queue.settings.jobs_folder}/{gang.cluster.owner.replace('/', '_')}/{leader.id}"
        queue.set(
            leader,
            {
                "NumJobMatches": leader.integer("NumJobMatches", queue.context) + 1,
                "AllRemoteHosts": ",".join(attempt.slot for attempt in attempts),
                "RemoteSpoolDir": folder,
            },
        )


def _ad_of_node(index: int, part: Job, matched: set[str], expanded: WireAd) -> WireAd:
    """How it differs from the leader's."""
    # What was changed in the leader alone holds for all nodes, unless their slots were matched without it.
    keys = [*part.own, *(key for key in part.leader.own if key in matched)] if part.proc else []
    own = ((key, part.lookup(key)) for key in keys)
    changes: dict[str, Stored] = {
        part.spelling(key): to_stored(UNDEFINED) if value is None else value
        for key, value in own
        if key != "enteredcurrentstatus"  # by which HTCondor's MPI scripts tell one run from the next
    }
    changes |= {name: from_wire(text) for name, text in expanded.items()}
    for name, value in [*part.items(), *changes.items()]:
        if type(value) is str and parallel.NODE_MARK in value:
            changes[name] = value.replace(parallel.NODE_MARK, str(index))
    changes |= {"Node": index, "ProcId": part.proc, "GlobalJobId": str(part.lookup("globaljobid"))}
    return ad_to_wire(changes)


def _is_open(claim: Claim) -> bool:
    return claim.machine.claims.get(claim.id) is claim


def _part_of(claim: Claim) -> int:
    return claim.slot.integer(parallel.PART)


def _order(claim: Claim) -> tuple[int, str, int, int]:
    """Nodes on one machine get neighbouring numbers."""
    return _part_of(claim), claim.machine.name, claim.slot.integer("SlotID"), claim.slot.integer("DSlotId")
