"""One DAG file with what it includes: the nodes that it defines, and the names that it may use."""

from __future__ import annotations

import os
from collections.abc import Sequence

from kuntur.config.errors import excerpt
from kuntur.dagman.core.graph import Dag, Inline, Kind, Node
from kuntur.dagman.language.errors import Mistake


class Scope:
    def __init__(self, dag: Dag, prefix: str, directory: str, outer: Scope | None = None) -> None:
        self.dag = dag
        self.prefix = prefix  # of its nodes' names
        self.category_prefix = prefix if outer else ""
        self.directory = directory
        self.outer = outer
        self.nodes: list[Node] = []
        self.splices: dict[str, Scope] = {}
        self.descriptions: dict[str, Inline] = {}
        self.pins: dict[str, dict[int, list[Node]]] = {"PIN_IN": {}, "PIN_OUT": {}}
        # What a splice's name stands for as a child, and as a parent.
        self.first: list[Node] = []
        self.last: list[Node] = []

    def path(self, name: str) -> str:
        return os.path.join(self.directory, name)

    def node(self, name: str) -> Node:
        if node := self.dag.nodes.get(self.prefix + name):
            return node
        if name in self.splices:
            raise Mistake(f"{excerpt(name)} is a splice, and this command is for nodes")
        if name.startswith("#"):
            raise Mistake("a comment needs a line of its own")
        wanted = (self.prefix + name).lower().strip(",")
        near = next((each for each in self.dag.nodes if each.lower() == wanted), None)
        advice = f"; did you mean {near.removeprefix(self.prefix)}?" if near else ""
        raise Mistake(f"there is no node {excerpt(name)}{advice}")

    def targets(self, name: str) -> Sequence[Node]:
        """The node of that name, or what ALL_NODES stands for."""
        if len(name) == len("ALL_NODES") and name.upper() == "ALL_NODES":
            return [node for node in self.nodes if node.kind not in (Kind.FINAL, Kind.SERVICE)]
        return (self.node(name),)

    def category(self, name: str) -> str:
        return name if name.startswith("+") else self.category_prefix + name

    def description(self, name: str) -> Inline | None:
        return self.descriptions.get(name) or (self.outer.description(name) if self.outer else None)

    def find_ends(self) -> None:
        own = [node for node in self.nodes if node.kind is not Kind.SERVICE]
        splices = self.splices.values()
        self.first = [
            node for group in (own, *(s.first for s in splices)) for node in group if not node.parents
        ]
        self.last = [
            node for group in (own, *(s.last for s in splices)) for node in group if not node.all_children()
        ]
