"""DAGMan's loop: read the log, let the core decide, act, and sleep until something happens."""

import math
import os
import signal
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.dagman import nodes_log, rescue
from kuntur.dagman.core.actions import (
    Action,
    DagStatus,
    Finish,
    Record,
    Remove,
    RunScript,
    Save,
    StopAll,
    Submit,
)
from kuntur.dagman.core.facts import Fact, What
from kuntur.dagman.core.graph import When
from kuntur.dagman.core.workflow import Workflow
from kuntur.dagman.diary import ALWAYS, Diary
from kuntur.dagman.files import Paths, replace
from kuntur.dagman.jobstate import JobstateLog, tag_of
from kuntur.dagman.node_jobs import Answer, NodeJobs
from kuntur.dagman.options import Options
from kuntur.dagman.own_job import OwnJob
from kuntur.dagman.reporter import Reporter
from kuntur.dagman.run import Run
from kuntur.dagman.scripts import Ended, Scripts
from kuntur.dagman.submitter import Submitter
from kuntur.eventlog.reader import EventLogReader
from kuntur.eventlog.watch import FileWatch

ORDERS_INTERVAL_S = 3.0
PROVISIONER_INTERVAL_S = 0.25
# A job leaves the queue a moment before the log says so. It is lost if the log is still silent after this.
LOST_AFTER_S = 30.0
WARNINGS_MAX = 100

# None says only that the log, or the halt file, may have changed.
Inbox = SimpleQueue[Answer | Ended | Exception | signal.Signals | None]


class Surroundings(NamedTuple):
    config: Config
    options: Options
    paths: Paths
    log: str
    run: Run
    job: OwnJob
    ad: Ad
    diary: Diary


