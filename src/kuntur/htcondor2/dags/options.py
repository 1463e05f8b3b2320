"""The settings of nodes and of a whole DAG."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from os import PathLike

FilePath = str | PathLike[str]


class WalkOrder(StrEnum):
    DEPTH_FIRST = "DEPTH"
    BREADTH_FIRST = "BREADTH"


@dataclass
class Script:
    """With `retry`, one that exits with `retry_status` runs again after `retry_delay` seconds."""

    executable: FilePath
    arguments: Sequence[object] | None = None
    retry: bool = False
    retry_status: int = 1
    retry_delay: int = 0

    def __post_init__(self) -> None:
        self.arguments = [str(argument) for argument in self.arguments or ()]


@dataclass
class DAGAbortCondition:
    """A node that exits with this value ends the DAG, with the same value unless another is given."""

    node_exit_value: int
    dag_return_value: int | None = None


@dataclass
class DotConfig:
    """Where DAGMan draws the graph, and whether it draws it again as nodes change."""

    path: FilePath
    update: bool = False
    overwrite: bool = True
    include_file: FilePath | None = None


@dataclass
class NodeStatusFile:
    """Where DAGMan writes every node's state, at most once in `update_time` seconds."""

    path: FilePath
    update_time: int | None = None
    always_update: bool | None = False
