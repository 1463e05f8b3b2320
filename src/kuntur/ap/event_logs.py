"""Writing each committed event to its log exactly once.

An event stays in the store until its log has been synced, and is then forgotten in the same transaction that
marks how long the log was. So after a crash, all that we wrote beyond the mark is still in the store, and
looking for it there tells what remains to be written.
"""

import asyncio
import contextlib
import logging
import os

from kuntur.ap.agents import Agents
from kuntur.ap.committer import Committer
from kuntur.ap.core.batch import split_log
from kuntur.ap.store import Chunk, Mark, Store
from kuntur.config import Config
from kuntur.eventlog.rotation import rotate_event_log
from kuntur.net.tasks import Backoff, background, now
from kuntur.transfer.agents.base import CHORE_ERRORS
from kuntur.transfer.chores import event_logs as chores
from kuntur.transfer.faults import AgentLostError

SYNC_AFTER_S, SYNC_AFTER_MAX_S = 1.0, 30.0
SYNCS_PER_S = 50
"""When more logs are in use, each waits longer, or their syncs would crowd out the queue's commits."""
RETRY_FIRST_S, RETRY_MAX_S = 0.25, 10.0
GIVE_UP_AFTER_S = 24 * 3600
WAIT_MAX_S = 20.0
"""How long an answer to a user waits for a log that is slow to take its events."""


class _Log:
    def __init__(self, name: str, agents: Agents) -> None:
        self.name = name
        self.owner, self.path = split_log(name)
        self.agent = agents.of(self.owner) if self.owner else agents.own
        self.unwritten: list[Chunk] = []
        self.unsynced: list[Chunk] = []
        self.marked: Mark | None = None
        self.end = Mark(0, 0, 0)
        """Where our last write ended."""
        self.is_uncertain = False
        """Some of `unwritten` may be in the file already."""
        self.writer: asyncio.Task[None] | None = None
        self.syncer: asyncio.Task[None] | None = None
        self.syncing = asyncio.Lock()
        self.attempted = asyncio.Event()


class EventLogs:
    """Each log has tasks of its own, so one on a hung mount holds up no other."""

    def __init__(self, config: Config, store: Store, committer: Committer, agents: Agents) -> None:
        self._committer = committer
        self._logs: dict[str, _Log] = {}
        self._agents = agents
        self.latest = 0
        """The number of the last chunk that was committed."""
        self.reconfigure(config)
        for chunk in store.unwritten_events():
            log = self._log(chunk.log)
            log.unwritten.append(chunk)
            self.latest = chunk.number
        for log in self._logs.values():
            log.is_uncertain, log.marked = True, store.mark(log.name)
            log.writer = background(self._write(log))

    def reconfigure(self, config: Config) -> None:
        self._rotation = (
            config.text("EVENT_LOG"),
            config.size("EVENT_LOG_MAX_SIZE"),
            config.integer("EVENT_LOG_MAX_ROTATIONS"),
        )

    def append(self, chunks: list[Chunk]) -> None:
        for chunk in chunks:
            log = self._log(chunk.log)
            log.unwritten.append(chunk)
            self.latest = chunk.number
            log.writer = log.writer or background(self._write(log))

    async def written(self, user: str | None = None, since: int = 0) -> None:
        """Wait until the events committed since `latest` was that are in their logs.

        Nobody waits for a log that is failing, or that is written as another user.
        """
        busy = [log for log in self._logs.values() if log.writer and not log.is_uncertain]
        busy = [log for log in busy if user is None or log.owner in ("", user)]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(WAIT_MAX_S):
                for log, last in [(log, log.unwritten[-1].number) for log in busy if log.unwritten]:
                    while since < last > log.end.number and log.writer and not log.is_uncertain:
                        await log.attempted.wait()

    async def close(self) -> None:
        await self.written()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(WAIT_MAX_S):
                await asyncio.gather(*(self._sync(log) for log in list(self._logs.values())))

    def _log(self, name: str) -> _Log:
        if name not in self._logs:
            self._logs[name] = _Log(name, self._agents)
        return self._logs[name]

    async def _write(self, log: _Log) -> None:
        backoff, failing_since = Backoff(RETRY_FIRST_S, RETRY_MAX_S, 2), None
        while chunks := log.unwritten[:]:
            search_from = (log.end if log.end.number else log.marked or log.end) if log.is_uncertain else None
            try:
                await self._rotate_if_full(log)
                inode, size = await log.agent.run(
                    chores.append, log.path, [chunk.text for chunk in chunks], search_from and search_from[:2]
                )
            except CHORE_ERRORS as error:
                if failing_since is None:
                    logging.warning(
                        "Cannot write the event log %s, and will keep trying: %s", log.path, error
                    )
                    failing_since = now().steady
                log.is_uncertain = True
                self._announce(log)
                if now().steady - failing_since < GIVE_UP_AFTER_S:
                    await backoff.pause()
                    continue
                logging.error("Giving up on the events for %s", log.path)
                inode, size = 0, 0
            log.end, log.is_uncertain, failing_since = Mark(inode, size, chunks[-1].number), False, None
            del log.unwritten[: len(chunks)]
            log.unsynced += chunks
            log.syncer = log.syncer or background(self._keep_synced(log))
            self._announce(log)
        log.writer = None

    def _announce(self, log: _Log) -> None:
        log.attempted.set()
        log.attempted = asyncio.Event()

    async def _keep_synced(self, log: _Log) -> None:
        # The mark outlasts the last event by a moment. After that no event of ours can have the same text as
        # an earlier one, since events carry the time, and so a search may start from the beginning.
        while True:
            await asyncio.sleep(min(max(SYNC_AFTER_S, len(self._logs) / SYNCS_PER_S), SYNC_AFTER_MAX_S))
            if not log.unsynced and not log.unwritten:
                break
            await self._sync(log)
        self._committer.mark(log.name, None, [])
        del self._logs[log.name]

    async def _sync(self, log: _Log) -> None:
        async with log.syncing:
            chunks, end, log.unsynced = log.unsynced, log.end, []
            if chunks:
                try:
                    await log.agent.run(chores.sync, log.path, not log.marked)
                except AgentLostError:
                    log.unsynced[:0] = chunks
                    return
                except CHORE_ERRORS as error:
                    logging.warning("Cannot sync the event log %r: %r", log.path, str(error))
                log.marked = end
                self._committer.mark(log.name, end, [chunk.number for chunk in chunks])
                await self._committer.committed()

    async def _rotate_if_full(self, log: _Log) -> None:
        path, bytes_max, rotations = self._rotation
        rotates = log.name == path and rotations > 0 and not log.is_uncertain and bytes_max > 0
        if rotates and (log.end.offset or await log.agent.run(_size, path)) >= bytes_max:
            await self._sync(log)
            await log.agent.run(rotate_event_log, path, rotations)


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0
