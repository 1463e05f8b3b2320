"""Testing and converting types."""

import re

from kuntur.classad.ad import Ad
from kuntur.classad.context import Context
from kuntur.classad.convert import to_node
from kuntur.classad.printer import print_literal, print_node
from kuntur.classad.syntax import Node
from kuntur.classad.values import ERROR, INT_MAX, INT_MIN, UNDEFINED, AbsTime, RelTime, Special, Value

_STEPS_PER_PRINTED_STEP = 3
_TYPES = {
    "String": str,
    "Integer": int,
    "Real": float,
    "Boolean": bool,
    "Abstime": AbsTime,
    "Reltime": RelTime,
}
# What C's strtod() reads from the start of a string.
_NUMBER = r"(?ai)\s*+([-+]?(?:(0x[\da-f]{1,64})|(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf|nan))"


def has_type(kind: str, value: Value) -> bool:
    match kind:
        case "Undefined":
            return value is UNDEFINED
        case "Error":
            return value is ERROR
        case "List":
            return isinstance(value, list)
        case "ClassAd":
            return isinstance(value, Ad)
    return type(value) is _TYPES[kind]


def to_number(value: Value) -> int | float | Special:
    """Any number that a value holds or, for a string, starts with."""
    if isinstance(value, str):
        match = re.match(_NUMBER, value)
        if match is None:
            return ERROR
        if match[2]:
            return float.fromhex(match[1])
        whole = len(match[1]) <= len(str(INT_MIN)) and match[1].lstrip("+-").isdigit()
        return int(match[1]) if whole and INT_MIN <= int(match[1]) <= INT_MAX else float(match[1])
    if isinstance(value, (AbsTime, RelTime)):
        return value.seconds
    return value if isinstance(value, (int, float, Special)) else ERROR


def to_integer(value: Value) -> int | Special:
    number = to_number(value)
    if isinstance(number, Special):
        return number
    return int(number) if INT_MIN <= number <= INT_MAX else ERROR


def to_real(value: Value) -> float | Special:
    number = to_number(value)
    return number if isinstance(number, Special) else float(number)


def to_boolean(value: Value) -> bool | Special:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower(), UNDEFINED)
    if isinstance(value, (int, float, RelTime)):
        return to_number(value) != 0
    return UNDEFINED if value is UNDEFINED else ERROR


def to_text(value: Value, context: Context) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, (AbsTime, RelTime)):
        from kuntur.classad.timetext import print_time

        return print_time(value)
    if isinstance(value, (list, Ad)):
        return print_within_budget(to_node(value, as_written=True), context)
    return print_literal(value)


def print_within_budget(root: Node, context: Context) -> str:
    context.spend(_STEPS_PER_PRINTED_STEP * root.size)
    return print_node(root)
