"""Filling in $$(Name), $$(Name:default) and $$([expression]) from the slot that a job has matched."""

import re
from collections.abc import Iterable

from kuntur.ap.core.job import Job
from kuntur.classad import ERROR, UNDEFINED, Ad, Context, ParseError, Stored, Value, parse, unparse

_REFERENCE = re.compile(r"\$\$\((?:\[(.*?)\]|([\w.]+)(?::([^)]*))?)\)", re.DOTALL)


def expand(job: Job, slot: Ad, context: Context) -> tuple[dict[str, str], dict[str, Stored]]:
    """The attributes that change, and the MATCH_ attributes that record how. Raises ValueError."""
    memo = job.cluster.memo
    if "unexpanded" not in memo:
        memo["unexpanded"] = _unexpanded((name.lower(), value) for name, value in job.cluster.ad.items())
    expanded: dict[str, str] = {}
    record: dict[str, Stored] = {}

    def fill(match: re.Match[str]) -> str:
        expression, name, default = match.groups()
        if name and name.upper() == "DOLLARDOLLAR":
            return "$$"
        try:
            value = (
                slot.evaluate(name, job, context)
                if name
                else parse(expression, old=True).evaluate(job, slot, context)
            )
        except ParseError as error:
            raise ValueError(f"Cannot expand {match[0]}: {error}") from None
        if value is UNDEFINED and default is not None:
            value = default
        if value is UNDEFINED or value is ERROR:
            raise ValueError(f"Cannot expand {match[0]}: it is {unparse(value)} on {slot.text('Name')}")
        if name:
            record[f"MATCH_{name}"] = _as_text(value)
        return _as_text(value)

    for key in dict.fromkeys([*memo["unexpanded"], *_unexpanded(job.own.items())]):
        if isinstance(text := job.lookup(key), str) and (filled := _REFERENCE.sub(fill, text)) != text:
            expanded[job.spelling(key)] = record[f"MATCH_EXP_{job.spelling(key)}"] = filled
    return expanded, record


def _unexpanded(items: Iterable[tuple[str, Stored | None]]) -> list[str]:
    # A reason may quote a $$() that failed, and what was filled in once is not filled in again.
    return [
        key
        for key, value in items
        if type(value) is str
        and "$$(" in value
        and not key.endswith("reason")
        and not key.startswith("match_")
    ]


def _as_text(value: Value) -> str:
    return value if isinstance(value, str) else unparse(value, old=True)
