"""The long form: lines of `Name = value` in the old syntax, and a blank one after each ad."""

import re
from collections.abc import Iterable, Iterator, Mapping

from kuntur.classad.ad import Ad
from kuntur.classad.convert import sorted_items, unparse
from kuntur.classad.expr import parse_stored
from kuntur.classad.printer import print_name
from kuntur.classad.values import ParseError, Stored

_BANNERS = ("***", "---", "-- ")  # as in a history file, and atop condor_q's output


def to_long(ad: Mapping[str, Stored]) -> str:
    return "".join([f"{print_name(name)} = {_one_line(stored)}\n" for name, stored in sorted_items(ad)])


def _one_line(stored: Stored) -> str:
    # The old syntax has no way to write a line break, and a real one would start another attribute.
    return unparse(stored, old=True).replace("\n", "\\n").replace("\r", "\\r")


def read_long(lines: Iterable[str]) -> Iterator[Ad]:
    ad = Ad()
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if not line or line.startswith(_BANNERS):
            if ad:
                yield ad
                ad = Ad()
        elif not line.startswith("#"):
            try:
                name, stored = parse_assignment(line)
            except ParseError as error:
                raise ParseError(f"line {number}: {error}") from None
            ad[name] = stored
    if ad:
        yield ad


def parse_assignment(line: str) -> tuple[str, Stored]:
    """One line of the long form."""
    match = re.fullmatch(r"(?sa)\s*+([A-Za-z_][\w.]*+|'(?:[^'\\]|\\.)+')\s*+=(.*)", line)
    if match is None:
        raise ParseError(f"expected Name = value, but found {line[:40]!r}")
    name = match[1]
    try:
        if name.startswith("'"):
            from kuntur.classad.lexer import unquote

            name = unquote(name, old=False)
        return name, parse_stored(match[2].strip(), old=True)
    except ParseError as error:
        raise ParseError(f"{name:.60}: {error}") from None
