"""Reading STARTD_HISTORY on from a cursor, through its rotations. Everything here blocks."""

import re
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.eventlog.history import history_files
from kuntur.eventlog.history_records import Record
from kuntur.net.feed import PAGE_BYTES


class Entry(NamedTuple):
    """Its first four fields are its cursor: a file's name changes, and its inode may be used again."""

    start: int
    end: int
    checksum: int
    time: int
    text: bytes


def read_on(path: str, cursor: tuple[int, ...], limit: int) -> tuple[list[Ad], tuple[int, ...], bool]:
    """The next ads, their cursor, and whether records may have been missed."""
    files = history_files(path)
    holder = next((each for each in reversed(files) if cursor and _holds(each, *cursor[:3])), None)
    if holder:
        entries = _entries(files[files.index(holder) :], cursor[1])
    else:  # it has been rotated away, or a power cut took the file's end
        entries = (each for each in _entries(files, 0) if not cursor or each.time > cursor[3])
    found, size = list[Entry](), 0
    for entry in islice(entries, limit):
        found.append(entry)
        if (size := size + len(entry.text)) >= PAGE_BYTES:
            break
    ads = [Record(each.text.decode(errors="surrogateescape").split("\n")[:-2], path).ad() for each in found]
    return ads, found[-1][:4] if found else cursor, bool(cursor) and not holder


def _holds(path: str, start: int, end: int, checksum: int) -> bool:
    with open(path, "rb") as file:
        if not start < end <= file.seek(0, 2):
            return False
        file.seek(start)
        return zlib.crc32(file.read(end - start)) == checksum


def _entries(paths: list[str], offset: int) -> Iterator[Entry]:
    for path in paths:
        with open(path, "rb") as file:
            start, lines, offset = file.seek(offset), [], 0
            for line in file:
                lines.append(line)
                if line.startswith(b"***") and line.endswith(b"\n"):
                    text, time = b"".join(lines), re.search(rb"CurrentTime = ([0-9]+)\n", line)
                    yield Entry(start, start + len(text), zlib.crc32(text), int(time[1]) if time else 0, text)
                    start, lines = start + len(text), []
