"""Text as logical lines: trimmed, with continuations joined, and without comments or blank lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kuntur.config.errors import ConfigError, Origin

BLANKS = " \t\r\n\f\v"
MAX_FILE_CHARACTERS = 64 * 2**20


class Line(NamedTuple):
    text: str
    origin: Origin


def logical_lines(text: str, source: str) -> Iterator[Line]:
    if "\0" in text:
        raise ConfigError("this is not plain text: save it as UTF-8, not UTF-16", Origin(source))
    pieces: list[str] = []
    first = 0
    physical = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate([*physical, ""], 1):
        # Files joined by `cat` have a byte-order mark in the middle.
        line = line.removeprefix("\ufeff").strip(BLANKS)
        if line.startswith("#"):
            continue
        first = first or number
        if line.endswith("\\"):
            pieces.append(line[:-1])
            continue
        if pieces:
            line = "".join([*pieces, line]).strip(BLANKS)
            pieces = []
        if line:
            yield Line(line, Origin(source, first))
        first = 0


def read_text(path: str) -> str:
    """A file that a user wrote. Raises OSError, or ConfigError if it is too long."""
    return _read(path, path)


def read_input(word: str) -> str:
    """The same, where - stands for standard input."""
    return _read(0, "standard input") if word == "-" else read_text(word)


def _read(path: str | int, source: str) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape", closefd=path != 0) as file:
        pieces: list[str] = []
        while piece := file.read(2**16):
            pieces.append(piece)
            if len(pieces) * 2**16 > MAX_FILE_CHARACTERS:
                raise ConfigError(f"the file is larger than {MAX_FILE_CHARACTERS >> 20} MiB", Origin(source))
    return "".join(pieces)


def split_words(text: str) -> list[str]:
    """The items of a list that commas or blanks divide."""
    return text.replace(",", " ").split()


def split_arguments(text: str) -> list[str]:
    """Divide at the commas that are outside brackets and strings. Blanks are kept."""
    arguments = []
    depth = start = 0
    for token in re.finditer(r'"(?>(?:[^"\\]|\\.)*)"?|[(){}\[\],]', text):
        if token[0] in "({[":
            depth += 1
        elif token[0] in ")}]":
            depth -= 1
        elif token[0] == "," and depth <= 0:
            arguments.append(text[start : token.start()])
            start = token.end()
    return [*arguments, text[start:]]
