"""A command's own table, as -print-format, -aaf and -wide change it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from kuntur.classad import Ad, Expr, Value
from kuntur.cli.condor import cells
from kuntur.cli.condor.options import Arguments
from kuntur.cli.condor.output import appended_columns, line_width
from kuntur.cli.condor.table import Column, attributes_read, render_ads


class SortKey(NamedTuple):
    expr: Expr
    descending: bool = False


class Layout(NamedTuple):
    columns: Sequence[Column]
    title: bool = True
    headings: bool = True
    summary: bool = True
    constraint: str | None = None
    order: Sequence[SortKey] = ()
    line_width: int | None = None

    def projection(self, *more: str) -> list[str] | None:
        keys = (cells.evaluated(key.expr) for key in self.order)
        names = attributes_read((*(column.cell for column in self.columns), *keys))
        return None if names is None else [*names, *more]

    def lines(self, ads: Iterable[Ad]) -> Iterator[str]:
        if not self.columns:
            deque(ads, maxlen=0)  # they are counted as they pass
            return iter(())
        lines = render_ads(self.columns, in_order(ads, self.order), self.line_width)
        return lines if self.headings else islice(lines, 1, None)


def layout_of(arguments: Arguments, standard: Layout) -> Layout:
    layout = standard
    if path := arguments.value("print-format"):
        from kuntur.cli.condor.print_format import read_print_format

        layout = read_print_format(path, standard)
    return layout._replace(
        columns=[*layout.columns, *appended_columns(arguments)], line_width=line_width(arguments)
    )


def in_order(ads: Iterable[Ad], order: Sequence[SortKey]) -> Iterable[Ad]:
    for key in reversed(order):
        ranked = [(_rank(key.expr.evaluate(ad)), ad) for ad in ads]
        ranked.sort(key=lambda pair: pair[0], reverse=key.descending)
        ads = [ad for _, ad in ranked]
    return ads


def _rank(value: Value) -> tuple[int, float, str]:
    """Numbers come first, then strings in any case, then all else."""
    if (number := cells.number_of(value)) is not None:
        return 0, number, ""
    return 1 if isinstance(value, str) else 2, 0, cells.plain(value).lower()
