"""Threads that submit nodes, so that their waits for the access point's disk overlap."""

import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from kuntur.dagman.core.actions import Submit
from kuntur.model.errors import KunturError

THREADS = 32
# Up to this many nodes go strictly in order, by one thread.
ORDERLY_BACKLOG_MAX = 40


class Answer(NamedTuple):
    order: Submit
    warnings: list[str]
    refusal: str | None = None


class Submitter:
    def __init__(
        self, submit: Callable[[Submit], list[str]], post: Callable[[Answer | Exception], None]
    ) -> None:
        """`post` is called, from any thread, with whatever there is to tell."""
        self._submit, self._post = submit, post
        self._backlog: deque[Submit] = deque()
        self._threads = 0
        self._changed = threading.Condition()

    def add(self, order: Submit) -> None:
        with self._changed:
            self._backlog.append(order)
            if self._threads == 0 or (self._threads < THREADS and len(self._backlog) > ORDERLY_BACKLOG_MAX):
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()

    def withdraw(self) -> None:
        """Drop what has not begun, and wait for the rest."""
        with self._changed:
            self._backlog.clear()
            self._changed.wait_for(lambda: self._threads == 0)

    def _work(self) -> None:
        while order := self._take():
            try:
                if warnings := self._submit(order):
                    self._post(Answer(order, warnings))
            except KunturError as error:
                self._post(Answer(order, [], str(error)))
            except OSError as error:
                self._post(Answer(order, [], f"{error.filename}: {error.strerror}"))
            except Exception as error:  # a fault of ours, which must not leave a node waiting for ever
                self._post(error)

    def _take(self) -> Submit | None:
        with self._changed:
            if self._backlog:
                return self._backlog.popleft()
            self._threads -= 1
            self._changed.notify_all()
            return None
