"""The `use` statement: a list of templates, and the arguments that fill in their $(1), $(2)..."""

import re
from collections.abc import Iterator

from kuntur.config.errors import ConfigError, excerpt
from kuntur.config.lines import split_arguments
from kuntur.config.macros import MAX_CHARACTERS
from kuntur.config.references import MAX_NESTING, closing_parentheses

_ARGUMENT = re.compile(r"\$\(([0-9]{1,3})([?#+]?)(?=[:)])")


def used_templates(text: str) -> Iterator[tuple[str, str]]:
    """Each name in `One, Two(a, b) Three`, with the text of its arguments."""
    closing = closing_parentheses(text)
    item = re.compile(r"([A-Za-z0-9_.]+)\s*(\(?)")
    separator = re.compile(r"[\s,]*")
    at = 0
    while (gap := separator.match(text, at)) and gap.end() < len(text):
        match = item.match(text, gap.end())
        if not match or (match[2] and match.end() not in closing):
            raise ConfigError(f"expected TEMPLATE or TEMPLATE(ARGUMENTS), not {excerpt(text[gap.end() :])}")
        at = closing[match.end()] if match[2] else match.end()
        yield match[1], text[match.end() : at - 1]


def fill_in(template: str, arguments: str, depth: int = 0) -> str:
    """$(0) is all arguments, $(N) one, $(N+) that and the rest, $(N?) whether it is there, $(N#) a count."""
    if depth > MAX_NESTING:
        raise ConfigError(f"a template's arguments are nested more than {MAX_NESTING} deep")
    given = split_arguments(arguments) if arguments.strip() else []
    closing = closing_parentheses(template)
    filled, done = "", 0
    for match in _ARGUMENT.finditer(template):
        end = closing.get(match.start() + 2)
        if match.start() < done or end is None:
            continue
        number, mark = int(match[1]), match[2]
        onward = given[max(number - 1, 0) :]
        value = ",".join(onward if mark == "+" or not number else onward[:1]).strip()
        if mark == "?":
            value = "1" if value else "0"
        elif mark == "#":
            value = str(len(onward))
        value = value or fill_in(template[match.end() + 1 : end - 1], arguments, depth + 1)
        filled += template[done : match.start()] + value
        done = end
        if len(filled) > MAX_CHARACTERS:
            raise ConfigError(f"a template expands to more than {MAX_CHARACTERS >> 20} MiB")
    return filled + template[done:]
