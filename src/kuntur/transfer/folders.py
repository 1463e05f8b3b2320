"""Folders that are ours, but whose content a user chose: sandboxes and spools. Everything here blocks."""

import contextlib
import errno
import itertools
import os
import stat

from kuntur.model.files import sync_folder
from kuntur.transfer.faults import os_error
from kuntur.transfer.listing import is_plain_name
from kuntur.transfer.parcel import Entry
from kuntur.transfer.unpacking import Target


class Folder(Target):
    """Writes under a root, and never through a link."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._checked = {""}

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def make_folder(self, entry: Entry) -> None:
        self._make(entry.name)
        os.chmod(self.path(entry.name), entry.mode & 0o777 | 0o700)

    def create(self, entry: Entry) -> int:
        if not is_plain_name(entry.name):
            raise os_error(errno.EACCES, "The name leads outside the sandbox")
        self._make(os.path.dirname(entry.name))
        return create_afresh(self.path(entry.name), entry.mode)

    def write(self, name: str, content: bytes, mode: int = 0o644) -> None:
        with open(self.create(Entry(name, mode)), "wb") as file:
            file.write(content)

    def drop(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self.path(name))

    def sync(self) -> None:
        for name in self._checked:
            sync_folder(self.path(name))

    def _make(self, name: str) -> None:
        if name in self._checked:
            return
        for folder in itertools.accumulate(name.split("/"), os.path.join):
            if folder not in self._checked:
                try:
                    os.mkdir(self.path(folder))
                except FileExistsError:
                    if not stat.S_ISDIR(os.lstat(self.path(folder)).st_mode):
                        raise os_error(errno.ENOTDIR) from None
                self._checked.add(folder)


def create_afresh(path: str, mode: int) -> int:
    """Open a new file with exactly these permissions, in place of any file or link of its name."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileExistsError:
        os.unlink(path)
        descriptor = os.open(path, flags, 0o600)
    with contextlib.suppress(OSError):  # some file systems have no permissions
        os.fchmod(descriptor, mode & 0o777)
    return descriptor


def remove_tree(top: str) -> None:
    """Unlike shutil.rmtree, this copes with folders of any depth and any permissions."""
    try:
        status = os.lstat(top)
    except FileNotFoundError:
        return
    if not stat.S_ISDIR(status.st_mode):
        os.unlink(top)
        return
    if status.st_mode & 0o700 != 0o700:
        os.chmod(top, 0o700)
    pending = [top]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o700)
                pending.append(f"{top}/{os.urandom(12).hex()}")  # hoisted, so that paths stay short
                os.rename(entry.path, pending[-1])
            else:
                os.unlink(entry.path)
        if folder != top:
            os.rmdir(folder)
    os.rmdir(top)


def tree_bytes(top: str) -> int:
    """The sizes of all the files under a folder, which may be changing."""
    total, pending = 0, [top]
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                else:
                    with contextlib.suppress(OSError):
                        total += entry.stat(follow_symlinks=False).st_size
    return total


def used_bytes(path: str) -> int:
    """What the file system that has this path holds."""
    status = os.statvfs(path)
    return (status.f_blocks - status.f_bfree) * status.f_frsize


def write_file(root: str, name: str, content: bytes, mode: int) -> None:
    Folder(root).write(name, content, mode)


def drop_file(root: str, name: str) -> None:
    Folder(root).drop(name)
