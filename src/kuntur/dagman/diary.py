"""The dagman.out file. Monitors such as Pegasus's read many of its lines, which are worded for them."""

import os
import sys
import threading
import time

from kuntur.dagman.core.actions import News, Topic
from kuntur.dagman.core.facts import Fact, What, ending
from kuntur.dagman.core.graph import Node, When
from kuntur.dagman.core.progress import JobState
from kuntur.dagman.core.workflow import Workflow
from kuntur.eventlog import EventType
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION

ALWAYS, ERRORS, NORMAL = 0, 1, 3


def _stamp(when: float | None = None) -> str:
    return time.strftime("%m/%d/%y %H:%M:%S", time.localtime(when))


class Diary:
    """Threads may share it."""

    def __init__(self, path: str, job_id: str) -> None:
        self.verbosity = NORMAL
        self._file = open(path, "a", encoding="utf-8", errors="surrogateescape")  # noqa: SIM115 (see `close`)
        self._lock = threading.Lock()
        self._name = f"condor_scheduniv_exec.{job_id}" if job_id else "condor_dagman"
        self._table = ""
        rule = "*" * 54
        self.say(
            f"{rule}\n** {self._name} (CONDOR_DAGMAN) STARTING UP\n** {sys.argv[0]}\n** {CONDOR_VERSION}\n"
            f"** {CONDOR_PLATFORM}\n** PID = {os.getpid()}\n{rule}",
            ALWAYS,
        )
        self.flush()  # monitors look for the process id at once

    def say(self, text: str, level: int = NORMAL) -> None:
        if level <= self.verbosity:
            stamp = _stamp()
            with self._lock:
                self._file.write("".join(f"{stamp} {line}\n" for line in text.split("\n")))

    def warn(self, text: str) -> None:
        self.say(text, ERRORS)
        self.flush()

    def flush(self) -> None:
        with self._lock:
            self._file.flush()

    def close(self, exit_code: int) -> None:
        self.say(
            f"**** {self._name} (condor_DAGMAN) pid {os.getpid()} EXITING WITH STATUS {exit_code}", ALWAYS
        )
        self.flush()

    def script_ended(self, node: Node, when: When, code: int) -> None:
        if code:
            self.say(f"{when.value} Script of node {node.name} {ending(code)}", ERRORS)
        else:
            self.say(f"{when.value} Script of node {node.name} completed successfully.")

    def event(self, node: Node, fact: Fact, kind: EventType) -> None:
        if kind is EventType.GENERIC:
            return
        job = f"({fact.cluster}.{fact.proc}.{fact.serial})"
        self.say(f"Event: ULOG_{kind.name} for HTCondor Node {node.name} {job} {{{_stamp(fact.time)}}}")
        if fact.what is What.ENDED and fact.code:
            self.say(f"Node {node.name} job proc {job} {ending(fact.code)}.", ERRORS)
        elif fact.what is What.ENDED:
            self.say(f"Node {node.name} job proc {job} completed successfully.")
        elif fact.what is What.HELD:
            self.say(f"  Hold reason: {fact.reason}")
        elif fact.what is What.POST_ENDED:
            self.script_ended(node, When.POST, fact.code)

    def news(self, news: News) -> None:
        name = news.node.name
        if news.topic is Topic.RETRIED:
            self.say(
                f"Retrying node {name} (retry #{news.number} of {max(news.node.retries_max, news.number)})..."
            )
        elif news.topic is Topic.FAILED:
            self.say(f"ERROR: node {name} failed: {news.text}", ERRORS)

    def status(self, workflow: Workflow) -> None:
        counts, status = workflow.counts(), workflow.status
        table = (
            f"DAG status: {status.value} (DAG_STATUS_{status.name})\n"
            f"Of {counts.total} nodes total:\n"
            " Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile\n"
            "  ===     ===      ===     ===     ===        ===      ===      ===\n"
            f"{counts.done:5} {counts.pre:7} {counts.queued:8} {counts.post:7} {counts.ready:7} "
            f"{counts.unready:10} {counts.failed:8} {counts.futile:8}\n"
            f"{workflow.census.queued[JobState.HELD]} job proc(s) currently held"
        )
        if table != self._table:
            self._table = table
            self.say(table)
