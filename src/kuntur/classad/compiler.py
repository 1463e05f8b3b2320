"""A syntax tree to closures."""

from collections.abc import Sequence

from kuntur.classad.ad import NestedAd
from kuntur.classad.chains import compile_chain, compile_conditional
from kuntur.classad.context import Code, Context
from kuntur.classad.convert import ad_from_node
from kuntur.classad.expr import Expr
from kuntur.classad.functions import compile_call
from kuntur.classad.limits import CHARS_PER_STEP
from kuntur.classad.operators import unary
from kuntur.classad.scopes import beyond, member, outermost, run
from kuntur.classad.syntax import (
    AdNode,
    Call,
    Chain,
    Conditional,
    ListNode,
    Literal,
    Name,
    Node,
    Parentheses,
    Select,
    Subscript,
    Unary,
)
from kuntur.classad.values import ERROR, UNDEFINED, Scope, Value, WrittenList


def compile_node(node: Node) -> Code:
    if isinstance(node, Literal):
        value = node.value
        return lambda my, target, context: value
    if isinstance(node, Name):
        return _name(node)
    if isinstance(node, AdNode):
        content = ad_from_node(node)
        return lambda my, target, context: NestedAd(content, my, target)
    return _compound(node, [compile_node(child) for child in node.children])


def _compound(node: Node, parts: list[Code]) -> Code:
    match node:
        case Chain():
            return compile_chain(node, parts)
        case Parentheses():
            return parts[0]
        case Select():
            return _select(node, parts[0])
        case Call():
            return compile_call(node, parts)
        case Unary():
            symbol, operand = node.operator, parts[0]
            return lambda my, target, context: unary(symbol, operand(my, target, context))
        case Conditional():
            return compile_conditional(parts)
        case Subscript():
            return _subscript(*parts)
    assert isinstance(node, ListNode)
    return _list(node, parts)


def _name(node: Name) -> Code:
    key = node.key
    if node.absolute:
        return lambda my, target, context: member(key, outermost(my), target, context)

    def name(my: Scope, target: Scope | None, context: Context) -> Value:
        stored = my.lookup(key)
        if stored is None:
            return beyond(key, my, target, context)
        if type(stored) is Expr:
            return run(stored, my, target, context)
        return stored  # type: ignore[return-value]  # nothing derives from Expr

    return name


def _select(node: Select, base: Code) -> Code:
    key = node.key

    def of_my(my: Scope, target: Scope | None, context: Context) -> Value:
        stored = my.lookup(key)
        return member(key, my, target, context) if stored is None else run(stored, my, target, context)

    def of_target(my: Scope, target: Scope | None, context: Context) -> Value:
        if target is None:
            return of_value(my, target, context)
        stored = target.lookup(key)
        if stored is None:
            return member(key, target, outermost(my), context)
        if type(stored) is Expr:
            return run(stored, target, outermost(my), context)
        return stored  # type: ignore[return-value]  # nothing derives from Expr

    def of_value(my: Scope, target: Scope | None, context: Context) -> Value:
        return _attribute_of(base(my, target, context), key, context)

    return {"my": of_my, "target": of_target}.get(node.scope_name or "", of_value)


def _attribute_of(value: Value, key: str, context: Context) -> Value:
    if isinstance(value, NestedAd):
        return member(key, value, value.target, context)
    if isinstance(value, list):
        context.spend(len(value))
        return [_attribute_of(item, key, context) for item in value]
    return UNDEFINED if value is UNDEFINED else ERROR


def _subscript(base: Code, index: Code) -> Code:
    def subscript(my: Scope, target: Scope | None, context: Context) -> Value:
        container, position = base(my, target, context), index(my, target, context)
        if isinstance(container, list) and type(position) is int and 0 <= position < len(container):
            return container[position]
        if isinstance(container, NestedAd) and isinstance(position, str):
            context.spend(len(position) // CHARS_PER_STEP)
            present = container.transparent or position in container
            return _attribute_of(container, position.lower(), context) if present else UNDEFINED
        if container is ERROR or position is ERROR:
            return ERROR
        return UNDEFINED if container is UNDEFINED or position is UNDEFINED else ERROR

    return subscript


def _list(node: ListNode, items: Sequence[Code]) -> Code:
    def make_list(my: Scope, target: Scope | None, context: Context) -> Value:
        values = WrittenList([item(my, target, context) for item in items])
        values.source = node
        return values

    return make_list
