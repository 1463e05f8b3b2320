"""Each stay of a job on a slot, as event logs tell of it."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from kuntur.cli.condor.logged_jobs import ON_A_SLOT, STATUS_AFTER
from kuntur.eventlog import Event, EventType
from kuntur.eventlog.reader import EventLogReader
from kuntur.model.ids import JobId

_CPU_TIME = re.compile(r"(?:Usr|Sys) ([0-9]{1,9}) ([0-9]{2}):([0-9]{2}):([0-9]{2})")


@dataclass(slots=True)
class Run:
    job: JobId
    host: str
    slot: str
    started_at: float
    attributes: dict[str, object]
    """What the log says of its slot and its job, by lower-case name."""
    ended_at: float | None = None
    finished: bool = False
    """The job ended in it. Otherwise its time was lost, or it goes on."""
    succeeded: bool = False
    cpu_s: int = 0

    @property
    def evicted(self) -> bool:
        return self.ended_at is not None and not self.finished

    @property
    def wall_s(self) -> int:
        return 0 if self.ended_at is None else max(0, int(self.ended_at) - int(self.started_at))

    @property
    def good_s(self) -> int:
        return self.wall_s * self.finished


@dataclass(slots=True)
class Story:
    job: JobId
    submit_host: str = ""
    status: str = "idle"
    runs: list[Run] = field(default_factory=list)
    exit_code: int | None = None


class Chronicle:
    """The jobs of one log. A log that outlives its pool may use an id again, for a job of its own."""

    def __init__(self) -> None:
        self.stories: dict[tuple[JobId, int], Story] = {}
        """By id and time of submission."""
        self._latest: dict[JobId, Story] = {}

    def note(self, event: Event) -> Story | None:
        """The story that the event changes, if any."""
        job, status = JobId(event.cluster, event.proc), STATUS_AFTER.get(event.type)
        if event.type is EventType.SUBMIT or (status and job not in self._latest):
            story = Story(job, _host(event.fields.get("SubmitHost", "")))
            self._latest[job] = self.stories[job, int(event.time)] = story
        if job not in self._latest:
            return None
        story = self._latest[job]
        run = story.runs[-1] if story.runs else None
        if run and event.type is EventType.JOB_AD_INFORMATION:
            run.attributes = _lowered(event.fields) | run.attributes
            return None
        if status is None:
            return None
        story.status = status.name.lower()
        if (
            isinstance(code := event.fields.get("ReturnValue"), int)
            and event.type is EventType.JOB_TERMINATED
        ):
            story.exit_code = code
        if run and run.ended_at is None and (status not in ON_A_SLOT or event.type is EventType.EXECUTE):
            run.ended_at, run.finished = event.time, event.type is EventType.JOB_TERMINATED
            run.succeeded = run.finished and story.exit_code == 0
            run.cpu_s = _cpu_seconds(str(event.fields.get("RunRemoteUsage", "")))
        if event.type is EventType.EXECUTE:
            story.runs.append(_run(job, event))
        return story


def stories_in(paths: Iterable[str]) -> list[Story]:
    """In order of id. A job that is in several of the logs counts once."""
    stories: dict[tuple[JobId, int], Story] = {}
    for path in paths:
        chronicle = Chronicle()
        with EventLogReader(path) as reader:
            for event in reader.events():
                chronicle.note(event)
        if not chronicle.stories and os.path.getsize(path):
            print(f"Warning: {path} tells of no job. Is it an event log?", file=sys.stderr)
        stories |= chronicle.stories
    return [stories[key] for key in sorted(stories)]


def _run(job: JobId, event: Event) -> Run:
    host, slot = _host(event.fields.get("ExecuteHost", "")), str(event.fields.get("SlotName", ""))
    properties = event.fields.get("ExecuteProps")
    attributes = _lowered(properties if isinstance(properties, Mapping) else {})
    return Run(job, host, slot, event.time, {"host": host, "slotname": slot} | attributes)


def _lowered(fields: Mapping[str, object]) -> dict[str, object]:
    return {name.lower(): value for name, value in fields.items()}


def _host(address: object) -> str:
    return re.sub(r":[0-9]+$", "", str(address).strip("<>").partition("?")[0])


def _cpu_seconds(usage: str) -> int:
    times = (map(int, found) for found in _CPU_TIME.findall(usage))
    return sum(((days * 24 + hours) * 60 + minutes) * 60 + seconds for days, hours, minutes, seconds in times)
