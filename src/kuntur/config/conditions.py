"""if, elif, else and endif."""

import operator
import re
from collections.abc import Callable

from kuntur import HTCONDOR_VERSION
from kuntur.config.errors import ConfigError, Origin, excerpt
from kuntur.config.macros import Macros
from kuntur.config.references import NAME

MAX_NESTING = 64

_BOOLEANS = {
    "true": True,
    "t": True,
    "yes": True,
    "y": True,
    "false": False,
    "f": False,
    "no": False,
    "n": False,
}
_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class _Block:
    __slots__ = ("active", "decided", "had_else", "origin")

    def __init__(self, origin: Origin, decided: bool) -> None:
        self.origin = origin
        self.decided = decided  # no later branch may be taken
        self.active = self.had_else = False


class Branches:
    """The `if` blocks that are open in one file."""

    def __init__(self, holds: Callable[[str], bool]) -> None:
        self._holds = holds
        self._blocks: list[_Block] = []

    @property
    def active(self) -> bool:
        return not self._blocks or self._blocks[-1].active

    def follow(self, keyword: str, condition: str, origin: Origin) -> None:
        if keyword == "else" and condition[:3].lower().rstrip() == "if":
            keyword, condition = "elif", condition[2:].strip()
        if keyword == "if":
            if len(self._blocks) == MAX_NESTING:
                raise ConfigError(f"'if' is nested more than {MAX_NESTING} deep")
            self._blocks.append(_Block(origin, decided=not self.active))
        elif not self._blocks:
            raise ConfigError(f"'{keyword}' has no 'if' before it")
        block = self._blocks[-1]
        if keyword == "endif":
            self._blocks.pop()
            return
        if block.had_else:
            raise ConfigError(f"'{keyword}' comes after the 'else' of the 'if' on line {block.origin.line}")
        block.had_else = keyword == "else"
        if not block.had_else and not condition.lstrip("! \t"):
            raise ConfigError(f"'{keyword}' needs a condition")
        block.active = not block.decided and (block.had_else or self._holds(condition))
        block.decided |= block.active

    def finish(self) -> None:
        if self._blocks:
            raise ConfigError("this 'if' has no 'endif'", self._blocks[-1].origin)


def literal_truth(text: str) -> bool | None:
    """What a word such as `yes`, or a number, stands for."""
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    return float(text) != 0 if re.fullmatch(_NUMBER, text) else None


def simple_truth(text: str, macros: Macros, has_template: Callable[[str, str], bool]) -> bool | None:
    """The value of an expanded condition, or None if it is not one of the simple kinds."""
    if text.startswith("!"):
        operand = text[1:].lstrip()
        truth = None if operand.startswith("!") else simple_truth(operand, macros, has_template)
        return None if truth is None else not truth
    keyword, rest = [*text.split(None, 1), "", ""][:2]
    if keyword.lower() == "defined":
        return _is_defined(rest, macros, has_template)
    if version := re.fullmatch(r"(?i)version\s*([<>!=]?=|[<>])\s*v?([0-9]{1,9}(\.[0-9]{1,9}){0,2})", text):
        wanted = [int(part) for part in version[2].split(".")]
        ours = [int(part) for part in HTCONDOR_VERSION.split(".")]
        return bool(_COMPARISONS[version[1]](ours[: len(wanted)], wanted))
    return literal_truth(text) if text else False


def _is_defined(name: str, macros: Macros, has_template: Callable[[str, str], bool]) -> bool:
    if name[:4].lower() in ("use ", "use\t"):
        category, _, template = name[4:].partition(":")
        return has_template(category.strip(), template.strip())
    if name.lower() in ("true", "false", "yes", "no") or re.fullmatch(_NUMBER, name):
        return True
    if name and not NAME.fullmatch(name):
        raise ConfigError(f"'defined' takes the name of a macro, not {excerpt(name)}")
    return bool(macros.raw(name))
