"""What the start and the end of one node mean for its parallel job."""

from kuntur.ap.core import usage
from kuntur.ap.core.gang import Node
from kuntur.ap.core.job import Attempt, Job, Tally
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.queue import Queue
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.eventlog import Event, EventType, events
from kuntur.model.pacing import Tab
from kuntur.model.states import Phase
from kuntur.protocol.claims import Evicted, Exited, Failed, Outcome, Usage


class Nodes:
    """All that is decided here goes into the leader's attempt, in the transaction of its cause."""

    def __init__(self, queue: Queue, journal: Journal, lifecycle: Lifecycle) -> None:
        self._queue, self._journal, self._lifecycle = queue, journal, lifecycle

    def started(self, node: Node, event: Event) -> None:
        leader, whole, tally = _whole_of(node)
        self._log(leader, node, event, EventType.NODE_EXECUTE)
        tally.started += 1
        self._queue.changed(leader)
        if tally.started == tally.nodes:
            self._note_start(leader, whole)

    def counts(self, node: Node, outcome: Outcome) -> bool:
        """Whether the node's outputs are wanted. The exit that ends the job makes it the winner at once."""
        leader, whole, tally = _whole_of(node)
        if whole.stop or tally.setback:
            return False
        if not isinstance(outcome, Exited):
            return True
        self._queue.changed(leader)
        if node.index == 0:
            if outcome.code != 0 and (absent := _in_trouble(node)):
                tally.setback = Evicted(f"Node 0 failed while {absent} was being evicted or out of touch")
                return False
            tally.first_exit = outcome
        tally.exited += 1
        with Tab(self._queue.context, BRIEF_STEPS_MAX):
            waits = leader.text("ParallelShutdownPolicy", self._queue.context).upper() == "WAIT_FOR_ALL"
            if tally.exited == tally.nodes if waits else node.index == 0:
                self._note_start(leader, whole)
                whole.outcome = tally.first_exit
        return True

    def ended(self, node: Node, outcome: Outcome) -> None:
        queue, gang, attempt = self._queue, node.cluster.gang, node.attempt
        assert gang and attempt
        node.attempt = None
        queue.erase(node)
        if gang.leader.attempt is None:  # it was removed by force
            return
        leader, whole, tally = _whole_of(node)
        queue.changed(leader)
        tally.spent = combined([tally.spent, attempt.usage])
        whole.input_bytes += attempt.input_bytes
        whole.output_bytes += attempt.output_bytes
        if isinstance(outcome, Exited):
            end = events.Exit(outcome.signal or outcome.code or 0, outcome.signal is not None)
            used = usage.of_run(attempt)
            event = events.terminated(node.id, queue.now.wall, end, used, used)
            self._log(leader, node, event, EventType.NODE_TERMINATED)
            return
        reason = f"Node {node.index}: {outcome.reason}"
        if not isinstance(outcome, Failed):
            tally.setback = tally.setback or (None if whole.outcome else type(outcome)(reason))
        elif whole.outcome is None:
            tally.setback = tally.setback or Failed(reason, outcome.hold_code, outcome.hold_subcode)
        elif isinstance(whole.outcome, Exited) and outcome.hold_code is not None:
            whole.outcome = Failed(reason, outcome.hold_code, outcome.hold_subcode, whole.outcome)

    def _note_start(self, leader: Job, whole: Attempt) -> None:
        if whole.started_at is None:
            whole.started_at = self._queue.now.wall
            self._lifecycle.executing(leader, events.executing(leader.id, whole.started_at, "MPI_job"))

    def _log(self, leader: Job, node: Node, event: Event, kind: EventType) -> None:
        fields = {**event.fields, "Node": node.index}
        self._journal.write(leader, event._replace(type=kind, fields=fields, subproc=node.index))


def combined(usages: list[Usage]) -> Usage:
    """Time adds up. Sizes are those of the largest node, since requests are for each."""
    return Usage(
        sum(each.user_cpu_s for each in usages),
        sum(each.system_cpu_s for each in usages),
        max(each.resident_kb for each in usages),
        max(each.image_kb for each in usages),
        max(each.disk_kb for each in usages),
    )


def _whole_of(node: Node) -> tuple[Job, Attempt, Tally]:
    assert node.cluster.gang
    leader = node.cluster.gang.leader
    assert leader.attempt and leader.attempt.tally
    return leader, leader.attempt, leader.attempt.tally


def _in_trouble(node: Node) -> str:
    """The slot of another node whose loss may be all that made this one fail."""
    others = (each.attempt for each in node.cluster.jobs.values() if each is not node and each.attempt)
    return next((each.slot for each in others if each.disconnected or each.phase is Phase.STOPPING), "")
