"""Joining, cutting and comparing strings."""

from kuntur.classad.context import Context
from kuntur.classad.functions.types import to_text
from kuntur.classad.limits import CHARS_PER_STEP
from kuntur.classad.values import ERROR, UNDEFINED, Value, decode, encode, fold


def concatenate(*pieces: str) -> str:
    return "".join(pieces)


def join(context: Context, *arguments: Value) -> Value:
    separator: Value
    match arguments:
        case [list() as items]:
            separator = ""
        case [separator, list() as items] | [separator, *items]:
            pass
        case _:
            return ""
    if separator is ERROR or ERROR in items:
        return ERROR
    pieces = [to_text(item, context) for item in items if item is not UNDEFINED]
    if not pieces and (items or separator is UNDEFINED):
        return UNDEFINED
    between = "" if separator is UNDEFINED else to_text(separator, context)
    context.spend((sum(map(len, pieces)) + len(between) * len(pieces)) // CHARS_PER_STEP)
    return between.join(pieces)


def substring(text: str, offset: int, length: int | None = None) -> str:
    return decode(encode(text)[offset:][:length])


def upper(text: str) -> str:
    return decode(encode(text).upper())


def lower(text: str) -> str:
    return fold(text)


def compare(left: str, right: str) -> int:
    first, second = encode(left), encode(right)
    return (first > second) - (first < second)


def compare_folded(left: str, right: str) -> int:
    return compare(fold(left), fold(right))


def split(context: Context, text: str, delimiters: str = ", \t") -> Value:
    """A run of delimiters is one, but each repeat of a visible one, as in "a,,b", marks an empty item."""
    context.spend(len(text) // 4)
    marks = set(delimiters)
    items: list[Value] = []
    start, previous = 0, ""
    for position, char in enumerate(text):
        if char not in marks:
            continue
        if position > start:
            items.append(text[start:position])
            previous = ""
        start = position + 1
        if not char.isspace():
            if char == previous:
                items.append("")
            previous = char
    return [*items, text[start:]] if start < len(text) else items


def split_user_name(name: str) -> Value:
    user, _, domain = name.partition("@")
    return [user, domain]


def split_slot_name(name: str) -> Value:
    return split_user_name(name) if "@" in name else ["", name]
