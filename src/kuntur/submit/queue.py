"""The queue statement: how many jobs, and the variables that tell them apart."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kuntur.config import ConfigError, Line, Origin, Statement
from kuntur.config.errors import excerpt
from kuntur.submit import items, kinds
from kuntur.submit.description import Description, macro_name
from kuntur.submit.errors import SubmitError

JOBS_MAX = 2**31 - 1
_ITEM = ("Item",)
_QUALIFIERS = {"matching": r"(?i)(files|dirs|any)(\s+|(?=\())", "from": r"(?i)(table(?:\(csv\))?)\s+"}
_VARIABLE = r"\+?[A-Za-z_][A-Za-z0-9_.]*"
_SLICE = r"\[\s*(-?[0-9]{1,18})?\s*(?:(:)\s*(-?[0-9]{1,18})?\s*(?::\s*(-?[0-9]{1,18})?\s*)?)?\](?=[\s(]|$)\s*"


class Queue(NamedTuple):
    origin: Origin
    steps: int = 1
    """Jobs for each row."""
    names: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ((),)
    """Each has a value, as macro text, for every name."""
    indexes: range = range(1)
    """Where each row stood before slicing: $(ItemIndex)."""

    @property
    def jobs(self) -> int:
        return self.steps * len(self.rows)

    @classmethod
    def of_items(
        cls,
        origin: Origin,
        steps: int,
        data: Iterable[str | Mapping[str, str]],
        names: Sequence[str] = _ITEM,
    ) -> "Queue":
        """From a program's data: lines to divide among `names`, or mappings, whose keys may differ."""
        entries = [
            dict(zip(names, items.split_row(entry, len(names)), strict=True))
            if isinstance(entry, str)
            else entry
            for entry in data
        ]
        spellings = {key.lower(): key for entry in entries for key in entry}
        lowered = ({key.lower(): value for key, value in entry.items()} for entry in entries)
        rows = [[entry.get(key, "") for key in spellings] for entry in lowered]
        return _checked(cls(origin, steps, _variables(spellings.values()), rows, range(len(rows))))


def parse_queue(statement: Statement, description: Description, warn: Callable[[str, Origin], None]) -> Queue:
    """Also reads the statement's items, whether they follow it or lie in a file, a command or a folder."""
    try:
        text = description.expand(_without_comment(statement.text)).strip()
        return _checked(_parse(text, statement, description, lambda message: warn(message, statement.origin)))
    except ConfigError as error:
        error.locate(statement.origin)
        raise


def variables_of(text: str, description: Description) -> Sequence[str]:
    """A statement's variables, for a caller that has items of its own."""
    text = description.expand(_without_comment(text)).strip()
    keyword = _keyword(text)
    _, names = _split_head(text[: keyword.start()] if keyword else text)
    return names or _ITEM


def _without_comment(text: str) -> str:
    """Among items, # may start a word, as in a colour. Elsewhere it always starts a comment."""
    before, _, _ = text.partition("#")
    if not _keyword(before) or before.rstrip().endswith(")"):
        return before
    comment = re.search(r"\s#(\s|$)", text)
    return text[: comment.start()] if comment and not text.endswith(")") else text


def _keyword(text: str) -> re.Match[str] | None:
    return re.search(r"(?i)(?:^|(?<=[\s)]))(in|from|matching)(?=[\s(\[]|$)", text)


def _parse(text: str, statement: Statement, description: Description, warn: Callable[[str], None]) -> Queue:
    keyword = _keyword(text)
    if not keyword:
        return Queue(statement.origin, _steps(text))
    steps, names = _split_head(text[: keyword.start()])
    form = keyword[1].lower()
    qualifier, selection, source = _split_tail(text[keyword.end() :].strip(), form)
    listed = _listed(source, statement.following)
    if form == "from":
        lines = items.read_lines(source, description.environ, warn) if listed is None else listed
        if qualifier:
            header, rows = items.split_table(lines, names, has_header="csv" not in qualifier)
            names = _variables(header)
        else:
            rows = items.split_rows(lines, names or _ITEM, warn)
    else:
        found = [word for line in ([source] if listed is None else listed) for word in kinds.words(line)]
        if form == "matching":
            found = items.matching(map(description.expand, found), qualifier, warn)
        rows = [items.split_row(word, len(names or _ITEM)) for word in found]
    return Queue(statement.origin, steps, names or _ITEM, rows[selection], range(len(rows))[selection])


def _steps(text: str) -> int:
    try:
        return kinds.count(text) if text else 1
    except ValueError:
        raise SubmitError(
            f"{excerpt(text)} is not a number of jobs: write `queue N`, `queue NAME in (ITEMS)`, "
            "`queue NAMES from FILE` or `queue NAME matching PATTERN`"
        ) from None


def _split_head(head: str) -> tuple[int, list[str]]:
    """`2 * 3 a, b` is a count and then variables."""
    found = list(re.finditer(r"[^\s,]+", head))
    names: list[str] = []
    while found and re.fullmatch(_VARIABLE, found[-1][0]):
        names.append(found.pop()[0])
    return _steps(head[: found[-1].end()] if found else ""), _variables(reversed(names))


def _variables(names: Iterable[str]) -> list[str]:
    variables: dict[str, str] = {}
    for name in names:
        if not re.fullmatch(_VARIABLE, name):
            raise SubmitError(f"{excerpt(name)} cannot name a variable: use letters, digits and '_'")
        if macro_name(name).lower() in variables:
            raise SubmitError(f"the variable {name} is listed twice")
        variables[macro_name(name).lower()] = macro_name(name)
    return list(variables.values())


def _split_tail(tail: str, form: str) -> tuple[str, slice, str]:
    """`files [1:] *.dat` is a qualifier, a slice and the source of the items."""
    qualifier, selection = "", slice(None)
    for _ in range(2):
        if form in _QUALIFIERS and (word := re.match(_QUALIFIERS[form], tail)):
            qualifier, tail = word[1].lower(), tail[word.end() :]
        elif found := re.match(_SLICE, tail):
            start, stop, step = (int(part) if part else None for part in found.group(1, 3, 4))
            if step is not None and step < 1:
                raise SubmitError("a slice's step must be 1 or more")
            selection, tail = slice(start, stop, step), tail[found.end() :]
    if tail.startswith("[") and form != "matching":
        raise SubmitError(f"{excerpt(tail)} does not start with a slice of the form [START:STOP:STEP]")
    return qualifier, selection, tail


def _listed(source: str, following: Iterator[Line]) -> list[str] | None:
    """The lines between parentheses, or None if there are none."""
    if not source.startswith("("):
        return None
    if source.endswith(")"):
        return [source[1:-1]]
    lines = [source[1:]]
    for text, _ in following:
        if text.startswith(")"):
            return lines
        lines.append(text)
    raise SubmitError("this list of items has no end: close it with ')' on a line of its own")


def _checked(queue: Queue) -> Queue:
    if not 0 <= queue.jobs <= JOBS_MAX:
        raise SubmitError(f"a cluster holds from 0 to {JOBS_MAX:,} jobs, not {queue.jobs:,}", queue.origin)
    return queue
