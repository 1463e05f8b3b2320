"""Telling what a job made or changed from what it was given."""

import hashlib
import os
import stat
import time
from collections.abc import Collection
from typing import NamedTuple

from kuntur.transfer.plan import RESERVED

TICK_NS = 20_000_000
"""No less than a tick of the kernel's clock for files."""


class Changes(NamedTuple):
    """Names at the top of a sandbox."""

    files: list[str]
    folders: list[str]


def take_snapshot(scratch: str) -> list[int]:
    """A number for each name at the top of a sandbox, which changes when its file does."""
    snapshot = []
    for entry in os.scandir(scratch):
        if entry.name not in RESERVED:
            status = entry.stat(follow_symlinks=False)
            # A job that writes within the same tick would leave the time as it is, so put it back.
            tick_ns = TICK_NS if status.st_mtime_ns % 10**9 else 2 * 10**9
            if status.st_mtime_ns > time.time_ns() - tick_ns:
                os.utime(entry, ns=(status.st_atime_ns, status.st_mtime_ns - tick_ns), follow_symlinks=False)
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
