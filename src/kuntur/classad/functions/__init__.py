"""The built-in functions: one table of them, and the checking of arguments that they share."""

from collections.abc import Sequence

from kuntur.classad.context import Code
from kuntur.classad.syntax import Call
from kuntur.classad.values import ERROR


def compile_call(node: Call, arguments: Sequence[Code]) -> Code:
    return lambda my, target, context: ERROR
