"""A job's arguments and environment as its ad holds them.

Arguments and Environment use the quoted syntax: blanks divide words, '...' groups, and '' inside a group is
a quote. The older Args is divided at blanks and Env at semicolons, with no quoting at all.
"""

import re
from collections.abc import Iterable, Mapping

from kuntur.classad import UNDEFINED, Context, Scope, evaluate

_GROUP = r"'((?>(?:[^']|'')*))'"
_BARE_WORD = r"[^ \t\r\n]+"


def split_plain(text: str) -> list[str]:
    """The words of Args. Only ASCII blanks divide: a no-break space belongs to a file's name."""
    return text.split() if text.isascii() and text.isprintable() else re.findall(_BARE_WORD, text)


def split_quoted(text: str) -> list[str]:
    if "'" not in text:
        return split_plain(text)
    if text.count("'") % 2:
        raise ValueError("a single quote is not closed; inside quotes, write one as ''")
    return [
        re.sub(_GROUP, lambda group: group[1].replace("''", "'"), word[0])
        for word in re.finditer(rf"(?:{_GROUP}|[^ \t\r\n'])+", text)
    ]


def join_quoted(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if word and not (" " in word or "'" in word or "\t" in word or "\n" in word or "\r" in word):
        return word
    return "'" + word.replace("'", "''") + "'"


def split_environment(text: str) -> dict[str, str]:
    """The variables of Environment."""
    return _variables(split_quoted(text))


def split_plain_environment(text: str, delimiter: str = ";") -> dict[str, str]:
    """The variables of Env."""
    entries = text.replace("\n", delimiter).split(delimiter)
    return _variables(entry.lstrip(" \t") for entry in entries if entry.strip())


def join_environment(variables: Mapping[str, str]) -> str:
    return " ".join(
        f"{_quoted(name)}={_quoted(value) if value else ''}" for name, value in sorted(variables.items())
    )


def _variables(entries: Iterable[str]) -> dict[str, str]:
    variables = {}
    for entry in entries:
        name, equals, value = entry.partition("=")
        if not (name and equals):
            raise ValueError(f"{entry[:70]!r} is not of the form NAME=value")
        variables[name] = value
    return variables


def arguments_of(ad: Scope) -> list[str]:
    """The job's arguments, without the program's name. Raises ValueError."""
    quoted = _text(ad, "Arguments")
    return split_quoted(quoted) if quoted else split_plain(_text(ad, "Args"))


def environment_of(ad: Scope) -> dict[str, str]:
    """The variables that the job asks for. Raises ValueError."""
    quoted = _text(ad, "Environment")
    if quoted:
        return split_environment(quoted)
    return split_plain_environment(_text(ad, "Env"), _text(ad, "EnvDelim") or ";")


def _text(ad: Scope, name: str) -> str:
    value = evaluate(ad, name, None, Context.brief())
    if value is UNDEFINED:
        return ""
    if not isinstance(value, str):
        raise ValueError(f"the job's {name} is not a string")
    if "\0" in value:
        raise ValueError(f"the job's {name} holds a NUL character")
    return value
