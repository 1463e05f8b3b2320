"""Functions that are handed their arguments unevaluated."""

import re
from collections.abc import Sequence

from kuntur.classad import scopes
from kuntur.classad.ad import NestedAd
from kuntur.classad.chains import compile_conditional
from kuntur.classad.context import CallFailed, Code, Context
from kuntur.classad.convert import to_node
from kuntur.classad.expr import Expr, parse
from kuntur.classad.functions.types import print_within_budget, to_text
from kuntur.classad.inspection import trace_names
from kuntur.classad.syntax import Name, Node, Select
from kuntur.classad.values import ERROR, UNDEFINED, ParseError, Scope, Special, Value, truth

_STEPS_PER_PARSED_CHAR = 8


def if_then_else(nodes: Sequence[Node], arguments: Sequence[Code]) -> Code:
    return compile_conditional(arguments)


def debug(nodes: Sequence[Node], arguments: Sequence[Code]) -> Code:
    return arguments[0]


def evaluate_text(nodes: Sequence[Node], arguments: Sequence[Code]) -> Code:
    def evaluate(my: Scope, target: Scope | None, context: Context) -> Value:
        value = arguments[0](my, target, context)
        if isinstance(value, Special):
            return ERROR
        text = to_text(value, context)
        context.spend(_STEPS_PER_PARSED_CHAR * len(text))
        try:
            expr = parse(text)
        except ParseError:
            return ERROR
        return scopes.run(expr, my, target, context)

    return evaluate


def _find(node: Node, my: Scope, target: Scope | None) -> scopes.Found | None:
    """The attribute that `node` names, if it is `name`, `MY.name` or `TARGET.name`."""
    if isinstance(node, Name):
        return scopes.find(node.key, my, target)
    if isinstance(node, Select) and node.scope_name == "my":
        return scopes.find_outwards(node.key, my, target)
    if isinstance(node, Select) and node.scope_name == "target" and target is not None:
        return scopes.find_outwards(node.key, target, scopes.outermost(my))
    return None


def unparse_attribute(nodes: Sequence[Node], arguments: Sequence[Code]) -> Code:
    def unparse(my: Scope, target: Scope | None, context: Context) -> Value:
        if not isinstance(nodes[0], (Name, Select)):
            return ERROR
        found = _find(nodes[0], my, None if isinstance(nodes[0], Name) else target)
        return "" if found is None else print_within_budget(to_node(found[0]), context)

    return unparse


def unresolved(nodes: Sequence[Node], arguments: Sequence[Code]) -> Code:
    def find_unresolved(my: Scope, target: Scope | None, context: Context) -> Value:
        if not isinstance(nodes[0], (Name, Select)):
            return ERROR
        found = _find(nodes[0], my, None)
        if found is None:
            return UNDEFINED
        external = trace_names(to_node(found[0]), my, context).external
        bare = [re.sub(r"(?i)^(my|target)\.", "", name) for name in external]
        names = [name for _, name in sorted({name.lower(): name for name in reversed(bare)}.items())]
        if len(arguments) == 1:
            return ",".join(names)
        return _any_matches(context, arguments[1](my, target, context), names)

    return find_unresolved


def _any_matches(context: Context, pattern: Value, names: list[str]) -> Value:
    from kuntur.classad.functions.regexps import matches_member

    try:
        return matches_member(context, pattern, [*names], "i") if isinstance(pattern, str) else ERROR
    except CallFailed:
        return ERROR


def in_each_context(nodes: Sequence[Node], arguments: Sequence[Code]) -> Code:
    written = Expr(nodes[0])
    written.code = arguments[0]

    def in_each(my: Scope, target: Scope | None, context: Context) -> Value:
        ads = arguments[1](my, target, context)
        if not isinstance(ads, list):
            return UNDEFINED if ads is UNDEFINED else ERROR
        context.spend(sum(4 + len(ad) // 32 if isinstance(ad, NestedAd) else 1 for ad in ads))
        # A name stands for its attribute's expression, not for its value here.
        found = _find(nodes[0], my, target)
        stored = written if found is None else found[0]
        return [
            scopes.run(stored, NestedAd(ad, ad.outer, ad.target, transparent=True), ad.target, context)
            if isinstance(ad, NestedAd)
            else (UNDEFINED if ad is UNDEFINED else ERROR)
            for ad in ads
        ]

    return in_each


def count_matches(nodes: Sequence[Node], arguments: Sequence[Code]) -> Code:
    in_each = in_each_context(nodes, arguments)

    def count(my: Scope, target: Scope | None, context: Context) -> Value:
        results = in_each(my, target, context)
        if isinstance(results, list):
            return sum(truth(result) is True for result in results)
        return 0 if results is UNDEFINED else ERROR

    return count
