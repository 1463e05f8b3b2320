"""The output options that condor_q, condor_status and condor_history share."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from kuntur.classad import Ad, Expr, Value
from kuntur.cli.condor import cells
from kuntur.cli.condor.options import Arguments, Given, Option, UsageError
from kuntur.cli.condor.selecting import Source
from kuntur.cli.condor.table import Cell, Column, attributes_read, render_ads

OUTPUT_OPTIONS = (
    Option(
        "au|toformat af",
        "EXPR...",
        "print these values. j: with the job id, l: labels, h: headings, V: quoted, r: unevaluated, "
        "T: as durations, Y: as dates; apart by commas, t: tabs, n: lines; g: a line between ads",
        suffix="jlhVrTY,tng",
    ),
    Option("aaf", "EXPR...", "add these values to the table", suffix="VrTY"),
    Option(
        "f|ormat", "FORMAT EXPR", "print a value as printf does; also %v, %V (quoted) and %r (unevaluated)"
    ),
    Option("pr|int-format", "FILE", "take the table's columns from a print format file"),
    Option("l|ong", "", "print whole ads", suffix="long|new|json|jsonl|xml"),
    Option("js|on", "", "print whole ads as JSON"),
    Option("jsonl", "", "print whole ads as JSON, one on a line"),
    Option("x|ml", "", "print whole ads as XML"),
    Option("at|tributes", "A,B,...", "print only these attributes of whole ads"),
    Option(
        "w|ide", "", "do not cut the table to the terminal's width, or cut it to this one", suffix="WIDTH"
    ),
    Option("exp|ert", "", "keep error messages short, as they always are"),
)

Listing = Callable[[Source], Iterator[str]]


def listing_of(arguments: Arguments, *, jobs: bool = True, empty_json: str = "") -> Listing | None:
    """What turns ads into the output that was asked for, or None if that is the command's own table."""
    fields = [given for given in arguments if given.name in ("autoformat", "format")]
    if form := whole_ad_form(arguments):
        names = [name for text in arguments.values("attributes") for name in re.findall(r"[^,\s]+", text)]
        if fields:
            names += ["ClusterId", "ProcId"] * jobs
            names += attributes_read(column.cell for given in fields for column in _columns(given)) or ()
        return partial(_whole_ads, form, names or None, empty_json)
    if not fields:
        if "attributes" in arguments:
            raise UsageError("-attributes goes with -long, -json or -xml")
        return None
    letters = "".join(given.suffix for given in fields)
    if unknown := set(letters) - set("jlhVrTY,tng"):
        raise UsageError(f"-autoformat has no letter {min(unknown)!r}; its letters are jlhVrTY,tng")
    if not jobs:
        letters = letters.replace("j", "")
    return partial(_fields, fields, [column for given in fields for column in _columns(given)], letters)


def whole_ad_form(arguments: Arguments) -> str | None:
    given = arguments.last("long", "json", "jsonl", "xml")
    if given is None:
        return None
    if given.suffix not in ("", "long", "new", "json", "jsonl", "xml"):
        raise UsageError(f"-long has no form {given.suffix!r}; use long, new, json, jsonl or xml")
    return given.suffix or given.name


def appended_columns(arguments: Arguments) -> list[Column]:
    return [column for given in arguments if given.name == "aaf" for column in _columns(given)]


def line_width(arguments: Arguments) -> int | None:
    wide = arguments.last("wide")
    if wide is None:
        return os.get_terminal_size().columns or None if sys.stdout.isatty() else None
    if not re.fullmatch(r"[0-9]{0,6}", wide.suffix):
        raise UsageError(f"-wide needs a number of columns, not {wide.suffix!r}")
    return int(wide.suffix or 0) or None


def _columns(given: Given) -> list[Column]:
    if given.name == "format":
        from kuntur.cli.condor.printf import printf

        form, text = given.values
        return [Column(text, 0, printf(form, cells.expression(text)))]
    return [Column(text, 0, _cell(cells.expression(text), given.suffix)) for text in given.values]


def _cell(expr: Expr, letters: str) -> Cell:
    if "r" in letters:
        return cells.unevaluated(expr)
    if "T" in letters or "Y" in letters:
        return cells.evaluated(expr, partial(_as_time, cells.duration if "T" in letters else cells.date))
    return cells.evaluated(expr, cells.quoted if "V" in letters else cells.plain)


def _as_time(show: Callable[[float], str], value: Value) -> str:
    number = cells.number_of(value)
    return cells.plain(value) if number is None else show(number)


def _fields(fields: Sequence[Given], columns: list[Column], letters: str, source: Source) -> Iterator[str]:
    automatic = any(given.name == "autoformat" for given in fields)
    between = "," if "," in letters else "\n" if "n" in letters else ""
    between += "\t" if "t" in letters else " " * (automatic and "g" not in letters)
    if "j" in letters:
        from kuntur.cli.condor.job_tables import ID, JOB_ID

        columns = [ID if "h" in letters else Column("ID", 0, JOB_ID), *columns]
    projection = attributes_read(column.cell for column in columns)
    if "h" in letters:
        return render_ads([column._replace(after=between) for column in columns], source.ads(projection))
    labels = [f"{column.title.replace('%', '%%')} = " * ("l" in letters) for column in columns]
    template = "\n" * ("g" in letters) + between.join(label + "%s" for label in labels) + "\n" * automatic
    if set(letters) & set("VrTY") or any(given.name == "format" for given in fields):
        return (template % tuple(column.cell.text(ad) for column in columns) for ad in source.ads(projection))
    # Plain values are the usual case, and the role can work those out without sending ads.
    expressions = [str(cells.expression(text)) for given in fields for text in given.values]
    if "j" in letters:
        template, expressions = template.replace("%s", "%s.%s", 1), ["ClusterId", "ProcId", *expressions]
    return _plain_rows(template, source.rows(expressions))


def _plain_rows(template: str, rows: Iterator[Sequence[Value | Expr]]) -> Iterator[str]:
    printed_as_is = {str, int}
    for row in rows:
        yield template % tuple(row if printed_as_is.issuperset(map(type, row)) else map(cells.plain, row))


def _whole_ads(form: str, names: list[str] | None, empty_json: str, source: Source) -> Iterator[str]:
    from kuntur.classad import formats

    ads = source.ads(names)
    if names is not None:
        wanted = {name.lower() for name in names}
        ads = (Ad(item for item in ad.items() if item[0].lower() in wanted) for ad in ads)
    if form == "long":
        yield from (formats.to_long(ad) + "\n" for ad in ads)
    elif form == "xml":
        yield formats.XML_HEADER
        yield from map(formats.to_xml, ads)
        yield formats.XML_FOOTER
    elif form == "jsonl":
        yield from (re.sub(r"\n *", "", formats.to_json(ad)) + "\n" for ad in ads)
    elif form == "json":
        yield from _bracketed("[]", map(formats.to_json, ads), empty_json)
    else:
        yield from _bracketed("{}", map(formats.to_new, ads), "")


def _bracketed(brackets: str, texts: Iterator[str], empty: str) -> Iterator[str]:
    before = brackets[0]
    for text in texts:
        yield f"{before}\n{text.rstrip()}\n"
        before = ","
    yield brackets[1] + "\n" if before == "," else empty
