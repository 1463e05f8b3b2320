"""One run of a DAG: what may start now, and when it is over.

Tell it what has happened, then call `decide`. To recover, `learn` the whole log and call `recovered`.
"""

from collections.abc import Iterable, Iterator

from kuntur.dagman.core.actions import (
    Action,
    DagStatus,
    Finish,
    News,
    Record,
    Remove,
    RunScript,
    Save,
    StopAll,
    Submit,
)
from kuntur.dagman.core.facts import NO_CLUSTER, NO_PROC, Fact, What
from kuntur.dagman.core.graph import Dag, Kind, Node, Script, State, When
from kuntur.dagman.core.lifecycle import ACTIVE, Lifecycle
from kuntur.dagman.core.policy import Policy
from kuntur.dagman.core.progress import Counts, JobState, Progress
from kuntur.model.alarms import Alarms

EXIT_FAILED, EXIT_REMOVED = 1, 2
SUBMIT_ATTEMPTS_AFTER_REMOVAL = 2


class Workflow:
    def __init__(self, dag: Dag, policy: Policy, dagman_id: int = 0) -> None:
        self.dag, self._policy, self._id = dag, policy, dagman_id
        self.throttles = policy.throttles
        self.is_halted = False
        self.nodes = Lifecycle(dag, policy)
        self.census = self.nodes.census
        self.running_scripts = dict.fromkeys(When, 0)
        self._final = self.nodes.of[dag.final.name] if dag.final else None
        self._provisioner = self.nodes.of[dag.provisioner.name] if dag.provisioner else None
        self._is_provisioned = dag.provisioner is None or dag.provisioner.is_premarked
        # Why it ended early, and the exit code for that.
        self._stop: tuple[DagStatus, int] | None = None
        # Scripts that were deferred, and submissions (None) that were refused, with the node's turn.
        self._alarms: Alarms[tuple[Progress, When | None, int]] = Alarms()
        self._actions: list[Action] = []
        self._serial = 0
        self._next_submit_at = 0.0
        self._is_finished = False

    @property
    def progress(self) -> Iterable[Progress]:
        return self.nodes.of.values()

    def counts(self) -> Counts:
        return self.nodes.counts()

    @property
    def status(self) -> DagStatus:
        if self._stop:
            return self._stop[0]
        if self.is_halted:
            return DagStatus.HALTED
        return DagStatus.NODE_FAILED if self.nodes.failed else DagStatus.OK

    @property
    def awaited_provisioner(self) -> int | None:
        """The cluster to watch for a sign that it is ready, upon which call `provisioned`."""
        jobs = None if self._is_provisioned or not self._provisioner else self._provisioner.jobs
        return jobs.cluster if jobs else None

    def next_due(self, now: float) -> float | None:
        times = (self._alarms.next_due(), self._next_submit_at if self._next_submit_at > now else None)
        return min((time for time in times if time is not None), default=None)

    def learn(self, fact: Fact) -> tuple[Node | None, list[News]]:
        """Returns the node that the fact was news about, if any, and what followed."""
        self._serial = max(self._serial, fact.serial)
        if self._final and fact.node == self._final.node.name and self._final.state is State.NOT_READY:
            self._recover_ending()
        progress = self.nodes.learn(fact)
        if progress and progress is not self._provisioner and progress is not self._final:
            self._is_provisioned = True
        if (aborter := self.nodes.aborter) and not self._stop:
            node = aborter.node
            code = aborter.code % 256 if node.abort_return is None else node.abort_return
            reason = f"The DAG was aborted, as node {node.name} returned {aborter.code}"
            self._end_early(DagStatus.ABORT if code else DagStatus.OK, code, reason)
        news, self.nodes.news = self.nodes.news, []
        return progress.node if progress else None, news

    def recovered(self) -> None:
        """Drop what belongs to moments that have passed."""
        self.nodes.scripts[When.HOLD].clear()
        begun = (State.SUBMITTED, State.POSTRUN, State.DONE, State.ERROR)
        of = self.nodes.of
        self.nodes.unsaved = [
            node
            for node in self.nodes.unsaved
            if of[node.name].state not in begun and not of[node.name].retry
        ]
        if self._final and self._final.state is not State.NOT_READY:
            self._actions.clear()  # stopping everything again would stop that node too

    def provisioned(self) -> None:
        self._is_provisioned = True

    def remove(self) -> None:
        """The DAGMan job was removed."""
        if self._stop and self._stop[0] is DagStatus.RM:
            return
        final = self._final
        if final and final.state is not State.NOT_READY:
            self._final = None  # it has had its turn
        self._end_early(DagStatus.RM, EXIT_REMOVED, "The DAG was removed")

    def script_ended(self, node: Node, script: Script, code: int, now: float) -> None:
        if self._stop and node.kind is not Kind.FINAL:
            return
        progress = self.nodes.of[node.name]
        self.running_scripts[script.when] -= 1
        if code == script.defer_status:
            self._alarms.set((progress, script.when, progress.turn), now + script.defer_seconds)
        elif script.when is When.POST:
            jobs = progress.jobs
            job = (jobs.cluster, max(jobs.codes, default=0)) if jobs else (NO_CLUSTER, NO_PROC)
            self._actions.append(Record(Fact(What.POST_ENDED, node.name, *job, code=code)))
        elif script.when is When.HOLD or progress.state is not State.PRERUN:
            return
        elif code == 0 and node.abort_on != 0:
            self.nodes.line_up(progress, self._policy.is_depth_first)
        else:
            what = What.PRE_SKIPPED if code == node.pre_skip else What.PRE_FAILED
            self._actions.append(Record(Fact(what, node.name, code=code)))

    def submit_refused(self, node: Node, reason: str, now: float) -> float | None:
        """Returns the seconds until the next attempt, if there will be one."""
        progress = self.nodes.of[node.name]
        if progress not in self.nodes.in_flight:
            return None
        progress.refusals += 1
        limit = self._policy.submit_attempts
        if self.status is DagStatus.RM:
            limit = min(limit, SUBMIT_ATTEMPTS_AFTER_REMOVAL)
        if progress.refusals >= limit:
            self._actions.append(Record(Fact(What.NOT_SUBMITTED, node.name, reason=reason)))
            return None
        self.nodes.move(progress, State.READY)
        progress.detail = f"Job submit failed, and will be tried again: {reason}"
        delay = float(2 ** (progress.refusals - 1))
        self._alarms.set((progress, None, progress.turn), now + delay)
        return delay

    def decide(self, now: float) -> list[Action]:
        if self._is_finished:
            return []
        nodes, actions = self.nodes, self._actions
        for progress, when, turn in self._alarms.take_due(now):
            if turn == progress.turn and when:
                nodes.scripts[when].append((progress, turn))
            elif turn == progress.turn:
                nodes.line_up(progress, self._policy.resubmits_first)
        actions += (Remove(each.jobs.cluster, why) for each, why in nodes.removals.items() if each.jobs)
        nodes.removals.clear()
        provisioner = self._provisioner
        if provisioner and not (self._is_provisioned or self._stop) and provisioner.state >= State.DONE:
            self._end_early(DagStatus.ERROR, EXIT_FAILED, "The PROVISIONER node ended before it was ready")
        actions += self._start(now)
        if not actions and self._is_stalled():
            self._wind_up(now)
        self._actions = []
        return actions

    def _recover_ending(self) -> None:
        """The log shows the FINAL node, so all else was over, though not always why."""
        counts = self.counts()
        if not self._stop and counts.ready + counts.pre + counts.queued + counts.post:
            self._stop = DagStatus.HALTED, EXIT_FAILED
        self.nodes.interrupt("The DAG was stopped")

    def _end_early(self, status: DagStatus, exit_code: int, reason: str) -> None:
        self._stop = status, exit_code
        self.nodes.interrupt(reason)
        self.nodes.unsaved.clear()
        self.running_scripts = dict.fromkeys(When, 0)
        self._actions[:] = [StopAll(reason)]

    def _sole(self) -> Progress | None:
        """The one node that may run just now, if others may not."""
        if self._final and self._final.state is not State.NOT_READY:
            return self._final
        return None if self._is_provisioned or self._stop else self._provisioner

    def _start(self, now: float) -> Iterator[Action]:
        nodes, sole = self.nodes, self._sole()
        may_begin = not (self.is_halted or self._stop or sole)
        if may_begin:
            yield from (Save(node.save_file) for node in nodes.unsaved)
            nodes.unsaved.clear()
            yield from self._start_scripts(When.PRE, self.throttles.pre)
        elif sole and (entry := (sole, sole.turn)) in nodes.scripts[When.PRE]:
            nodes.scripts[When.PRE].remove(entry)
            yield self._run(sole, When.PRE)
        yield from self._start_scripts(When.POST, self.throttles.post)
        yield from self._start_scripts(When.HOLD, self.throttles.hold)
        while may_begin and now >= self._next_submit_at and (progress := nodes.lineup.peek()):
            if not self._has_room(progress.node):
                break
            yield from self._submit(progress)
            self._next_submit_at = now + self._policy.submit_delay_s
        if sole and sole.state is State.READY and (sole, None, sole.turn) not in self._alarms:
            yield from self._submit(sole)

    def _has_room(self, node: Node) -> bool:
        throttles, queued, in_flight = self.throttles, self.census.queued, len(self.nodes.in_flight)
        if in_flight >= throttles.submissions:
            return False
        if node.kind is Kind.SERVICE:
            return True
        idle = queued[JobState.IDLE] + queued[JobState.HELD] + in_flight
        return not (0 < throttles.nodes <= self.counts().queued or 0 < throttles.idle <= idle)

    def _submit(self, progress: Progress) -> Iterator[Action]:
        node = progress.node
        self.nodes.move(progress, State.SUBMITTED)
        self.nodes.in_flight.add(progress)
        progress.detail = ""
        if node.is_noop:
            self._serial += 1
            yield Record(Fact(What.SUBMITTED, node.name, serial=self._serial))
            yield Record(Fact(What.ENDED, serial=self._serial))
        else:
            yield Submit(
                node, progress.retry, self.status, len(self.nodes.failed), progress.is_submitted_held
            )

    def _start_scripts(self, when: When, limit: int) -> Iterator[Action]:
        waiting = self.nodes.scripts[when]
        while waiting and not 0 < limit <= self.running_scripts[when]:
            progress, turn = waiting.popleft()
            if turn == progress.turn or (when is When.HOLD and not self._stop):
                yield self._run(progress, when)

    def _run(self, progress: Progress, when: When) -> RunScript:
        node, counts = progress.node, self.counts()
        script: Script = getattr(node, when.value.lower())
        macros: dict[str, object] = {
            "NODE": node.name,
            "JOB": node.name,
            "RETRY": progress.retry,
            "MAX_RETRIES": node.retries_max,
            "DAGID": self._id,
            "DAG_STATUS": self.status.value,
            "NODE_COUNT": counts.total,
            "QUEUED_COUNT": counts.queued,
            "DONE_COUNT": counts.done,
            "FAILED_COUNT": len(self.nodes.failed),
            "FUTILE_COUNT": counts.futile,
        }
        if when is When.POST:
            macros |= progress.post_macros()
        program, *arguments = script.words
        words = [str(macros.get(word[1:].upper(), word)) if word[0] == "$" else word for word in arguments]
        self.running_scripts[when] += 1
        return RunScript(node, script, [program, *words])

    def _is_stalled(self) -> bool:
        """Whether nothing is under way, and nothing more will start by itself."""
        counts, final = self.counts(), self._final
        if final and final.state is not State.NOT_READY:
            return final.state not in (State.READY, *ACTIVE) and not self.running_scripts[When.HOLD]
        if self._stop:
            return True
        if counts.queued or counts.post or any(self.running_scripts.values()):
            return False
        if self.is_halted:
            return True
        # A ready node is stuck for good only if its category's limit is zero.
        return not (counts.pre or (counts.ready and (len(self._alarms) or self.nodes.lineup.peek())))

    def _wind_up(self, now: float) -> None:
        counts, final = self.counts(), self._final
        if not self._stop and counts.ready + counts.pre and not (final and final.state >= State.DONE):
            self._stop = DagStatus.HALTED if self.is_halted else DagStatus.ERROR, EXIT_FAILED
        if final and final.state is State.NOT_READY:
            self.nodes.release(final)
            self._actions += self._start(now)
            return
        if final:
            exit_code = 0 if final.state is State.DONE else EXIT_FAILED
        else:
            exit_code = self._stop[1] if self._stop else EXIT_FAILED * (counts.done < counts.total)
        if any(each.state in ACTIVE or each.node.kind is Kind.SERVICE for each in self.progress):
            self._actions.append(StopAll("The DAG has ended, and its SERVICE nodes with it"))
            for progress in self.progress:
                if progress.state in ACTIVE:
                    self.nodes.move(
                        progress, State.DONE if progress.node.kind is Kind.SERVICE else State.ERROR
                    )
        # A FINAL node decides the exit code, but what failed before it can still be rescued.
        has_failed = self._stop[1] if self._stop else counts.failed
        self._actions.append(Finish(exit_code, bool(exit_code or has_failed)))
        self._is_finished = True
