"""Commit, then tell: the loop through which all that the core decides reaches the world."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable

from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.batch import Batch
from kuntur.ap.store import Chunk, Mark, Store
from kuntur.net.tasks import Alarm, background, now

RETRY_S = 1.0
HUNG_AFTER_S = 120.0


class Committer:
    """What happens during one commit forms the next: nothing waits when idle, and load shares the syncs."""

    def __init__(
        self, core: AccessPointCore, store: Store, carry_out: Callable[[Batch, list[Chunk]], None]
    ) -> None:
        self._core, self._store, self._carry_out = core, store, carry_out
        self._alarm = Alarm(self.wake)
        self._marks: dict[str, Mark | None] = {}
        self._written: list[int] = []
        self._next: asyncio.Future[None] | None = None
        self._current: asyncio.Future[None] | None = None
        self._task: asyncio.Task[None] | None = None
        self.trouble = ""
        """Why commits are failing, if they are."""
        self.commits, self.commit_s = 0, 0.0
        self._impatient: set[asyncio.Future[None]] = set()

    def core(self) -> AccessPointCore:
        """The core, ready for an event. What follows from the event will be committed and carried out."""
        self.wake()
        return self._core.at(now())

    def wake(self) -> None:
        if self._next is None:
            self._next = asyncio.get_running_loop().create_future()
        if self._task is None:
            self._task = background(self._run())

    async def committed(self) -> None:
        """Wait until all that has happened so far is on disk, and what follows from it is under way."""
        if last := self._next or self._current:
            await asyncio.shield(last)

    async def committed_unless_troubled(self) -> bool:
        """Like `committed`, but gives up, with False, when commits are failing."""
        if (last := self._next or self._current) and not self.trouble:
            troubled = asyncio.get_running_loop().create_future()
            self._impatient.add(troubled)
            try:
                await asyncio.wait((last, troubled), return_when=asyncio.FIRST_COMPLETED)
            finally:
                self._impatient.discard(troubled)
        return not last or last.done()

    def mark(self, name: str, mark: Mark | None, written: list[int]) -> None:
        self._marks[name] = mark
        self._written += written
        self.wake()

    async def _run(self) -> None:
        while self._next:
            self._current, self._next = self._next, None
            batch = self._core.at(now()).take_batch()
            self._carry_out(batch, await self._commit(batch))
            self._current.set_result(None)
            self._current = None
            due = self._core.next_batch_at()
            if due is not None and due <= now().steady:
                self.wake()
                await asyncio.sleep(0)
            else:
                self._alarm.no_later_than(due)
        self._task = None

    async def _commit(self, batch: Batch) -> list[Chunk]:
        marks, written, self._marks, self._written = self._marks, self._written, {}, []
        if not batch.writes and not marks:
            return []
        loop, hung = asyncio.get_running_loop(), f"its disk has not answered for {HUNG_AFTER_S:g} seconds"
        while True:
            watchdog = loop.call_later(HUNG_AFTER_S, self._report, hung)
            began_at = time.perf_counter()
            try:
                chunks = await self._store.call(self._store.commit, batch.writes, marks, written)
            except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
                raise  # our own mistake, which no retry mends
            except sqlite3.DatabaseError as error:
                self._report(str(error))
            else:
                if self.trouble:
                    logging.info("The queue can be written again")
                self.trouble = ""
                self.commits += 1
                self.commit_s += time.perf_counter() - began_at
                return chunks
            finally:
                watchdog.cancel()
            await asyncio.sleep(RETRY_S)

    def _report(self, cause: str) -> None:
        if not self.trouble:
            logging.error("Nothing moves until the queue in %s can be written: %s", self._store.path, cause)
        self.trouble = f"The access point cannot write its queue in {self._store.path}: {cause}"
        while self._impatient:
            self._impatient.pop().set_result(None)
