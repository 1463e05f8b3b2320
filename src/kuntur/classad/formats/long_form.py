"""The long form: lines of `Name = value` in the old syntax, and a blank one after each ad."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from kuntur.classad.ad import Ad
from kuntur.classad.convert import sorted_items, unparse
from kuntur.classad.expr import parse_stored
from kuntur.classad.printer import print_name
from kuntur.classad.values import ParseError, Stored

_BANNERS = ("***", "---", "-- ")  # as in a history file, and atop condor_q's output
_REMEMBERED_CHARS_MAX = 1024


def to_long(ad: Mapping[str, Stored]) -> str:
    lines = []
    for name, stored in sorted_items(ad):
        if isinstance(stored, float):  # by its bits, since 0.0 equals -0.0
            lines.append(_real_line(name, stored.hex()))
        elif isinstance(stored, int) or len(str(stored)) <= _REMEMBERED_CHARS_MAX:
            lines.append(_remembered_line(name, stored))
        else:
            lines.append(_line(name, stored))
    return "".join(lines)


def _line(name: str, stored: Stored) -> str:
    # The old syntax has no way to write a line break, and a real one would start another attribute.
    value = unparse(stored, old=True).replace("\n", "\\n").replace("\r", "\\r")
    return f"{print_name(name)} = {value}\n"


# The ads that are printed together, or one job after another, have most of their lines in common.
_remembered_line = lru_cache(maxsize=2048, typed=True)(_line)


@lru_cache(maxsize=256)
def _real_line(name: str, bits: str) -> str:
    return _line(name, float.fromhex(bits))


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
