"""A DAG as its files describe it: nodes, the edges between them, and what is asked of the whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, IntEnum
from typing import NamedTuple

from kuntur.config import Origin


class Kind(Enum):
    JOB = "JOB"
    SUBDAG = "SUBDAG"
    FINAL = "FINAL"
    SERVICE = "SERVICE"
    PROVISIONER = "PROVISIONER"
    # Stands between many parents and many children. Users never see one.
    JOIN = "JOIN"


class State(IntEnum):
    """Named and numbered as in the node status file."""

    NOT_READY = 0
    READY = 1
    PRERUN = 2
    SUBMITTED = 3
    POSTRUN = 4
    DONE = 5
    ERROR = 6
    FUTILE = 7


class When(Enum):
    PRE = "PRE"
    POST = "POST"
    HOLD = "HOLD"


class Script(NamedTuple):
    when: When
    words: Sequence[str]
    defer_status: int | None = None
    defer_seconds: int = 0
    debug_file: str = ""
    debug_streams: str = ""  # STDOUT, STDERR or ALL


class Inline(NamedTuple):
    """A submit description in a DAG file. Its first line is the one after `origin`."""

    text: str
    origin: Origin


class Variable(NamedTuple):
    name: str
    value: str
    is_appended: bool | None  # None leaves it to DAGMAN_DEFAULT_APPEND_VARS


class Tolerance(NamedTuple):
    failures: int
    is_percentage: bool = False
    removes_rest: bool | None = None


class Node:
    """Most nodes use few commands, so the defaults live in the class and cost a large DAG nothing."""

    kind = Kind.JOB
    directory = ""
    inline: Inline | None = None
    is_noop = False
    is_premarked = False  # DONE before the run began
    pre: Script | None = None
    post: Script | None = None
    hold: Script | None = None
    pre_skip: int | None = None
    retries_max = 0
    unless_exit: int | None = None
    abort_on: int | None = None
    abort_return: int | None = None
    priority = 0
    category = ""
    tolerance: Tolerance | None = None
    save_file = ""
    variables: tuple[Variable, ...] = ()
    weak_children: Sequence[Node] = ()

    def __init__(self, name: str, file: str, source: str, line: int) -> None:
        self.name = name
        self.file = file  # of its submit description, or of its DAG
        self.source, self.line = source, line
        self.parents: list[Node] = []
        self.children: list[Node] = []

    @property
    def origin(self) -> Origin:
        return Origin(self.source, self.line)

    def __repr__(self) -> str:
        return f"<node {self.name}>"

    def all_children(self) -> Sequence[Node]:
        return [*self.children, *self.weak_children] if self.weak_children else self.children

    def named_parents(self) -> Iterator[Node]:
        """Its parents as the user wrote them."""
        for parent in self.parents:
            yield from parent.parents if parent.kind is Kind.JOIN else (parent,)


class StatusFile(NamedTuple):
    path: str
    seconds: int
    is_always_updated: bool


class DotFile(NamedTuple):
    path: str
    is_updated: bool = False
    is_overwritten: bool = True
    header_path: str = ""


class Dag:
    def __init__(self, files: Sequence[str]) -> None:
        self.files = files
        self.nodes: dict[str, Node] = {}
        self.joins: list[Node] = []
        self.final: Node | None = None
        self.provisioner: Node | None = None
        self.category_limits: dict[str, int] = {}
        self.status_file: StatusFile | None = None
        self.dot_file: DotFile | None = None
        self.jobstate_log = ""
        self.config_file = ""
        self.attributes: dict[str, str] = {}
        self.copied_variables: list[str] = []
        self.environment: dict[str, str] = {}
        self.warnings: list[str] = []

    def link(self, parents: Sequence[Node], children: Sequence[Node], is_weak: bool = False) -> None:
        if len(parents) > 1 and len(children) > 1:
            join = Node(f"+join{len(self.joins) + 1}", "", "", 0)
            join.kind = Kind.JOIN
            self.joins.append(join)
            self.link(parents, [join], is_weak)
            parents, is_weak = [join], False
        for parent in parents:
            if not is_weak:
                parent.children += children
            elif isinstance(parent.weak_children, list):
                parent.weak_children += children
            else:
                parent.weak_children = list(children)
        for child in children:
            child.parents += parents

    def depths(self) -> dict[Node, int]:
        """How many nodes precede each on its longest path. Those on or below a cycle are left out."""
        order = [node for node in self.nodes.values() if not node.parents]
        depths = dict.fromkeys(order, 0)
        waiting: dict[Node, int] = {}
        for node in order:
            for child in node.all_children():
                if len(parents := child.parents) == 1:
                    depth = depths[node]
                else:
                    waiting[child] = left = waiting.get(child, len(parents)) - 1
                    if left:
                        continue
                    depth = max(map(depths.__getitem__, parents))
                depths[child] = depth + (child.kind is not Kind.JOIN)
                order.append(child)
        return depths

    def cycle(self) -> list[Node]:
        """Nodes of which each is a parent of the next, and the last of the first; or none."""
        sound = self.depths()
        if len(sound) == len(self.nodes) + len(self.joins):
            return []
        node = next(node for node in self.nodes.values() if node not in sound)
        seen: dict[Node, int] = {}
        while node not in seen:
            seen[node] = len(seen)
            node = next(parent for parent in node.parents if parent not in sound)
        path = [node, *reversed(list(seen)[seen[node] + 1 :])]
        return [each for each in path if each.kind is not Kind.JOIN]

    def widths(self) -> list[int]:
        """How many nodes lie at each depth."""
        counts = Counter(depth for node, depth in self.depths().items() if node.kind is not Kind.JOIN)
        return [counts[depth] for depth in range(len(counts))]

    def count_edges(self) -> int:
        return sum(len(node.parents) for node in (*self.nodes.values(), *self.joins))
