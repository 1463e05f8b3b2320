"""Environments and argument lists, in the old syntax (version 1) and the new."""

import re
from collections.abc import Iterable

from kuntur.classad.context import CallFailed, Context
from kuntur.classad.values import ERROR, UNDEFINED, Value

_QUOTED = r"'((?>(?:[^']+|'')*))'"


def _split_words(context: Context, text: str) -> list[str]:
    context.spend(len(text))
    if text.count("'") % 2:
        raise CallFailed
    words = re.finditer(rf"(?a)(?:{_QUOTED}|[^\s']+)+", text)
    return [re.sub(_QUOTED, lambda part: part[1].replace("''", "'"), word[0]) for word in words]


def _join_words(context: Context, words: Iterable[str]) -> str:
    quoted = []
    for word in words:
        context.spend(1 + len(word) // 2)
        quoted.append(re.sub(r"(?a)[\s']+", lambda run: "'" + run[0].replace("'", "''") + "'", word) or "''")
    return " ".join(quoted)


def _environment(context: Context, entries: Iterable[str]) -> str:
    variables = {}
    for entry in entries:
        name, equals, _ = entry.partition("=")
        if not name or not (equals or "$$" in name):
            raise CallFailed
        variables[name] = entry
    return _join_words(context, [variables[name] for name in sorted(variables)])


def from_old_environment(context: Context, text: str) -> str:
    context.spend(len(text) // 2)
    entries = re.split(r"[|\n]" if text.startswith("|") else r"[;\n]", text)
    return _environment(context, filter(None, map(str.lstrip, entries)))


def merge(context: Context, *environments: Value) -> Value:
    entries = []
    for text in environments:
        if isinstance(text, str):
            entries += _split_words(context, text)
        elif text is not UNDEFINED:
            return ERROR
    return _environment(context, entries)


def split_arguments(context: Context, text: str, version: int = 2) -> Value:
    if version == 1:
        context.spend(len(text) // 8)
        return [*text.split()]
    return [*_split_words(context, text)] if version == 2 else ERROR


def join_arguments(context: Context, items: list[Value], version: int = 2) -> Value:
    words = [item for item in items if isinstance(item, str)]
    if len(words) < len(items) or version not in (1, 2):
        return ERROR
    joined = _join_words(context, words)
    if version == 2:
        return joined
    return " ".join(words) if all(word.split() == [word] for word in words) else ERROR
