"""Where a queue statement's items come from, and how a line divides among its variables."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence

from kuntur.config import read_text
from kuntur.config.errors import excerpt
from kuntur.submit.description import literal
from kuntur.submit.errors import SubmitError

_UNIT_SEPARATOR = "\x1f"
_BLANKS = " \t\r\n"


def read_lines(source: str, environ: Mapping[str, str]) -> list[str]:
    """Of a file, of standard input ("-"), or of a command's output (the command, then "|")."""
    if not source:
        raise SubmitError("`from` needs a file, a command that ends in |, or lines in parentheses")
    try:
        if source.endswith("|"):
            text = _output_of(source, environ)
        else:
            text = sys.stdin.read() if source == "-" else read_text(source)
    except OSError as error:
        where = "" if source.endswith("|") else "; its path starts from the folder that you submit from"
        raise SubmitError(f"cannot read items from {source}: {error.strerror}{where}") from None
    if "\0" in text:
        raise SubmitError(f"{source} is not plain text: save it as UTF-8 text or CSV")
    return re.split(r"\r\n?|\n", text)


def _output_of(command: str, environ: Mapping[str, str]) -> str:
    from kuntur.config.includes import fetch

    def refuse(failure: str) -> None:
        raise SubmitError(f"{failure}, so its list of items may be incomplete")

    return fetch("", command, environ, refuse)


def split_rows(lines: Iterable[str], names: Sequence[str], warn: Callable[[str], None]) -> list[list[str]]:
    # A spreadsheet writes an empty row as its separators alone.
    kept = [line.removeprefix("\ufeff") for line in lines if line.strip(",;\ufeff\u00a0" + _BLANKS)]
    rows = [split_row(line, len(names)) for line in kept]
    if rows and len(names) > 1:
        if all(line.count(";") >= len(names) - 1 > line.count(",") for line in kept) and all(
            ";" in row[0] or not row[-1] for row in rows
        ):
            raise SubmitError(
                f"the items, such as {excerpt(kept[0])}, seem to be divided by semicolons: "
                "divide them by commas, tabs or spaces"
            )
        if not any(row[-1] for row in rows):
            warn(f"no row of items has a value for {names[-1]}")
    return rows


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
        paths = [os.path.join(path, "") if os.path.isdir(path) else path for path in glob.glob(pattern)]
        if qualifier in ("files", "dirs"):
            paths = [path for path in paths if path.endswith("/") == (qualifier == "dirs")]
        if not paths:
            warn(f"{excerpt(pattern)} matches nothing" + (f" among {qualifier}" if qualifier else ""))
        found.update(dict.fromkeys(sorted(paths, key=os.fsencode)))
    return [literal(path) for path in found]
