"""What a constraint's text says of every job that meets it, so that most others need not be looked at."""

from typing import NamedTuple

from kuntur.classad import parse
from kuntur.classad.syntax import Chain, Literal, Name, Node, Select

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Narrowing(NamedTuple):
    """By the lower-case name of an attribute."""

    integers: dict[str, int]
    """What it equals."""
    texts: dict[str, str]
    """What it equals, but perhaps for the case of its letters."""
    floors: dict[str, int]
    """What it is at least."""


def narrowing_of(constraint: str | None) -> Narrowing:
    """From the clauses of an outermost && that compare an attribute with a literal."""
    found = Narrowing({}, {}, {})
    for clause in parse(constraint).clauses() if constraint else ():
        if not isinstance(node := clause.node, Chain) or len(node.operators) > 1:
            continue
        (left, right), operator = node.children, node.operators[0]
        if isinstance(left, Literal):
            left, right, operator = right, left, _MIRRORED.get(operator, operator)
        if not isinstance(right, Literal) or not (key := _key_of(left)):
            continue
        if operator in ("==", "is") and type(right.value) is int:
            found.integers[key] = right.value
        elif operator in ("==", "is") and isinstance(right.value, str):
            found.texts[key] = right.value
        elif operator in (">", ">=") and type(right.value) is int:
            found.floors[key] = right.value
    return found


def _key_of(node: Node) -> str | None:
    is_attribute = isinstance(node, Name) or (isinstance(node, Select) and node.scope_name == "my")
    return (
        node.key if isinstance(node, Name | Select) and is_attribute and node.key != "currenttime" else None
    )
