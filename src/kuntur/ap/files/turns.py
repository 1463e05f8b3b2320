"""The transfers that are under way, and their waiting in the transfer queue."""

import asyncio
import weakref
from typing import Any

from kuntur.ap.agents import Agents
from kuntur.ap.files.host import Host
from kuntur.ap.files.queue import Limits, Line, TransferQueue
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.transfers import Direction, TransferStep
from kuntur.net.tasks import Alarm, now
from kuntur.transfer.agents.base import Lane

SAMPLE_EVERY_S = 0.1


class Turns:
    def __init__(self, host: Host, agents: Agents, limits: Limits) -> None:
        self._host, self._agents = host, agents
        self._queue = TransferQueue(limits)
        self._lanes: weakref.WeakValueDictionary[tuple[JobId, str], Lane] = weakref.WeakValueDictionary()
        self._requests: dict[AttemptId, asyncio.Task[Any]] = {}
        self._waiters: dict[AttemptId, asyncio.Future[None]] = {}
        self._started: set[AttemptId] = set()
        self._sampler = Alarm(self._sample)

    def set_limits(self, limits: Limits) -> None:
        self._queue.limits = limits

    def position(self, attempt: AttemptId) -> int | None:
        return self._queue.position(attempt)

    def lane(self, job: JobId, owner: str) -> Lane:
        """One for all of a job's attempts, so that a stale one's last write cannot follow a newer one's.

        The owner is part of the key, since anyone can name a folder in their spool after another's job.
        """
        return self._lanes.setdefault((job, owner), Lane(self._agents.of(owner)))

    def take_over(self, attempt: AttemptId) -> None:
        """Make this request the attempt's only transfer. One that is still there has lost its sender."""
        task = asyncio.current_task()
        assert task
        if (earlier := self._requests.get(attempt)) and earlier is not task:
            earlier.cancel()
        self._requests[attempt] = task

    def let_go(self, attempt: AttemptId) -> None:
        if self._requests.get(attempt) is asyncio.current_task():
            del self._requests[attempt]

    async def begin(self, attempt: AttemptId, direction: Direction, queue_user: str | None) -> None:
        """Wait for a turn, unless `queue_user` is None. A transfer of several requests begins once."""
        if queue_user is not None and not self._queue.is_going(attempt):
            if self._queue.is_empty:
                self._queue.measure(now().steady, 0)
            self._queue.join(attempt, Line(queue_user, direction))
            turn = self._waiters[attempt] = asyncio.get_running_loop().create_future()
            self._admit()
            if not turn.done():
                self._started.discard(attempt)
                self._host.note_transfer(attempt, direction, TransferStep.QUEUED)
                await turn
        if attempt not in self._started:
            self._started.add(attempt)
            self._host.note_transfer(attempt, direction, TransferStep.STARTED)

    def finish(self, attempt: AttemptId, direction: Direction, size: int) -> None:
        self.give_up(attempt)
        self._host.note_transfer(attempt, direction, TransferStep.FINISHED, size)

    def give_up(self, attempt: AttemptId) -> None:
        self._started.discard(attempt)
        if not self._queue.is_empty:
            self._waiters.pop(attempt, None)
            self._queue.leave(attempt)
            self._admit()

    def abandon(self, attempt: AttemptId) -> None:
        if request := self._requests.pop(attempt, None):
            request.cancel()
        self.give_up(attempt)

    def _admit(self) -> None:
        for attempt in self._queue.admit(now().steady):
            if not (turn := self._waiters.pop(attempt)).done():
                turn.set_result(None)
        if not self._queue.is_empty:
            self._sampler.no_later_than(now().steady + SAMPLE_EVERY_S)

    def _sample(self) -> None:
        busy = {job for (job, _), lane in self._lanes.items() if not lane.idle}
        on_disk = sum(self._queue.is_going(attempt) and attempt.job in busy for attempt in self._requests)
        self._queue.measure(now().steady, on_disk)
        self._admit()
