"""ClassAd and ExprTree, and the conversion of their values to and from Python's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from datetime import UTC, datetime
from typing import Any

from kuntur import classad
from kuntur.classad import ERROR, UNDEFINED, AbsTime, Ad, Context, Expr, ParseError, RelTime, Special, UserMap
from kuntur.classad.ad import NestedAd
from kuntur.classad.context import OutOfSteps
from kuntur.classad.convert import ad_from_node, to_node
from kuntur.classad.expr import NO_AD, stored_from
from kuntur.classad.formats.json_form import print_object
from kuntur.classad.formats.new_form import to_indented
from kuntur.classad.inspection import Names, trace_names
from kuntur.classad.limits import NESTING_MAX
from kuntur.classad.printer import name_order, print_name, print_node
from kuntur.classad.syntax import TOO_DEEP, AdNode, ListNode, Literal, Node
from kuntur.classad.values import INT_MAX, INT_MIN, Scope, decode
from kuntur.classad2.enums import Value
from kuntur.classad2.errors import ClassAdException, UnreadableAd

_TOO_LARGE = "The expression refers to too much to follow."

# What userMap() reads, by lower-case name. htcondor2 fills it from the configuration.
USER_MAPS: dict[str, UserMap] = {}


class ExprTree:
    """An expression. It does not remember the ad that it came from."""

    __slots__ = ("_expr",)

    def __init__(self, expr: object = None) -> None:
        self._expr: Expr = _parse(expr) if isinstance(expr, str) else Expr(_from_python(expr))

    def __repr__(self) -> str:
        return print_node(self._expr.node)

    def __str__(self) -> str:
        return to_indented(self._expr.node)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ExprTree) and self._expr == other._expr

    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self._expr),)

    def eval(self, scope: ClassAd | None = None, target: ClassAd | None = None) -> Any:
        """The value, with `scope` as MY and `target` as TARGET. The items of a list stay unevaluated."""
        return _value_to_python(self._evaluate(scope, target), scope)

    def simplify(self, scope: ClassAd | None = None, target: ClassAd | None = None) -> ExprTree:
        """The value, as an expression."""
        return ExprTree(Expr(to_node(self._evaluate(scope, target), as_written=True)))

    def _evaluate(self, scope: ClassAd | None, target: ClassAd | None) -> classad.Value:
        my = None if scope is None else unwrap_ad(scope, "scope")
        return self._expr.evaluate(my, None if target is None else unwrap_ad(target, "target"), _context())


class ClassAd(MutableMapping[str, Any]):
    """Maps names, in any case, to values and ExprTrees. Made of a dict, or of text in the new syntax."""

    def __init__(self, input: str | Mapping[str, Any] | None = None) -> None:
        self._ad = Ad()
        if isinstance(input, str):
            node = _parse(input).node
            if not isinstance(node, AdNode):
                raise UnreadableAd(
                    "Unable to parse string into a ClassAd: it is not of the form [ a = 1; ... ]"
                )
            self._ad = ad_from_node(node)
        elif isinstance(input, ClassAd):
            self._ad = Ad(input._ad)
        elif isinstance(input, Mapping):
            self.update(input)
        elif input is not None:
            raise TypeError("input must be None, str, or dict")

    def __getitem__(self, key: str) -> Any:
        stored = self._ad[_checked_key(key)]
        return _to_python(stored.node, self._ad) if isinstance(stored, Expr) else stored

    def __setitem__(self, key: str, value: object) -> None:
        if not _checked_key(key):
            raise ClassAdException("An attribute needs a name.")
        self._ad[key] = stored_from(_from_python(value))

    def __delitem__(self, key: str) -> None:
        del self._ad[_checked_key(key)]

    def __contains__(self, key: object) -> bool:
        return _checked_key(key) in self._ad

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._ad, key=name_order))

    def __len__(self) -> int:
        return len(self._ad)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ClassAd) or len(self) != len(other):
            return False
        return all(
            name in other and ClassAd.lookup(self, name) == ClassAd.lookup(other, name) for name in self._ad
        )

    __hash__ = None  # type: ignore[assignment]

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(Expr(to_node(self._ad))),)

    def __repr__(self) -> str:
        return classad.unparse(self._ad)

    def __str__(self) -> str:
        return to_indented(to_node(self._ad))

    def printOld(self) -> str:
        """A line of `Name = value` for each attribute."""
        lines = (f"{print_name(name)} = {classad.unparse(self._ad[name], old=True)}" for name in self)
        return "\n".join(lines) + "\n"

    def printJson(self) -> str:
        """An indented JSON object."""
        return print_object((name, to_node(self._ad[name])) for name in self)

    formatOld = printOld
    formatJson = printJson

    def lookup(self, attr: str) -> ExprTree:
        """An attribute as an expression, even if it is a plain value."""
        return ExprTree(Expr(to_node(self._ad[_checked_key(attr)])))

    def eval(self, attr: str) -> Any:
        """The value of an attribute."""
        if attr not in self:
            raise KeyError(attr)
        return _value_to_python(self._ad.evaluate(attr, None, _context()), self)

    def matches(self, ad: ClassAd) -> bool:
        """Whether this ad meets the Requirements of `ad`."""
        return classad.accepts(unwrap_ad(ad), self._ad, _context())

    def symmetricMatch(self, ad: ClassAd) -> bool:
        """Whether each ad meets the Requirements of the other."""
        return self.matches(ad) and ad.matches(self)

    def flatten(self, expr: ExprTree) -> Any:
        """`expr` with all that this ad can work out worked out."""
        from kuntur.classad.flatten import flatten

        try:
            return _to_python(flatten(_node_of(expr), self._ad, _context()), self._ad)
        except OutOfSteps:
            raise ClassAdException(_TOO_LARGE) from None

    def externalRefs(self, expr: ExprTree) -> list[str]:
        """The names that `expr` leads to and this ad lacks."""
        names = self._trace(expr).external
        return sorted((name[3:] if name.lower().startswith("my.") else name for name in names), key=str.lower)

    def internalRefs(self, expr: ExprTree) -> list[str]:
        """The names that `expr` leads to and this ad has."""
        return self._trace(expr).internal

    def _trace(self, expr: ExprTree) -> Names:
        try:
            return trace_names(_node_of(expr), self._ad, _context())
        except OutOfSteps:
            raise ClassAdException(_TOO_LARGE) from None


def wrap_ad(ad: Ad, kind: type[ClassAd] = ClassAd) -> ClassAd:
    """A ClassAd that shares its attributes with `ad`."""
    wrapped = kind.__new__(kind)
    wrapped._ad = ad
    return wrapped


def unwrap_ad(ad: object, role: str = "ad") -> Ad:
    if not isinstance(ad, ClassAd):
        raise TypeError(f"{role} must be a ClassAd")
    return ad._ad


def _context() -> Context:
    return Context(None, user_maps=USER_MAPS)


def _node_of(expr: object) -> Node:
    if not isinstance(expr, ExprTree):
        raise TypeError("expr must be an ExprTree")
    return expr._expr.node


def _checked_key(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError("ClassAd keys are strings")
    return key


def _parse(text: str) -> Expr:
    try:
        return classad.parse(text)
    except ParseError as error:
        raise UnreadableAd(f"Unable to parse string into a ClassAd: {error}") from None


def _value_to_python(value: classad.Value, scope: ClassAd | None) -> Any:
    if isinstance(value, Ad):
        return wrap_ad(value)
    return _to_python(to_node(value, as_written=True), NO_AD if scope is None else scope._ad)


def _to_python(node: Node, scope: Scope) -> Any:
    if isinstance(node, ListNode):
        return [_to_python(child, scope) for child in node.children]
    if isinstance(node, AdNode):
        return wrap_ad(NestedAd(ad_from_node(node), scope, None))
    if not isinstance(node, Literal):
        return ExprTree(Expr(node))
    if isinstance(node.value, Special):
        return Value.Undefined if node.value is UNDEFINED else Value.Error
    if isinstance(node.value, AbsTime):
        return datetime.fromtimestamp(node.value.seconds, UTC)
    return node.value.seconds if isinstance(node.value, RelTime) else node.value


def _from_python(value: object, depth: int = 1) -> Node:
    if depth > NESTING_MAX:
        raise ClassAdException(TOO_DEEP)
    match value:
        case None | Value():
            return Literal(ERROR if value is Value.Error else UNDEFINED)
        case bool():
            return Literal(value)
        case int() if INT_MIN <= value <= INT_MAX:
            return Literal(int(value))
        case float():
            return Literal(float(value))
        case str() | bytes():
            return Literal(str.__str__(value) if isinstance(value, str) else decode(value))
        case datetime():
            return Literal(AbsTime(int(value.timestamp()), 0))
        case ExprTree() | Expr():
            return value.node if isinstance(value, Expr) else value._expr.node
        case ClassAd():
            return to_node(value._ad)
        case Mapping():
            names = [_checked_key(name) for name in value]
            return AdNode(names, [_from_python(item, depth + 1) for item in value.values()])
        case Iterable():
            return ListNode([_from_python(item, depth + 1) for item in value])
    raise ClassAdException(f"Unable to convert Python object to a ClassAd expression: {value!r:.60}")
