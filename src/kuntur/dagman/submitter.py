"""A thread that submits nodes in order. Those that are ready together share requests and commits."""

import threading
from collections import deque
from collections.abc import Callable, Iterable

from kuntur.dagman.core.actions import Submit
from kuntur.dagman.node_jobs import Answer

LOT_MAX = 32


class Submitter:
    def __init__(
        self, submit: Callable[[list[Submit]], Iterable[Answer]], post: Callable[[Answer | Exception], None]
    ) -> None:
        """`post` is called, from that thread, with whatever there is to tell."""
        self._submit, self._post = submit, post
        self._backlog: deque[Submit] = deque()
        self._is_busy = False
        self._changed = threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    def add(self, order: Submit) -> None:
        with self._changed:
            self._backlog.append(order)
            self._changed.notify_all()

    def withdraw(self) -> None:
        """Drop what has not begun, and wait for the rest."""
        with self._changed:
            self._backlog.clear()
            self._changed.wait_for(lambda: not self._is_busy)

    def _work(self) -> None:
        while True:
            try:
                for answer in self._submit(self._take()):
                    self._post(answer)
            except Exception as error:  # a fault of ours, which must not leave a node waiting for ever
                self._post(error)

    def _take(self) -> list[Submit]:
        with self._changed:
            self._is_busy = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._backlog)
            self._is_busy = True
            return [self._backlog.popleft() for _ in range(min(len(self._backlog), LOT_MAX))]
