"""The clock, timers and background work of a role's shell."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from kuntur.model.clock import Now

_running: set[asyncio.Task[Any]] = set()


def now() -> Now:
    return Now(time.time(), time.clock_gettime(time.CLOCK_BOOTTIME))


def crash(error: BaseException) -> NoReturn:
    """End the role at once. Recovery is tested; carrying on with half-changed state is not."""
    logging.critical("Stopping on an internal error", exc_info=error)
    os._exit(1)


def background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Run work that nobody awaits. It may be cancelled, but if it fails, so does the role."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[None]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        crash(error)


class Alarm:
    """Calls back at the earliest steady time that it has been given since it last did."""

    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._due = float("inf")
        self._timer: asyncio.TimerHandle | None = None

    def no_later_than(self, due: float | None) -> None:
        if due is None or due >= self._due:
            return
        if self._timer:
            self._timer.cancel()
        self._due = due
        # The loop's timers count whole milliseconds, and ringing early would only set the alarm again.
        delay_s = max(0.0, due - now().steady) + 0.001
        self._timer = asyncio.get_running_loop().call_later(delay_s, self._expire)

    def _expire(self) -> None:
        self._due, self._timer = float("inf"), None
        self._ring()


class Backoff:
    """Pauses that grow, between tries that fail or looks that find nothing."""

    def __init__(self, first_s: float, longest_s: float, growth: float = 1.5) -> None:
        self._first_s, self._longest_s, self._growth = first_s, longest_s, growth
        self._next_s = first_s

    @property
    def is_at_longest(self) -> bool:
        return self._next_s >= self._longest_s

    async def pause(self) -> None:
        await asyncio.sleep(self._next_s)
        self._next_s = min(self._next_s * self._growth, self._longest_s)

    def reset(self) -> None:
        self._next_s = self._first_s


async def ends_before(work: Coroutine[Any, Any, None], interruption: Coroutine[Any, Any, object]) -> bool:
    """Run both until one ends, and cancel the other. Raises what the work raises."""
    working, waiting = asyncio.create_task(work), asyncio.create_task(interruption)
    try:
        await asyncio.wait((working, waiting), return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
        return working.done()
    finally:
        working.cancel()
        waiting.cancel()
