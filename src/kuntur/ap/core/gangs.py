"""Keeping a parallel job's nodes and its other jobs in step with its leader, and it with them."""

import msgspec

from kuntur.ap.core import usage
from kuntur.ap.core.attempts import Attempts
from kuntur.ap.core.gang import Gang
from kuntur.ap.core.gathering import Gathering
from kuntur.ap.core.job import Attempt, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.nodes import combined
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.queue import Queue
from kuntur.classad import Stored
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.eventlog import events
from kuntur.model.pacing import Tab
from kuntur.model.posix import SIGKILL, kill_signal
from kuntur.model.states import Phase
from kuntur.protocol.claims import Declined, Evicted, Stop

LINGER_S = 2.0
"""How long the other nodes have to end by themselves, and so to return their output, once node 0 has."""

_MIRRORED = ("HoldReason", "HoldReasonCode", "HoldReasonSubCode", "CurrentHosts", "ShadowBday")


class Gangs:
    """It acts on how things stand, not on what has happened, so a restart needs nothing special."""

    def __init__(
        self,
        queue: Queue,
        journal: Journal,
        machines: Machines,
        lifecycle: Lifecycle,
        outcomes: Outcomes,
        attempts: Attempts,
        gathering: Gathering,
    ) -> None:
        self._queue, self._journal, self._machines, self._lifecycle = queue, journal, machines, lifecycle
        self._outcomes, self._attempts, self._gathering = outcomes, attempts, gathering

    def tend(self) -> None:
        """Call this before every commit, so that no gang is stored half changed."""
        while self._queue.stale_gangs:
            gang = self._queue.stale_gangs.popitem()[0]
            self._gathering.tend(gang)
            if gang.leader.attempt:
                with Tab(self._queue.context, BRIEF_STEPS_MAX):
                    self._steer(gang, gang.leader.attempt)
            else:
                for node in gang.nodes:
                    self._outcomes.abandon(node, "The job was removed by force")
            self._mirror(gang)

    def _steer(self, gang: Gang, whole: Attempt) -> None:
        leader, tally = gang.leader, whole.tally
        assert tally
        attempts = {node: node.attempt for node in gang.nodes if node.attempt}
        used = combined([tally.spent, *(each.usage for each in attempts.values())])
        if used != whole.usage:
            whole.usage = used
            self._queue.set(leader, usage.measured(whole, self._queue.now.wall))
        if not attempts:
            gang.lingers_until = None
            outcome = whole.outcome or tally.setback or Evicted("The job was stopped")
            if isinstance(outcome, Declined) and tally.started:
                outcome = Evicted(outcome.reason)
            self._outcomes.conclude(leader, outcome)
            return
        self._follow(leader, whole, list(attempts.values()))
        stop = whole.stop or self._own_stop(gang, whole)
        for node, attempt in attempts.items():
            if attempt.outcome:
                continue
            if stop is None:
                if attempt.wants_suspension != whole.wants_suspension:
                    self._lifecycle.set_suspension(node, whole.wants_suspension)
            elif self._must_be_told(attempt, stop, spares_output=whole.stop is None and not tally.setback):
                attempt.stop = msgspec.structs.replace(stop, attempt=node.attempt_id, will_rerun=False)
                self._queue.changed(node)
                self._machines.send(self._machines.of(node), attempt.stop)

    def _own_stop(self, gang: Gang, whole: Attempt) -> Stop | None:
        """Why the nodes that are left must go, though nobody has asked for that."""
        queue, leader = self._queue, gang.leader
        assert whole.tally
        if whole.tally.setback:
            reason = whole.tally.setback.reason
        elif whole.outcome:
            gang.lingers_until = gang.lingers_until or queue.now.steady + LINGER_S
            if queue.now.steady < gang.lingers_until:
                queue.alarms.set(leader, gang.lingers_until)
                return None
            reason = "Node 0 has exited"
        else:
            return None
        return Stop(reason, leader.attempt_id, kill_signal(leader, queue.context, "KillSig"), False)

    @staticmethod
    def _must_be_told(attempt: Attempt, stop: Stop, spares_output: bool) -> bool:
        if attempt.stop:
            return stop.signal == SIGKILL != attempt.stop.signal
        is_sending = attempt.phase in (Phase.TRANSFER_QUEUE, Phase.SENDING_OUTPUT) and attempt.started_at
        return not (spares_output and is_sending)

    def _follow(self, leader: Job, whole: Attempt, attempts: list[Attempt]) -> None:
        queue, now = self._queue, self._queue.now.wall
        assert whole.tally
        if whole.outcome or whole.tally.setback:
            phase = Phase.DELIVERING if any(each.outcome for each in attempts) else Phase.STOPPING
        else:
            unusual = (each.phase for each in attempts if each.phase is not Phase.EXECUTING)
            phase = next(unusual, Phase.EXECUTING)
        absent = next((each for each in attempts if each.disconnected), None)
        if absent and not whole.disconnected:
            reason = "The link to the execution point of a node closed; the job may still be running"
            host = f"<{absent.machine}>"
            self._journal.write(leader, events.disconnected(leader.id, now, absent.slot, host, reason))
        elif whole.disconnected and not absent and not whole.tally.setback:
            host = f"<{attempts[0].machine}>"
            self._journal.write(leader, events.reconnected(leader.id, now, attempts[0].slot, host))
        if (whole.phase, whole.disconnected) != (phase, absent is not None):
            whole.phase, whole.disconnected = phase, absent is not None
            queue.changed(leader)
        self._attempts.follow_suspension(leader, any(each.phase is Phase.SUSPENDED for each in attempts))

    def _mirror(self, gang: Gang) -> None:
        queue, leader = self._queue, gang.leader
        wanted: dict[str, Stored | None] = {name: leader.lookup(name.lower()) for name in _MIRRORED}
        if leader.attempt is None:
            wanted |= {"RemoteHost": None, "RemoteHosts": None}
        for job in list(gang.cluster.jobs.values()):
            if job.status != leader.status:
                queue.set_status(job, leader.status)
            if any(job.lookup(name.lower()) != value for name, value in wanted.items()):
                queue.set(job, wanted)
            if not queue.holds(leader):
                queue.depart(job)
