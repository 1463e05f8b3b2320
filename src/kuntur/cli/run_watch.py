"""Following the jobs of `kuntur run`: their output in order, their progress, and why any went wrong."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from kuntur.cli.why import render_group
from kuntur.client import AccessPoint, CentralManager, Selection
from kuntur.client.mismatch import cannot_grow
from kuntur.client.why import Group, State, explain
from kuntur.config import Config
from kuntur.eventlog import Event, EventType
from kuntur.eventlog.reader import EventLogReader
from kuntur.model import wording
from kuntur.model.errors import Unreachable
from kuntur.model.states import Action
from kuntur.submit import Cluster

LOOK_EVERY_S = 0.1
EXPLAIN_AFTER_S, EXPLAIN_AGAIN_S = 1.0, 30.0
"""How long nothing may be running before the pool is asked why."""
REMOVAL_S = 30
NOT_RUN = 125
"""The exit status for a job that was held or removed, or that no slot can ever take."""

_ENDS = (EventType.JOB_TERMINATED, EventType.JOB_ABORTED)
_BAR_WIDTH = 24


class Watch:
    """Leaving it early removes the jobs."""

    def __init__(
        self, config: Config, access_point: AccessPoint, cluster: Cluster, items: Sequence[str] | None
    ) -> None:
        self._config, self._access_point, self._cluster, self._items = config, access_point, cluster, items
        self._log = cluster.ad.text("UserLog")
        self._folder = os.path.dirname(self._log)
        self._statuses: dict[int, int] = {}
        self._running: set[int] = set()
        self._shown, self._offsets = 0, {"out": 0, "err": 0}
        self._began_at, self._said = time.monotonic(), set[str]()
        self._has_bar = self._is_mid_line = self.is_over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear_bar()
        if not self.is_over and os.path.exists(self._log):
            self._remove_jobs()

    def until_the_end(self) -> int:
        """Returns the exit status of the first job that failed, or 0."""
        ask_at = time.monotonic() + EXPLAIN_AFTER_S
        with EventLogReader(self._log) as reader:
            while len(self._statuses) < self._cluster.count:
                records = reader.read(LOOK_EVERY_S)
                for record in records:
                    self._note(record.event())
                self._copy_output()
                if self._running:
                    ask_at = time.monotonic() + EXPLAIN_AFTER_S
                elif not records and time.monotonic() > ask_at:
                    ask_at = time.monotonic() + EXPLAIN_AGAIN_S
                    if self._is_hopeless():
                        return NOT_RUN
                self._draw_bar()
        self.is_over = True
        self._conclude()
        return next((status for _, status in sorted(self._statuses.items()) if status), 0)

    def _note(self, event: Event) -> None:
        if event.type is EventType.EXECUTE:
            self._running.add(event.proc)
        elif event.type is EventType.JOB_RELEASED:
            self._statuses.pop(event.proc, None)
        elif event.type in (*_ENDS, EventType.JOB_HELD, EventType.JOB_EVICTED):
            self._running.discard(event.proc)
            if event.type is not EventType.JOB_EVICTED:
                self._statuses[event.proc] = _status(event)

    def _copy_output(self) -> None:
        """The first job that has not ended is shown as it writes, and the others wait their turn."""
        while self._shown < self._cluster.count:
            has_ended = self._shown in self._statuses
            for ending, stream in (("out", sys.stdout), ("err", sys.stderr)):
                with (
                    suppress(FileNotFoundError),
                    open(f"{self._folder}/{self._shown}.{ending}", "rb") as file,
                ):
                    file.seek(self._offsets[ending])
                    while piece := file.read(1 << 16):
                        self._clear_bar()
                        stream.buffer.write(piece)
                        stream.buffer.flush()
                        self._is_mid_line = stream.isatty() and not piece.endswith(b"\n")
                    self._offsets[ending] = file.tell()
            if not has_ended:
                return
            self._shown, self._offsets = self._shown + 1, {"out": 0, "err": 0}

    def _groups(self) -> list[Group]:
        return explain(self._access_point, CentralManager(self._config), str(self._cluster.number)).groups

    def _is_hopeless(self) -> bool:
        """Says why nothing runs, once for each cause."""
        with suppress(Unreachable):
            for group in self._groups():
                answer = group.answer
                if answer.state in (State.STUCK, State.WAITING) and answer.cause not in self._said:
                    self._said.add(answer.cause)
                    self._say(render_group(group._replace(answer=answer._replace(fixes=[]))))
                    return cannot_grow(self._config) and answer.cause in ("too_large", "requirements")
        return False

    def _conclude(self) -> None:
        failures = sum(map(bool, self._statuses.values()))
        for group in self._groups() if failures else ():
            answer = group.answer
            if answer.state is State.SUCCEEDED:
                continue
            item = [f"Its item was {self._items[group.procs[0]]}."] if self._items else []
            # Its stderr has just been shown.
            self._say(
                render_group(
                    group._replace(answer=answer._replace(details=[*item, *answer.details], stderr=[]))
                )
            )
        if failures:
            self._say(f"The output is kept in {os.path.relpath(self._folder)}.")
        if self._items:
            done = (
                f"{self._cluster.count - failures:,} of {wording.count(self._cluster.count, 'job')} succeeded"
            )
            self._say(f"{done}, in {wording.span(time.monotonic() - self._began_at)}.")

    def _remove_jobs(self) -> None:
        selection = Selection([str(self._cluster.number)])
        self._access_point.act(Action.REMOVE, selection, "kuntur run has stopped waiting")
        # Their last events would otherwise make the folder again.
        left = set(range(self._cluster.count)) if os.path.getsize(self._log) else set()
        with EventLogReader(self._log) as reader:
            events = reader.events(REMOVAL_S)
            while left and (event := next(events, None)):
                left -= {event.proc} if event.type in _ENDS else set()

    def _say(self, text: str) -> None:
        self._clear_bar()
        print(text, file=sys.stderr, flush=True)

    def _draw_bar(self) -> None:
        """For a sweep, and for one job until it starts."""
        if (
            not sys.stderr.isatty()
            or self._is_mid_line
            or (not self._items and (self._running or self._statuses))
        ):
            self._clear_bar()
            return
        done, total = len(self._statuses), self._cluster.count
        filled, failures = _BAR_WIDTH * done // total, sum(map(bool, self._statuses.values()))
        line = f"[{'#' * filled:.<{_BAR_WIDTH}}] {done:,} of {total:,} done, {len(self._running):,} running"
        line += f", {failures:,} failed" * bool(failures)
        print(
            f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K", end="", file=sys.stderr, flush=True
        )
        self._has_bar = True

    def _clear_bar(self) -> None:
        if self._has_bar:
            self._has_bar = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _status(event: Event) -> int:
    if event.type is not EventType.JOB_TERMINATED:
        return NOT_RUN
    if event.fields["TerminatedNormally"]:
        return int(str(event.fields["ReturnValue"]))
    return 128 + int(str(event.fields["TerminatedBySignal"]))
