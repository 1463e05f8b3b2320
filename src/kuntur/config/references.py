"""Find the $(NAME) and $FUNCTION(...) references in a value, once for any number of expansions."""

import re
from collections.abc import Iterator
from functools import lru_cache

from kuntur.config.errors import ConfigError

MAX_NESTING = 30
NAME = re.compile(r"[A-Za-z0-9_./]+")

_FUNCTIONS = frozenset(
    "BASENAME CHOICE DIRNAME ENV EVAL INT RANDOM_CHOICE RANDOM_INTEGER REAL STRING SUBSTR".split()  # noqa: SIM905
)
_PATH_OPTIONS = "fpduwnxbqa"
# $$ is matched so as to be passed over: $$(X) is expanded later, against a machine.
_OPENING = re.compile(r"\$\$|\$([A-Za-z_]*)\(")


class Reference:
    """$(NAME) or $(NAME:default)."""

    __slots__ = ("default", "key")

    def __init__(self, key: str, default: "Parts") -> None:
        self.key = key
        self.default = default


class Call:
    """$FUNCTION(body), or with no function $(body), whose name is itself made of references."""

    __slots__ = ("body", "function")

    def __init__(self, function: str, body: "Parts") -> None:
        self.function = function
        self.body = body


Parts = tuple[str | Reference | Call, ...]


def find_references(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and function ("" for none) of each, an outer one before those within it."""
    closing = closing_parentheses(text)
    for opening in _OPENING.finditer(text):
        function, end = opening[1], closing.get(opening.end())
        if function is not None and end is not None and _is_reference(text, function, opening.end()):
            yield opening.start(), end, function


def closing_parentheses(text: str) -> dict[int, int]:
    """From the position after each "(" to the position after its ")"."""
    closing, still_open = {}, []
    for parenthesis in re.finditer(r"[()]", text):
        if parenthesis[0] == "(":
            still_open.append(parenthesis.end())
        elif still_open:
            closing[still_open.pop()] = parenthesis.end()
    return closing


def _is_reference(text: str, function: str, body: int) -> bool:
    if function:
        return function in _FUNCTIONS or (
            function[0] == "F" and not function[1:].lower().strip(_PATH_OPTIONS)
        )
    name = NAME.match(text, body)
    return text[name.end() if name else body] in ":)$"


@lru_cache(maxsize=4096)
def compile_text(text: str) -> Parts:
    return _compile(text, 0)


def _compile(text: str, depth: int) -> Parts:
    if depth > MAX_NESTING:
        raise ConfigError(f"$(...) is nested more than {MAX_NESTING} deep")
    parts: list[str | Reference | Call] = []
    done = 0
    for start, end, function in find_references(text):
        if start < done:
            continue
        body = text[start + len(function) + 2 : end - 1]
        name, _, default = body.partition(":")
        parts.append(text[done:start])
        if function or "$" in name:
            parts.append(Call(function, _compile(body, depth + 1)))
        elif name.lower() == "dollar":
            parts.append("$")
        else:
            parts.append(Reference(name.lower(), _compile(default, depth + 1)))
        done = end
    parts.append(text[done:])
    return tuple(part for part in parts if part != "")
