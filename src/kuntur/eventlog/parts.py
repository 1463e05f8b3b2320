"""The pieces that the text of an event is made of. Each one both writes and reads its lines."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Protocol

from kuntur.classad import Ad, Expr, Stored, to_stored, unparse
from kuntur.classad.formats import parse_assignment
from kuntur.eventlog.event import Field

_PLACEHOLDER = re.compile(r"%\((\w+)\)(s|d|\.0f)")
_PATTERNS = {"s": "(.*)", "d": r"(-?\d{1,20})", ".0f": r"(-?\d+(?:\.\d*)?)"}
_TYPES: dict[str, type[str | int | float]] = {"s": str, "d": int, ".0f": float}


def _readable(text: str) -> str:
    """A NUL or a byte that is not UTF-8, from a job's stderr say, would stop HTCondor's reader for good."""
    return text if text.isprintable() else re.sub("[\0\ud800-\udfff]", "\ufffd", text)


def one_line(text: str) -> str:
    return text if text.isprintable() else _readable(text).replace("\n", " ").replace("\r", " ")


def as_stored(field: Field) -> Stored:
    if isinstance(field, str):
        return _readable(field)
    if isinstance(field, (int, float, Expr)):
        return field
    return to_stored(Ad({name: as_stored(value) for name, value in field.items()}))


def as_text(field: Field) -> str:
    """A field as the long form of an ad shows it."""
    return str(field) if type(field) is int else one_line(unparse(as_stored(field), old=True))


class Part(Protocol):
    def write(self, fields: Mapping[str, Field]) -> str:
        """Whole lines, or nothing if this part does not apply."""

    def read(self, text: str, at: int, fields: dict[str, Field]) -> int:
        """Take this part's lines, if they stand at `at`, into `fields`. Returns where they end."""


class Lines:
    """A %-template of whole lines, written when the event has the fields that it names.

    `when` holds the values that the wording itself stands for. A template that would fit any line
    gives, in `unless`, a pattern for the lines that are not its own.
    """

    def __init__(self, template: str, *, unless: str = "(?!)", **when: Stored) -> None:
        self._template = template + "\n"
        self._unless = unless
        self._when = when
        self._placeholders: list[tuple[str, str]] = _PLACEHOLDER.findall(template)
        self._names = {name for name, _ in self._placeholders}
        self._texts = [name for name, kind in self._placeholders if kind == "s"]

    def write(self, fields: Mapping[str, Field]) -> str:
        if not fields.keys() >= self._names or not fields.items() >= self._when.items():
            return ""
        for name in self._texts:
            text = str(fields[name])
            if not text.isprintable():
                fields = {**fields, name: one_line(text)}
        return self._template % fields

    def read(self, text: str, at: int, fields: dict[str, Field]) -> int:
        match = self._pattern.match(text, at)
        if match is None:
            return at
        fields.update(self._when)
        for (name, kind), value in zip(self._placeholders, match.groups(), strict=True):
            if value:
                fields[name] = _TYPES[kind](value)
        return match.end()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pieces = _PLACEHOLDER.split(self._template)
        pattern = "".join(
            re.escape(literal) + _PATTERNS.get(kind, "")
            for literal, kind in zip(pieces[::3], [*pieces[2::3], ""], strict=True)
        )
        return re.compile(f"(?!{self._unless}){pattern}")


class FirstOf:
    """Whichever of some parts applies first."""

    def __init__(self, *parts: Part) -> None:
        self._parts = parts

    def write(self, fields: Mapping[str, Field]) -> str:
        for part in self._parts:
            if text := part.write(fields):
                return text
        return ""

    def read(self, text: str, at: int, fields: dict[str, Field]) -> int:
        for part in self._parts:
            if (end := part.read(text, at, fields)) > at:
                return end
        return at


class Paragraph:
    """A text that keeps its line breaks, each line behind a tab, up to a line that fits `until`."""

    def __init__(self, name: str, until: str) -> None:
        self._name = name
        self._pattern = rf"(?:(?!{until})\t.*\n)*"

    def write(self, fields: Mapping[str, Field]) -> str:
        text = str(fields.get(self._name, ""))
        return "".join(f"\t{one_line(line)}\n" for line in text.splitlines())

    def read(self, text: str, at: int, fields: dict[str, Field]) -> int:
        lines = take_lines(self._pattern, text, at)
        if lines:
            fields[self._name] = lines[1:-1].replace("\n\t", "\n")
        return at + len(lines)


class Attributes:
    """`Name = value` lines: the nested ad `name` behind tabs or, with no name, all of the event's fields."""

    def __init__(self, name: str = "") -> None:
        self._name = name
        self._indent = "\t" if name else ""

    def write(self, fields: Mapping[str, Field]) -> str:
        ad = fields.get(self._name) if self._name else fields
        if not isinstance(ad, Mapping):
            return ""
        return "".join(
            f"{self._indent}{name} = {as_text(value)}\n"
            for name, value in ad.items()
            if name.isidentifier() and name.isascii()
        )

    def read(self, text: str, at: int, fields: dict[str, Field]) -> int:
        lines = take_lines(r"(?:[ \t]*\w+ = .*\n)*", text, at)
        ad: dict[str, Stored] = {}
        for line in lines.split("\n")[:-1]:
            with suppress(ValueError):  # one odd attribute must not cost the whole event
                ad.update([parse_assignment(line)])
        if not self._name:
            fields.update(ad)
        elif ad:
            fields[self._name] = ad
        return at + len(lines)


def take_lines(pattern: str, text: str, at: int) -> str:
    match = re.compile(pattern).match(text, at)
    return match[0] if match else ""
