"""Making and deleting scratch folders, which is most of what a trivial job costs."""

import contextlib
import os
import stat
from collections.abc import Mapping

from kuntur.transfer.folders import remove_tree

FOLDER_MODE, FILE_MODE = 0o700, 0o600


def make_scratch(scratch: str, files: dict[str, bytes], spare: str | None) -> bool:
    """Returns whether the spare became the folder, which is far cheaper."""
    if spare and _reuse(spare, scratch, files):
        return True
    try:
        os.mkdir(scratch, FOLDER_MODE)
    except FileNotFoundError:  # as after a sweep of /tmp
        os.makedirs(scratch, FOLDER_MODE)
    except FileExistsError:  # the input is being fetched again
        remove_all([f"{scratch}/{name}" for name in files])
    for name, content in files.items():
        descriptor = os.open(f"{scratch}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, FILE_MODE)
        try:
            _write(descriptor, content)
        finally:
            os.close(descriptor)
    return False


def remove_all(folders: list[str]) -> None:
    """One that cannot be deleted does not keep the rest."""
    failure = None
    for folder in folders:
        try:
            remove_tree(folder)
        except OSError as error:
            failure = failure or error
    if failure:
        raise failure


def clear_folder(folder: str, start: str, kept: list[str], run: str) -> None:
    """Delete all whose names have this start, except what is `kept` or has a `run` in its name."""
    for name in os.listdir(folder):
        if name.startswith(start) and f"{folder}/{name}" not in kept and not (run and run in name):
            while os.path.lexists(f"{folder}/{name}"):
                with contextlib.suppress(FileNotFoundError):  # an agent that is ending is deleting it too
                    remove_tree(f"{folder}/{name}")


def is_folder(path: str) -> bool:
    return os.path.isdir(path)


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
