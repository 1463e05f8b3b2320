"""Partial evaluation: work out what an ad can, and leave the rest as it is written."""

from copy import copy

from kuntur.classad.context import Context
from kuntur.classad.convert import to_node
from kuntur.classad.expr import Expr
from kuntur.classad.inspection import trace_names
from kuntur.classad.syntax import AdNode, Chain, Conditional, Literal, Node, Parentheses, Select
from kuntur.classad.values import Scope, truth


def flatten(node: Node, ad: Scope, context: Context) -> Node:
    if not trace_names(node, ad, context).external:
        return to_node(Expr(node).evaluate(ad), as_written=True)
    if not node.children or isinstance(node, (Select, AdNode)):
        return node
    children = [flatten(child, ad, context) for child in node.children]
    if isinstance(node, Parentheses) and not children[0].children:
        return children[0]
    if isinstance(node, Conditional):
        return _choose(children)
    if isinstance(node, Chain):
        return _combine(list(node.operators), children)
    rebuilt = copy(node)
    rebuilt.children = children
    return rebuilt


def _known(node: Node) -> bool | None:
    return truth(node.value) if isinstance(node, Literal) else None


def _choose(children: list[Node]) -> Node:
    while len(children) > 1 and (known := _known(children[0])) is not None:
        children = children[1:2] if known else children[2:]
    return Conditional(children) if len(children) > 1 else children[0]


def _combine(operators: list[str], operands: list[Node]) -> Node:
    if operators[0] in ("&&", "||") and _known(operands[0]) is (operators[0] == "||"):
        return Literal(operators[0] == "||")
    # Constants are joined where they lead, and anywhere in a run of one operator that regroups freely.
    regroups = set(operators) in ({"+"}, {"*"})
    kept_operators, kept = [], operands[:1]
    for operator, operand in zip(operators, operands[1:], strict=True):
        if isinstance(kept[-1], Literal) and isinstance(operand, Literal) and (regroups or len(kept) == 1):
            kept[-1] = to_node(Expr(Chain([operator], [kept[-1], operand])).evaluate())
        else:
            kept_operators.append(operator)
            kept.append(operand)
    return Chain(kept_operators, kept) if kept_operators else kept[0]
