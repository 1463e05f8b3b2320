"""Writing a file so that no reader sees half of it, and no power cut loses it. Everything here blocks."""

import errno
import os
from contextlib import suppress


def replace_file(
    path: str, content: bytes, mode: int | None = None, *, owner: int = -1, is_durable: bool = True
) -> None:
    """Without a `mode` the umask decides. Of several processes that do this at once, the last one wins."""
    folder = os.path.dirname(path)
    staged = os.path.join(folder, f".kuntur-new-{os.urandom(6).hex()}")
    try:
        descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        with open(descriptor, "wb") as file:
            if mode is not None:
                os.fchmod(descriptor, mode)
            if owner != -1:
                os.fchown(descriptor, owner, -1)
            file.write(content)
            file.flush()
            if is_durable:
                sync_descriptor(descriptor)
        os.replace(staged, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(staged)
        raise OSError(error.errno, error.strerror, path) from None
    if is_durable:
        sync_folder(folder or os.curdir)


def sync_descriptor(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # /dev/null, and folders on some file systems, have nothing to sync
            raise


def sync_folder(path: str) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except PermissionError:  # a drop box, which may be written but not read
        return
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def inode_of(status: os.stat_result) -> int:
    """As much of it as SQLite can hold. Overlays and some network file systems use all 64 bits."""
    return status.st_ino % (1 << 63)
