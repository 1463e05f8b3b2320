"""Matching and substituting with regular expressions."""

import re
from typing import Any

from kuntur.classad.context import CallFailed, Context
from kuntur.classad.functions.pattern import Pattern
from kuntur.classad.functions.stringlists import DELIMITERS, items_of
from kuntur.classad.limits import CHARS_PER_STEP
from kuntur.classad.values import ERROR, UNDEFINED, Value, decode, encode

_STEPS_PER_MATCH = 10


def matches(context: Context, pattern: str, subject: str, options: str = "") -> Value:
    return matches_member(context, pattern, [subject], options)


def matches_member(context: Context, pattern: str, items: list[Value], options: str = "") -> Value:
    compiled = Pattern(context, pattern, options)
    result: Value = False
    for item in items:
        context.spend(_STEPS_PER_MATCH)
        if item is UNDEFINED:
            result = UNDEFINED
        elif not isinstance(item, str):
            return ERROR
        elif compiled.search(encode(item)):
            return True
    return result


def matches_item(
    context: Context, pattern: str, text: str, delimiters: str = DELIMITERS, options: str = ""
) -> Value:
    return matches_member(context, pattern, [*items_of(context, text, delimiters)] or [UNDEFINED], options)


def substitute(
    implied: str, context: Context, pattern: str, text: str, template: str, options: str = ""
) -> str:
    options = implied + options.lower()
    compiled, subject = Pattern(context, pattern, options), encode(text)
    context.spend(len(template))
    parts = re.split(rb"\\(\d)", encode(template))
    pieces, copied, position = [], 0, 0
    while position <= len(subject) and (match := compiled.search(subject, position)):
        start, end = match.span()
        if "f" in options:
            pieces.append(subject[copied:start])
        pieces += _expand(context, parts, match)
        copied, position = end, max(end, position + 1) + (start == end > position)
        if "g" not in options:
            break
    return decode(b"".join([*pieces, subject[copied:]] if "f" in options else pieces))


def _expand(context: Context, parts: list[bytes], match: Any) -> list[bytes]:
    """`parts` alternate between plain text and the number of a group."""
    context.spend(_STEPS_PER_MATCH)
    pieces = []
    for index, part in enumerate(parts):
        try:
            pieces.append((match[int(part)] or b"") if index % 2 else part)
        except IndexError:
            raise CallFailed from None
        context.spend(2 + len(pieces[-1]) // CHARS_PER_STEP)
    return pieces
