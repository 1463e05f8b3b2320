"""History files in HTCondor's format: each ad in the long form, then a banner line that starts with ***."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from kuntur.classad import Ad, ParseError, Stored, parse_stored

_BLOCK_BYTES = 1 << 16
# An epoch history also holds ads of transfers, under banners of their own.
_OTHER_KIND = r"\*\*\* (?!EPOCH|JOB)[A-Z]+ (?!=)"


class Record:
    """An ad that parses only what is looked up, since a search passes over most records."""

    __slots__ = ("_lines", "_path")

    def __init__(self, lines: Iterable[str], path: str) -> None:
        self._lines = {line.partition("=")[0].rstrip().lower(): line for line in lines}
        self._path = path

    def lookup(self, key: str, /) -> Stored | None:
        line = self._lines.get(key)
        if line is None:
            return None
        try:
            return parse_stored(line.partition("=")[2].strip(), old=True)
        except ParseError as error:
            print(f"Warning: {self._path}: skipped the line {line[:60]!r}: {error}", file=sys.stderr)
            del self._lines[key]
            return None

    def ad(self) -> Ad:
        found = ((line, self.lookup(key)) for key, line in list(self._lines.items()))
        return Ad((line.partition("=")[0].rstrip(), value) for line, value in found if value is not None)


def read_records(paths: list[str], forwards: bool) -> Iterator[Record]:
    """Memory stays bounded. A last ad that lacks its banner is still being written, and is left out."""
    for path in paths if forwards else reversed(paths):
        with open(path, "rb") as file:
            raw = file if forwards else _lines_backwards(file)
            lines = (line.decode("utf-8-sig", "surrogateescape").strip() for line in raw)
            for banner, body in _oldest_first(lines) if forwards else _newest_first(lines):
                if body and not re.match(_OTHER_KIND, banner):
                    yield Record(body, path)


def _ends_ad(line: str) -> bool:
    """A blank line counts, so that the saved output of -long can be read too."""
    return not line or line.startswith("***")


def _oldest_first(lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    body: list[str] = []
    for line in lines:
        if _ends_ad(line):
            yield line, body
            body = []
        else:
            body.append(line)


def _newest_first(lines: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    banner = None
    body: list[str] = []
    for line in lines:
        if _ends_ad(line):
            if banner is not None:
                yield banner, body[::-1]
            banner, body = line, []
        else:
            body.append(line)
    if banner is not None:
        yield banner, body[::-1]


def _lines_backwards(file: BinaryIO) -> Iterator[bytes]:
    end = file.seek(0, os.SEEK_END)
    rest = b""
    while end > 0:
        start = file.seek(max(end - _BLOCK_BYTES, 0))
        rest, *lines = io.BytesIO(file.read(end - start) + rest).readlines() or [b""]
        yield from reversed(lines)
        end = start
    yield rest