class Shell:
    def __init__(self, workflow: Workflow, surroundings: Surroundings, inbox: Inbox) -> None:
        self._workflow, self._around, self._inbox = workflow, surroundings, inbox
        config, options, _, self._log, run, self._job, ad, self._diary = surroundings
        self._reader = EventLogReader(self._log)
        node_jobs = NodeJobs(workflow.dag, config, options, self._job, ad, self._log, run.token)
        self._submitter = Submitter(lambda orders: node_jobs.submit(orders, self._note_tag), inbox.put)
        self._scripts = Scripts(inbox.put)
        self._reporter = Reporter(workflow, self._job, self._diary)
        self._jobstate: JobstateLog | None = None
        self._started_at = time.time()
        self._warnings: set[str] = set()
        self._orders_at = time.monotonic() + ORDERS_INTERVAL_S
        self._audit_interval_s = config.integer("DAGMAN_CHECK_QUEUE_INTERVAL")
        self._audit_at = time.monotonic() + self._audit_interval_s
        self._missing: set[int] = set()

    def run(self, is_recovering: bool) -> int:
        if path := self._workflow.dag.jobstate_log:
            self._jobstate = JobstateLog(path, is_recovering)
            self._jobstate.internal(f"DAGMAN_STARTED {self._job.id or '-1.-1'}")
        threading.Thread(target=self._watch_log, daemon=True).start()
        try:
            if is_recovering:
                self._recover()
            wake_at = 0.0
            while True:
                self._listen(wake_at)
                actions = self._workflow.decide(time.monotonic())
                if finish := self._act(actions):
                    return self._finish(finish)
                # What was just done may be all that the next step was waiting for.
                wake_at = 0.0 if actions else math.inf
                wake_at = min(wake_at, self._rest(time.monotonic()))
        finally:
            self._scripts.kill_all()
            if self._jobstate:
                self._jobstate.flush()

    def _watch_log(self) -> None:
        watch = FileWatch()
        watch.follow(self._log)
        while True:
            watch.wait(math.inf)
            self._inbox.put(None)

    def _recover(self) -> None:
        self._diary.say("Running in RECOVERY mode... >>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>>")
        if self._jobstate:
            self._jobstate.internal("RECOVERY_STARTED")
        self._read_log(is_live=False)
        self._workflow.recovered()
        self._diary.say("...done with RECOVERY mode <<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<")
        if self._jobstate:
            self._jobstate.internal("RECOVERY_FINISHED")
        self._orders_at = self._audit_at = 0.0

    def _listen(self, wake_at: float) -> None:
        """Wait for news, and tell the core all of it."""
        workflow, messages = self._workflow, []
        with suppress(Empty):
            messages.append(self._inbox.get(timeout=max(wake_at - time.monotonic(), 0)))
            while True:
                messages.append(self._inbox.get_nowait())
        self._read_log(is_live=True)
        if signal.SIGUSR1 in messages:
            self._remove()
        for message in messages:
            if isinstance(message, Exception):
                raise message
            if isinstance(message, Answer):
                self._answered(message)
            elif isinstance(message, Ended) and self._scripts.is_wanted(message):
                self._script_ended(message)
        if (cluster := workflow.awaited_provisioner) and self._job.has_provisioned(cluster):
            workflow.provisioned()
        if os.path.exists(halt := self._around.paths.halt) != workflow.is_halted:
            workflow.is_halted = not workflow.is_halted
            reason = ""
            with suppress(OSError), open(halt, errors="replace") as file:
                reason = file.readline(1000).strip()
            self._diary.warn(f"DAG is halted by {halt}. {reason}" if workflow.is_halted else "DAG is resumed")
        if time.monotonic() >= self._orders_at:
            self._take_orders()
        if self._audit_interval_s > 0 and time.monotonic() >= self._audit_at:
            self._audit()

    def _read_log(self, is_live: bool) -> None:
        has_asked = not is_live
        for fact, kind in nodes_log.read(self._reader):
            # The access point removes a removed DAG's jobs, which may show here before the signal comes.
            if fact.what is What.REMOVED and not has_asked and self._workflow.census.owner(fact):
                has_asked = True
                self._take_orders()
            node, news = self._workflow.learn(fact)
            if node:
                self._diary.event(node, fact, kind)
                for each in news:
                    self._diary.news(each)
                if self._jobstate:
                    self._jobstate.event(node, fact, kind, news)

    def _take_orders(self) -> None:
        self._orders_at = time.monotonic() + ORDERS_INTERVAL_S
        is_removed, self._workflow.throttles = self._job.orders(self._workflow.throttles)
        if is_removed:
            self._remove()

    def _remove(self) -> None:
        if self._workflow.status is not DagStatus.RM:
            self._diary.say("Received SIGUSR1", ALWAYS)
            self._scripts.kill_all()
            self._workflow.remove()
            self._write_rescue()  # now, since a FINAL node may outlast the time that a removed job is given

    def _audit(self) -> None:
        """Fail the nodes whose jobs are gone though the log never said so, or the DAG would wait for ever."""
        owners = self._workflow.census.owners
        missing = {cluster for cluster in owners if cluster > 0} - self._job.clusters_in_queue(self._log)
        lost = []
        for cluster in missing & self._missing:
            jobs, reason = owners[cluster].jobs, "It left the queue, and the log did not say how"
            lost += [
                Fact(What.REMOVED, "", cluster, proc, reason=reason) for proc in (jobs.queued if jobs else ())
            ]
        if lost:
            nodes_log.append(self._log, lost)
        self._missing = missing
        self._audit_at = time.monotonic() + (LOST_AFTER_S if missing else self._audit_interval_s)

    def _answered(self, answer: Answer) -> None:
        node = answer.order.node
        for warning in answer.warnings:
            if warning not in self._warnings and len(self._warnings) < WARNINGS_MAX:
                self._warnings.add(warning)
                self._diary.warn(f"Submit warning for node {node.name}: {warning}")
        if answer.refusal is not None:
            delay_s = self._workflow.submit_refused(node, answer.refusal, time.monotonic())
            again = f" It will be tried again in {delay_s:.0f} s." if delay_s else ""
            self._diary.warn(f"ERROR: submit attempt failed\n  Node {node.name}: {answer.refusal}.{again}")
            if self._jobstate:
                self._jobstate.step(node, "SUBMIT_FAILURE")

    def _script_ended(self, ended: Ended) -> None:
        node, script, _ = ended.order
        if ended.trouble:
            self._diary.warn(f"ERROR: {script.when.value} script of node {node.name}: {ended.trouble}")
        if ended.code == script.defer_status:
            self._diary.say(
                f"Deferring {script.when.value} script of node {node.name} for {script.defer_seconds} s"
            )
        elif script.when is not When.POST:  # whose end is told when it is read back from the log
            self._diary.script_ended(node, script.when, ended.code)
            if self._jobstate:
                self._jobstate.step(
                    node, f"{script.when.value}_SCRIPT_{'FAILURE' if ended.code else 'SUCCESS'}"
                )
        self._workflow.script_ended(node, script, ended.code, time.monotonic())

    def _act(self, actions: list[Action]) -> Finish | None:
        if facts := [action.fact for action in actions if isinstance(action, Record)]:
            nodes_log.append(self._log, facts)
        for action in actions:
            match action:
                case Submit(node):
                    self._diary.say(f"Submitting HTCondor Node {node.name} job(s)...")
                    self._submitter.add(action)
                case RunScript(node, script):
                    self._diary.say(f"Running {script.when.value} script of Node {node.name}...")
                    if self._jobstate:
                        self._jobstate.step(node, f"{script.when.value}_SCRIPT_STARTED")
                    self._scripts.start(action)
                case Remove(cluster, reason):
                    self._job.remove(self._log, reason, cluster)
                case StopAll(reason):
                    self._diary.warn(f"{reason}. Removing its jobs.")
                    self._scripts.kill_all()
                    self._submitter.withdraw()
                    self._job.remove(self._log, reason)
                case Save(path):
                    self._save(path)
                case Finish():
                    return action
        return None

    def _note_tag(self, order: Submit, ad: Ad) -> None:
        """Runs in the submitter's thread."""
        if self._jobstate:
            self._jobstate.tags[order.node.name] = tag_of(ad)

    def _rest(self, now: float) -> float:
        """Report, and say when there will be something to do."""
        wake_at = min(self._reporter.report(now), self._workflow.next_due(now) or math.inf, self._orders_at)
        self._diary.flush()
        if self._jobstate:
            self._jobstate.flush()
        return min(wake_at, now + PROVISIONER_INTERVAL_S) if self._workflow.awaited_provisioner else wake_at

    def _save(self, path: str) -> None:
        self._diary.say(f"Writing save point {path}")
        with suppress(OSError):  # if this matters, writing will say so
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.replace(path, f"{path}.old")
        self._reporter.write(path, rescue.lines(self._workflow, "Save point", resets_retries=True))

    def _write_rescue(self) -> None:
        if path := self._around.run.rescue:
            self._diary.say(f"Writing Rescue DAG to {path}...", ALWAYS)
            resets = self._around.config.boolean("DAGMAN_RESET_RETRIES_UPON_RESCUE")
            replace(path, rescue.lines(self._workflow, "Rescue file", resets), is_durable=True)

    def _finish(self, finish: Finish) -> int:
        around, now = self._around, time.time()
        if failed := self._workflow.nodes.failed:
            lines = (f"  {each.node.name}: {each.detail}" for each in failed)
            self._diary.warn("\n".join(["ERROR: the following job(s) failed:", *lines]))
        elif not finish.exit_code:
            self._diary.say("All jobs Completed!")
        if finish.needs_rescue:
            self._write_rescue()
        about_the_run: dict[str, object] = {
            "start_time": round(self._started_at, 3),
            "end_time": round(now, 3),
            "duration": round(now - self._started_at, 3),
            "exitcode": finish.exit_code,
            "dagman_id": str(self._job.cluster),
            "parent_dagman_id": str(around.ad.integer("DAGManJobId") or ""),
            "rescue_dag_number": rescue.number_of(around.paths, around.run.start),
        }
        self._reporter.finish(finish.exit_code, around.paths.metrics, about_the_run, around.config)
        if self._jobstate:
            self._jobstate.internal(f"DAGMAN_FINISHED {finish.exit_code}")
        return finish.exit_code
