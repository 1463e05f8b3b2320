"""Keeping the user told: the DAGMan job's ad, the status and DOT files, and what is left at the end."""

import itertools
import math
import os
import time
from collections.abc import Iterable

from kuntur.config import Config, read_text
from kuntur.dagman import reports
from kuntur.dagman.core.graph import DotFile, State
from kuntur.dagman.core.workflow import Workflow
from kuntur.dagman.diary import Diary
from kuntur.dagman.files import replace
from kuntur.dagman.own_job import OwnJob, progress_attributes

INTERVAL_S = 1.0
# A large DAG's files take long to write, so they wait this many times as long as that.
REST_FACTOR = 10


class Reporter:
    def __init__(self, workflow: Workflow, job: OwnJob, diary: Diary) -> None:
        self._workflow, self._job, self._diary = workflow, job, diary
        self._summary_at = self._status_at = self._dot_at = 0.0
        self._summary_of = self._status_of = self._dot_of = (-1, -1)
        self._dot_numbers = itertools.count()

    def report(self, now: float) -> float:
        """Write what is due. Returns when to call again, even if nothing changes."""
        workflow, dag = self._workflow, self._workflow.dag
        state = workflow.nodes.changes, workflow.status.value
        due = math.inf
        if state != self._summary_of:
            if now >= self._summary_at:
                self._summarize()
                self._summary_of, self._summary_at = state, now + INTERVAL_S
            due = self._summary_at
        if dag.status_file and (state != self._status_of or dag.status_file.is_always_updated):
            if now >= self._status_at:
                seconds = max(dag.status_file.seconds, INTERVAL_S)
                lines = reports.node_status(workflow, time.time(), time.time() + seconds, State.SUBMITTED)
                self._status_of = state
                self._status_at = now + max(seconds, self.write(dag.status_file.path, lines))
            due = min(due, self._status_at)
        if dag.dot_file and state != self._dot_of and (dag.dot_file.is_updated or not self._dot_at):
            if now >= self._dot_at:
                self._dot_of, self._dot_at = state, now + max(INTERVAL_S, self.draw(dag.dot_file))
            due = min(due, self._dot_at)
        return due

    def finish(self, exit_code: int, path: str, about_the_run: dict[str, object], config: Config) -> None:
        workflow, dag = self._workflow, self._workflow.dag
        if dag.status_file:
            state = State.ERROR if exit_code else State.DONE
            self.write(dag.status_file.path, reports.node_status(workflow, time.time(), 0, state))
        if dag.dot_file and (dag.dot_file.is_updated or not self._dot_at):
            self.draw(dag.dot_file)
        version = config.integer("DAGMAN_METRICS_FILE_VERSION")
        with_graph = config.boolean("DAGMAN_REPORT_GRAPH_METRICS")
        self.write(path, [reports.metrics(workflow, about_the_run, version, with_graph)])
        self._diary.status(workflow)
        self._job.publish(progress_attributes(workflow) | {"DAG_Finished": True})

    def draw(self, dot: DotFile) -> float:
        paths = (f"{dot.path}.{number}" for number in self._dot_numbers)
        path = dot.path if dot.is_overwritten else next(each for each in paths if not os.path.exists(each))
        header = ""
        try:
            header = read_text(dot.header_path) + "\n" if dot.header_path else ""
        except OSError as error:
            self._diary.warn(f"Warning: cannot read {dot.header_path}: {error.strerror}")
        return self.write(path, reports.dot(self._workflow, time.time(), header))

    def write(self, path: str, lines: Iterable[str]) -> float:
        """No DAG stops for want of a report. Returns how long to rest before the next."""
        started = time.monotonic()
        try:
            replace(path, lines)
        except OSError as error:
            self._diary.warn(f"Warning: cannot write {path}: {error.strerror}")
        return REST_FACTOR * (time.monotonic() - started)

    def _summarize(self) -> None:
        self._diary.status(self._workflow)
        self._job.publish(progress_attributes(self._workflow))
