"""Calls of built-in functions: the checking of arguments and the counting of steps that they all share."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from kuntur.classad.context import CallFailed, Code, Context
from kuntur.classad.functions.table import FUNCTIONS
from kuntur.classad.functions.types import to_text
from kuntur.classad.limits import CHARS_PER_STEP
from kuntur.classad.syntax import Call
from kuntur.classad.values import ERROR, UNDEFINED, Scope, Special, Value

_STEPS_PER_CALL = 10


def _error(my: Scope, target: Scope | None, context: Context) -> Value:
    return ERROR


def compile_call(node: Call, arguments: Sequence[Code]) -> Code:
    function = FUNCTIONS.get(node.name.lower())
    kinds = function and _kinds(function.signature, len(arguments))
    if function is None or kinds is None:
        return _error
    module, _, name = function.code.partition(".")
    code = getattr(import_module(f"{__name__}.{module}"), name)
    if function.signature.startswith("&"):
        form: Code = code(node.children, arguments)
        return form
    code = partial(code, *function.constants) if function.constants else code
    return _call(code, list(zip(kinds, arguments, strict=True)), function.signature)


def _kinds(signature: str, count: int) -> str | None:
    """The letter for each of `count` arguments, or None if the function does not take so many."""
    required, _, optional = signature.lstrip("@&!<").partition("|")
    kinds = required + (optional[0] * count if optional.endswith("*") else optional)
    return kinds[:count] if len(required) <= count <= len(kinds) else None


def _call(code: Callable[..., Value], arguments: list[tuple[str, Code]], signature: str) -> Code:
    wants_context = signature.startswith("@")

    def call(my: Scope, target: Scope | None, context: Context) -> Value:
        values: list[Any] = [context] if wants_context else []
        steps, refused = _STEPS_PER_CALL, []
        for kind, argument in arguments:
            value = argument(my, target, context)
            if type(value) is str:
                steps += len(value) // CHARS_PER_STEP
                fits = kind not in "iIlL"
            elif isinstance(value, Special):
                fits = kind == "."
            elif kind in "tT":
                value, fits = to_text(value, context), True
            elif isinstance(value, list):
                steps += len(value)
                fits = kind in ".vVlL"
            else:
                fits = kind in ".vV" or (kind in "iI" and type(value) is int)
            if not fits:
                refused.append((kind, value))
            values.append(value)
        context.spend(steps)
        try:
            return _refusal(signature, refused) if refused else code(*values)
        except CallFailed:
            return ERROR

    return call


def _refusal(signature: str, refused: list[tuple[str, Value]]) -> Special:
    if "<" in signature:
        refused = refused[:1]
    if "!" in signature and any(value is ERROR for _, value in refused):
        return ERROR
    return UNDEFINED if any(value is UNDEFINED and kind.isupper() for kind, value in refused) else ERROR
