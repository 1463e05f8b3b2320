"""The table of resources that ends a terminated or an evicted event."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from kuntur.classad import parse_stored
from kuntur.eventlog.event import Field
from kuntur.eventlog.parts import as_text, take_lines

_TITLE = "Partitionable Resources"
_HEADINGS = ("Usage", "Request", "Allocated", "Assigned")
_UNITS = {
    "Memory": " (MB)",
    "Disk": " (KB)",
    "Gpus": " (Average)",
    "GpusMemory": " (MB)",
    "TimeExecute": " (s)",
    "TimeSlotBusy": " (s)",
}


def _column_fields(resource: str) -> tuple[str, str, str, str]:
    return f"{resource}Usage", f"Request{resource}", resource, f"Assigned{resource}"


def _resource_of(name: str) -> str:
    return name.removeprefix("Request").removeprefix("Assigned").removesuffix("Usage")


class _Shape(NamedTuple):
    """What is the same in every table made from the same fields."""

    cells: tuple[str, ...]  # the names of the fields, row by row
    rows: tuple[tuple[str, tuple[bool, ...]], ...]  # each row's label, and which columns it fills


class ResourceTable:
    """One row for each resource X, made of the fields XUsage, RequestX, X and AssignedX.

    Any field that is not among `others` belongs to the table.
    """

    def __init__(self, others: frozenset[str]) -> None:
        self._others = others

    def write(self, fields: Mapping[str, Field]) -> str:
        shape = _shape(tuple(fields), self._others)
        if not shape.cells:
            return ""
        cells = tuple([_cell(fields[name]) for name in shape.cells])
        return _template(shape, max(8, *map(len, cells))) % cells

    def read(self, text: str, at: int, fields: dict[str, Field]) -> int:
        table = take_lines(rf"\t{_TITLE} *:.*\n(?:\t   \S.*:.*\n)*", text, at)
        if not table:
            return at
        heading, *rows = (line.partition(":") for line in table[:-1].split("\n"))
        # Cells end where their headings end, but for the last, which takes the rest of the line.
        ends = [word.end() for word in re.finditer(r"\S+", heading[2])][:3]
        for label, _, cells in rows:
            names = _column_fields(label.strip().partition(" ")[0])
            for name, start, end in zip(names, [0, *ends], [*ends, None], strict=False):
                if cell := cells[start:end].strip():
                    with suppress(ValueError):
                        fields[name] = parse_stored(cell, old=True)
        return at + len(table)


def _cell(value: Field) -> str:
    return f"{value:.2f}".removesuffix(".00") if type(value) is float else as_text(value)


@lru_cache(maxsize=256)
def _shape(names: tuple[str, ...], others: frozenset[str]) -> _Shape:
    own = {name for name in names if name not in others and name.isidentifier()}
    resources = sorted({_resource_of(name) for name in own} - {""}, key=str.lower)
    return _Shape(
        cells=tuple(name for resource in resources for name in _column_fields(resource) if name in own),
        rows=tuple(
            (resource + _UNITS.get(resource, ""), tuple(name in own for name in _column_fields(resource)))
            for resource in resources
        ),
    )


@lru_cache(maxsize=256)
def _template(shape: _Shape, width: int) -> str:
    """Readers find the columns by the headings, so all rows and the heading share their widths."""
    widths = (width, width, max(width, 9), 0)
    label_width = max(len(_TITLE) - 3, *(len(label) for label, _ in shape.rows))
    headings = _HEADINGS if any(filled[3] for _, filled in shape.rows) else (*_HEADINGS[:3], "")
    lines = [f"\t{_TITLE:<{label_width + 3}} : " + " ".join(map(str.rjust, headings, widths))]
    for label, filled in shape.rows:
        cells = (f"%{size}s" if used else " " * size for used, size in zip(filled, widths, strict=True))
        lines.append(f"\t   {label:<{label_width}} : " + " ".join(cells))
    return "\n".join(lines) + "\n"
