"""Reading the end of a file that a program writes."""

import contextlib
import errno
import os
import weakref

from kuntur.transfer.faults import os_error
from kuntur.transfer.parcel import CHUNK_BYTES, open_regular


class Tail:
    """It holds the file open, so that a job's last words can be read after its sandbox has gone."""

    descriptor: int
    offset: int
    first_size: int


def open_tail(tail: Tail, path: str, within: str, offset: int) -> None:
    """A negative offset counts from the end."""
    tail.descriptor, status = open_regular(path)
    weakref.finalize(tail, os.close, tail.descriptor)
    # A job in a container could otherwise link to what its container hides.
    if not os.readlink(f"/proc/self/fd/{tail.descriptor}").startswith(
        os.path.join(os.path.realpath(within), "")
    ):
        raise os_error(errno.EACCES, "The name leads outside the job's folder")
    tail.first_size = status.st_size
    tail.offset = min(offset, status.st_size) if offset >= 0 else max(0, status.st_size + offset)


def read_tail(tail: Tail, follows: bool) -> bytes:
    """The next bytes. One that follows starts again from the top if the file has been cut short."""
    if follows and tail.offset > os.fstat(tail.descriptor).st_size:
        tail.offset = 0
    size = CHUNK_BYTES if follows else min(CHUNK_BYTES, tail.first_size - tail.offset)
    data = os.pread(tail.descriptor, size, tail.offset)
    tail.offset += len(data)
    return data


def last_words(descriptor: int, bytes_max: int) -> str:
    """The end of what a program has printed there, on one line."""
    end = os.pread(descriptor, bytes_max, max(0, os.fstat(descriptor).st_size - bytes_max))
    return " ".join(end.decode(errors="replace").replace("\0", " ").split())


def last_words_in(path: str, bytes_max: int) -> str | None:
    """None if it is no plain file. A link is not followed, since it may lead out of the job's container."""
    with contextlib.suppress(OSError), open(open_regular(path, os.O_NOFOLLOW)[0], "rb") as file:
        return last_words(file.fileno(), bytes_max)
    return None
