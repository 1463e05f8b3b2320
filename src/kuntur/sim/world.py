"""Virtual time, and the machines and processes that live in it."""

import heapq
import itertools
import math
from collections.abc import Callable, Coroutine, Generator
from random import Random
from typing import Any, NamedTuple

from kuntur.model.clock import Now

WALL_START = 1_800_000_000.0

Work = Callable[[], object]


class Line(NamedTuple):
    """One line of a story. Its parts become text only if it is told."""

    time: float
    who: str
    parts: tuple[object, ...]


class Crash(BaseException):
    """Unwinds a process that dies where it stands. `blow` then kills it, and whatever dies with it."""

    def __init__(self, blow: Work) -> None:
        self.blow = blow


class World:
    def __init__(self, seed: int, keeps_story: bool = False) -> None:
        self.random = Random(seed)
        self.time = 0.0
        self.steps = 0
        self.story: list[Line] = []
        self._keeps_story = keeps_story
        self._agenda: list[tuple[float, int, Process, int, Work]] = []
        self._order = itertools.count()

    def note(self, who: str, *parts: object) -> None:
        if self._keeps_story:
            self.story.append(Line(self.time, who, parts))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        """Each order of magnitude is as likely as any other."""
        return low * math.pow(high / low, self.random.random())

    def schedule(self, time: float, process: "Process", work: Work) -> None:
        heapq.heappush(self._agenda, (time, next(self._order), process, process.life, work))

    def run_until(self, end: float, steps_max: float = math.inf) -> None:
        agenda = self._agenda
        while agenda and agenda[0][0] <= end:
            self.time, _, process, life, work = heapq.heappop(agenda)
            if process.life != life:
                continue
            if process.host.frozen_until > self.time:  # all that it missed comes at once, in any order
                self.schedule(process.host.frozen_until + self.random.random() / 1000, process, work)
                continue
            self.steps += 1
            assert self.steps <= steps_max, "the pool is spinning"
            try:
                work()
            except Crash as crash:
                crash.blow()
        self.time = end


class Host:
    def __init__(self, world: World, name: str) -> None:
        self.world, self.name = world, name
        self.processes: list[Process] = []
        self.booted_at = -1000 * world.random.random()
        self.wall_error_s = 0.0
        self.file_failure_rate = 0.0
        self.frozen_until = self.unplugged_until = -math.inf

    def now(self) -> Now:
        time = self.world.time
        return Now(WALL_START + time + self.wall_error_s, time - self.booted_at)


class Signal:
    """Something that happens once. Tasks may await it, before or after."""

    def __init__(self) -> None:
        self.is_set = False
        self._waiting: list[Task] = []

    def __await__(self) -> Generator["Signal", None, None]:
        if not self.is_set:
            yield self

    def add(self, task: "Task") -> None:
        self._waiting.append(task)

    def set(self) -> None:
        self.is_set = True
        for task in self._waiting:
            task.resume_after(0)
        self._waiting = []


class Sleep(NamedTuple):
    seconds: float

    def __await__(self) -> Generator["Sleep", None, None]:
        yield self


class Task:
    """A coroutine that freezes and dies with its process. Neither runs any of its clean-up."""

    def __init__(self, process: "Process", work: Coroutine[Any, Any, None]) -> None:
        self._process, self._work = process, work
        self.ended = Signal()
        process.tasks[self] = None
        self.resume_after(0)

    def resume_after(self, delay_s: float) -> None:
        self._process.after(delay_s, self._resume)

    def cancel(self) -> None:
        if not self.ended.is_set:
            del self._process.tasks[self]
            self._work.close()
            self.ended.set()

    def _resume(self) -> None:
        if self.ended.is_set:
            return
        try:
            awaited = self._work.send(None)
        except StopIteration:
            self.cancel()
            return
        if isinstance(awaited, Signal):
            awaited.add(self)
        else:
            self.resume_after(awaited.seconds)


class Fuse:
    """Kills a process just before one of its steps: any, or one with a given name."""

    def __init__(self, step: str | None, steps_to_pass: int, blow: Work) -> None:
        self.step, self.steps_to_pass, self.blow = step, steps_to_pass, blow


class Process:
    """A program on a host, through all its lives. What `boot` does not set afresh is on disk."""

    def __init__(self, host: Host, role: str) -> None:
        self.host, self.world = host, host.world
        self.name = f"{role}@{host.name}"
        self.is_up = False
        self.life = 0
        self.fuse: Fuse | None = None
        self.tasks: dict[Task, None] = {}
        self.at_death: dict[Work, None] = {}
        self._alarm_at = math.inf
        host.processes.append(self)

    def boot(self) -> None:
        """Begin a life."""

    def ring(self) -> None:
        """The time given to `set_alarm` has come."""

    def lose_power(self) -> None:
        """Lose what was written and not synced."""

    def start(self) -> None:
        if not self.is_up:
            self.is_up, self._alarm_at = True, math.inf
            self.note("starts")
            self.after(0, self.boot)

    def kill(self) -> None:
        self.is_up, self.fuse = False, None
        self.life += 1
        for task in list(self.tasks):
            task.cancel()
        last_things, self.at_death = self.at_death, {}
        for work in last_things:
            work()

    def step(self, name: str) -> None:
        """Called before each thing that the process does to the world."""
        fuse = self.fuse
        if fuse and fuse.step in (None, name):
            fuse.steps_to_pass -= 1
            if fuse.steps_to_pass < 0:
                self.note("is about to", name)
                raise Crash(fuse.blow)

    def after(self, delay_s: float, work: Work) -> None:
        self.world.schedule(self.world.time + delay_s, self, work)

    def begin(self, work: Coroutine[Any, Any, None]) -> Task:
        return Task(self, work)

    def set_alarm(self, steady: float | None) -> None:
        """Ring no later than this. Like a real timer, it is a millisecond late."""
        if steady is not None and steady < self._alarm_at:
            self._alarm_at = steady
            self.after(max(0.0, steady - self.host.now().steady) + 0.001, lambda: self._expire(steady))

    def note(self, *parts: object) -> None:
        self.world.note(self.name, *parts)

    def _expire(self, steady: float) -> None:
        if steady == self._alarm_at:
            self._alarm_at = math.inf
            self.ring()
