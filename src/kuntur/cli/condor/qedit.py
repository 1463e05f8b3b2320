"""condor_qedit: changing the attributes of jobs in the queue."""

import re

from kuntur.classad import Ad, ParseError, parse_stored, quote
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import (
    ACCESS_POINT_OPTIONS,
    CONSTRAINT,
    access_point,
    ads_in_file,
    all_of,
    constraint_of,
    selection_of,
)
from kuntur.client import Selection
from kuntur.config import load
from kuntur.model.errors import KunturError
from kuntur.model.ids import parse_selector

OPTIONS = (
    CONSTRAINT,
    Option("j|obids", "ID,ID,...", "these clusters and jobs"),
    Option("o|wner", "OWNER", "only this user's jobs"),
    Option("e|dits", "FILE", "also set the attributes of the ad in this file", suffix="FORM"),
    Option("dry|-run", "", "only count the jobs that would change"),
    *ACCESS_POINT_OPTIONS,
    *unsupported("f|orward"),
)


@command(
    "condor_qedit", "{CLUSTER... | CLUSTER.PROC... | OWNER} {NAME VALUE | NAME=VALUE}... [options]", OPTIONS
)
def main(arguments: Arguments) -> int:
    selection, words = _selection(arguments)
    changes = _changes(words)
    if file := arguments.last("edits"):
        for ad in ads_in_file(file.values[0], file.suffix):
            changes.update(ad)
    if not changes:
        raise UsageError("name at least one attribute and its value")
    queue = access_point(load(), arguments)
    if "dry-run" in arguments:
        count = sum(sum(group.counts.values()) for group in queue.summarize(selection))
    else:
        count = queue.edit(selection, changes)
    if not count:
        raise KunturError("no job matches, so no attribute was set")
    for name in changes:
        print(f'{"Can " * ("dry-run" in arguments)}Set attribute "{name}" for {count} matching jobs.')
    return 0


def _selection(arguments: Arguments) -> tuple[Selection, list[str]]:
    """The jobs, which must meet every kind of restriction, and the words that remain."""
    words, owners = arguments.positionals, arguments.values("owner")
    ids = [word for text in arguments.values("jobids") for word in re.findall(r"[^,\s]+", text)]
    if wrong := [word for word in ids if parse_selector(word) is None]:
        raise UsageError(f"{wrong[0]!r} is not the id of a job or a cluster")
    leading = next((at for at, word in enumerate(words) if parse_selector(word) is None), len(words))
    ids, words = ids + words[:leading], words[leading:]
    constraint = constraint_of(arguments)
    if not (ids or owners or constraint):
        if not words or "=" in words[0]:
            raise UsageError("You did not specify any jobs; -help says how")
        return Selection(owners=words[:1]), words[1:]
    owned = " || ".join(f"{'User' if '@' in owner else 'Owner'} == {quote(owner)}" for owner in owners)
    return selection_of(ids, all_of(constraint, owned)), words


def _changes(words: list[str]) -> Ad:
    changes = Ad()
    remaining = iter(words)
    for word in remaining:
        name, equals, text = map(str.strip, word.partition("="))
        if not (name.isascii() and name.isidentifier()):
            raise UsageError(f"{name!r} is not the name of an attribute")
        text = text if equals else next(remaining, "")
        if not text:
            raise UsageError(f"the attribute {name} needs a value")
        try:
            changes[name] = parse_stored(text, old=True)
        except ParseError as error:
            raise UsageError(f"illegal value for {name}: {error}; no attribute was set") from None
    return changes
