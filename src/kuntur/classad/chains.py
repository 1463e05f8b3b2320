"""Closures for binary and conditional operators, with shortcuts for integers and constants."""

from collections.abc import Sequence

from kuntur.classad.context import Code, Context
from kuntur.classad.limits import CHARS_PER_STEP
from kuntur.classad.operators import ARITHMETIC, COMPARISONS, binary, condition
from kuntur.classad.syntax import Chain, Literal
from kuntur.classad.values import ERROR, INT_MAX, INT_MIN, UNDEFINED, Scope, Special, Value, fold


def compile_chain(node: Chain, operands: Sequence[Code]) -> Code:
    symbol, last = node.operators[0], node.children[-1]
    if symbol in ("&&", "||"):
        return _logical(symbol == "||", operands)
    if symbol == "?:":
        return _first_defined(operands)
    if len(operands) > 2:
        return _from_the_left(node.operators, operands)
    shortcut = _with_constant(symbol, operands[0], last.value) if isinstance(last, Literal) else None
    return shortcut or _pair(symbol, *operands)


def compile_conditional(parts: Sequence[Code]) -> Code:
    branches, otherwise = list(zip(parts[::2], parts[1::2], strict=False)), parts[-1]

    def conditional(my: Scope, target: Scope | None, context: Context) -> Value:
        for test, then in branches:
            value = test(my, target, context)
            if value is not True and value is not False:
                value = condition(value)
                if isinstance(value, Special):
                    return value
            if value:
                return then(my, target, context)
        return otherwise(my, target, context)

    return conditional


def apply(symbol: str, left: Value, right: Value, context: Context) -> Value:
    if type(left) is str and type(right) is str:
        context.spend((len(left) + len(right)) // CHARS_PER_STEP)
        if symbol == "==":
            return left == right or fold(left) == fold(right)
    return binary(symbol, left, right)


def _logical(decisive: bool, operands: Sequence[Code]) -> Code:
    neutral = not decisive

    def logical(my: Scope, target: Scope | None, context: Context) -> Value:
        result: Value = neutral
        for operand in operands:
            value = operand(my, target, context)
            if value is neutral:
                continue
            if value is decisive:
                return value
            value = condition(value)
            if value is UNDEFINED:
                result = value
            elif value is not neutral:
                return value
        return result

    return logical


def _first_defined(operands: Sequence[Code]) -> Code:
    def first_defined(my: Scope, target: Scope | None, context: Context) -> Value:
        for operand in operands:
            value = operand(my, target, context)
            if value is not UNDEFINED:
                return value
        return UNDEFINED

    return first_defined


def _from_the_left(symbols: Sequence[str], operands: Sequence[Code]) -> Code:
    first, rest = operands[0], list(zip(symbols, operands[1:], strict=True))

    def from_the_left(my: Scope, target: Scope | None, context: Context) -> Value:
        value = first(my, target, context)
        for symbol, operand in rest:
            value = apply(symbol, value, operand(my, target, context), context)
        return value

    return from_the_left


def _pair(symbol: str, first: Code, second: Code) -> Code:
    on_integers = COMPARISONS.get(symbol) or ARITHMETIC.get(symbol)
    if on_integers is None:
        return _from_the_left((symbol,), (first, second))

    def pair(my: Scope, target: Scope | None, context: Context) -> Value:
        left, right = first(my, target, context), second(my, target, context)
        if type(left) is int and type(right) is int:
            result: int = on_integers(left, right)
            if result is True or result is False or INT_MIN <= result <= INT_MAX:
                return result
        return apply(symbol, left, right, context)

    return pair


def _with_constant(symbol: str, operand: Code, constant: Value) -> Code | None:
    if symbol in ("is", "isnt") and isinstance(constant, (bool, Special)):
        if symbol == "is":
            return lambda my, target, context: operand(my, target, context) is constant
        return lambda my, target, context: operand(my, target, context) is not constant
    if type(constant) is str and symbol in ("==", "!="):
        return _equals_text(symbol == "==", operand, constant)
    if type(constant) is int and symbol in COMPARISONS:
        return _compare_integer(symbol, operand, constant)
    if type(constant) is int and symbol in ("/", "%") and constant > 0:
        return _divide(symbol, operand, constant)
    return None


def _equals_text(wanted: bool, operand: Code, constant: str) -> Code:
    folded, length = fold(constant), len(constant)

    def equals_text(my: Scope, target: Scope | None, context: Context) -> Value:
        value = operand(my, target, context)
        if type(value) is not str:
            return UNDEFINED if value is UNDEFINED else ERROR
        if len(value) != length:
            return not wanted
        if length > CHARS_PER_STEP:
            context.spend(length // CHARS_PER_STEP)
        return (value == constant or fold(value) == folded) is wanted

    return equals_text


def _compare_integer(symbol: str, operand: Code, constant: int) -> Code:
    test = COMPARISONS[symbol]

    def compare_integer(my: Scope, target: Scope | None, context: Context) -> Value:
        value = operand(my, target, context)
        return test(value, constant) if type(value) is int else binary(symbol, value, constant)

    return compare_integer


def _divide(symbol: str, operand: Code, divisor: int) -> Code:
    remainder = symbol == "%"

    def divide(my: Scope, target: Scope | None, context: Context) -> Value:
        value = operand(my, target, context)
        if type(value) is int and value >= 0:  # Python rounds a negative quotient the other way
            return value % divisor if remainder else value // divisor
        return binary(symbol, value, divisor)

    return divide
