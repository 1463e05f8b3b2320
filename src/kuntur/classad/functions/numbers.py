"""Rounding, powers, random numbers and sums."""

import math
from collections.abc import Callable, Sequence

from kuntur.classad.context import Context
from kuntur.classad.functions.types import to_number
from kuntur.classad.values import ERROR, INT_MAX, INT_MIN, UNDEFINED, Special, Value, wrap

_ROUNDINGS: dict[str, Callable[[float], int]] = {"floor": math.floor, "ceiling": math.ceil, "round": round}


def rounded(how: str, value: Value) -> Value:
    number = to_number(value)
    if isinstance(number, Special) or not INT_MIN <= number <= INT_MAX:
        return ERROR
    return _ROUNDINGS[how](number)


def power(base: Value, exponent: Value) -> Value:
    if type(base) is int and type(exponent) is int and exponent >= 0:
        return wrap(pow(base, exponent, 2**64))
    left, right = to_number(base), to_number(exponent)
    if isinstance(left, Special) or isinstance(right, Special):
        return ERROR
    try:
        return math.pow(left, right)
    except OverflowError:
        return -math.inf if left < 0 and right % 2 == 1 else math.inf
    except ValueError:
        return math.inf if left == 0 else math.nan


def quantize(value: Value, steps: Value) -> Value:
    amount = to_number(value)
    if isinstance(amount, Special):
        return ERROR
    step: Value = 0 if isinstance(steps, list) else steps
    for step in steps if isinstance(steps, list) else ():
        if not isinstance(step, (int, float)):
            return ERROR
        if step >= amount:
            return step
    unit = to_number(step)
    if isinstance(unit, Special):
        return ERROR
    if unit == 0:
        return value
    if type(value) is int and type(step) is int:
        return wrap(-(-value // step) * step)
    multiple = amount / unit
    return math.ceil(multiple) * float(unit) if math.isfinite(multiple) else ERROR


def random(context: Context, bound: Value = 1.0) -> Value:
    if type(bound) is int and bound > 0:
        return context.read_random().randrange(bound)
    if type(bound) is float and bound > 0:
        return context.read_random().random() * bound
    return ERROR


def summarize(how: str, items: Sequence[Value]) -> Value:
    numbers = [item for item in items if isinstance(item, (int, float))]
    if len(numbers) + items.count(UNDEFINED) < len(items):
        return ERROR
    if not numbers:
        return 0 if how in ("sum", "avg") else UNDEFINED
    if how == "avg":
        return sum(numbers) / len(numbers)
    result = sum(numbers) if how == "sum" else min(numbers) if how == "min" else max(numbers)
    return float(result) if any(type(number) is float for number in numbers) else wrap(int(result))
