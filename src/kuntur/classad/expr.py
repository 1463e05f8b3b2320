"""An expression: parsed once, compiled once, evaluated many times."""

from __future__ import annotations

from functools import lru_cache

from kuntur.classad.context import Code, Context, OutOfSteps, Recorder
from kuntur.classad.limits import STEPS_MAX, TEXT_CHARS_MAX
from kuntur.classad.printer import print_node
from kuntur.classad.references import References, find_references
from kuntur.classad.syntax import Chain, Literal, Node, Parentheses
from kuntur.classad.values import ERROR, Scope, Stored, Value

_SHORT_CHARS_MAX = 256
_CACHED_CHARS_MAX = 8192


class _NoAd:
    def lookup(self, key: str, /) -> None:
        return None


NO_AD: Scope = _NoAd()


class Expr:
    """Immutable, and equal to another with the same canonical text."""

    __slots__ = ("_references", "_text", "code", "node")

    def __init__(self, node: Node) -> None:
        self.node = node
        self.code: Code | None = None
        self._text: str | None = None
        self._references: References | None = None

    def compile(self) -> Code:
        from kuntur.classad.compiler import compile_node

        self.code = compile_node(self.node)
        return self.code

    def evaluate(
        self, my: Scope | None = None, target: Scope | None = None, context: Context | None = None
    ) -> Value:
        if my is None:
            my = NO_AD
        if context is None:
            context = Context(None)
        else:
            context.steps = context.steps - self.node.size if context.shares_steps else STEPS_MAX
            if context.reads is not None:
                my = Recorder(my, context.reads)
        try:
            if context.steps >= 0:
                return (self.code or self.compile())(my, target, context)
        except OutOfSteps:
            pass
        except RecursionError:  # the caller may itself be deep in the stack
            return ERROR
        context.overrun = context.overrun or self
        return ERROR

    @property
    def references(self) -> References:
        if self._references is None:
            self._references = find_references(self.node)
        return self._references

    def clauses(self, operator: str = "&&") -> list[Expr]:
        """The operands of an outermost `&&` (or `||`), through any parentheses."""
        found, pending = [], [self.node]
        while pending:
            node = pending.pop()
            if isinstance(node, Parentheses) or (isinstance(node, Chain) and node.operators[0] == operator):
                pending.extend(reversed(node.children))
            else:
                found.append(Expr(node))
        return found

    def __str__(self) -> str:
        if self._text is None:
            self._text = print_node(self.node, "exact")
        return self._text

    def __repr__(self) -> str:
        return f"parse({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Expr) and str(self) == str(other))

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[object, ...]:
        return parse, (str(self),)


def parse(text: str, old: bool = False) -> Expr:
    """Parse an expression. In the `old` syntax a backslash in a string escapes nothing but a quote."""
    if len(text) <= _SHORT_CHARS_MAX:
        return _parse_short(text, old)
    return _parse_long(text, old) if len(text) <= _CACHED_CHARS_MAX else _parse(text, old)


def parse_stored(text: str, old: bool = False) -> Stored:
    """Like `parse`, but a literal becomes a plain value."""
    if text.isascii():  # most of any ad is plain integers and strings, which would only flush the cache
        if len(text) < 19 and text.isdigit() and text[0] != "0":
            return int(text)
        plain = len(text) <= TEXT_CHARS_MAX and "\\" not in text
        if plain and text.count('"') == 2 and text[0] == text[-1] == '"':
            return text[1:-1]
    expr = parse(text, old)
    return stored_from(expr.node) if isinstance(expr.node, Literal) else expr


def stored_from(node: Node) -> Stored:
    if isinstance(node, Literal) and isinstance(node.value, (str, int, float)):
        return node.value
    return Expr(node)


def _parse(text: str, old: bool) -> Expr:
    from kuntur.classad.parser import parse_tree

    return Expr(parse_tree(text, old))


# Two caches, so that their memory has a bound however long the texts are.
_parse_short = lru_cache(maxsize=2048)(_parse)
_parse_long = lru_cache(maxsize=128)(_parse)
