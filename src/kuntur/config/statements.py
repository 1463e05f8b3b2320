"""Tell logical lines apart: assignments, branches, directives, and what is left for a dialect."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kuntur.config.errors import ConfigError, Origin, excerpt
from kuntur.config.lines import Line

_ASSIGNMENT = re.compile(r"((?>(?:[^\s=:@$]|\$\([^()\s]*\)|\$)+))\s*(@?)=\s*(.*)", re.ASCII)
_DIRECTIVE = r"(?i)@?(include|use|error|warning)(\s(?>(?:[^:$]|\$\([^()]*\)|\$)*))?:\s*(.*)"


class Assignment(NamedTuple):
    name: str
    value: str
    origin: Origin


class Branch(NamedTuple):
    keyword: str  # if, elif, else or endif
    condition: str
    origin: Origin


class Directive(NamedTuple):
    """KEYWORD OPTIONS : TARGET"""

    keyword: str  # include, use, error or warning
    options: str
    target: str
    origin: Origin


class Statement(NamedTuple):
    """A line that is the dialect's own to understand or refuse, such as `queue`."""

    text: str  # not expanded
    origin: Origin
    following: Iterator[Line]  # the rest of its file: a line taken from here is not read again


Parsed = Assignment | Branch | Directive | Statement


def parse_lines(lines: Iterable[Line]) -> Iterator[Parsed]:
    following = iter(lines)
    for text, origin in following:
        if assignment := _ASSIGNMENT.match(text):
            name, is_multi_line, value = assignment.groups()
            yield Assignment(
                name, _lines_until(f"@{value}", following, origin) if is_multi_line else value, origin
            )
            continue
        word, *rest = text.split(None, 1) or [text]
        if word.lower() in ("if", "elif", "else", "endif"):
            yield Branch(word.lower(), "".join(rest), origin)
        elif ":" in text and (directive := re.match(_DIRECTIVE, text)):
            keyword, options, target = directive.groups("")
            yield Directive(keyword.lower(), options.strip(), target, origin)
        else:
            yield Statement(text, origin, following)


def _lines_until(tag: str, following: Iterator[Line], origin: Origin) -> str:
    lines: list[str] = []
    for text, _ in following:
        if text == tag:
            return "\n".join(lines)
        lines.append(text)
    raise ConfigError(f"this value has no end: a line with only {excerpt(tag)} is missing", origin)
