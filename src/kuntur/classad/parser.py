"""Tokens to a syntax tree, by precedence climbing."""

from kuntur.classad import lexer
from kuntur.classad.limits import NESTING_MAX
from kuntur.classad.syntax import (
    KEYWORDS,
    PRECEDENCE,
    TOO_DEEP,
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
    checked,
)
from kuntur.classad.values import ERROR, INT_MAX, INT_MIN, UNDEFINED, ParseError

_CONSTANTS = {
    "true": Literal(True),
    "false": Literal(False),
    "undefined": Literal(UNDEFINED),
    "error": Literal(ERROR),
}
_OPERATORS = {operator: operator for operator in PRECEDENCE if operator != "unary"} | {
    "=?=": "is",
    "=!=": "isnt",
}
_PREFIXES = frozenset("-+!~")
_NAME_STARTS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_")
_DIGITS = frozenset("0123456789")
_HINTS = {"=": "write == to compare", "and": "write &&", "or": "write ||", "\u201c": "use straight quotes"}


def parse_tree(text: str, old: bool = False) -> Node:
    parser = _Parser(text, old)
    node = parser.expression()
    parser.take(";")
    if parser.tokens[parser.at]:
        raise parser.unexpected("an operator or the end")
    return checked(node)


def _is_number(token: str) -> bool:
    return token[:1] in _DIGITS or (token[:1] == "." and token != ".")


def _close(chains: list[tuple[int, list[str], list[Node]]], node: Node, level: int) -> Node:
    """Finish, with `node`, the open chains that bind tighter than `level`."""
    while chains and chains[-1][0] > level:
        _, operators, operands = chains.pop()
        node = Chain(operators, [*operands, node]) if operands else Unary(operators[0], node)
    return node


def _grouped(node: Node) -> Node:
    return Parentheses((node,)) if isinstance(node, (Chain, Conditional, Unary)) else node


def _call(name: str, arguments: list[Node]) -> Node:
    """absTime("...") and relTime("...") are the literals of times."""
    text = arguments[0].value if len(arguments) == 1 and isinstance(arguments[0], Literal) else None
    if name.lower() not in ("abstime", "reltime") or not isinstance(text, str):
        return Call(name, arguments)
    from kuntur.classad.timetext import parse_moment, parse_span

    value = parse_moment(text) if name.lower() == "abstime" else parse_span(text)
    if value is None:
        raise ParseError(f"{name} cannot read {text[:40]!r} as a time")
    return Literal(value)


class _Parser:
    __slots__ = ("at", "depth", "old", "text", "tokens")

    def __init__(self, text: str, old: bool) -> None:
        self.text, self.old = text, old
        self.tokens = lexer.tokenize(text, old)
        self.at = self.depth = 0

    def unexpected(self, wanted: str) -> ParseError:
        token = self.tokens[self.at]
        if not token:
            return ParseError(f"expected {wanted}, but the expression ends")
        hint = f" ({_HINTS[token.lower()]})" if token.lower() in _HINTS else ""
        place = lexer.locate(self.text, self.old, self.at)
        return ParseError(f"expected {wanted} at {place}, but found {token[:40]!r}{hint}")

    def take(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.unexpected(repr(token))

    def expression(self) -> Node:
        self.depth += 1
        if self.depth > NESTING_MAX:
            raise ParseError(TOO_DEEP)
        branches: list[Node] = []
        chains: list[tuple[int, list[str], list[Node]]] = []
        while True:
            while self.tokens[self.at] in _PREFIXES and not self.negative_number():
                chains.append((PRECEDENCE["unary"], [self.tokens[self.at]], []))
                self.at += 1
            node = self.operand()
            operator = _OPERATORS.get(self.tokens[self.at].lower())
            if operator:
                self.at += 1
                level = PRECEDENCE[operator]
                node = _close(chains, node, level)
                if not chains or chains[-1][0] < level:
                    chains.append((level, [], []))
                chains[-1][1].append(operator)
                chains[-1][2].append(node)
                continue
            node = _close(chains, node, -1)
            if not self.take("?"):
                break
            if self.take(":"):  # with a blank inside, `? :` binds as loosely as a conditional does
                node = Chain(["?:"], [_grouped(node), _grouped(self.expression())])
                break
            branches += (node, self.expression())
            self.expect(":")
        self.depth -= 1
        return Conditional([*branches, node]) if branches else node

    def negative_number(self) -> bool:
        return self.tokens[self.at] == "-" and _is_number(self.tokens[self.at + 1])

    def operand(self) -> Node:
        token = self.tokens[self.at]
        node: Node
        if token == "-" or _is_number(token):
            node = self.number("-" if self.take("-") else "")
        elif self.take("("):
            node = Parentheses((self.expression(),))
            self.expect(")")
        elif self.take("{"):
            node = ListNode(self.items("}"))
        elif self.take("["):
            node = self.ad()
        elif token[:1] in _NAME_STARTS and self.tokens[self.at + 1] == "(":
            name = self.name()
            self.at += 1
            node = _call(name, self.items(")"))
        else:
            node = self.atom(token)
        while self.tokens[self.at] in (".", "["):
            if self.take("."):
                node = Select(node, self.name())
            else:
                self.at += 1
                node = Subscript((node, self.expression()))
                self.expect("]")
        return node

    def atom(self, token: str) -> Node:
        if token[:1] == '"':
            pieces = []
            while self.tokens[self.at][:1] == '"':
                pieces.append(lexer.unquote(self.tokens[self.at], self.old))
                self.at += 1
            return Literal("".join(pieces))
        if constant := _CONSTANTS.get(token.lower()):
            self.at += 1
            return constant
        if self.take("."):
            return Name(self.name(), absolute=True)
        return Name(self.name("a value"))

    def number(self, sign: str) -> Node:
        token = self.tokens[self.at]
        if "." in token and not token.partition(".")[2][:1].isdigit():
            raise self.unexpected("a digit after the point")
        if not token.isdigit():
            self.at += 1
            return Literal(float(sign + token))
        if token[0] == "0" and token != "0":
            raise self.unexpected("an integer with no leading zero")
        if len(token) > len(str(INT_MAX)) or not INT_MIN <= int(sign + token) <= INT_MAX:
            raise self.unexpected("an integer that fits in 64 bits")
        self.at += 1
        return Literal(int(sign + token))

    def name(self, wanted: str = "an attribute name") -> str:
        token = self.tokens[self.at]
        if token[:1] == "'" and token != "''":
            token = lexer.unquote(token, old=False)
        elif token[:1] not in _NAME_STARTS or token.lower() in KEYWORDS:
            raise self.unexpected(wanted)
        self.at += 1
        return token

    def items(self, closing: str) -> list[Node]:
        items: list[Node] = []
        while not self.take(closing):
            if items and not (self.take(",") or (closing == ")" and self.take(";"))):
                raise self.unexpected(f"',' or {closing!r}")
            items.append(self.expression())
        return items

    def ad(self) -> Node:
        names: dict[str, str] = {}
        values: dict[str, Node] = {}
        while not self.take("]"):
            if self.take(";"):
                continue
            name = self.name()
            self.expect("=")
            names.setdefault(name.lower(), name)
            values[name.lower()] = self.expression()
            if self.tokens[self.at] not in (";", "]"):
                raise self.unexpected("';' or ']'")
        return AdNode(list(names.values()), list(values.values()))
