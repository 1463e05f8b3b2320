"""What each operator gives for any values. The compiler has shortcuts for the commonest."""

import math
import operator
from collections.abc import Callable
from typing import Any

from kuntur.classad.ad import Ad
from kuntur.classad.values import (
    ERROR,
    INT_MAX,
    UNDEFINED,
    AbsTime,
    RelTime,
    Special,
    Value,
    encode,
    fold,
    truth,
    wrap,
)

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE: dict[str, Callable[[int, int], int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << (right % 64),
    ">>": lambda left, right: left >> (right % 64),
    ">>>": lambda left, right: left % 2**64 >> (right % 64),
}


def condition(value: Value) -> bool | Special:
    """A value in four-valued logic."""
    known = truth(value)
    if known is None:
        return UNDEFINED if value is UNDEFINED else ERROR
    return known


def unary(symbol: str, value: Value) -> Value:
    if isinstance(value, Special):
        return value
    if symbol == "!":
        known = truth(value)
        return ERROR if known is None else not known
    if symbol == "+":
        return value if type(value) in (int, float, RelTime) else ERROR
    if type(value) is int:
        return wrap(-value) if symbol == "-" else ~value
    if symbol == "-" and isinstance(value, float):
        return -value
    if symbol == "-" and isinstance(value, RelTime):
        return RelTime(-value.seconds)
    return ERROR


def binary(symbol: str, left: Value, right: Value) -> Value:
    """Any binary operator that evaluates both of its operands."""
    if symbol in ("is", "isnt"):
        same = _identical(left, right)
        return ERROR if same is None else same == (symbol == "is")
    if left is ERROR or right is ERROR:
        return ERROR
    if left is UNDEFINED or right is UNDEFINED:
        return UNDEFINED
    if symbol in COMPARISONS:
        return _compare(COMPARISONS[symbol], left, right)
    if symbol in _BITWISE:
        return wrap(_BITWISE[symbol](left, right)) if type(left) is int and type(right) is int else ERROR
    if isinstance(left, int) and isinstance(right, int):
        return _integers(symbol, int(left), int(right))
    if isinstance(left, (int, float)) and isinstance(right, (int, float)):
        return _reals(symbol, float(left), float(right))
    return _times(symbol, left, right)


def _identical(left: Value, right: Value) -> bool | None:
    if any(isinstance(left, kind) and isinstance(right, kind) for kind in (list, Ad)):
        return None
    return type(left) is type(right) and left == right


def _compare(test: Callable[[Any, Any], bool], left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        return test(encode(fold(left)), encode(fold(right)))
    if isinstance(left, int) and isinstance(right, int):
        return test(left, right)
    if isinstance(left, (int, float)) and isinstance(right, (int, float)):
        return test(float(left), float(right))
    if isinstance(left, (AbsTime, RelTime)) and isinstance(right, type(left)):
        return test(left[0], right[0])
    return ERROR


def _integers(symbol: str, left: int, right: int) -> Value:
    if symbol in ARITHMETIC:
        return wrap(ARITHMETIC[symbol](left, right))
    if right == 0:
        return ERROR
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return min(quotient, INT_MAX) if symbol == "/" else left - quotient * right


def _reals(symbol: str, left: float, right: float) -> Value:
    if symbol == "%":
        return ERROR
    if symbol == "/":
        result = left / right if right else left * math.copysign(math.inf, right)
    else:
        result = ARITHMETIC[symbol](left, right)
    return ERROR if result == math.inf else result


def _times(symbol: str, left: Value, right: Value) -> Value:
    from kuntur.classad.timetext import moment, span

    if isinstance(left, bool) or isinstance(right, bool):
        return ERROR
    match symbol, left, right:
        case "-", AbsTime(end), AbsTime(start):
            return RelTime(float(end - start))
        case ("+", AbsTime(start, offset), RelTime(length)) | ("+", RelTime(length), AbsTime(start, offset)):
            return moment(start + int(length), offset) or ERROR
        case "-", AbsTime(start, offset), RelTime(length):
            return moment(start - int(length), offset) or ERROR
        case "+" | "-", RelTime(length), RelTime(other):
            seconds = _reals(symbol, length, other)
        case ("*" | "/", RelTime(length), int(factor) | float(factor)) | (
            "*",
            int(factor) | float(factor),
            RelTime(length),
        ):
            seconds = _reals(symbol, length, factor)
        case _:
            return ERROR
    return (span(seconds) or ERROR) if isinstance(seconds, float) else ERROR
