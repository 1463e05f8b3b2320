"""Telling what a job made or changed from what it was given."""

import hashlib
import os
import stat
import time
from collections.abc import Collection
from typing import NamedTuple

from kuntur.transfer.plan import RESERVED


class Changes(NamedTuple):
    """Names at the top of a sandbox."""

    files: list[str]
    folders: list[str]


def tick_ns(stamp_ns: int) -> int:
    """No less than a tick of the clock that gave a file this time. Some file systems count in two seconds."""
    return 20_000_000 if stamp_ns % 10**9 else 2 * 10**9


def take_snapshot(scratch: str) -> list[int]:
    """A number for each name at the top of a sandbox, which changes when its file does."""
    snapshot = []
    for entry in os.scandir(scratch):
        if entry.name not in RESERVED:
            status = entry.stat(follow_symlinks=False)
            # A job that writes within the same tick would leave the time as it is, so put it back.
            tick = tick_ns(status.st_mtime_ns)
            if status.st_mtime_ns > time.time_ns() - tick:
                os.utime(entry, ns=(status.st_atime_ns, status.st_mtime_ns - tick), follow_symlinks=False)
                status = os.lstat(entry)
            snapshot.append(_mark(entry.name, status))
    return snapshot


def changes_since(snapshot: Collection[int], scratch: str) -> Changes:
    known, changes = set(snapshot), Changes([], [])
    for entry in sorted(os.scandir(scratch), key=lambda entry: entry.name):
        if entry.name not in RESERVED:
            status = entry.stat(follow_symlinks=False)
            if _mark(entry.name, status) not in known:
                is_folder = stat.S_ISDIR(status.st_mode) or (entry.is_symlink() and os.path.isdir(entry))
                (changes.folders if is_folder else changes.files).append(entry.name)
    return changes


def _mark(name: str, status: os.stat_result) -> int:
    facts = ascii((name, status.st_ino, status.st_size, status.st_mtime_ns)).encode()
    return int.from_bytes(hashlib.blake2b(facts, digest_size=7).digest())
