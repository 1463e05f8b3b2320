"""Each node's way from its parents' end, through PRE script, jobs and POST script, to its own."""

from collections import deque
from collections.abc import Sequence

from kuntur.dagman.core import facts
from kuntur.dagman.core.actions import News, Topic
from kuntur.dagman.core.census import Census
from kuntur.dagman.core.facts import Fact, What, ending
from kuntur.dagman.core.graph import Dag, Kind, Node, State, Tolerance, When
from kuntur.dagman.core.lineup import Lineup
from kuntur.dagman.core.policy import Policy
from kuntur.dagman.core.progress import Counts, Jobs, Progress

ACTIVE = (State.PRERUN, State.SUBMITTED, State.POSTRUN)
_BEFORE_JOBS = (State.NOT_READY, State.READY, State.PRERUN, State.SUBMITTED)
_OWN = (What.PRE_FAILED, What.PRE_SKIPPED, What.NOT_SUBMITTED, What.POST_ENDED)
_OPENINGS = (What.SUBMITTED, What.FACTORY_OPENED)


class Lifecycle:
    """It only lines work up. What may start, and when, is for Workflow to say."""

    def __init__(self, dag: Dag, policy: Policy) -> None:
        self._policy = policy
        self.of = {name: Progress(node) for name, node in dag.nodes.items()}
        self._joins = {join.name: Progress(join) for join in dag.joins}
        self.census = Census()
        self.lineup = Lineup(dag.category_limits)
        self.scripts: dict[When, deque[tuple[Progress, int]]] = {when: deque() for when in When}
        self.in_flight: set[Progress] = set()  # submitted, as far as we go, but not yet seen in the log
        self.removals: dict[Progress, str] = {}
        self.unsaved: list[Node] = []
        self.news: list[News] = []
        self.failed: list[Progress] = []
        self.aborter: Progress | None = None
        self.changes = 0
        self._tally = [0] * len(State)
        self._tally[State.NOT_READY] = sum(node.kind is not Kind.SERVICE for node in dag.nodes.values())

        premarked = [each for each in self.of.values() if each.node.is_premarked]
        for progress in premarked:
            self.move(progress, State.DONE)
        for progress in self.of.values():
            if not progress.node.parents and progress.node.kind is not Kind.FINAL:
                self.release(progress)
        for progress in premarked:
            self._satisfy(progress.node.all_children())

    def counts(self) -> Counts:
        return Counts(*self._tally)

    def move(self, progress: Progress, state: State) -> None:
        node = progress.node
        if node.kind is not Kind.SERVICE:
            self._tally[progress.state] -= 1
            self._tally[state] += 1
        if progress.state is State.SUBMITTED:
            self.in_flight.discard(progress)
            self.removals.pop(progress, None)
            self.lineup.vacate(node.category)
        if state is State.SUBMITTED:
            self.lineup.occupy(node.category)
        progress.state = state
        progress.turn += 1
        self.changes += 1

    def release(self, progress: Progress) -> None:
        """Begin the first try of a node that has nothing more to wait for."""
        if progress.state is State.NOT_READY:
            if progress.node.save_file:
                self.unsaved.append(progress.node)
            self._begin(progress, self._policy.is_depth_first)

    def line_up(self, progress: Progress, goes_first: bool) -> None:
        self.move(progress, State.READY)
        self.lineup.add(progress, goes_first)

    def learn(self, fact: Fact) -> Progress | None:
        """Returns the node that the fact was news about."""
        progress = None if fact.what in _OWN else self.census.owner(fact)
        if progress is None and (progress := self.of.get(fact.node)):
            if fact.what not in _OPENINGS:
                return progress if self._learn_own(progress, fact) else None
            if not self._open(progress, fact):
                return None
        if progress is None or progress.jobs is None or not self.census.take(progress.jobs, fact):
            return None
        self._review(progress, progress.jobs, fact)
        return progress

    def interrupt(self, reason: str) -> None:
        """Give up every node that is under way. They do not count among `failed`."""
        self.census.abandon()
        for progress in self.of.values():
            if progress.state in ACTIVE and progress.node.kind is not Kind.FINAL:
                progress.code, progress.detail = facts.REMOVED, reason
                self.move(progress, State.ERROR)

    def _begin(self, progress: Progress, goes_first: bool) -> None:
        if progress.node.pre:
            self.move(progress, State.PRERUN)
            self.scripts[When.PRE].append((progress, progress.turn))
        else:
            self.line_up(progress, goes_first)

    def _open(self, progress: Progress, fact: Fact) -> bool:
        """The log is the authority: a node that it shows submitted has passed its PRE script."""
        if progress.state is State.POSTRUN and progress.jobs and progress.jobs.cluster < fact.cluster:
            progress.retry += 1  # the end of the POST script was lost with the machine
        elif progress.state not in _BEFORE_JOBS or progress.jobs:
            return False
        if progress.node.pre:
            progress.pre_code = 0
        if progress.state is not State.SUBMITTED:
            self.move(progress, State.SUBMITTED)
        self.in_flight.discard(progress)
        self.census.open(progress, fact)
        return True

    def _learn_own(self, progress: Progress, fact: Fact) -> bool:
        if fact.what is What.POST_ENDED and progress.state is State.POSTRUN:
            progress.code, progress.detail = fact.code, f"POST script {ending(fact.code)}"
            self._conclude(progress)
        elif progress.state not in _BEFORE_JOBS or progress.jobs:
            return False
        elif fact.what is What.PRE_SKIPPED:
            progress.code = 0
            self._succeed(progress)
        elif fact.what is What.PRE_FAILED and fact.code == 0:  # under ABORT-DAG-ON 0
            progress.code, self.aborter = 0, self.aborter or progress
        elif fact.what is What.PRE_FAILED:
            progress.code = progress.pre_code = fact.code
            progress.detail = f"PRE script {ending(fact.code)}"
            if progress.node.post and self._policy.always_runs_post and fact.code != progress.node.abort_on:
                progress.code = facts.SKIPPED
                self._after_jobs(progress)
            else:
                self._conclude(progress)
        elif fact.what is What.NOT_SUBMITTED:
            progress.code, progress.detail = facts.NOT_SUBMITTED, f"Job submit failed: {fact.reason}"
            progress.pre_code = 0 if progress.node.pre else -1
            progress.refusals = self._policy.submit_attempts
            self._after_jobs(progress)
        else:
            return False
        return True

    def _review(self, progress: Progress, jobs: Jobs, fact: Fact) -> None:
        node, policy = progress.node, self._policy
        self.changes += 1
        if fact.what is What.HELD:
            if node.hold:
                self.scripts[When.HOLD].append((progress, progress.turn))
            if jobs.holds == policy.holds_max:
                self.removals[progress] = f"DAG node {node.name} was held {jobs.holds} times"
        if fact.what not in (What.ENDED, What.REMOVED, What.FACTORY_CLOSED):
            return
        tolerance = self._tolerance(node)
        have_failed = jobs.have_failed(tolerance)
        aborts = fact.what is What.ENDED and fact.code == node.abort_on and not node.post
        if (jobs.queued or jobs.is_open) and not (aborts and fact.code):
            if have_failed and tolerance.removes_rest and fact.what is not What.FACTORY_CLOSED:
                self.removals[progress] = f"Another job of DAG node {node.name} failed"
            return
        proc = fact.proc if aborts and fact.code else jobs.first_failure
        if not jobs.codes:
            progress.code, progress.detail = facts.REMOVED, f"Cluster {jobs.cluster} was removed"
        elif have_failed or (aborts and fact.code):
            progress.code = code = jobs.codes[proc]
            what = "was removed" if code == facts.REMOVED else ending(code)
            progress.detail = f"Job proc ({jobs.cluster}.{proc}.0) {what}"
        else:
            progress.code = 0
        self.census.close(fact)
        self.news.append(News(Topic.JOBS_ENDED, node, progress.code))
        self._after_jobs(progress)

    def _tolerance(self, node: Node) -> Tolerance:
        own, usual = node.tolerance, self._policy.tolerance
        if own is None:
            return usual
        return own._replace(removes_rest=usual.removes_rest) if own.removes_rest is None else own

    def _after_jobs(self, progress: Progress) -> None:
        if progress.node.post:
            self.move(progress, State.POSTRUN)
            self.scripts[When.POST].append((progress, progress.turn))
        else:
            self._conclude(progress)

    def _conclude(self, progress: Progress) -> None:
        node, code = progress.node, progress.code
        if code == node.abort_on:
            self.aborter = self.aborter or progress
        if code == 0:
            self._succeed(progress)
            return
        may_retry = code not in (node.abort_on, node.unless_exit) and not (
            progress.jobs is None and progress.refusals >= self._policy.submit_attempts
        )
        progress.is_submitted_held = (
            self._policy.holds_failed_jobs
            and progress.retry >= node.retries_max
            and not node.post
            and progress.jobs is not None
            and code != facts.REMOVED
        )
        if may_retry and (progress.retry < node.retries_max or progress.is_submitted_held):
            progress.retry += 1
            progress.jobs, progress.refusals, progress.detail = None, 0, ""
            self.news.append(News(Topic.RETRIED, node, progress.retry))
            self._begin(progress, self._policy.retries_first)
        else:
            self._fail(progress)

    def _succeed(self, progress: Progress) -> None:
        progress.detail = ""
        if progress.node.kind is not Kind.PROVISIONER:  # whose job may yet be asked whether it was ready
            progress.jobs = None
        self.move(progress, State.DONE)
        self._satisfy(progress.node.all_children())

    def _fail(self, progress: Progress) -> None:
        node = progress.node
        if progress.retry:
            progress.detail += f" (after {progress.retry} node retries)"
        self.move(progress, State.ERROR)
        self.news.append(News(Topic.FAILED, node, progress.code, progress.detail))
        if node.kind is not Kind.SERVICE:
            self.failed.append(progress)
        doomed = list(node.children)
        while doomed:
            below = self._progress(doomed.pop())
            if below.state is State.NOT_READY:
                if below.node.kind is Kind.JOIN:
                    below.state = State.FUTILE
                else:
                    below.detail = "Had an ancestor node fail"
                    self.move(below, State.FUTILE)
                doomed += below.node.all_children()
        self._satisfy(node.weak_children)

    def _satisfy(self, children: Sequence[Node]) -> None:
        """Tell each that one more of its parents has ended."""
        ready = []
        for child in children:
            progress = self._progress(child)
            progress.waiting -= 1
            if progress.waiting == 0:
                ready.append(progress)
        for progress in ready:
            if progress.node.kind is Kind.JOIN:
                self._satisfy(progress.node.children)
            else:
                self.release(progress)

    def _progress(self, node: Node) -> Progress:
        return (self._joins if node.kind is Kind.JOIN else self.of)[node.name]
