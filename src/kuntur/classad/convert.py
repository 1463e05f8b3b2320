"""Between values, what an ad stores, and text."""

from collections.abc import Mapping

from kuntur.classad.ad import Ad
from kuntur.classad.expr import Expr, stored_from
from kuntur.classad.limits import NESTING_MAX, STEPS_MAX
from kuntur.classad.printer import print_literal, print_node
from kuntur.classad.syntax import AdNode, ListNode, Literal, Node
from kuntur.classad.values import ERROR, Stored, Value, WrittenList


def to_node(value: Value | Stored, as_written: bool = False) -> Node:
    if isinstance(value, Expr):
        return value.node
    if isinstance(value, WrittenList) and as_written:
        return value.source
    if isinstance(value, list):
        return ListNode([to_node(item, as_written) for item in value])
    if isinstance(value, Ad):
        return AdNode(list(value), [to_node(item) for item in value.values()])
    return Literal(value)


def _printable(value: Value | Stored, as_written: bool) -> Node:
    """A list is cheap to make however often it holds one long string, and dear to print."""
    node = to_node(value, as_written)
    too_large = isinstance(value, list) and (node.size > STEPS_MAX or node.height > NESTING_MAX)
    return Literal(ERROR) if too_large else node


def to_stored(value: Value) -> Stored:
    return value if isinstance(value, (str, int, float)) else Expr(_printable(value, as_written=False))


def ad_from_node(node: AdNode) -> Ad:
    return Ad(zip(node.names, map(stored_from, node.children), strict=True))


def sorted_items(ad: Mapping[str, Stored]) -> list[tuple[str, Stored]]:
    return sorted(ad.items(), key=lambda item: item[0].lower())


def unparse(value: Value | Stored, old: bool = False) -> str:
    """As HTCondor prints it. The `old` syntax (condor_q -long) has short reals and bare backslashes."""
    if isinstance(value, (str, int, float)):
        return print_literal(value, "old" if old else "new")
    return print_node(_printable(value, as_written=True), "old" if old else "new")
