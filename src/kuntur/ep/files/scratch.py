"""Making and deleting scratch folders, which is most of what a trivial job costs."""

import asyncio
import logging
import os
import stat
from collections.abc import Mapping

from kuntur.transfer.agent import FileAgent
from kuntur.transfer.folders import remove_tree

REMOVE_AFTER_S = 0.02
FOLDER_MODE, FILE_MODE = 0o700, 0o600


class Leftovers:
    """Folders go in batches, which saves waking a thread for each. Until then, one may be used again."""

    def __init__(self, agent: FileAgent) -> None:
        self._lane = agent.lane()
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
        await self._lane.run(remove_all, [])

    def _remove(self) -> None:
        folders, self._folders, self._timer = list(self._folders), {}, None
        if folders:
            self._lane.then(remove_all, folders)


def make_scratch(scratch: str, files: Mapping[str, bytes], spare: str | None = None) -> bool:
    """Returns whether the spare became the folder, which is far cheaper. Blocks, as do the rest."""
    if spare and _reuse(spare, scratch, files):
        return True
    try:
        os.mkdir(scratch, FOLDER_MODE)
    except FileNotFoundError:  # as after a sweep of /tmp
        os.makedirs(scratch, FOLDER_MODE)
    for name, content in files.items():
        descriptor = os.open(f"{scratch}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, FILE_MODE)
        try:
            _write(descriptor, content)
        finally:
            os.close(descriptor)
    return False


def remove_all(folders: list[str]) -> None:
    for folder in folders:
        try:
            remove_tree(folder)
        except OSError as error:
            logging.warning("Could not delete %s: %s", folder, error)


def _reuse(spare: str, scratch: str, files: Mapping[str, bytes]) -> bool:
    """Only if nothing tells it from a new one."""
    try:
        if os.lstat(spare).st_mode != stat.S_IFDIR | FOLDER_MODE or len(os.listdir(spare)) != len(files):
            return False
        for name, content in files.items():
            descriptor = os.open(f"{spare}/{name}", os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                status = os.fstat(descriptor)
                if status.st_mode != stat.S_IFREG | FILE_MODE or status.st_nlink != 1:
                    return False
                _write(descriptor, content)
                if status.st_size > len(content):
                    os.ftruncate(descriptor, len(content))
            finally:
                os.close(descriptor)
        os.rename(spare, scratch)
    except OSError:
        return False
    return True


def _write(descriptor: int, content: bytes) -> None:
    while content:
        content = content[os.write(descriptor, content) :]
