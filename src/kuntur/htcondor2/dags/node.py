"""Layers, sub-DAGs, and collections of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from functools import total_ordering
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from kuntur.htcondor2.dags.edges import BaseEdge, ManyToMany
from kuntur.htcondor2.dags.exceptions import DAGsException
from kuntur.htcondor2.dags.options import DAGAbortCondition, FilePath, Script, WalkOrder
from kuntur.htcondor2.submit import Submit

if TYPE_CHECKING:
    from kuntur.htcondor2.dags.dag import DAG

Some: TypeAlias = "BaseNode | Iterable[Some]"


class _Relatives(ABC):
    """What one node and a collection of them can both do. `type` is HTCondor's other name for `edge`."""

    @abstractmethod
    def __iter__(self) -> Iterator[BaseNode]: ...

    def child_layer(
        self, edge: BaseEdge | None = None, type: BaseEdge | None = None, **options: Any
    ) -> NodeLayer:
        return self._graph().layer(**options).add_parents(self._all(), edge=edge or type)

    def parent_layer(
        self, edge: BaseEdge | None = None, type: BaseEdge | None = None, **options: Any
    ) -> NodeLayer:
        return self._graph().layer(**options).add_children(self._all(), edge=edge or type)

    def child_subdag(
        self, edge: BaseEdge | None = None, type: BaseEdge | None = None, **options: Any
    ) -> SubDAG:
        return self._graph().subdag(**options).add_parents(self._all(), edge=edge or type)

    def parent_subdag(
        self, edge: BaseEdge | None = None, type: BaseEdge | None = None, **options: Any
    ) -> SubDAG:
        return self._graph().subdag(**options).add_children(self._all(), edge=edge or type)

    def add_children(self, *nodes: Some, edge: BaseEdge | None = None, type: BaseEdge | None = None) -> Self:
        _link(self._all(), Nodes(*nodes), edge or type or ManyToMany())
        return self

    def add_parents(self, *nodes: Some, edge: BaseEdge | None = None, type: BaseEdge | None = None) -> Self:
        _link(Nodes(*nodes), self._all(), edge or type or ManyToMany())
        return self

    def remove_children(self, *nodes: Some) -> Self:
        _link(self._all(), Nodes(*nodes), None)
        return self

    def remove_parents(self, *nodes: Some) -> Self:
        _link(Nodes(*nodes), self._all(), None)
        return self

    def walk_ancestors(self, order: WalkOrder = WalkOrder.DEPTH_FIRST) -> Iterator[BaseNode]:
        return iter(Nodes(node._dag.walk_ancestors(node, order) for node in self))

    def walk_descendants(self, order: WalkOrder = WalkOrder.DEPTH_FIRST) -> Iterator[BaseNode]:
        return iter(Nodes(node._dag.walk_descendants(node, order) for node in self))

    def _all(self) -> Nodes:
        return Nodes(iter(self))

    def _graph(self) -> DAG:
        for node in self:
            return node._dag
        raise DAGsException("an empty selection of nodes cannot be given relatives")


def _link(parents: Nodes, children: Nodes, edge: BaseEdge | None) -> None:
    for parent in parents:
        for child in children:
            if parent._dag is not child._dag or FinalNode in (type(parent), type(child)):
                raise DAGsException(f"{parent} and {child} are not ordinary nodes of one DAG")
            if edge is None:
                parent._children.pop(child, None)
                child._parents.pop(parent, None)
            else:
                parent._children[child] = child._parents[parent] = edge


@total_ordering
class BaseNode(_Relatives):
    """What DAG.layer, DAG.subdag and DAG.final make. `noop` and `done` may map indexes to flags."""

    def __init__(
        self,
        dag: DAG,
        *,
        name: str,
        dir: FilePath | None = None,
        noop: bool | Mapping[int, bool] = False,
        done: bool | Mapping[int, bool] = False,
        retries: int | None = None,
        retry_unless_exit: int | None = None,
        pre: Script | None = None,
        post: Script | None = None,
        pre_skip_exit_code: int | None = None,
        priority: int = 0,
        category: str | None = None,
        abort: DAGAbortCondition | None = None,
    ) -> None:
        self._dag, self.name = dag, name
        self.dir = None if dir is None else Path(dir)
        self.noop, self.done = noop, done
        self.retries, self.retry_unless_exit = retries, retry_unless_exit
        self.pre, self.post, self.pre_skip_exit_code = pre, post, pre_skip_exit_code
        self.priority, self.category, self.abort = priority, category, abort
        self._parents: dict[BaseNode, BaseEdge] = {}
        self._children: dict[BaseNode, BaseEdge] = {}

    @property
    def children(self) -> Nodes:
        return Nodes(self._children)

    @property
    def parents(self) -> Nodes:
        return Nodes(self._parents)

    def __iter__(self) -> Iterator[BaseNode]:
        yield self

    def __len__(self) -> int:
        """How many nodes DAGMan sees."""
        return 1

    def __lt__(self, other: BaseNode) -> bool:
        return self.name < other.name

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name = {self.name})"


class NodeLayer(BaseNode):
    """One job for each of `vars`, from a Submit object or the path of a submit file."""

    def __init__(
        self,
        dag: DAG,
        *,
        submit_description: Submit | FilePath | None = None,
        vars: Iterable[Mapping[str, object]] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(dag, **options)
        self.submit_description = Submit() if submit_description is None else submit_description
        self.vars = [{}] if vars is None else list(vars)

    def __len__(self) -> int:
        return len(self.vars)


class SubDAG(BaseNode):
    def __init__(self, dag: DAG, *, dag_file: FilePath, **options: Any) -> None:
        super().__init__(dag, **options)
        self.dag_file = dag_file


class FinalNode(BaseNode):
    """It runs last, however the others ended."""

    def __init__(self, dag: DAG, submit_description: Submit | FilePath | None = None, **options: Any) -> None:
        super().__init__(dag, **options)
        self.submit_description = Submit() if submit_description is None else submit_description


class Nodes(_Relatives):
    """A set of nodes, in the order given."""

    def __init__(self, *nodes: Some) -> None:
        self._nodes: dict[BaseNode, None] = {}
        for some in nodes:
            if isinstance(some, str):
                raise TypeError(f"{some!r} is a name, not a node")
            self._nodes.update({some: None} if isinstance(some, BaseNode) else Nodes(*some)._nodes)

    def __iter__(self) -> Iterator[BaseNode]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __contains__(self, node: object) -> bool:
        return node in self._nodes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Nodes) and self._nodes == other._nodes

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Nodes({', '.join(map(repr, sorted(self)))})"
