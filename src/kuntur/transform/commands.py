"""The commands of a transform, carried out on one ad."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from kuntur.classad import (
    UNDEFINED,
    Ad,
    Context,
    Expr,
    ParseError,
    Stored,
    parse,
    parse_stored,
    to_stored,
    unparse,
)
from kuntur.config import ConfigError, Macros, Verbatim
from kuntur.config.errors import excerpt
from kuntur.transform.drafts import Draft
from kuntur.transform.patterns import SLASHED, search, substitute

_ATTRIBUTE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_COMMAND = re.compile(rf"(\S+)\s+(?:{SLASHED}(?![^\s=])|([^\s=]+))\s*(?:=\s*)?(.*)")


class Command(NamedTuple):
    verb: str
    name: str  # or a regular expression, if `options` is not None
    options: str | None
    argument: str


class Edit(Macros):
    """One application of a transform. Its own macros come first, then MY.Attribute, then the site's."""

    def __init__(
        self, ad: Ad | Draft, context: Context, site: Mapping[str, str], environ: Mapping[str, str]
    ) -> None:
        super().__init__(
            environ, randrange=lambda count: context.read_random().randrange(count), context=context
        )
        self.ad = ad
        self.scope = ad
        self._site = site

    def lookup(self, key: str) -> str | None:
        if key in self.values:
            return self.values[key]
        if not key.startswith("my."):
            return self._site.get(key)
        stored = self.ad.lookup(key[3:])
        if stored is None or _is_undefined(stored):
            return None
        # An ad is its user's text: it must not reach the site's macros or environment.
        return Verbatim(stored if isinstance(stored, str) else unparse(stored, old=True))

    def carry_out(self, command: Command, argument: str) -> None:
        """`argument` is the command's, expanded."""
        _VERBS[command.verb].act(self, command, argument)

    def name_in(self, command: Command) -> str:
        return _checked(self.expand(command.name))

    def matches(self, command: Command, template: str) -> list[tuple[str, str]]:
        """The attributes that a command picks, each with its new name."""
        if command.options is None:
            name = self.name_in(command)
            return [(name, template)] if name in self.ad else []
        pattern = self.expand(command.name)
        found = (
            (name, search(pattern, command.options + "i", name)) for name in sorted(self.ad, key=str.lower)
        )
        return [(name, substitute(template, groups)) for name, groups in found if groups]


def parse_command(text: str) -> Command:
    verb = text.split(None, 1)[0].upper() if text.strip() else text
    if verb not in _VERBS:
        raise ConfigError(f"{excerpt(text)} is neither NAME = VALUE nor one of {', '.join(_VERBS)}")
    usage = _VERBS[verb].usage
    match = _COMMAND.fullmatch(text)
    if not match or (verb != "DELETE" and not match[5]) or (match[2] is not None and "/" not in usage):
        raise ConfigError(f"expected {verb} {usage}, not {excerpt(text)}")
    if match[2] is None:
        return Command(verb, match[4], None, match[5])
    return Command(verb, match[2], match[3], match[5])


def expression(text: str) -> Expr:
    try:
        return parse(text, old=True)
    except ParseError as error:
        raise ConfigError(f"{excerpt(text)} is not a ClassAd expression: {error}") from None


def _is_undefined(stored: Stored) -> bool:
    return isinstance(stored, Expr) and str(stored) == unparse(UNDEFINED)


def _checked(name: str) -> str:
    if not _ATTRIBUTE.fullmatch(name):
        raise ConfigError(f"{excerpt(name)} is not the name of an attribute")
    return name


def _set(edit: Edit, command: Command, text: str) -> None:
    expression(text)
    edit.ad[edit.name_in(command)] = parse_stored(text, old=True)


def _default(edit: Edit, command: Command, text: str) -> None:
    stored = edit.ad.get(edit.name_in(command))
    if stored is None or _is_undefined(stored):
        _set(edit, command, text)


def _evalset(edit: Edit, command: Command, text: str) -> None:
    edit.ad[edit.name_in(command)] = to_stored(expression(text).evaluate(edit.ad, None, edit.context))


def _evalmacro(edit: Edit, command: Command, text: str) -> None:
    value = expression(text).evaluate(edit.ad, None, edit.context)
    edit.values[edit.expand(command.name).lower()] = Verbatim(
        value if isinstance(value, str) else unparse(value, old=True)
    )


def _copy(edit: Edit, command: Command, template: str) -> None:
    edit.ad.update([(_checked(new), edit.ad[old]) for old, new in edit.matches(command, template)])


def _rename(edit: Edit, command: Command, template: str) -> None:
    moves = [(old, _checked(new), edit.ad[old]) for old, new in edit.matches(command, template)]
    for old, _, _ in moves:
        del edit.ad[old]
    edit.ad.update((new, stored) for _, new, stored in moves)


def _delete(edit: Edit, command: Command, _: str) -> None:
    for name, _ in edit.matches(command, ""):
        del edit.ad[name]


class _Verb(NamedTuple):
    act: Callable[[Edit, Command, str], None]
    usage: str


_VERBS = {
    "SET": _Verb(_set, "ATTRIBUTE EXPRESSION"),
    "DEFAULT": _Verb(_default, "ATTRIBUTE EXPRESSION"),
    "EVALSET": _Verb(_evalset, "ATTRIBUTE EXPRESSION"),
    "EVALMACRO": _Verb(_evalmacro, "MACRO EXPRESSION"),
    "COPY": _Verb(_copy, "ATTRIBUTE|/REGEX/ NEW"),
    "RENAME": _Verb(_rename, "ATTRIBUTE|/REGEX/ NEW"),
    "DELETE": _Verb(_delete, "ATTRIBUTE|/REGEX/"),
}
