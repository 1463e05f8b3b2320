"""Large inputs that several jobs share, kept by version so that each crosses once."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Awaitable, Callable, Iterator

from kuntur.transfer.agent import FileAgent, Lane
from kuntur.transfer.faults import TransferError, writing
from kuntur.transfer.folders import Folder, remove_tree
from kuntur.transfer.parcel import Entry

LONE_BYTES_MAX = 256 << 20
"""Keeping a file means writing it twice. A larger one is kept only on evidence that another job wants it."""
ANNOUNCED_BYTES_MIN = 8 << 20
FILES_MAX = 10_000
SPARE_ROOM = 4
"""The disk must have this many times a file's size free."""

Fetch = Callable[[Folder, Entry], Awaitable[None]]
"""Receives a version's bytes as this entry of this folder."""


class Copy:
    __slots__ = ("owner", "path", "ready", "size", "users", "whole")

    def __init__(self, path: str, size: int, owner: str) -> None:
        self.path, self.size, self.owner = path, size, owner
        self.users = 0
        self.whole = False
        self.ready = asyncio.Event()


class InputCache:
    def __init__(self, agent: FileAgent, folder: str, capacity: int) -> None:
        self.capacity = capacity
        self._folder = folder
        self._lane = agent.lane()
        self._copies: dict[str, Copy] = {}
        """The least recently used first."""
        self._seen: dict[str, None] = {}
        self._size = 0

    async def clear(self) -> None:
        """Nothing is synced, so what an earlier run left may be torn."""
        await self._lane.run(_clear, self._folder)

    def versions(self, owner: str) -> list[str]:
        """Those large enough to matter to the transfer queue."""
        return [
            key
            for key, copy in self._copies.items()
            if copy.size >= ANNOUNCED_BYTES_MIN and copy.owner == owner
        ]

    async def provide(
        self, lane: Lane, sandbox: Folder, entry: Entry, owner: str, has_siblings: bool, fetch: Fetch
    ) -> None:
        """Give a sandbox a copy of its own."""
        while copy := self._copies.get(entry.version):
            with self._using(entry.version, copy):
                await copy.ready.wait()
                if copy.whole and await self._copy_out(lane, copy, sandbox, entry):
                    return
        if self._is_worth_keeping(entry, has_siblings) and self._make_room(entry.size):
            copy = Copy(f"{self._folder}/input-{os.urandom(12).hex()}", entry.size, owner)
            self._size += copy.size
            with self._using(entry.version, copy):
                await self._fill(lane, entry, copy, fetch)
                if copy.whole and await self._copy_out(lane, copy, sandbox, entry):
                    return
        await fetch(sandbox, entry)

    @contextlib.contextmanager
    def _using(self, version: str, copy: Copy) -> Iterator[None]:
        self._copies.pop(version, None)
        self._copies[version] = copy
        copy.users += 1
        try:
            yield
        finally:
            copy.users -= 1

    async def _fill(self, lane: Lane, entry: Entry, copy: Copy, fetch: Fetch) -> None:
        """If the cache's own disk fails, the copy is just not whole."""
        try:
            if await lane.run(_has_room, self._folder, entry.size):
                await fetch(
                    Folder(self._folder), entry._replace(name=os.path.basename(copy.path), mode=0o600)
                )
                copy.whole = True
        except TransferError as error:
            if error.at_access_point:
                raise
        finally:
            copy.ready.set()
            if not copy.whole:
                self._evict(entry.version, copy, lane)

    async def _copy_out(self, lane: Lane, copy: Copy, sandbox: Folder, entry: Entry) -> bool:
        if await lane.run(_copy, copy, sandbox, entry):
            return True
        self._evict(entry.version, copy, lane)
        return False

    def _is_worth_keeping(self, entry: Entry, has_siblings: bool) -> bool:
        seen = entry.version in self._seen
        self._seen[entry.version] = None
        if len(self._seen) > FILES_MAX:
            del self._seen[next(iter(self._seen))]
        return entry.size <= self.capacity and (seen or has_siblings or entry.size <= LONE_BYTES_MAX)

    def _make_room(self, size: int) -> bool:
        while self._size + size > self.capacity or len(self._copies) >= FILES_MAX:
            unused = next(((key, copy) for key, copy in self._copies.items() if not copy.users), None)
            if unused is None:
                return False
            self._evict(*unused, self._lane)
        return True

    def _evict(self, version: str, copy: Copy, lane: Lane) -> None:
        if self._copies.get(version) is copy:
            del self._copies[version]
            self._size -= copy.size
            lane.then(remove_tree, copy.path)


def _clear(folder: str) -> None:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith("input-"):
                os.unlink(os.path.join(folder, name))


def _has_room(folder: str, size: int) -> bool:
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        return shutil.disk_usage(folder).free >= SPARE_ROOM * size
    except OSError:
        return False


def _copy(copy: Copy, sandbox: Folder, entry: Entry) -> bool:
    """False if somebody has deleted the cache's file."""
    try:
        source = os.open(copy.path, os.O_RDONLY)
    except OSError:
        return False
    try:
        with open(sandbox.create(entry), "wb") as target:
            while os.sendfile(target.fileno(), source, None, 1 << 30):
                pass
    except OSError as error:
        raise TransferError(writing(sandbox.path(entry.name), error)) from None
    finally:
        os.close(source)
    return True
