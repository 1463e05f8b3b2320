"""An administrator's /regular expression/, and the \\1 in what it turns a match into."""

import re
from collections.abc import Sequence

from kuntur.classad import Context
from kuntur.classad.context import CallFailed, OutOfSteps
from kuntur.classad.values import decode, encode
from kuntur.config import ConfigError
from kuntur.config.errors import excerpt

# Its groups are the expression and its options.
SLASHED = r"/((?>(?:[^\\/]|\\.)*))/([a-zA-Z]*)"


def search(pattern: str, options: str, subject: str) -> list[str] | None:
    """The match and its groups. The subject may be a user's, so the work has ClassAds' bound."""
    from kuntur.classad.functions.pattern import Pattern

    try:
        match = Pattern(Context(0), pattern, options).search(encode(subject))
    except CallFailed:
        raise ConfigError(f"{excerpt(pattern)} is not a regular expression") from None
    except OutOfSteps:
        raise ConfigError(f"matching {excerpt(pattern)} against {excerpt(subject)} takes too long") from None
    return None if match is None else [decode(group or b"") for group in (match[0], *match.groups())]


def substitute(template: str, groups: Sequence[str]) -> str:
    if "\\" not in template:
        return template
    return re.sub(
        r"\\([0-9])", lambda it: groups[int(it[1])] if int(it[1]) < len(groups) else it[0], template
    )
