"""Laying a DAG out from left to right. A depth with too many nodes for boxes is one box of small squares."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Node = Mapping[str, Any]
"""As dagman.overview.graph_data gives it."""

WIDTH, HEIGHT, GAP_X, GAP_Y = 156, 44, 44, 10
GAP_BETWEEN_LANES = 7
SQUARE, SQUARES_ACROSS, SQUARES_MAX, CROWD_HEAD = 14, 10, 300, 34
BOXES_IN_A_COLUMN_MAX = 12
COLUMNS_MAX = 200

_TONES = {
    "done": "succeeded",
    "failed": "failed",
    "submitted": "running",
    "PRE script": "running",
    "POST script": "running",
    "ready": "idle",
    "futile": "removed",
    "waiting": "waiting",
}


class Cell(NamedTuple):
    node: Node
    tone: str
    cluster: int | None
    """Of its latest job."""
    x: int = 0
    y: int = 0


class Box(NamedTuple):
    x: int
    y: int
    height: int
    nodes: int
    cells: list[Cell]
    """One that fills it, or a crowd's squares."""


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    edges: list[str]
    nodes_left_out: int
    box_width: int = WIDTH


def draw(nodes: Sequence[Node], clusters: Mapping[str, int]) -> Drawing:
    """`nodes` are in order of depth."""
    columns = [list(column) for _, column in itertools.groupby(nodes, lambda node: node["depth"])]
    drawn = columns[:COLUMNS_MAX]
    height = max(map(_height_of, drawn), default=0)
    boxes, box_of = list[Box](), dict[str, int]()

    def cell(node: Node, x: int = 0, y: int = 0) -> Cell:
        return Cell(node, _TONES[node["state"]], clusters.get(node["name"]), x, y)

    def pull(node: Node) -> float:
        heights = [boxes[box_of[name]].y for name in node["parents"] if name in box_of]
        return sum(heights) / len(heights) if heights else height

    for place, column in enumerate(drawn):
        x, top = place * (WIDTH + GAP_X), (height - _height_of(column)) // 2
        if len(column) > BOXES_IN_A_COLUMN_MAX:
            squares = [
                cell(node, 9 + at % SQUARES_ACROSS * SQUARE, CROWD_HEAD + at // SQUARES_ACROSS * SQUARE)
                for at, node in enumerate(_sample(column))
            ]
            box_of |= {node["name"]: len(boxes) for node in column}
            boxes.append(Box(x, top, _height_of(column), len(column), squares))
            continue
        for row, node in enumerate(sorted(column, key=pull)):  # near its parents, so that few edges cross
            box_of[node["name"]] = len(boxes)
            boxes.append(Box(x, top + row * (HEIGHT + GAP_Y), HEIGHT, 1, [cell(node)]))
    links = {
        (box_of[parent], box_of[node["name"]])
        for column in drawn
        for node in column
        for parent in node["parents"]
    }
    edges, height = _edges([(boxes[parent], boxes[child]) for parent, child in sorted(links)], height)
    width = max(0, len(drawn) * (WIDTH + GAP_X) - GAP_X)
    return Drawing(width, height, boxes, edges, len(nodes) - len(box_of))


def _height_of(column: list[Node]) -> int:
    if len(column) <= BOXES_IN_A_COLUMN_MAX:
        return len(column) * (HEIGHT + GAP_Y) - GAP_Y
    return CROWD_HEAD + math.ceil(len(_sample(column)) / SQUARES_ACROSS) * SQUARE + 8


def _sample(column: list[Node]) -> list[Node]:
    """Each state in proportion, and at least once: one failure among thousands must show."""
    if len(column) <= SQUARES_MAX:
        return column
    counts = Counter(node["state"] for node in column)
    sample: list[Node] = []
    for state in _TONES:
        alike = (node for node in column if node["state"] == state)
        sample += itertools.islice(alike, max(1, round(counts[state] * SQUARES_MAX / len(column))))
    return sample


def _edges(links: list[tuple[Box, Box]], height: int) -> tuple[list[str], int]:
    """The paths, and the height with them. An edge would seem to end at a box that it passed behind."""
    paths, lanes = [], list[int]()  # how far right each lane is taken
    for parent, its_links in itertools.groupby(links, lambda link: link[0]):
        children = [child for _, child in its_links]
        x, y, furthest = parent.x + WIDTH, parent.y + parent.height // 2, max(child.x for child in children)
        lane = next((at for at, end in enumerate(lanes) if end <= x), len(lanes))
        if furthest > x + GAP_X:
            lanes[lane : lane + 1] = [furthest]
        below = height + GAP_Y + lane * GAP_BETWEEN_LANES
        for child in children:
            end_y = child.y + child.height // 2
            detour = f"{_bend(below - y)}H{child.x - GAP_X}{_bend(end_y - below)}"
            paths.append(f"M{x} {y}{detour if child.x > x + GAP_X else _bend(end_y - y)}")
    return paths, height + (GAP_Y + (len(lanes) - 1) * GAP_BETWEEN_LANES if lanes else 0)


def _bend(down: int) -> str:
    return f"c{GAP_X // 2} 0 {GAP_X // 2} {down} {GAP_X} {down}"
