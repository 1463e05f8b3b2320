"""Which nodes of one layer are parents of which nodes of another."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from typing import TypeAlias

from kuntur.htcondor2.dags.exceptions import IncompatibleGrouper, OneToOneEdgeNeedsSameNumberOfVars


@dataclass(frozen=True)
class JoinNode:
    """A node that does nothing, so that N parents and M children need N + M edges."""

    id: int


class JoinFactory:
    def __init__(self) -> None:
        self.joins: list[JoinNode] = []

    def get_join_node(self) -> JoinNode:
        self.joins.append(JoinNode(len(self.joins)))
        return self.joins[-1]


End: TypeAlias = Sequence[int] | JoinNode
Edges: TypeAlias = Iterable[tuple[End, End]]


class BaseEdge(ABC):
    @abstractmethod
    def get_edges(self, parent: Sized, child: Sized, join_factory: JoinFactory) -> Edges:
        """Pairs of parents and children: each a tuple of indexes in its layer, or a join node."""

    def __repr__(self) -> str:
        settings = ", ".join(f"{name} = {value}" for name, value in vars(self).items())
        return type(self).__name__ + (settings and f"({settings})")


class ManyToMany(BaseEdge):
    """Every parent to every child."""

    def get_edges(self, parent: Sized, child: Sized, join_factory: JoinFactory) -> Edges:
        return _densely(range(len(parent)), range(len(child)), join_factory)


class OneToOne(BaseEdge):
    """Each parent to the child of the same index."""

    def get_edges(self, parent: Sized, child: Sized, join_factory: JoinFactory) -> Edges:
        if len(parent) != len(child):
            raise OneToOneEdgeNeedsSameNumberOfVars(
                f"{parent} has {len(parent)} nodes and {child} has {len(child)}"
            )
        return (((index,), (index,)) for index in range(len(parent)))


class Grouper(BaseEdge):
    """Each chunk of parents to the chunk of children of the same index."""

    def __init__(self, parent_chunk_size: int = 1, child_chunk_size: int = 1) -> None:
        self.parent_chunk_size, self.child_chunk_size = parent_chunk_size, child_chunk_size

    def get_edges(self, parent: Sized, child: Sized, join_factory: JoinFactory) -> Edges:
        above, below = _chunks(parent, self.parent_chunk_size), _chunks(child, self.child_chunk_size)
        if len(above) != len(below):
            raise IncompatibleGrouper(f"{parent} makes {len(above)} chunks and {child} makes {len(below)}")
        return [edge for pair in zip(above, below, strict=True) for edge in _densely(*pair, join_factory)]


class Slicer(BaseEdge):
    """A slice of the parents to a slice of the children, one to one, as far as the shorter goes."""

    def __init__(self, parent_slice: slice = slice(None), child_slice: slice = slice(None)) -> None:
        self.parent_slice, self.child_slice = parent_slice, child_slice

    def get_edges(self, parent: Sized, child: Sized, join_factory: JoinFactory) -> Edges:
        pairs = zip(range(len(parent))[self.parent_slice], range(len(child))[self.child_slice], strict=False)
        return (((above,), (below,)) for above, below in pairs)


def _chunks(layer: Sized, size: int) -> list[range]:
    if size < 1 or len(layer) % size:
        raise IncompatibleGrouper(f"the {len(layer)} nodes of {layer} do not divide into chunks of {size}")
    return [range(start, start + size) for start in range(0, len(layer), size)]


def _densely(parents: range, children: range, join_factory: JoinFactory) -> list[tuple[End, End]]:
    if min(len(parents), len(children)) <= 1:
        return [(tuple(parents), tuple(children))]
    join = join_factory.get_join_node()
    return [(tuple(parents), join), (join, tuple(children))]
