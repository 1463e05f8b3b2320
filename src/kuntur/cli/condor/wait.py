"""condor_wait: wait until the jobs in an event log have ended."""

import math
import re
import sys
import time

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError
from kuntur.eventlog import EventType, Style
from kuntur.eventlog.reader import EventLogReader
from kuntur.eventlog.records import Record

OPTIONS = (
    Option("w|ait", "SECONDS", "give up after this long"),
    Option("n|um", "N", "wait for any N jobs, not for all"),
    Option("s|tatus", "", "print a line as each job is submitted, starts and ends"),
    Option("d|ebug", "", "the same as -status", suffix="FLAGS"),
    Option("e|cho", "", "print the events; FORMAT is a list of JSON, XML, UTC, SUB_SECOND", suffix="FORMAT"),
    Option(
        "all|events", "", "read to the end of the log, or for as long as -wait says, whatever the jobs do"
    ),
    Option("event-id", "TYPE", "wait for one event of this number, or for COUNT of them", suffix="COUNT"),
    Option("l|og", "LOG", "another way to name the log"),
)

_NAP_SECONDS_PER_JOB = 0.0001
_NAP_SECONDS_MAX = 0.02
_STATUS_WORDS = {
    EventType.SUBMIT: "submitted",
    EventType.EXECUTE: "executing on host",
    EventType.JOB_TERMINATED: "completed",
    EventType.JOB_ABORTED: "aborted",
}


class Progress:
    """How far the selected jobs have got. `selection` is the start of (cluster, proc, subproc)."""

    def __init__(self, selection: tuple[int, ...]) -> None:
        self._selection = selection
        self._ended: dict[tuple[int, int, int], bool] = {}
        self.unfinished = 0
        self._factories: set[int] = set()  # clusters that may yet make more jobs
        self._any_factory = False
        self.ends = 0
        self.event_counts = dict.fromkeys(EventType, 0)

    def note(self, record: Record) -> bool:
        """Take an event into account. Returns whether it concerns the selection."""
        job = (record.cluster, record.proc, record.subproc)
        if record.type is EventType.CLUSTER_SUBMIT and self._selection[:1] in ((), job[:1]):
            self._factories.add(record.cluster)
            self._any_factory = True
        elif record.type is EventType.CLUSTER_REMOVE:
            self._factories.discard(record.cluster)
        if job[: len(self._selection)] != self._selection:
            return False
        self.event_counts[record.type] += 1
        # An end can be logged twice, and a log that outlives its pool can use an id again.
        if record.type is EventType.SUBMIT:
            self.unfinished += self._ended.get(job) is not False
            self._ended[job] = False
        elif record.type in (EventType.JOB_TERMINATED, EventType.JOB_ABORTED):
            self.unfinished -= self._ended.get(job) is False
            self.ends += not self._ended.get(job)
            self._ended[job] = True
        return True

    @property
    def pending(self) -> bool:
        """Whether any selected job has yet to end, or may yet be made."""
        found_the_job = len(self._selection) > 1 and self._ended
        return bool(self.unfinished or (self._factories and not found_the_job))

    @property
    def mentioned(self) -> bool:
        return bool(self._ended) or (self._any_factory and len(self._selection) < 2)


class Goal:
    """What the command line asks to wait for."""

    def __init__(self, arguments: Arguments) -> None:
        self.transcribe = "allevents" in arguments
        self._jobs = arguments.integer("num")
        self._event_type = arguments.integer("event-id")
        given = arguments.last("event-id")
        count = given.suffix if given and given.suffix else "1"
        if not count.isdecimal() or self._event_type not in (None, *EventType):
            raise UsageError(
                "-event-id needs the number of an event type, as in -event-id 12 or -event-id:3 12"
            )
        self._event_count = int(count)
        if self._jobs is not None and self._jobs < 1:
            raise UsageError("-num must be greater than zero")
        if self._jobs and self.transcribe:
            raise UsageError("-num cannot be used with -allevents")
        self.is_all_jobs = not self.transcribe and self._jobs is None and self._event_type is None

    def count_reached(self, progress: Progress) -> str | None:
        """What to print if enough jobs have ended, or enough events have come."""
        if self._jobs and progress.ends >= self._jobs:
            return f"Specifed number of jobs ({self._jobs}) done."  # sic: scripts may look for it
        if self._event_type is not None:
            seen = progress.event_counts[EventType(self._event_type)]
            if seen >= self._event_count:
                return f"Got {seen} events of id {self._event_type}"
        return None


@command("condor_wait", "[options] LOG [CLUSTER[.PROC]]", OPTIONS, prefix="")
def main(arguments: Arguments) -> int:
    path, selection = _log_and_selection(arguments)
    goal, progress = Goal(arguments), Progress(selection)
    status = "status" in arguments or "debug" in arguments
    echo = _echo_style(arguments)
    seconds = arguments.integer("wait")
    deadline = time.monotonic() + (seconds if seconds is not None else 0 if goal.transcribe else math.inf)
    try:
        reader = EventLogReader(path)
    except OSError as error:
        raise UsageError(f"Couldn't open {path}: {error.strerror}") from None
    timeout = 0.0
    while True:
        records = reader.read(timeout)
        for record in records:
            if progress.note(record) and (echo or status):
                _show(record, echo, status)
            if not goal.is_all_jobs and (message := goal.count_reached(progress)):
                print(message)
                return 0
        # Judge only at the end of the log: a later event may submit more jobs.
        timeout = 0.0 if records else deadline - time.monotonic()
        if records:
            continue
        if goal.is_all_jobs and not progress.pending:
            if not progress.mentioned:
                raise UsageError(f"This log does not mention {'that job' if selection else 'any jobs'}!")
            print("All jobs done.")
            return 0
        if timeout <= 0:
            if goal.transcribe:
                return 0
            print("Time expired.")
            return 1
        sys.stdout.flush()
        if goal.is_all_jobs and progress.unfinished > 1:
            # While the end is far off, let events gather instead of waking for each one.
            time.sleep(min(progress.unfinished * _NAP_SECONDS_PER_JOB, _NAP_SECONDS_MAX))


def _log_and_selection(arguments: Arguments) -> tuple[str, tuple[int, ...]]:
    match arguments.values("log") + arguments.positionals:
        case [path] | [path, "-1"]:
            return path, ()
        case [path, job] if re.fullmatch(r"[0-9]{1,10}(\.[0-9]{1,10}){0,2}\.?", job):
            return path, tuple(map(int, job.rstrip(".").split(".")))
        case [_, job]:
            raise UsageError(f"Couldn't understand job number: {job}")
        case _:
            raise UsageError("condor_wait takes one log and at most one job id; -help lists the options")


def _echo_style(arguments: Arguments) -> Style | None:
    given = arguments.last("echo")
    try:
        return Style.parse(given.suffix) if given else None
    except ValueError as error:
        raise UsageError(f"-echo: {error}") from None


def _show(record: Record, echo: Style | None, status: bool) -> None:
    from kuntur.eventlog.codec import render

    try:
        event = record.event()
    except ValueError as error:
        print(f"Skipping a malformed event of job {record.cluster}.{record.proc}: {error}", file=sys.stderr)
        return
    if echo:
        print(render(event, echo), end="")
    if status and event.type in _STATUS_WORDS:
        host = f" {event.fields.get('ExecuteHost', '')}" if event.type is EventType.EXECUTE else ""
        print(f"{event.cluster}.{event.proc}.{event.subproc} {_STATUS_WORDS[event.type]}{host}")
