"""The new syntax: `[ name = value; ... ]`, one after another or as a list."""

import re
from collections.abc import Iterator, Mapping

from kuntur.classad.ad import Ad
from kuntur.classad.convert import ad_from_node, sorted_items, unparse
from kuntur.classad.expr import parse
from kuntur.classad.printer import name_order, print_name, print_node
from kuntur.classad.syntax import AdNode, ListNode, Node
from kuntur.classad.values import ParseError, Stored

# Strings and comments, which may hold brackets, and then any one character.
_PIECE = r"""(?s)"(?:[^"\\]+|\\.?)*"?|'(?:[^'\\]+|\\.?)*'?|(//[^\n]*|/\*.*?(?:\*/|\Z))|\w+|\S"""


def to_new(ad: Mapping[str, Stored]) -> str:
    """On one line, with no line break after it."""
    return f"[ {'; '.join(f'{print_name(name)} = {unparse(stored)}' for name, stored in sorted_items(ad))} ]"


def to_indented(node: Node, depth: int = 0) -> str:
    """Spread over lines as HTCondor's Python bindings print an ad."""
    if isinstance(node, AdNode):
        outer, inner, opening, separator, closing = depth + 4, depth + 8, "[", "; ", "]"
        pairs = sorted(zip(node.names, node.children, strict=True), key=lambda pair: name_order(pair[0]))
        items = [f"{print_name(name)} = {to_indented(child, inner)}" for name, child in pairs]
    elif isinstance(node, ListNode):
        outer, inner, opening, separator, closing = depth + 3, depth + 6, "{", ",", "}"
        items = [to_indented(child, inner) for child in node.children]
    else:
        return print_node(node)
    body = separator.join(f"\n{'':{inner}}{item}" for item in items)
    return f"\n{'':{outer}}{opening}{body}\n{'':{outer}}{closing}"


def read_new(text: str) -> Iterator[Ad]:
    depth = start = 0
    for piece in re.finditer(_PIECE, text):
        if not depth:
            if piece[1] or piece[0] in "{,}":
                continue
            start = piece.start()
        depth += (piece[0] == "[") - (piece[0] == "]")
        if depth <= 0:
            yield _read_one(text, start, piece.end())
    if depth:
        yield _read_one(text, start, len(text))


def _read_one(text: str, start: int, end: int) -> Ad:
    try:
        node = parse(text[start:end]).node
        if not isinstance(node, AdNode):
            raise ParseError(f"expected '[', but found {text[start:end][:40]!r}")
    except ParseError as error:
        line = text.count("\n", 0, start) + 1
        raise ParseError(f"in the ad that starts on line {line}: {error}") from None
    return ad_from_node(node)
