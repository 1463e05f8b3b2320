"""The file agent that does its chores in this process, as whoever runs it."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Callable
from typing import Any

from kuntur.transfer.agents.base import FileAgent, Finished, Kept

THREADS_MAX = 4096
"""Chores on a hung file system each keep one, as do running plugins."""


class ThreadAgent(FileAgent):
    """Unlike an executor's, its threads do not keep a process from ending while a mount hangs."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._threads = 0
        self._unfinished = 0
        self._making = threading.Lock()

    def start(self, chore: Callable[..., Any], arguments: tuple[Any, ...], finished: Finished) -> None:
        loop = asyncio.get_running_loop()

        def work() -> None:
            result, error = None, None
            try:
                result = chore(*map(self._unwrapped, arguments))
            except Exception as raised:
                error = raised
            with contextlib.suppress(RuntimeError):  # the process is ending, and has closed its loop
                loop.call_soon_threadsafe(report, result, error)

        def report(result: Any, error: Exception | None) -> None:
            self._unfinished -= 1
            finished(result, error)

        self._unfinished += 1
        if self._threads < min(self._unfinished, THREADS_MAX):
            self._threads += 1
            threading.Thread(target=self._serve, name="files", daemon=True).start()
        self._calls.put(work)

    def _unwrapped(self, argument: Any) -> Any:
        if type(argument) is not Kept:
            return argument
        with self._making:  # so whatever makes a kept object must not block
            if argument.value is None:
                argument.value = argument.make(*argument.arguments)
        return argument.value

    def _serve(self) -> None:
        while True:
            self._calls.get()()
