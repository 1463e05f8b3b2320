"""What condor_watch_q draws."""

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise

from kuntur.cli.condor.batches import id_range
from kuntur.cli.condor.options import Arguments, UsageError
from kuntur.cli.condor.table import Heading, render
from kuntur.cli.condor.watching import GONE, Watch, Watched
from kuntur.model.ids import JobId
from kuntur.model.states import JobStatus

SWITCHES = {
    "table": "show the table",
    "progress": "show a bar for all jobs",
    "row-progress": "show a bar in each row",
    "summary": "show the totals",
    "updated-at": "show the time",
    "display-exited": "show rows whose jobs have all left the queue",
    "abbreviate": "shorten the folders in a log's name",
    "color": "use colours",
    "refresh": "redraw in place",
}
# Each status has a heading, a mark in the bars and an ANSI colour.
_LOOKS = {
    JobStatus.COMPLETED: ("DONE", "#", 32),
    JobStatus.REMOVED: ("REMOVED", "!", 31),
    JobStatus.HELD: ("HELD", "!", 31),
    JobStatus.SUSPENDED: ("SUSPENDED", "!", 31),
    JobStatus.RUNNING: ("RUN", "=", 36),
    JobStatus.IDLE: ("IDLE", "-", 33),
}
_COLUMNS = (JobStatus.IDLE, JobStatus.RUNNING, JobStatus.SUSPENDED, JobStatus.HELD, *reversed(GONE))
_ALWAYS = (JobStatus.IDLE, JobStatus.RUNNING, JobStatus.COMPLETED)
BAR_MIN, BAR_MAX = 10, 40
Counts = Counter[JobStatus]


def switch(arguments: Arguments, name: str, default: bool) -> bool:
    given = arguments.last(name, f"no-{name}")
    return given.name == name if given else default


class View:
    def __init__(self, arguments: Arguments, watch: Watch) -> None:
        defaults = {"abbreviate": False} | dict.fromkeys(("color", "refresh"), sys.stdout.isatty())
        self._on = {name for name in SWITCHES if switch(arguments, name, defaults.get(name, True))}
        self._group_by = _choice(arguments, "groupby", "batch", "log", "cluster")
        self._in_percent = _choice(arguments, "summary-type", "totals", "percentages") == "percentages"
        self._watch = watch
        self._shown: list[str] = []
        self._height = 0

    def show(self, clusters: list[Watched], size: os.terminal_size) -> None:
        """Without -refresh, only a change is shown."""
        lines = [*self._watch.troubles, *self._lines(clusters, size.columns)]
        if "refresh" not in self._on and lines == self._shown:
            return
        self._shown = lines
        lines = [*lines, *[f"Updated at {time.strftime('%Y-%m-%d %H:%M:%S')}"] * ("updated-at" in self._on)]
        if "refresh" in self._on:
            # The cursor cannot go back over what has wrapped or scrolled away.
            room = max(size.lines - 1, 8)
            lines = lines if len(lines) <= room else [*lines[: room - 7], "...", *lines[-6:]]
            lines = [line[: size.columns - 1] for line in lines]
            print(f"\033[{self._height}F\033[J" if self._height else "", end="")
            self._height = len(lines)
        print(*(map(_coloured, lines) if "color" in self._on else lines), sep="\n", flush=True)

    def _lines(self, clusters: list[Watched], width: int) -> Iterator[str]:
        counts = _sum(clusters)
        if "table" in self._on:
            yield from self._table(clusters, counts, width)
            yield ""
        if "progress" in self._on:
            yield from (_bar(counts, min(width, 2 * BAR_MAX) - 3), "")
        if "summary" in self._on:
            total = counts.total()
            parts = [
                f"{f'{count / total:.0%}' if self._in_percent else count} {status.name.lower()}"
                for status in _LOOKS
                if (count := counts[status])
            ]
            yield from (f"Total: {total} jobs; {', '.join(parts)}".rstrip("; "), "")

    def _table(self, clusters: list[Watched], counts: Counts, width: int) -> list[str]:
        groups: dict[str, list[Watched]] = {}
        for each in clusters:
            groups.setdefault(self._name(each), []).append(each)
        statuses = [status for status in _COLUMNS if counts[status] or status in _ALWAYS]
        titles = [*(_LOOKS[status][0] for status in statuses), "TOTAL"]
        headings = [Heading(self._group_by.upper(), 0, "  "), *(Heading(each, 1, "  ") for each in titles)]
        rows, sums = [], []
        for name, members in groups.items():
            ids = [
                JobId(each.cluster, proc)
                for each in members
                for proc, status in each.statuses.items()
                if status not in GONE
            ]
            if ids or "display-exited" in self._on:
                sums.append(_sum(members))
                numbers = (str(sums[-1][status] or "-") for status in statuses)
                rows.append(
                    [name, *numbers, str(sums[-1].total()), id_range(min(ids), max(ids)) if ids else ""]
                )
        heading, *lines = (line.rstrip() for line in render([*headings, Heading("JOB_IDS")], rows))
        used = max(map(len, (heading, *lines)))
        if "row-progress" in self._on and (room := min(width - used - 4, BAR_MAX)) >= BAR_MIN:
            lines = [f"{line:{used}} {_bar(each, room)}" for line, each in zip(lines, sums, strict=True)]
        return [heading, *lines]

    def _name(self, watched: Watched) -> str:
        if self._group_by != "log":
            return self._watch.batch_of(watched) if self._group_by == "batch" else str(watched.cluster)
        return re.sub(r"([^/])[^/]*/", r"\1/", watched.log) if "abbreviate" in self._on else watched.log


def _choice(arguments: Arguments, option: str, *choices: str) -> str:
    chosen = arguments.value(option) or choices[0]
    if chosen not in choices:
        raise UsageError(f"-{option} takes {' or '.join(choices)}, not {chosen!r}")
    return chosen


def _sum(clusters: list[Watched]) -> Counts:
    return sum((each.counts for each in clusters), Counts())


def _bar(counts: Counts, width: int) -> str:
    total = max(1, counts.total())
    edges = (round(width * count / total) for count in accumulate(map(counts.__getitem__, _LOOKS), initial=0))
    marks = (
        mark * (end - start)
        for (_, mark, _), (start, end) in zip(_LOOKS.values(), pairwise(edges), strict=True)
    )
    return f"[{''.join(marks):{width}}]"


def _coloured(line: str) -> str:
    colours = {mark: colour for _, mark, colour in _LOOKS.values()}
    before, bracket, bar = line.rpartition("[")
    if not re.fullmatch(r"[#!=-]+\]", bar):
        return line
    return (
        before + bracket + re.sub(r"([#!=-])\1*", lambda run: f"\033[{colours[run[1]]}m{run[0]}\033[0m", bar)
    )
