"""Writing each committed event to its log exactly once.

An event stays in the store until its log has been synced, and is then forgotten in the same transaction that
marks how long the log was. So after a crash, all that we wrote beyond the mark is still in the store, and
looking for it there tells what remains to be written.
"""

import asyncio
import contextlib
import logging
import mmap
import os
import stat
from concurrent.futures import ThreadPoolExecutor

from kuntur.ap.committer import Committer
from kuntur.ap.store import Chunk, Mark, Store
from kuntur.config import Config
from kuntur.eventlog.rotation import rotate_event_log
from kuntur.net.tasks import background, now

SYNC_AFTER_S = 1.0
RETRY_FIRST_S, RETRY_MAX_S = 0.25, 10.0
GIVE_UP_AFTER_S = 24 * 3600
WAIT_MAX_S = 20.0
"""How long an answer to a user waits for a log that is slow to take its events."""

_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK | os.O_NOCTTY


class _Log:
    def __init__(self, path: str) -> None:
        self.path = path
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

    def __init__(self, config: Config, store: Store, committer: Committer) -> None:
        self._committer = committer
        self._logs: dict[str, _Log] = {}
        self._writers = ThreadPoolExecutor(64, "log-write")
        self._syncers = ThreadPoolExecutor(4, "log-sync")
        self.reconfigure(config)
        for chunk in store.unwritten_events():
            log = self._log(chunk.log)
            log.unwritten.append(chunk)
        for log in self._logs.values():
            log.is_uncertain, log.marked = True, store.mark(log.path)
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
            log.writer = log.writer or background(self._write(log))

    async def written(self) -> None:
        """Wait until the events committed so far are in their logs, but not for a log that is failing."""
        busy = [log for log in self._logs.values() if log.writer and not log.is_uncertain]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(WAIT_MAX_S):
                for log, last in [(log, log.unwritten[-1].number) for log in busy if log.unwritten]:
                    while log.end.number < last and log.writer and not log.is_uncertain:
                        await log.attempted.wait()

    async def close(self) -> None:
        await self.written()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(WAIT_MAX_S):
                await asyncio.gather(*(self._sync(log) for log in list(self._logs.values())))

    def _log(self, path: str) -> _Log:
        if path not in self._logs:
            self._logs[path] = _Log(path)
        return self._logs[path]

    async def _write(self, log: _Log) -> None:
        loop, delay_s, failing_since = asyncio.get_running_loop(), RETRY_FIRST_S, None
        while chunks := log.unwritten[:]:
            search_from = (log.end if log.end.number else log.marked or log.end) if log.is_uncertain else None
            try:
                await self._rotate_if_full(log)
                inode, size = await loop.run_in_executor(
                    self._writers, _append, log.path, chunks, search_from
                )
            except OSError as error:
                if failing_since is None:
                    logging.warning(
                        "Cannot write the event log %s, and will keep trying: %s", log.path, error
                    )
                    failing_since = now().steady
                log.is_uncertain = True
                self._announce(log)
                if now().steady - failing_since < GIVE_UP_AFTER_S:
                    await asyncio.sleep(delay_s)
                    delay_s = min(delay_s * 2, RETRY_MAX_S)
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
            await asyncio.sleep(SYNC_AFTER_S)
            if not log.unsynced and not log.unwritten:
                break
            await self._sync(log)
        self._committer.mark(log.path, None, [])
        del self._logs[log.path]

    async def _sync(self, log: _Log) -> None:
        async with log.syncing:
            chunks, end, log.unsynced = log.unsynced, log.end, []
            if chunks:
                await asyncio.get_running_loop().run_in_executor(
                    self._syncers, _sync, log.path, not log.marked
                )
                log.marked = end
                self._committer.mark(log.path, end, [chunk.number for chunk in chunks])
                await self._committer.committed()

    async def _rotate_if_full(self, log: _Log) -> None:
        path, bytes_max, rotations = self._rotation
        if log.path == path and rotations > 0 and not log.is_uncertain and bytes_max > 0:
            loop = asyncio.get_running_loop()
            if (log.end.offset or await loop.run_in_executor(self._writers, _size, path)) >= bytes_max:
                await self._sync(log)
                await loop.run_in_executor(self._writers, rotate_event_log, path, rotations)


def _append(path: str, chunks: list[Chunk], search_from: Mark | None) -> tuple[int, int]:
    """Returns the file's inode, and where the write ended."""
    descriptor = os.open(path, _FLAGS, 0o666)
    try:
        status = os.fstat(descriptor)
        texts = [chunk.text for chunk in chunks]
        if search_from and status.st_size:
            start = search_from.offset if search_from.inode == status.st_ino else 0
            with mmap.mmap(descriptor, 0, prot=mmap.PROT_READ) as content:
                texts = missing(content, start if start <= status.st_size else 0, texts)
        rest = memoryview(b"".join(texts))
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        return status.st_ino, os.lseek(descriptor, 0, os.SEEK_CUR) if stat.S_ISREG(
            status.st_mode
        ) and texts else status.st_size
    finally:
        os.close(descriptor)


def missing(content: mmap.mmap | bytes, start: int, texts: list[bytes]) -> list[bytes]:
    """What is left to append of texts that were being appended, in order, from `start` on."""
    for index, text in enumerate(texts):
        found = content.find(text, start)
        if found >= 0:
            start = found + len(text)
            continue
        # The file may end in the first part of this text.
        at = max(start, len(content) - len(text))
        while (at := content.find(text[:1], at)) >= 0:
            if text.startswith(content[at : at + 64]) and text.startswith(content[at:]):
                return [text[len(content) - at :], *texts[index + 1 :]]
            at += 1
        return texts[index:] if content[-1:] in (b"\n", b"") else [b"\n", *texts[index:]]
    return []


def _sync(path: str, is_new: bool) -> None:
    # A log that has been deleted, or is a pipe, has nothing to keep.
    for name in (path, os.path.dirname(path)) if is_new else (path,):
        with contextlib.suppress(OSError):
            descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0
