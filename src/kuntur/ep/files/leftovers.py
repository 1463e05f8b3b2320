"""Deleting scratch folders."""

import asyncio
import contextlib

from kuntur.transfer.agents.base import CHORE_ERRORS, FileAgent, Lane
from kuntur.transfer.chores.scratch import remove_all

REMOVE_AFTER_S = 0.02


class Leftovers:
    """Folders go in batches, which saves waking a thread for each. Until then, one may be used again."""

    def __init__(self, agent: FileAgent) -> None:
        self._lane = Lane(agent)
        self._folders: dict[str, str | None] = {}
        self._timer: asyncio.TimerHandle | None = None

    def add(self, scratch: str, spare_for: str | None = None) -> None:
        """`spare_for` is the user whose next job may have the folder, if it proves to be untouched."""
        self._folders[scratch] = spare_for
        self._timer = self._timer or asyncio.get_running_loop().call_later(REMOVE_AFTER_S, self._remove)

    def take_spare(self, user: str) -> str | None:
        for scratch, spare_for in self._folders.items():
            if spare_for == user:
                del self._folders[scratch]
                return scratch
        return None

    async def flush(self) -> None:
        self._remove()
        if not self._lane.idle:
            with contextlib.suppress(*CHORE_ERRORS):
                await self._lane.run(remove_all, [])

    def forget(self) -> None:
        self._folders.clear()

    def _remove(self) -> None:
        folders, self._folders, self._timer = list(self._folders), {}, None
        if folders:
            self._lane.then(remove_all, folders)
