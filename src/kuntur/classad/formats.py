"""Whole ads as text: the long form of condor_q -long, the new syntax, JSON and XML."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Literal, TypeAlias

from kuntur.classad.ad import Ad
from kuntur.classad.convert import unparse
from kuntur.classad.expr import parse_stored
from kuntur.classad.printer import print_name
from kuntur.classad.values import ParseError, Stored

Form: TypeAlias = Literal["long", "new", "json", "xml"]

XML_HEADER = '<?xml version="1.0"?>\n<!DOCTYPE classads SYSTEM "classads.dtd">\n<classads>\n'
XML_FOOTER = "</classads>\n"


def sorted_items(ad: Mapping[str, Stored]) -> list[tuple[str, Stored]]:
    return sorted(ad.items(), key=lambda item: item[0].lower())


def to_long(ad: Mapping[str, Stored]) -> str:
    """A line of `Name = value` for each attribute, by name."""
    return "".join(f"{print_name(name)} = {_one_line(stored)}\n" for name, stored in sorted_items(ad))


def _one_line(stored: Stored) -> str:
    # The old syntax has no way to write a line break, and a real one would start another attribute.
    return unparse(stored, old=True).replace("\n", "\\n").replace("\r", "\\r")


def to_new(ad: Mapping[str, Stored]) -> str:
    lines = (f"  {print_name(name)} = {unparse(stored)}" for name, stored in sorted_items(ad))
    return "[\n" + ";\n".join(lines) + "\n]\n"


def read_ads(source: str | Iterable[str], form: Form | None = None) -> Iterator[Ad]:
    """The ads in a text or in its lines, whose form is guessed unless given. Raises ParseError."""
    lines = (line.rstrip("\r\n") for line in (source.split("\n") if isinstance(source, str) else source))
    return _read_long(chain([next(lines, "").removeprefix("\ufeff")], lines))


def _read_long(lines: Iterable[str]) -> Iterator[Ad]:
    ad = Ad()
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if not line or line.startswith(("***", "---", "-- ")):  # history's and condor_q's banners
            if ad:
                yield ad
                ad = Ad()
        elif not line.startswith("#"):
            try:
                name, ad[name] = parse_assignment(line)
            except ParseError as error:
                raise ParseError(f"line {number}: {error}") from None
    if ad:
        yield ad


def parse_assignment(line: str) -> tuple[str, Stored]:
    """One line of the long form."""
    match = re.fullmatch(r"(?sa)\s*+([A-Za-z_]\w*)\s*=(.*)", line)
    if match is None:
        raise ParseError(f"expected Name = value, but found {line[:40]!r}")
    try:
        return match[1], parse_stored(match[2].strip(), old=True)
    except ParseError as error:
        raise ParseError(f"{match[1]}: {error}") from None
