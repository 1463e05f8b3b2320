#!/usr/bin/env python3
"""Put what compare.py measured into docs/performance.md, and draw its chart.

publish.py bench.json
"""

import json
import math
import re
import sys
from html import escape
from pathlib import Path

from results import Results, Row, rows, table, times

DOCS = Path(__file__).resolve().parent.parent / "docs"
BEGIN, END = "<!-- benchmarks/publish.py writes from here -->", "<!-- to here -->"
WIDTH, LEFT, RIGHT, TOP, ROW = 860, 330, 80, 62, 24
INK, GRID, BETTER, WORSE = "#1f2328", "#d8dee4", "#2f6fb3", "#d9822b"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" fill="{INK}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(all_rows: list[Row]) -> str:
    """Bars that start from a tie, on a logarithmic axis, each with a tick at its target."""
    bars = [(row.target, row.advantage) for row in all_rows if row.advantage]
    ratios = [1, *(ratio for target, advantage in bars for ratio in (advantage, target.times or 1))]
    low, high = math.floor(math.log10(min(ratios))), math.floor(math.log10(max(ratios))) + 1
    bottom = TOP + ROW * len(bars)

    def x_of(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log10(ratio) - low) / (high - low)

    title = "How many times better Kuntur is than tuned HTCondor or the peer named. Ticks mark the targets."
    shapes = [box(0, 0, WIDTH, bottom + 12, "white"), text(12, 22, title)]
    for ratio in (10**power for power in range(low, high + 1)):
        shapes.append(box(x_of(ratio), TOP - 6, 1, bottom - TOP + 6, INK if ratio == 1 else GRID))
        shapes.append(text(x_of(ratio), TOP - 12, times(ratio), "middle"))
    for y, (target, advantage) in zip(range(TOP, bottom, ROW), bars, strict=True):
        start, end = sorted((x_of(1), x_of(advantage)))
        name = target.title.partition(" (")[0] + ("" if target.peer == "HTCondor" else f": {target.peer}")
        shapes.append(text(LEFT - 20, y + 16, name, "end"))
        shapes.append(box(start, y + 5, end - start, ROW - 10, BETTER if advantage >= 1 else WORSE))
        if target.times:
            shapes.append(box(x_of(target.times) - 1, y + 2, 3, ROW - 4, INK))
        shapes.append(text(WIDTH - 12, y + 16, times(advantage), "end"))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 12}" role="img"'
    head += ' font-family="sans-serif" font-size="13">'
    return "\n".join([head, f"<title>{title}</title>", *shapes, "</svg>\n"])


def section(results: Results) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in results.versions.items())
    about = f"Measured on {results.date} on {results.hardware}, at a load average of {results.load:.1f}."
    picture = "![Kuntur's advantage in each row of the table below](performance.svg)"
    return "\n\n".join([BEGIN, picture, table(rows(results)), f"{about}\n{versions}.", END])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results, page = Results(**json.loads(Path(sys.argv[1]).read_text())), DOCS / "performance.md"
    before, _, after = re.split(f"{BEGIN}|{END}", page.read_text())
    page.write_text(before + section(results) + after)
    (DOCS / "performance.svg").write_text(chart(rows(results)))
