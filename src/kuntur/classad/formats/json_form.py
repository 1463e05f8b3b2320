r"""JSON, in which an expression is the string "\/Expr(...)\/"."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping

from kuntur.classad.ad import Ad
from kuntur.classad.convert import ad_from_node, sorted_items, to_node
from kuntur.classad.expr import parse
from kuntur.classad.printer import name_order, print_literal, print_node
from kuntur.classad.syntax import AdNode, ListNode, Literal, Node, checked
from kuntur.classad.values import UNDEFINED, ParseError, RelTime, Stored
from kuntur.classad.wire import check_name, from_wire

_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), *range(0xDC80, 0xDD00))} | {
    ord(char): "\\" + letter for char, letter in zip('\b\f\n\r\t\\"', 'bfnrt\\"', strict=True)
}
# Only the escaped slash tells an expression from a string that looks like one, and decoding loses it.
_EXPRESSION_START = r'(?<!\\)"\\/Expr\('
_MARK = "\0Expr("


def to_json(ad: Mapping[str, Stored]) -> str:
    """An indented object, with no line break after it."""
    return print_object((name, to_node(stored)) for name, stored in sorted_items(ad))


def print_object(attributes: Iterable[tuple[str, Node]], indent: str = "\n") -> str:
    inner = indent + "  "
    members = [f'{inner}"{name.translate(_ESCAPES)}": {_print(node, inner)}' for name, node in attributes]
    return "{" + ",".join(members) + indent + "}"


def _print(node: Node, indent: str) -> str:
    if isinstance(node, AdNode):
        pairs = zip(node.names, node.children, strict=True)
        return print_object(sorted(pairs, key=lambda pair: name_order(pair[0])), indent)
    if isinstance(node, ListNode):
        inner = indent + "  "
        return "[" + ",".join([inner + _print(child, inner) for child in node.children]) + indent + "]"
    if isinstance(node, Literal):
        value = node.value.seconds if isinstance(node.value, RelTime) else node.value
        if isinstance(value, str):
            return f'"{value.translate(_ESCAPES)}"'
        if isinstance(value, (int, float)) and math.isfinite(value):
            return print_literal(value, "old")
        if value is UNDEFINED:
            return "null"
    return f'"\\/Expr({print_node(node).translate(_ESCAPES)})\\/"'


def read_json(text: str) -> Iterator[Ad]:
    """Objects, or arrays of them, one after another."""
    import json

    text = re.sub(_EXPRESSION_START, r'"\\u0000Expr(', text)
    decoder, visible, position = json.JSONDecoder(), re.compile(r"[^\s,]"), 0
    while start := visible.search(text, position):
        try:
            data, position = decoder.raw_decode(text, start.start())
            nodes = [checked(_read(item)) for item in (data if isinstance(data, list) else [data])]
        except json.JSONDecodeError as error:
            raise ParseError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise ParseError("the JSON is nested too deeply") from None
        except ValueError as error:
            raise ParseError(str(error)) from None
        for node in nodes:
            if not isinstance(node, AdNode):
                raise ParseError(f"expected a JSON object, but found {print_node(node):.40}")
            yield ad_from_node(node)


def _read(data: object) -> Node:
    if isinstance(data, dict):
        return AdNode([check_name(name) for name in data], [_read(item) for item in data.values()])
    if isinstance(data, list):
        return ListNode([_read(item) for item in data])
    if data is None:
        return Literal(UNDEFINED)
    if isinstance(data, str) and data.startswith(_MARK) and data.endswith(")/"):
        return parse(data[len(_MARK) : -2]).node
    if isinstance(data, str):
        from kuntur.classad.lexer import check_encodable

        check_encodable(data)
        return Literal(data)
    return to_node(from_wire(data))
