"""Where a queue statement's items come from, and how a line divides among its variables."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from kuntur.config.errors import excerpt
from kuntur.config.lines import read_input
from kuntur.submit.description import literal
from kuntur.submit.errors import SubmitError

_UNIT_SEPARATOR = "\x1f"
_BLANKS = " \t\r\n"


def read_lines(source: str, environ: Mapping[str, str], warn: Callable[[str], None]) -> list[str]:
    """Of a file, of standard input ("-"), or of a command's output (the command, then "|")."""
    if not source:
        raise SubmitError("`from` needs a file, a command that ends in |, or lines in parentheses")
    try:
        if source.endswith("|"):
            from kuntur.config.includes import fetch

            text = fetch("", source, environ, warn)
        else:
            text = read_input(source)
    except OSError as error:
        where = "" if source.endswith("|") else "; its path starts from the folder that you submit from"
        raise SubmitError(f"cannot read items from {source}: {error.strerror}{where}") from None
    if "\0" in text:
        raise SubmitError(f"{source} is not plain text: save it as UTF-8 text or CSV")
    return re.split(r"\r\n?|\n", re.sub(r"\\[ \t]*\r?\n[ \t]*", "", text))


def split_rows(lines: Iterable[str], names: Sequence[str], warn: Callable[[str], None]) -> list[list[str]]:
    # A spreadsheet writes an empty row as its separators alone.
    kept = [line.removeprefix("\ufeff") for line in lines if line.strip(",;\ufeff\u00a0" + _BLANKS)]
    rows = [split_row(line, len(names)) for line in kept]
    if rows and len(names) > 1:
        _query_layout(kept, rows, names, warn)
    return rows


def _query_layout(
    lines: list[str], rows: list[list[str]], names: Sequence[str], warn: Callable[[str], None]
) -> None:
    """Speak up where a spreadsheet's file would not be divided as its author sees it."""
    separators = len(names) - 1
    short = next((line for line, row in zip(lines, rows, strict=True) if not row[-1]), None)
    if short is not None and all(line.count(";") >= separators for line in lines):
        raise SubmitError(
            f"the items, such as {excerpt(short)}, seem to be divided by semicolons: "
            "divide them by commas, tabs or spaces"
        )
    if short is not None:
        warn(f"the item {excerpt(short)} has no value for {names[-1]}; a slice such as [1:] skips a title")
    elif all(line.rstrip().endswith(",") for line in lines):
        warn(f"every item ends with a comma, which becomes part of {names[-1]}")
    elif all(line.count(",") == separators for line in lines):
        odd = (
            line for line, row in zip(lines, rows, strict=True) if "," in row[-1] or row[0].startswith('"')
        )
        if line := next(odd, None):
            warn(f"blanks divide {excerpt(line)} too, and quotes stay; for CSV, write `from table(csv) FILE`")


def split_table(
    lines: Iterable[str], names: Sequence[str], has_header: bool
) -> tuple[Sequence[str], list[list[str]]]:
    """Comma-separated values as a spreadsheet writes them. The header names variables that have no names."""
    import csv

    try:
        rows = [[field.strip(_BLANKS) for field in row] for row in csv.reader(lines, skipinitialspace=True)]
    except csv.Error as error:
        raise SubmitError(f"the table is not CSV: {error}") from None
    rows = [row for row in rows if any(row)]
    if has_header and rows:
        header = rows.pop(0)
        names = names or header
    count = len(names) or 1
    return names, [[*(row + [""] * count)[: count - 1], ",".join(row[count - 1 :])] for row in rows]


def split_row(line: str, count: int) -> list[str]:
    """The last variable takes the rest of the line, and those that the line does not reach are empty."""
    line = line.strip(_BLANKS)
    if count == 1:
        return [line]
    if _UNIT_SEPARATOR in line:
        fields = [field.strip(_BLANKS) for field in line.split(_UNIT_SEPARATOR, count - 1)]
    else:
        fields = re.split(r"[ \t]*+,[ \t]*|[ \t]+", line, maxsplit=count - 1)
    return fields + [""] * (count - len(fields))


def matching(patterns: Iterable[str], qualifier: str, warn: Callable[[str], None]) -> list[str]:
    """Each pattern's paths in order of name, each path once, and a folder with a slash after it."""
    import glob

    found: dict[str, None] = {}
    for pattern in patterns:
        paths = glob.glob(pattern.replace("[^", "[!"))
        paths = [os.path.join(path, "") if os.path.isdir(path) else path for path in paths]
        if qualifier in ("files", "dirs"):
            paths = [path for path in paths if path.endswith("/") == (qualifier == "dirs")]
        if not paths:
            warn(f"{excerpt(pattern)} matches nothing" + (f" among {qualifier}" if qualifier else ""))
        found.update(dict.fromkeys(sorted(paths, key=os.fsencode)))
    return [literal(path) for path in found]
