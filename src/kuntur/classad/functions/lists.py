"""Sizes, and searching a list."""

from kuntur.classad.ad import Ad
from kuntur.classad.chains import apply
from kuntur.classad.context import Context
from kuntur.classad.operators import COMPARISONS
from kuntur.classad.values import ERROR, UNDEFINED, Value, encode


def size(value: Value) -> Value:
    if isinstance(value, str):
        return len(encode(value))
    if isinstance(value, (list, Ad)):
        return len(value)
    return UNDEFINED if value is UNDEFINED else ERROR


def member(symbol: str, context: Context, wanted: Value, items: list[Value]) -> Value:
    if isinstance(wanted, (list, Ad)):
        return ERROR
    return any(apply(symbol, wanted, item, context) is True for item in items)


def compare_each(decisive: bool, context: Context, symbol: str, items: list[Value], other: Value) -> Value:
    if symbol not in (*COMPARISONS, "is", "isnt"):
        return ERROR
    for item in items:
        result = apply(symbol, item, other, context)
        if result is ERROR:
            return ERROR
        if (result is True) == decisive:
            return decisive
    return not decisive
