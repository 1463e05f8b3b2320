"""A workflow as layers and the edges between them."""

import fnmatch
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from kuntur.htcondor2.dags.edges import BaseEdge
from kuntur.htcondor2.dags.exceptions import DuplicateNodeName, UnrecognizedWalkOrder
from kuntur.htcondor2.dags.node import BaseNode, FinalNode, NodeLayer, Nodes, SubDAG
from kuntur.htcondor2.dags.options import DotConfig, FilePath, NodeStatusFile, WalkOrder

_Node = TypeVar("_Node", bound=BaseNode)


class DAG:
    """`dagman_config` holds DAGMan's settings, and `dagman_job_attributes` expressions for its job's ad."""

    def __init__(
        self,
        dagman_config: Mapping[str, Any] | None = None,
        dagman_job_attributes: Mapping[str, Any] | None = None,
        max_jobs_by_category: Mapping[str, int] | None = None,
        dot_config: DotConfig | None = None,
        jobstate_log: FilePath | None = None,
        node_status_file: NodeStatusFile | None = None,
    ) -> None:
        self.dagman_config = dict(dagman_config or {})
        self.dagman_job_attrs = dict(dagman_job_attributes or {})
        self.max_jobs_per_category = dict(max_jobs_by_category or {})
        self.dot_config, self.jobstate_log, self.node_status_file = dot_config, jobstate_log, node_status_file
        self._nodes: dict[str, BaseNode] = {}
        self._final_node: FinalNode | None = None

    def layer(self, **options: Any) -> NodeLayer:
        return self._add(NodeLayer(self, **options))

    def subdag(self, **options: Any) -> SubDAG:
        return self._add(SubDAG(self, **options))

    def final(self, **options: Any) -> FinalNode:
        """It replaces any earlier one."""
        self._final_node = self._unique(FinalNode(self, **options))
        return self._final_node

    @property
    def nodes(self) -> Nodes:
        return Nodes(self._nodes.values())

    @property
    def edges(self) -> dict[tuple[BaseNode, BaseNode], BaseEdge]:
        """By parent and child."""
        return {(node, child): edge for node in self.nodes for child, edge in node._children.items()}

    @property
    def roots(self) -> Nodes:
        return self.select(lambda node: not node._parents)

    @property
    def leaves(self) -> Nodes:
        return self.select(lambda node: not node._children)

    @property
    def node_to_children(self) -> dict[BaseNode, Nodes]:
        return {node: node.children for node in self.nodes}

    @property
    def node_to_parents(self) -> dict[BaseNode, Nodes]:
        return {node: node.parents for node in self.nodes}

    def __contains__(self, node: object) -> bool:
        return node in self._nodes.values() or node in self._nodes

    def select(self, selector: Callable[[BaseNode], bool]) -> Nodes:
        return Nodes(node for node in self._nodes.values() if selector(node))

    def glob(self, pattern: str) -> Nodes:
        return self.select(lambda node: fnmatch.fnmatchcase(node.name, pattern))

    def walk(self, order: WalkOrder = WalkOrder.DEPTH_FIRST) -> Iterator[BaseNode]:
        """Every node, starting from the roots."""
        return _walk(self.roots, lambda node: node._children, order)

    def walk_ancestors(self, node: BaseNode, order: WalkOrder = WalkOrder.DEPTH_FIRST) -> Iterator[BaseNode]:
        return _walk(node._parents, lambda each: each._parents, order)

    def walk_descendants(
        self, node: BaseNode, order: WalkOrder = WalkOrder.DEPTH_FIRST
    ) -> Iterator[BaseNode]:
        return _walk(node._children, lambda each: each._children, order)

    def describe(self) -> str:
        """A table of the layers."""
        rows = [("Type", "Name", "# Nodes", "# Children", "Parents")]
        for node in self.walk(WalkOrder.BREADTH_FIRST):
            parents = ", ".join(f"{parent.name}[{edge}]" for parent, edge in node._parents.items())
            kind = "SubDAG" if isinstance(node, SubDAG) else "Layer"
            rows.append((kind, node.name, str(len(node)), str(len(node._children)), parents))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def _unique(self, node: _Node) -> _Node:
        if node.name in self._nodes:
            raise DuplicateNodeName(f"the DAG has a node named {node.name} already")
        return node

    def _add(self, node: _Node) -> _Node:
        if self._final_node is not None and self._final_node.name == node.name:
            raise DuplicateNodeName(f"the DAG's final node is named {node.name}")
        self._nodes[node.name] = self._unique(node)
        return node


def _walk(
    starts: Iterable[BaseNode], following: Callable[[BaseNode], Iterable[BaseNode]], order: WalkOrder
) -> Iterator[BaseNode]:
    if order not in list(WalkOrder):
        raise UnrecognizedWalkOrder(f"{order!r} is not a WalkOrder")
    waiting, seen = deque(starts), set()
    while waiting:
        if (node := waiting.popleft()) in seen:
            continue
        seen.add(node)
        yield node
        if order == WalkOrder.BREADTH_FIRST:
            waiting.extend(following(node))
        else:
            waiting.extendleft(reversed(list(following(node))))
