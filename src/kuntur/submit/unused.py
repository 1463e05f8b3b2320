"""Lines that did nothing, which are usually slips of the keyboard."""

from collections.abc import Mapping

from kuntur.config import Origin
from kuntur.config.errors import excerpt
from kuntur.model.spelling import closest
from kuntur.submit.commands import BY_NAME, BY_SPELLING
from kuntur.submit.description import Description
from kuntur.submit.rules.resources import SLIPS

SHOWN_MAX = 20
# DAGMan defines the first four for every node, and workflow tools send machine_count in any universe.
_OFTEN_UNUSED = ("job", "retry", "dag_status", "failed_count", "machine_count")


def unused_lines(description: Description, variables: Mapping[str, tuple[str, Origin]]) -> list[str]:
    """`variables` are those of the queue statements, by lower-case name."""
    unused = [
        (key, name, origin)
        for key, (name, origin) in {**description.definitions, **variables}.items()
        if key not in description.used and "." not in key and key not in _OFTEN_UNUSED
    ]
    warnings = []
    for key, name, origin in unused[:SHOWN_MAX]:
        if key in variables:
            what = f"the queue variable '{name}'"
        else:
            what = "the line " + excerpt(f"{name} = {description.values[key]}")
        warnings.append(f"{origin}: {what} was unused. {_advice(key, description)}")
    return warnings


def _advice(key: str, description: Description) -> str:
    if key in BY_SPELLING:
        return "That command does not apply to these jobs, or comes after the last queue statement."
    if key in SLIPS:
        return f"Did you mean {SLIPS[key]}?"
    wanted = [read for read in description.used if description.lookup(read) is None]
    commands = [name for name in BY_NAME if "<" not in name]
    near = closest(key, [*commands, *map(str.lower, description.site.extended_commands), *wanted])
    return f"Did you mean {near}?" if near else "Is it a typo?"
