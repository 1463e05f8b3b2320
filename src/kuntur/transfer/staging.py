"""Putting outputs in their places, so that nobody sees half of one. Everything here blocks."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Sequence

from kuntur.model.files import sync_folder
from kuntur.model.transfers import Move
from kuntur.transfer.faults import Fault, os_error, writing
from kuntur.transfer.folders import create_afresh
from kuntur.transfer.listing import STAGED_PREFIX
from kuntur.transfer.parcel import Entry
from kuntur.transfer.plan import scheme_of
from kuntur.transfer.unpacking import Target


class Staging(Target):
    """Writes each output under a temporary name beside its destination. Equal tags give equal names."""

    def __init__(self, destination: Callable[[str], str], iwd: str, tag: str) -> None:
        self._destination, self._iwd, self._tag = destination, iwd, tag
        self._moves: dict[str, Move] = {}
        self._created = 0
        self._changed_folders: set[str] = set()

    @property
    def moves(self) -> list[Move]:
        return list(self._moves.values())

    def path(self, name: str) -> str:
        return self._destination(name)

    def make_folder(self, entry: Entry) -> None:
        self._make(self._local_path(entry.name), entry.mode & 0o777 | 0o700)

    def create(self, entry: Entry) -> int:
        self.drop(entry.name)
        destination = self._local_path(entry.name)
        try:
            mode = os.lstat(destination).st_mode
            if stat.S_ISLNK(mode):
                destination = os.path.realpath(destination)
                mode = os.lstat(destination).st_mode
        except FileNotFoundError:
            self._make(os.path.dirname(destination), 0o777)
        else:
            if not stat.S_ISREG(mode):  # such as /dev/null, which must not be replaced
                return os.open(destination, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        folder = os.path.dirname(destination)
        self._created += 1
        staged = os.path.join(folder, f"{STAGED_PREFIX}{self._tag}-{self._created}")
        descriptor = create_afresh(staged, entry.mode)
        self._moves[entry.name] = Move(staged, destination)
        self._changed_folders.add(folder)
        return descriptor

    def drop(self, name: str) -> None:
        if move := self._moves.pop(name, None):
            discard([move])

    def drop_all(self) -> None:
        discard(self.moves)

    def sync(self) -> None:
        for folder in self._changed_folders:
            sync_folder(folder)

    def _local_path(self, name: str) -> str:
        path = self.path(name)
        if scheme_of(path) or "\0" in path:
            raise os_error(errno.EINVAL, "Not a path on this machine")
        return path

    def _make(self, folder: str, mode: int) -> None:
        if folder not in self._changed_folders:
            self._changed_folders.update(make_folders(folder, self._iwd, mode))


def make_folders(folder: str, iwd: str, mode: int = 0o777) -> list[str]:
    """Make a folder and its parents, but never the job's own folder. Returns the folders that changed."""
    missing = []
    while folder and not os.path.isdir(folder):
        if folder.rstrip("/") == iwd.rstrip("/"):
            raise os_error(errno.ENOENT)
        missing.append(folder)
        folder = os.path.dirname(folder.rstrip("/"))
    for path in reversed(missing):
        try:
            os.mkdir(path, mode if path is missing[0] else 0o777)
        except FileExistsError:
            if not os.path.isdir(path):
                raise os_error(errno.ENOTDIR) from None
    return [os.path.dirname(path.rstrip("/")) for path in missing]


def deliver(moves: Sequence[Move]) -> Fault | None:
    """Rename what is still staged, and sync. A file that cannot be renamed is deleted."""
    fault = None
    for move in moves:
        try:
            os.rename(*move)
        except OSError as error:
            if error.errno != errno.ENOENT or not os.path.lexists(move.destination):
                fault = fault or writing(move.destination, error)
                discard([move])
    for folder in {os.path.dirname(move.destination) for move in moves}:
        try:
            sync_folder(folder)
        except OSError as error:
            fault = fault or writing(folder, error)
    return fault


def discard(moves: Sequence[Move]) -> None:
    for move in moves:
        with contextlib.suppress(OSError):
            os.unlink(move.staged)
