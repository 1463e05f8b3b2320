"""Large inputs that several jobs share, kept by version so that each crosses once."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from kuntur.transfer.agents.base import FileAgent, Lane
from kuntur.transfer.chores.filling import copy_out, has_room
from kuntur.transfer.faults import TransferError
from kuntur.transfer.folders import remove_tree
from kuntur.transfer.parcel import Entry

LONE_BYTES_MAX = 256 << 20
"""Keeping a file means writing it twice. A larger one is kept only on evidence that another job wants it."""
ANNOUNCED_BYTES_MIN = 8 << 20
FILES_MAX = 10_000
FILE_PREFIX = "input-"

Fetch = Callable[[str, Entry], Awaitable[None]]
"""Receives a version's bytes as this entry of this folder."""


class Shelf(NamedTuple):
    """One user's part of the cache. Nothing on it is ever given to another."""

    owner: str
    folder: str
    agent: FileAgent


Key = tuple[Shelf, str]


class Copy:
    __slots__ = ("path", "ready", "size", "users", "whole")

    def __init__(self, path: str, size: int) -> None:
        self.path, self.size = path, size
        self.users = 0
        self.whole = False
        self.ready = asyncio.Event()


class InputCache:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._copies: dict[Key, Copy] = {}
        """By shelf and version, the least recently used first."""
        self._seen: dict[str, None] = {}
        self._size = 0

    def versions(self, shelf: Shelf) -> list[str]:
        """Those large enough to matter to the transfer queue."""
        return [
            key[1]
            for key, copy in self._copies.items()
            if copy.size >= ANNOUNCED_BYTES_MIN and key[0] == shelf
        ]

    async def provide(
        self, lane: Lane, sandbox: str, entry: Entry, shelf: Shelf, has_siblings: bool, fetch: Fetch
    ) -> None:
        """Give a sandbox a copy of its own."""
        key = shelf, entry.version
        while copy := self._copies.get(key):
            with self._using(key, copy):
                await copy.ready.wait()
                if copy.whole and await self._copy_out(lane, key, copy, sandbox, entry):
                    return
        if self._is_worth_keeping(entry, has_siblings) and self._make_room(entry.size):
            copy = Copy(f"{shelf.folder}/{FILE_PREFIX}{os.urandom(12).hex()}", entry.size)
            self._size += copy.size
            with self._using(key, copy):
                await self._fill(lane, key, entry, copy, fetch)
                if copy.whole and await self._copy_out(lane, key, copy, sandbox, entry):
                    return
        await fetch(sandbox, entry)

    @contextlib.contextmanager
    def _using(self, key: Key, copy: Copy) -> Iterator[None]:
        self._copies.pop(key, None)
        self._copies[key] = copy
        copy.users += 1
        try:
            yield
        finally:
            copy.users -= 1

    async def _fill(self, lane: Lane, key: Key, entry: Entry, copy: Copy, fetch: Fetch) -> None:
        """If the cache's own disk fails, the copy is just not whole."""
        try:
            if await lane.run(has_room, key[0].folder, entry.size):
                await fetch(key[0].folder, entry._replace(name=os.path.basename(copy.path), mode=0o600))
                copy.whole = True
        except TransferError as error:
            if error.at_access_point:
                raise
        finally:
            copy.ready.set()
            if not copy.whole:
                self._evict(key, copy, lane)

    async def _copy_out(self, lane: Lane, key: Key, copy: Copy, sandbox: str, entry: Entry) -> bool:
        if await lane.run(copy_out, copy.path, sandbox, entry):
            return True
        self._evict(key, copy, lane)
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
            self._evict(*unused, Lane(unused[0][0].agent))
        return True

    def _evict(self, key: Key, copy: Copy, lane: Lane) -> None:
        if self._copies.get(key) is copy:
            del self._copies[key]
            self._size -= copy.size
            lane.then(remove_tree, copy.path)
