"""The long form: lines of `Name = value` in the old syntax, and a blank one after each ad."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from kuntur.classad.ad import Ad
from kuntur.classad.convert import unparse
from kuntur.classad.expr import parse_stored
from kuntur.classad.printer import print_name
from kuntur.classad.values import ParseError, Stored

_BANNERS = ("***", "---", "-- ")  # as in a history file, and atop condor_q's output
_REMEMBERED_CHARS_MAX = 1024


def to_long(ad: Mapping[str, Stored]) -> str:
    return next(each_to_long([ad]))


def each_to_long(ads: Iterable[Mapping[str, Stored]]) -> Iterator[str]:
    """A run of ads with one parent, such as a cluster's jobs, shares the work of printing it."""
    parent, inherited = None, dict[str, str]()
    for ad in ads:
        if isinstance(ad, Ad) and ad.parent is not None:
            if ad.parent is not parent:
                parent, inherited = ad.parent, dict(sorted(_lines(ad.parent).items()))
            lines = inherited | _lines(ad.own())
        else:
            lines = _lines(ad)
        yield "".join(map(lines.__getitem__, sorted(lines)))


def _lines(ad: Mapping[str, Stored]) -> dict[str, str]:
    """By lower-case name."""
    lines = {}
    for name, stored in ad.items():
        if isinstance(stored, float):  # by its bits, since 0.0 equals -0.0
            lines[name.lower()] = _real_line(name, stored.hex())
        elif isinstance(stored, int) or len(str(stored)) <= _REMEMBERED_CHARS_MAX:
            lines[name.lower()] = _remembered_line(name, stored)
        else:
            lines[name.lower()] = _line(name, stored)
    return lines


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
