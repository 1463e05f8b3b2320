"""Appending to an event log."""

import contextlib
import mmap
import os
import stat

_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK | os.O_NOCTTY


def append(path: str, texts: list[bytes], search_from: tuple[int, int] | None) -> tuple[int, int]:
    """Returns the file's inode, and where the write ended. `search_from` is such a pair."""
    try:
        descriptor = os.open(path, _FLAGS, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, _FLAGS, 0o666)
    try:
        status = os.fstat(descriptor)
        inode = status.st_ino % (1 << 63)  # as much as the store can hold
        if search_from and status.st_size:
            start = search_from[1] if search_from[0] == inode else 0
            with mmap.mmap(descriptor, 0, prot=mmap.PROT_READ) as content:
                texts = missing(content, start if start <= status.st_size else 0, texts)
        rest = memoryview(b"".join(texts))
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        has_moved = stat.S_ISREG(status.st_mode) and texts
        return inode, os.lseek(descriptor, 0, os.SEEK_CUR) if has_moved else status.st_size
    finally:
        os.close(descriptor)


def missing(content: mmap.mmap | bytes, start: int, texts: list[bytes]) -> list[bytes]:
    """What is left to append of texts that were being appended, in order, from `start` on."""
    for index, text in enumerate(texts):
        found = content.find(text, start)
        if found >= 0:
            start = found + len(text)
            continue
        # The file may end in the first part of this text.
        at = max(start, len(content) - len(text))
        while (at := content.find(text[:1], at)) >= 0:
            if text.startswith(content[at : at + 64]) and text.startswith(content[at:]):
                return [text[len(content) - at :], *texts[index + 1 :]]
            at += 1
        return texts[index:] if content[-1:] in (b"\n", b"") else [b"\n", *texts[index:]]
    return []


def sync(path: str, is_new: bool) -> None:
    # A log that has been deleted, or is a pipe, has nothing to keep.
    for name in (path, os.path.dirname(path)) if is_new else (path,):
        with contextlib.suppress(OSError):
            descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
