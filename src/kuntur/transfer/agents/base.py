"""What every file agent offers: chores, lanes that keep them in order, and objects that stay with it."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from kuntur.model.errors import KunturError

Result = TypeVar("Result")
Finished = Callable[[Any, Exception | None], None]

CHORE_ERRORS = (OSError, KunturError)
"""What any chore may raise, whatever its code says, since a user can do what they like to their agent."""


class Kept(Generic[Result]):
    """An object that the agent makes when a chore is first given this, and keeps while this lives."""

    __slots__ = ("__weakref__", "arguments", "make", "value")

    def __init__(self, make: Callable[..., Result], *arguments: Any) -> None:
        self.make, self.arguments = make, arguments
        self.value: Any = None
        """The agent's business: the object itself, or where it is."""


class FileAgent(ABC):
    @abstractmethod
    def start(self, chore: Callable[..., Any], arguments: tuple[Any, ...], finished: Finished) -> None:
        """`finished` is called in a later turn of the event loop."""

    def run(self, chore: Callable[..., Result], *arguments: Any) -> asyncio.Future[Result]:
        return Lane(self).run(chore, *arguments)


class Lane:
    """Does its chores one at a time, in order, even those whose caller has been cancelled.

    So tidying up after a cancelled transfer cannot overtake the transfer's last write.
    """

    __slots__ = ("__weakref__", "_chores", "agent")

    def __init__(self, agent: FileAgent) -> None:
        self.agent = agent
        self._chores: deque[tuple[Callable[..., Any], tuple[Any, ...], asyncio.Future[Any] | None]] = deque()

    @property
    def idle(self) -> bool:
        return not self._chores

    def run(self, chore: Callable[..., Result], *arguments: Any) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._add(chore, arguments, future)
        return future

    def then(self, chore: Callable[..., object], *arguments: Any) -> None:
        """A chore that nobody waits for."""
        self._add(chore, arguments, None)

    def _add(
        self, chore: Callable[..., Any], arguments: tuple[Any, ...], future: asyncio.Future[Any] | None
    ) -> None:
        self._chores.append((chore, arguments, future))
        if len(self._chores) == 1:
            self.agent.start(chore, arguments, self._finished)

    def _finished(self, result: Any, error: Exception | None) -> None:
        *_, future = self._chores.popleft()
        if self._chores:
            self.agent.start(*self._chores[0][:2], self._finished)
        if future is None:
            if error:
                logging.warning("Could not tidy up: %r", str(error))
        elif future.cancelled():
            return
        elif error:
            future.set_exception(error)
        else:
            future.set_result(result)
