"""A job set's description: a name, a table, and jobs that are each queued once for every row."""

import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from kuntur.config import ConfigError, Origin, read_text
from kuntur.config.errors import excerpt
from kuntur.submit import Queue, Submission, items

_NAME = re.compile(r"(?i)name\s*=\s*(.+)")
_TABLE = re.compile(r"(?i)iterator\s*=\s*table\s+(\w+(?:\s*,\s*\w+)*)(?:\s+|(?=\{))(.+)", re.ASCII)
_JOB = re.compile(r"(?i)job\b\s*(\w+\s*=\s*\w+(?:\s*,\s*\w+\s*=\s*\w+)*)?\s*(.+)", re.ASCII)
_FORMS = "`name = NAME`, `iterator = table VARIABLES FILE|{` or `job [X=VARIABLE,...] FILE|{`"


class Member(NamedTuple):
    origin: Origin
    text: str
    source: str
    renamed: dict[str, str]
    """The table's variables, by the names that this job gives them."""


class JobSet(NamedTuple):
    name: str
    table: Queue
    members: list[Member]

    def queue(self, member: Member, submission: Submission) -> None:
        """The member's own queue statements are passed over."""
        for statement in submission.reader.queue_statements(member.text, member.source):
            if statement.text.rstrip().endswith("("):
                next((line for line in statement.following if line.text.startswith(")")), None)
        known = [name.lower() for name in self.table.names]
        for own, variable in member.renamed.items():
            if variable.lower() not in known:
                raise ConfigError(f"the table has no variable {variable}", member.origin)
            if own.lower() != variable.lower():
                submission.reader.assign(own, f"$({variable})", member.origin)
        submission.description.used.update(known)  # each job may take just some
        submission.queue(self.table)


def read_job_set(path: str) -> JobSet:
    name, table, members = "", None, []
    lines = enumerate(read_text(path).split("\n"), 1)
    for number, line in lines:
        origin, line = Origin(path, number), line.strip()
        if (found := _NAME.fullmatch(line)) and not name:
            name = found[1].strip('"')
        elif (found := _TABLE.fullmatch(line)) and table is None:
            table = _table(re.findall(r"\w+", found[1]), _content(found[2], lines, origin), origin)
        elif found := _JOB.fullmatch(line):
            text, is_inline = _content(found[2], lines, origin), found[2] == "{"
            renamed = dict(re.findall(r"(\w+)\s*=\s*(\w+)", found[1] or ""))
            # Blank lines in front make the lines of its errors those of this file.
            members.append(
                Member(origin, "\n" * number * is_inline + text, path if is_inline else found[2], renamed)
            )
        elif _NAME.fullmatch(line) or _TABLE.fullmatch(line):
            raise ConfigError("a job set has one name and one iterator", origin)
        elif line and not line.startswith("#"):
            raise ConfigError(f"{excerpt(line)} is not {_FORMS}", origin)
    if not name or table is None or not members:
        missing = "name" if not name else "iterator" if table is None else "job"
        raise ConfigError(f"this job set has no {missing}: its lines are {_FORMS}", Origin(path))
    return JobSet(name, table, members)


def _content(where: str, lines: Iterator[tuple[int, str]], origin: Origin) -> str:
    if where != "{":
        try:
            return read_text(where)
        except OSError as error:
            raise ConfigError(f"cannot read {where}: {error.strerror}", origin) from None
    block: list[str] = []
    for _, line in lines:
        if line.strip() == "}":
            return "\n".join(block)
        block.append(line)
    raise ConfigError("this { has no end: close it with } on a line of its own", origin)


def _table(names: list[str], text: str, origin: Origin) -> Queue:
    lines = [line for line in map(str.strip, text.split("\n")) if not line.startswith("#")]
    try:
        rows = items.split_rows(
            lines, names, lambda warning: print(f"WARNING: {origin}: {warning}", file=sys.stderr)
        )
    except ConfigError as error:
        error.locate(origin)
        raise
    if not rows:
        raise ConfigError("the table has no rows", origin)
    return Queue(origin, 1, names, rows, range(len(rows)))
