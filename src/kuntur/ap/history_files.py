"""Copying history to files in HTCondor's format, for the tools that read those."""

import asyncio
import contextlib
import logging
import os
import sqlite3
from typing import NamedTuple

from kuntur.ap.committer import Committer
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.history import PAGE_MAX, History, Past
from kuntur.ap.store import Mark, Store
from kuntur.classad.formats import to_long
from kuntur.config import Config
from kuntur.eventlog.history import EpochFile, HistoryFile
from kuntur.model.errors import Refused
from kuntur.model.files import inode_of, replace_file
from kuntur.net.tasks import background, now
from kuntur.protocol.requests import Selection

PAUSE_S = 0.1
"""Between rounds, so that a busy queue's records are copied in bulk."""
RETRY_S = 10.0
REST_PER_WORK = 3
_CURSOR = "history"


class _Targets(NamedTuple):
    history: HistoryFile | None
    epochs: EpochFile | None
    per_job_folder: str
    records_max: int


class HistoryFiles:
    """Follows the records behind the queue's back, and then prunes them.

    After each page it marks the last record copied and the files' sizes. What lies beyond a mark after a
    crash is cut off and copied again.
    """

    def __init__(self, config: Config, store: Store, committer: Committer) -> None:
        self._store, self._committer, self._history = store, committer, History(store)
        self.reconfigure(config)
        self._copied = (store.mark(_CURSOR) or Mark(0, 0, 0)).number
        self._ends = {
            file.path: store.mark(file.path) for file in self._targets[:2] if isinstance(file, HistoryFile)
        }
        self._is_behind = False
        self._task: asyncio.Task[None] | None = None
        self.wake()

    def reconfigure(self, config: Config) -> None:
        history, epochs = config.text("HISTORY"), config.text("JOB_EPOCH_HISTORY")
        history_limits = config.size("MAX_HISTORY_LOG"), config.integer("MAX_HISTORY_ROTATIONS")
        epoch_limits = config.size("MAX_EPOCH_HISTORY_LOG"), config.integer("MAX_EPOCH_HISTORY_ROTATIONS")
        self._targets = _Targets(
            HistoryFile(history, *history_limits) if history else None,
            EpochFile(epochs, *epoch_limits) if epochs else None,
            config.text("PER_JOB_HISTORY_DIR"),
            config.integer("MAX_HISTORY_RECORDS"),
        )

    def wake(self) -> None:
        self._is_behind = True
        self._task = self._task or background(self._follow())

    async def _follow(self) -> None:
        while self._is_behind:
            self._is_behind, pause_s = False, PAUSE_S
            try:
                await self._copy()
            except (OSError, Refused) as error:
                logging.warning("Cannot write a history file, and will keep trying: %s", error)
                self._is_behind, pause_s = True, RETRY_S
            # Records wait for a file that cannot be written, but only up to as many again.
            with contextlib.suppress(sqlite3.DatabaseError):  # the committer reports a full disk
                keep = self._targets.records_max
                while await self._store.call(self._history.prune, keep, self._copied + keep):
                    pass
            await asyncio.sleep(pause_s)
        self._task = None

    async def _copy(self) -> None:
        everything = RecordKind.DEPARTURE | RecordKind.EPOCH
        async for page in self._history.pages(everything, Selection(), forwards=True, after=self._copied):
            began_at = now().steady
            for path, end in (await asyncio.to_thread(self._write, self._targets, page)).items():
                self._ends[path] = end
                self._committer.mark(path, end, [])
            self._copied = page[-1].number
            self._committer.mark(_CURSOR, Mark(0, 0, self._copied), [])
            if len(page) == PAGE_MAX:  # what made so many records, such as condor_rm, comes first
                await asyncio.sleep(REST_PER_WORK * (now().steady - began_at))

    def _write(self, targets: _Targets, page: list[Past]) -> dict[str, Mark]:
        ads = [(past.kind, past.job.to_ad()) for past in page] if any(targets[:3]) else []
        ends = {}
        for file, kind in ((targets.history, RecordKind.DEPARTURE), (targets.epochs, RecordKind.EPOCH)):
            if file and (chosen := [ad for kinds, ad in ads if kinds & kind]):
                _cut_back(file.path, self._ends.get(file.path))
                file.append(chosen, now().wall)
                with open(file.path, "rb") as written:
                    os.fdatasync(written)
                    status = os.fstat(written.fileno())
                ends[file.path] = Mark(inode_of(status), status.st_size, 0)
        for kinds, ad in ads if targets.per_job_folder else ():
            if kinds & RecordKind.DEPARTURE:
                path = os.path.join(targets.per_job_folder, f"history.{ad['ClusterId']}.{ad['ProcId']}")
                replace_file(path, to_long(ad).encode(errors="surrogateescape"), is_durable=False)
        return ends


def _cut_back(path: str, end: Mark | None) -> None:
    with contextlib.suppress(FileNotFoundError):
        status = os.stat(path)
        if end and inode_of(status) == end.inode and status.st_size > end.offset:
            os.truncate(path, end.offset)
