"""An access point's event logs: files that a crash can tear, written as kuntur.ap.event_logs does."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kuntur.ap.event_logs import SYNC_AFTER_S
from kuntur.ap.store import Chunk, Mark
from kuntur.sim.world import Sleep
from kuntur.transfer.chores.event_logs import missing

if TYPE_CHECKING:
    from kuntur.sim.access_point import AccessPoint


@dataclass
class File:
    content: bytes = b""
    synced_size: int = 0


@dataclass
class _Backlog:
    unwritten: list[Chunk] = field(default_factory=list)
    unsynced: list[int] = field(default_factory=list)
    search_from: int | None = None
    """Set while some of `unwritten` may be in the file already."""
    written_size: int = 0


class EventLogs:
    def __init__(self, access_point: AccessPoint) -> None:
        self._process, self._world = access_point, access_point.world
        self.files: defaultdict[str, File] = defaultdict(File)

    def recover(self) -> None:
        self._backlogs: dict[str, _Backlog] = {}
        self.append(self._process.store.unwritten_events())
        for path, backlog in self._backlogs.items():
            mark = self._process.store.mark(path)
            backlog.search_from = mark.offset if mark else 0

    def append(self, chunks: list[Chunk]) -> None:
        for chunk in chunks:
            backlog = self._backlogs.get(chunk.log)
            if backlog is None:
                backlog = self._backlogs[chunk.log] = _Backlog()
                self._process.begin(self._keep_synced(chunk.log, backlog))
            if not backlog.unwritten:
                self._process.begin(self._write(chunk.log, backlog))
            backlog.unwritten.append(chunk)

    def lose_unsynced(self) -> None:
        for file in self.files.values():
            kept = int(self._world.random.random() * (len(file.content) - file.synced_size + 1))
            file.synced_size += kept
            file.content = file.content[: file.synced_size]

    async def _write(self, path: str, backlog: _Backlog) -> None:
        file, texts = self.files[path], [chunk.text for chunk in backlog.unwritten]
        if backlog.search_from is not None:
            texts = missing(file.content, backlog.search_from, texts)
        text = b"".join(texts)
        tear = int(self._world.random.random() * len(text))
        for part in (text[:tear], text[tear:]):
            self._process.step("write a log")
            file.content += part
        backlog.unsynced += [chunk.number for chunk in backlog.unwritten]
        backlog.unwritten, backlog.search_from, backlog.written_size = [], None, len(file.content)

    async def _keep_synced(self, path: str, backlog: _Backlog) -> None:
        while True:
            await Sleep(SYNC_AFTER_S)
            if not backlog.unsynced and not backlog.unwritten:
                break
            if numbers := backlog.unsynced:
                self._process.step("sync a log")
                self.files[path].synced_size, backlog.unsynced = backlog.written_size, []
                self._process.mark(path, Mark(0, backlog.written_size, numbers[-1]), numbers)
                await self._process.committed()
        self._process.mark(path, None, [])
        del self._backlogs[path]
