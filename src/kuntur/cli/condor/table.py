"""The table renderer of every condor_* command."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from kuntur.classad import Ad

# Columns are fitted to this many rows, and the rest stream past.
_MEASURED_ROWS_MAX = 2000
_BLANK_CONTROLS = dict.fromkeys((*range(32), *range(127, 160)), " ")


class Cell(NamedTuple):
    """A way to show something of an ad, and the attributes that it needs. None stands for all of them."""

    reads: tuple[str, ...] | None
    text: Callable[[Ad], str]


class Heading(NamedTuple):
    title: str
    width: int = 0
    """The least width. A positive one aligns to the right, any other to the left."""
    after: str = " "


class Column(NamedTuple):
    title: str
    width: int
    cell: Cell
    after: str = " "


def attributes_read(cells: Iterable[Cell]) -> list[str] | None:
    names: dict[str, None] = {}
    for cell in cells:
        if cell.reads is None:
            return None
        names.update(dict.fromkeys(cell.reads))
    return list(names)


def render(
    headings: Sequence[Heading | Column],
    rows: Iterable[Sequence[str]],
    line_width: int | None = None,
) -> Iterator[str]:
    """The line of headings, then a line for each row. A cell is never cut, except by `line_width`."""
    rows = map(_on_one_line, rows)
    measured = [[heading.title for heading in headings], *islice(rows, _MEASURED_ROWS_MAX)]
    template = ""
    for at, heading in enumerate(headings):
        width = max(abs(heading.width), *(len(row[at]) for row in measured))
        template += f"%{width if heading.width > 0 else -width}s"
        template += heading.after.replace("%", "%%") * (at + 1 < len(headings))
    for row in chain(measured, rows):
        yield (template % tuple(row))[:line_width].rstrip() + "\n"


def render_ads(columns: Sequence[Column], ads: Iterable[Ad], line_width: int | None = None) -> Iterator[str]:
    texts = [column.cell.text for column in columns]
    return render(columns, ([text(ad) for text in texts] for ad in ads), line_width)


def render_csv(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    import csv
    from types import SimpleNamespace

    line_of = csv.writer(SimpleNamespace(write=str), lineterminator="\r\n").writerow
    for row in rows:
        yield line_of(map(_defused, row)).removesuffix("\r\n") + "\n"


def _defused(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _on_one_line(row: Sequence[str]) -> Sequence[str]:
    """Another user's arguments must not break the table or steer the terminal."""
    return row if "".join(row).isprintable() else [cell.translate(_BLANK_CONTROLS) for cell in row]
