"""XML, in which a string also has the backslash escapes of the new syntax."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from kuntur.classad.ad import Ad
from kuntur.classad.convert import ad_from_node, sorted_items, to_node
from kuntur.classad.expr import parse
from kuntur.classad.printer import name_order, print_literal, print_node, quote
from kuntur.classad.syntax import AdNode, ListNode, Literal, Node, checked
from kuntur.classad.values import ERROR, UNDEFINED, AbsTime, ParseError, RelTime, Stored
from kuntur.classad.wire import check_name

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

XML_HEADER = '<?xml version="1.0"?>\n<!DOCTYPE classads SYSTEM "classads.dtd">\n<classads>\n'
XML_FOOTER = "</classads>\n"

_ESCAPES = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;", 0: "?"}


def to_xml(ad: Mapping[str, Stored]) -> str:
    """One <c> element and a line break, to go between XML_HEADER and XML_FOOTER."""
    return _print_ad(((name, to_node(stored)) for name, stored in sorted_items(ad)), "\n") + "\n"


def _print_ad(attributes: Iterable[tuple[str, Node]], indent: str) -> str:
    inner = indent + "    "
    members = [f'{inner}<a n="{_print_name(name)}">{_print(node, inner)}</a>' for name, node in attributes]
    return f"<c>{''.join(members)}{indent}</c>"


def _print_name(name: str) -> str:
    return name.translate(_ESCAPES).replace('"', "&quot;")


def _print(node: Node, indent: str) -> str:
    if isinstance(node, AdNode):
        pairs = zip(node.names, node.children, strict=True)
        return _print_ad(sorted(pairs, key=lambda pair: name_order(pair[0])), indent)
    if isinstance(node, ListNode):
        return f"<l>{''.join([_print(child, indent) for child in node.children])}</l>"
    tag, text = "e", print_node(node)
    match node.value if isinstance(node, Literal) else None:
        case bool(value):
            return f'<b v="{text[0]}"/>'
        case int():
            tag = "i"
        case float(value) | RelTime(value) if math.isfinite(value):
            tag, text = "r", print_literal(value)
        case str():
            tag, text = "s", text[1:-1].replace('\\"', '"')
        case AbsTime():
            tag, text = "at", text.split('"')[1]
        case value if value in (UNDEFINED, ERROR):
            return f"<{text[:2]}/>"
    return f"<{tag}>{text.translate(_ESCAPES)}</{tag}>"


def read_xml(text: str) -> Iterator[Ad]:
    from xml.etree import ElementTree

    start = text.find("<c>")
    if start < 0:
        return
    # Leaving out the prolog leaves out any entities that it declares.
    body = "\n" * text.count("\n", 0, start) + text[start:].rstrip().removesuffix(XML_FOOTER.strip())
    try:
        nodes = [
            checked(_read(element)) for element in ElementTree.fromstring(f"<classads>{body}</classads>")
        ]
    except (ElementTree.ParseError, ValueError) as error:
        raise ParseError(f"not valid XML of ads: {error}") from None
    except RecursionError:
        raise ParseError("the XML is nested too deeply") from None
    for node in nodes:
        if not isinstance(node, AdNode):
            raise ParseError(f"expected a <c> element, but found {print_node(node):.40}")
        yield ad_from_node(node)


def _read(element: "Element") -> Node:
    from kuntur.classad.lexer import unquote

    text = element.text or ""
    match element.tag:
        case "c" if all(member.tag == "a" and len(member) == 1 for member in element):
            names = [check_name(member.get("n")) for member in element]
            return AdNode(names, [_read(member[0]) for member in element])
        case "l":
            return ListNode([_read(item) for item in element])
        case "s":
            return Literal(unquote(f'"{text}"', old=False))
        case "r":
            return Literal(float(text))
        case "b":
            return Literal(element.get("v") in ("t", "true"))
        case "un" | "er":
            return Literal(UNDEFINED if element.tag == "un" else ERROR)
        case "at" | "rt":
            return parse(f"{'abs' if element.tag == 'at' else 'rel'}Time({quote(text)})").node
        case "i" | "e":
            return parse(text).node
    raise ParseError(f"<{element.tag:.40}> is unknown or malformed")
