"""Version 1's ClassAd and ExprTree: an expression remembers its ad, and Python's operators build new ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from kuntur import classad2
from kuntur.classad import parse
from kuntur.classad.printer import print_name
from kuntur.classad.syntax import Chain, Conditional
from kuntur.classad2 import ClassAdException, Value
from kuntur.classad2.classes import unwrap_ad, wrap_ad


class ClassAdEvaluationError(ClassAdException, TypeError, RuntimeError):
    """An expression's value is error, or cannot be had as the type asked for."""


def _operator(symbol: str, is_reflected: bool = False) -> Callable[[ExprTree, object], ExprTree]:
    def build(self: ExprTree, other: object) -> ExprTree:
        left, right = (other, self) if is_reflected else (self, other)
        return self._bound(f"{_operand(left)} {symbol} {_operand(right)}")

    return build


class ExprTree(classad2.ExprTree):
    __slots__ = ("_scope",)

    def __init__(self, expr: object = None) -> None:
        super().__init__(expr)
        self._scope: classad2.ClassAd | None = getattr(expr, "_scope", None)

    def eval(self, scope: classad2.ClassAd | None = None, target: classad2.ClassAd | None = None) -> Any:
        """By default, in the ad that it came from."""
        scope = self._scope if scope is None else scope
        return adopted(super().eval(scope, target), scope)

    def simplify(
        self, scope: classad2.ClassAd | None = None, target: classad2.ClassAd | None = None
    ) -> ExprTree:
        return ExprTree(super().simplify(self._scope if scope is None else scope, target))

    def sameAs(self, other: object) -> bool:
        return classad2.ExprTree.__eq__(self, other)

    def __bool__(self) -> bool:
        return (value := self._valid()) is not Value.Undefined and bool(value)

    def __int__(self) -> int:
        return int(self._defined())

    def __float__(self) -> float:
        return float(self._defined())

    def __getitem__(self, key: object) -> Any:
        """An item of its value, or else the expression that would select one."""
        value = self._valid()
        if isinstance(key, ExprTree) or value is Value.Undefined:
            return self._bound(f"{_operand(self)}[{_text(key)}]")
        return value[key]

    and_, or_, is_, isnt_ = map(_operator, ("&&", "||", "is", "isnt"))
    __eq__, __ne__ = _operator("=="), _operator("!=")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __and__, __rand__ = _operator("&"), _operator("&", True)
    __or__, __ror__ = _operator("|"), _operator("|", True)
    __xor__, __rxor__ = _operator("^"), _operator("^", True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", True)

    def _bound(self, text: str) -> ExprTree:
        built = ExprTree(text)
        built._scope = self._scope
        return built

    def _valid(self) -> Any:
        if (value := self.eval()) is Value.Error:
            raise ClassAdEvaluationError(f"{self!r} evaluates to error")
        return value

    def _defined(self) -> Any:
        if (value := self._valid()) is Value.Undefined:
            raise ClassAdEvaluationError(f"{self!r} is undefined")
        return value


class ClassAd(classad2.ClassAd):
    def __getitem__(self, key: str) -> Any:
        return adopted(super().__getitem__(key), self)

    def lookup(self, attr: str) -> ExprTree:
        found: ExprTree = adopted(super().lookup(attr), self)
        return found

    def eval(self, attr: str) -> Any:
        return adopted(super().eval(attr), self)

    def flatten(self, expr: classad2.ExprTree) -> Any:
        return adopted(super().flatten(expr), self)


def adopted(value: Any, scope: classad2.ClassAd | None = None) -> Any:
    """A value of version 2's, as version 1 has it."""
    if isinstance(value, list):
        return [adopted(item, scope) for item in value]
    if isinstance(value, classad2.ClassAd):
        return wrap_ad(unwrap_ad(value), ClassAd)
    if isinstance(value, classad2.ExprTree):
        value = ExprTree(value)
        value._scope = scope
    return value


def Attribute(name: str) -> ExprTree:
    """A reference."""
    return ExprTree(print_name(name))


def Function(name: str, *arguments: object) -> ExprTree:
    """A call."""
    if not name.isidentifier():
        raise ValueError(f"{name!r} is not the name of a function")
    return ExprTree(f"{name}({', '.join(map(_text, arguments))})")


def Literal(obj: object) -> ExprTree:
    """A Python value, or the value of an expression, as an expression."""
    return obj.simplify() if isinstance(obj, ExprTree) else ExprTree(_text(obj))


def _text(value: object) -> str:
    return classad2.quote(value) if isinstance(value, str) else repr(classad2.ExprTree(value))


def _operand(value: object) -> str:
    """In parentheses where it has operators of its own, so that the text means what was built."""
    text = _text(value)
    return f"({text})" if isinstance(parse(text).node, Chain | Conditional) else text
