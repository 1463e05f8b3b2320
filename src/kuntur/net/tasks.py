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
