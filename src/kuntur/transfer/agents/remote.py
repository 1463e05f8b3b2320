"""A role's end of a user's file agent, whose process it has the keeper start, and lets go when idle.

That process is the user's. So its answers are checked, and serve only that user's own jobs.
"""

import asyncio
import errno
import itertools
import os
import pwd
import weakref
from collections.abc import Callable
from typing import Any

from kuntur.config import Config
from kuntur.config.addresses import socket_of
from kuntur.model.service import agents_socket
from kuntur.net.tasks import background, now
from kuntur.transfer.agents.base import FileAgent, Finished, Kept
from kuntur.transfer.agents.wire import Answer, Call, Request, annotations, convert, frame, read_frame
from kuntur.transfer.faults import AgentLostError, os_error
from kuntur.transfer.parcel import CHUNK_BYTES

KEEPER_PATIENCE_S = 20
RETRY_S = 0.05
IDLE_CHECK_S = 5.0


class Source:
    """Where a role's agents come from."""

    def __init__(self, config: Config, keeper: str) -> None:
        self.address = agents_socket(socket_of(config, keeper))
        self.reconfigure(config)

    def reconfigure(self, config: Config) -> None:
        self.idle_s = max(1, config.integer("FILE_AGENT_IDLE_TIMEOUT"))

    async def connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        deadline = now().steady + KEEPER_PATIENCE_S
        while True:
            try:
                return await asyncio.open_unix_connection(self.address, limit=CHUNK_BYTES)
            except OSError as error:
                if now().steady > deadline:
                    raise AgentLostError(
                        errno.EPIPE, f"The keeper does not answer: {error.strerror}"
                    ) from None
            await asyncio.sleep(RETRY_S)


async def find_account(name: str) -> pwd.struct_passwd:
    """Off the loop, since accounts may be kept on a server."""
    try:
        return await asyncio.to_thread(pwd.getpwnam, name)
    except (KeyError, ValueError):
        raise os_error(errno.EACCES, f"This machine has no account named {name}") from None


class RemoteAgent(FileAgent):
    def __init__(self, source: Source, account: str | int, folder: str) -> None:
        """`account` is a name or a uid. The keeper makes `folder`, as that user's own."""
        self._source, self._account, self._folder = source, account, folder
        self._session: _Session | None = None
        self._is_dismissed = False

    def start(self, chore: Callable[..., Any], arguments: tuple[Any, ...], finished: Finished) -> None:
        try:
            if self._is_dismissed:
                raise _lost("was dismissed")
            if self._session is None or self._session.is_over:
                self._session = _Session(self._source, self._account, self._folder)
            self._session.send(chore, arguments, finished)
        except OSError as error:
            asyncio.get_running_loop().call_soon(finished, None, error)
        except UnicodeError:
            asyncio.get_running_loop().call_soon(finished, None, os_error(errno.EILSEQ))

    def dismiss(self) -> None:
        """Let the process go now, with whatever it is doing, and start no other."""
        self._is_dismissed = True
        if self._session:
            self._session.end(_lost("was dismissed"))


class _Session:
    """The life of one process."""

    def __init__(self, source: Source, account: str | int, folder: str) -> None:
        self.is_over = False
        self._source = source
        self._numbers = itertools.count()
        self._waiting: dict[int, tuple[Any, Finished]] = {}
        self._kept: weakref.WeakSet[Kept[Any]] = weakref.WeakSet()
        self._to_drop: list[int] = []
        self._unsent: list[bytes] = []
        self._writer: asyncio.StreamWriter | None = None
        self._used_at = now().steady
        self._task = background(self._run(account, folder))
        self._end_if_idle()

    def send(self, chore: Callable[..., Any], arguments: tuple[Any, ...], finished: Finished) -> None:
        kept = [each for each in arguments if isinstance(each, Kept)]
        if any(each.value and each not in self._kept for each in kept):
            raise _lost("has been replaced")
        fresh = [each for each in kept if not each.value]
        for each in fresh:
            each.value = next(self._numbers) + 1
            self._kept.add(each)
            weakref.finalize(each, self._to_drop.append, each.value)
        number, dropped = next(self._numbers), self._to_drop[:]
        to_keep = [(each.value, _call(each.make, each.arguments)) for each in fresh]
        pieces = frame(Request(number, _call(chore, arguments), to_keep, dropped))
        del self._to_drop[: len(dropped)]
        self._waiting[number] = annotations(chore)["return"], finished
        if self._writer is None:
            self._unsent += pieces
        elif not self._writer.is_closing():  # if it is, `_run` is about to hear of it
            self._writer.writelines(pieces)

    def end(self, error: OSError) -> None:
        self.is_over = True
        self._task.cancel()
        waiting, self._waiting = self._waiting, {}
        for _, finished in waiting.values():
            asyncio.get_running_loop().call_soon(finished, None, error)

    async def _run(self, account: str | int, folder: str) -> None:
        writer = None
        try:
            uid = account if isinstance(account, int) else (await find_account(account)).pw_uid
            reader, writer = await self._source.connect()
            writer.write(os.fsencode(f"{uid} {folder}\n"))
            if refusal := (await reader.readuntil(b"\n")).decode(errors="replace").strip():
                raise os_error(errno.EACCES, f"Cannot act as {account}: {refusal:.500}")
            self._writer = writer
            writer.writelines(self._unsent)
            self._unsent = []
            while True:
                self._take(await read_frame(reader, Answer))
        except (EOFError, ConnectionError):
            self.end(_lost("has died, or could not start"))
        except (ValueError, KeyError, asyncio.LimitOverrunError) as error:
            self.end(os_error(errno.EPROTO, f"The file agent's answer makes no sense: {error!s:.200}"))
        except OSError as error:
            self.end(error)
        finally:
            if writer:
                writer.transport.abort()

    def _take(self, answer: Answer) -> None:
        kind, finished = self._waiting[answer.number]
        value = None if answer.failure else convert(answer.value, kind)
        del self._waiting[answer.number]
        self._used_at = now().steady
        finished(value, answer.failure.error() if answer.failure else None)

    def _end_if_idle(self) -> None:
        left_s = self._used_at + self._source.idle_s - now().steady
        if left_s <= 0 and not self._waiting and not self._kept:
            self.end(_lost("was idle"))
        elif not self.is_over:
            asyncio.get_running_loop().call_later(min(max(left_s, 1.0), IDLE_CHECK_S), self._end_if_idle)


def _call(chore: Callable[..., Any], arguments: tuple[Any, ...]) -> Call:
    kept = {str(index): each.value for index, each in enumerate(arguments) if isinstance(each, Kept)}
    plain = [None if isinstance(each, Kept) else each for each in arguments]
    return Call(chore.__module__, chore.__name__, plain, kept)


def _lost(how: str) -> AgentLostError:
    return AgentLostError(errno.EPIPE, f"The user's file agent {how}")
