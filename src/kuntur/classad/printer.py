"""A syntax tree or a scalar as text, in the new syntax or the old."""

import typing

from kuntur.classad.syntax import (
    KEYWORDS,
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
from kuntur.classad.values import AbsTime, RelTime, Scalar, Special, encode

# HTCondor's two syntaxes, and the new one made lossless: all 17 digits of a real, and readable Unicode.
Style: typing.TypeAlias = typing.Literal["new", "old", "exact"]

_ESCAPES = (
    {code: f"\\{code:03o}" for code in (*range(1, 32), 127)}
    | {0xDC00 + byte: f"\\{byte:03o}" for byte in range(128, 256)}
    | {ord(char): "\\" + letter for char, letter in zip("\a\b\f\n\r\t\v\\", "abfnrtv\\", strict=True)}
)
_OLD_OPERATORS = {"is": "=?=", "isnt": "=!="}
_NOT_FINITE = {"inf": 'real("INF")', "-inf": 'real("-INF")', "nan": 'real("NaN")'}


def quote(text: str, mark: str = '"') -> str:
    """A string as a literal of the new syntax."""
    if "\\" in text or not text.isprintable():
        text = text.translate(_ESCAPES)
    return mark + text.replace(mark, "\\" + mark) + mark


def print_name(name: str) -> str:
    plain = name.isascii() and name.isidentifier() and name.lower() not in KEYWORDS
    return name if plain else quote(name, "'")


def name_order(name: str) -> tuple[int, str]:
    """The order in which HTCondor keeps an ad's attributes."""
    return len(name), name.lower()


def print_literal(value: Scalar | Special | AbsTime | RelTime, style: Style = "new") -> str:
    if isinstance(value, str):
        if style == "old":
            return '"' + value.replace('"', '\\"') + '"'
        return quote(value if style == "exact" else encode(value).decode("ascii", "surrogateescape"))
    if isinstance(value, float):
        return _print_real(value, style)
    if isinstance(value, RelTime) and style == "exact" and value.seconds % 1:
        return f'relTime("{value.seconds}")'
    if isinstance(value, AbsTime) and style == "exact" and value.offset_seconds % 60:
        return f"absTime({value.seconds},{value.offset_seconds})"
    if isinstance(value, (AbsTime, RelTime)):
        from kuntur.classad.timetext import print_time

        return f'{"absTime" if isinstance(value, AbsTime) else "relTime"}("{print_time(value)}")'
    return str(value).lower()


def _print_real(number: float, style: Style) -> str:
    if number == 0:
        return repr(number)
    if not_finite := _NOT_FINITE.get(repr(number)):
        return not_finite
    if style == "old":
        text = f"{number:.16G}"
        return text if "." in text or "E" in text else text + ".0"
    text = f"{number:.15E}"
    return f"{number:.16E}" if style == "exact" and float(text) != number else text


def print_node(node: Node, style: Style = "new") -> str:
    if isinstance(node, Literal):
        return print_literal(node.value, style)
    if isinstance(node, Name):
        return "." * node.absolute + print_name(node.name)
    return _assemble(node, [print_node(child, style) for child in node.children], style == "old")


def _assemble(node: Node, parts: list[str], old: bool) -> str:
    match node:
        case Chain():
            operators = [_OLD_OPERATORS.get(each, each) for each in node.operators] if old else node.operators
            return parts[0] + "".join(map(" {} {}".format, operators, parts[1:]))
        case Parentheses():
            return f"({parts[0]})"
        case Select():
            # Without the blank, `1 .a` would read back as a malformed number.
            return f"{parts[0]}{' ' * parts[0].lstrip('-').isdigit()}.{print_name(node.name)}"
        case Subscript():
            return f"{parts[0]}[{parts[1]}]"
        case Call():
            return f"{node.name}({','.join(parts)})"
        case Unary():
            return node.operator + parts[0]
        case Conditional():
            return "".join(map("{} ? {} : ".format, parts[::2], parts[1::2])) + parts[-1]
        case ListNode():
            return f"{{ {','.join(parts)} }}"
    assert isinstance(node, AdNode)
    attributes = sorted(zip(node.names, parts, strict=True), key=lambda pair: name_order(pair[0]))
    return f"[ {'; '.join(f'{print_name(name)} = {text}' for name, text in attributes)} ]"
