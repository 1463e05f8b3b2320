"""The one way in which a role touches users' files: blocking calls, made off the event loop."""

import asyncio
import contextlib
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

THREADS_MAX = 256
"""Calls on a hung file system each keep one."""

Result = TypeVar("Result")


class FileAgent:
    """Unlike an executor's, its threads do not keep a role from ending while a mount hangs."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._threads = 0
        self._unfinished = 0

    def lane(self) -> "Lane":
        return Lane(self)

    def run(self, call: Callable[..., Result], *arguments: Any) -> asyncio.Future[Result]:
        return Lane(self).run(call, *arguments)

    def start(self, call: Callable[[], Any], finished: Callable[[Any, Exception | None], None]) -> None:
        loop = asyncio.get_running_loop()

        def work() -> None:
            result, error = None, None
            try:
                result = call()
            except Exception as raised:
                error = raised
            with contextlib.suppress(RuntimeError):  # the role is ending, and has closed its loop
                loop.call_soon_threadsafe(report, result, error)

        def report(result: Any, error: Exception | None) -> None:
            self._unfinished -= 1
            finished(result, error)

        self._unfinished += 1
        if self._threads < min(self._unfinished, THREADS_MAX):
            self._threads += 1
            threading.Thread(target=self._serve, name="files", daemon=True).start()
        self._calls.put(work)

    def _serve(self) -> None:
        while True:
            self._calls.get()()


class Lane:
    """Makes its calls one at a time, in order, even those whose caller has been cancelled.

    So tidying up after a cancelled transfer cannot overtake the transfer's last write.
    """

    __slots__ = ("__weakref__", "_agent", "_calls")

    def __init__(self, agent: FileAgent) -> None:
        self._agent = agent
        self._calls: deque[tuple[Callable[[], Any], asyncio.Future[Any] | None]] = deque()

    @property
    def idle(self) -> bool:
        return not self._calls

    def run(self, call: Callable[..., Result], *arguments: Any) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._add(lambda: call(*arguments), future)
        return future

    def then(self, call: Callable[..., object], *arguments: Any) -> None:
        """A call that nobody waits for."""
        self._add(lambda: call(*arguments), None)

    def _add(self, call: Callable[[], Any], future: asyncio.Future[Any] | None) -> None:
        self._calls.append((call, future))
        if len(self._calls) == 1:
            self._agent.start(call, self._finished)

    def _finished(self, result: Any, error: Exception | None) -> None:
        _, future = self._calls.popleft()
        if self._calls:
            self._agent.start(self._calls[0][0], self._finished)
        if future is None:
            if error:
                logging.warning("Could not tidy up: %s", error)
        elif future.cancelled():
            return
        elif error:
            future.set_exception(error)
        else:
            future.set_result(result)
