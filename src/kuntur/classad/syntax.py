"""The syntax tree. Runs of one precedence are flat, so a tree is only as deep as its text is nested."""

from __future__ import annotations

from collections.abc import Sequence

from kuntur.classad.limits import CHARS_PER_STEP, NESTING_MAX
from kuntur.classad.values import AbsTime, ParseError, RelTime, Scalar, Special

_LEVELS = (
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== != is isnt",
    "< <= > >=",
    "<< >> >>>",
    "+ -",
    "* / %",
    "unary",
    "?:",
)
PRECEDENCE = {operator: level for level, names in enumerate(_LEVELS) for operator in names.split()}
KEYWORDS = frozenset({"true", "false", "undefined", "error", "is", "isnt"})
TOO_DEEP = f"the expression is nested deeper than the limit of {NESTING_MAX} levels"


class Node:
    """Its `size` is in steps: one for each node, and more for long strings and names."""

    __slots__ = ("children", "height", "size")

    def __init__(self, children: Sequence[Node], own_text: str = "") -> None:
        self.children = children
        height = size = 0
        for child in children:
            size += child.size
            if child.height > height:
                height = child.height
        self.height: int = height + 1
        self.size: int = size + 1 + len(own_text) // CHARS_PER_STEP


class Literal(Node):
    __slots__ = ("value",)

    def __init__(self, value: Scalar | Special | AbsTime | RelTime) -> None:
        self.children, self.height, self.value = (), 1, value
        self.size = 1 + len(value) // CHARS_PER_STEP if isinstance(value, str) else 1


class Name(Node):
    """`name`, or `.name` when it is absolute: looked up in the outermost ad."""

    __slots__ = ("absolute", "key", "name")

    def __init__(self, name: str, absolute: bool = False) -> None:
        self.children, self.height, self.size = (), 1, 1 + len(name) // CHARS_PER_STEP
        self.name, self.key, self.absolute = name, name.lower(), absolute


class Select(Node):
    """`base.name`"""

    __slots__ = ("key", "name")

    def __init__(self, base: Node, name: str) -> None:
        super().__init__((base,), name)
        self.name, self.key = name, name.lower()

    @property
    def scope_name(self) -> str | None:
        """The lower-case base where it is a plain name, such as "my" or "target"."""
        base = self.children[0]
        return base.key if isinstance(base, Name) and not base.absolute else None


class Subscript(Node):
    """`base[index]`"""

    __slots__ = ()


class Parentheses(Node):
    __slots__ = ()


class Unary(Node):
    __slots__ = ("operator",)

    def __init__(self, operator: str, operand: Node) -> None:
        super().__init__((operand,))
        self.operator = operator


class Chain(Node):
    """Operands between binary operators of one precedence, applied from the left."""

    __slots__ = ("operators",)

    def __init__(self, operators: Sequence[str], operands: Sequence[Node]) -> None:
        super().__init__(operands)
        self.operators = operators


class Conditional(Node):
    """`test ? value : test ? value : otherwise`, its children in that order."""

    __slots__ = ()


class Call(Node):
    __slots__ = ("name",)

    def __init__(self, name: str, arguments: Sequence[Node]) -> None:
        super().__init__(arguments, name)
        self.name = name


class ListNode(Node):
    __slots__ = ()


class AdNode(Node):
    """`[name = child; ...]`"""

    __slots__ = ("names",)

    def __init__(self, names: Sequence[str], values: Sequence[Node]) -> None:
        super().__init__(values, "".join(names))
        self.names = names


def checked(node: Node) -> Node:
    if node.height > NESTING_MAX:
        raise ParseError(TOO_DEEP)
    return node
