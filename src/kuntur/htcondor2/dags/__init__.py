"""Describing a workflow in layers of like jobs, and writing it out for DAGMan."""

from kuntur.htcondor2.dags import exceptions
from kuntur.htcondor2.dags.dag import DAG
from kuntur.htcondor2.dags.edges import BaseEdge, Grouper, JoinFactory, JoinNode, ManyToMany, OneToOne, Slicer
from kuntur.htcondor2.dags.formatter import DEFAULT_SEPARATOR, NodeNameFormatter, SimpleFormatter
from kuntur.htcondor2.dags.node import BaseNode, FinalNode, NodeLayer, Nodes, SubDAG
from kuntur.htcondor2.dags.options import DAGAbortCondition, DotConfig, NodeStatusFile, Script, WalkOrder
from kuntur.htcondor2.dags.writer import (
    CONFIG_FILE_NAME,
    DEFAULT_DAG_FILE_NAME,
    find_rescue_file,
    rescue,
    write_dag,
)

__all__ = [
    "CONFIG_FILE_NAME", "DAG", "DEFAULT_DAG_FILE_NAME", "DEFAULT_SEPARATOR", "BaseEdge", "BaseNode",
    "DAGAbortCondition", "DotConfig", "FinalNode", "Grouper", "JoinFactory", "JoinNode", "ManyToMany",
    "NodeLayer", "NodeNameFormatter", "NodeStatusFile", "Nodes", "OneToOne", "Script", "SimpleFormatter",
    "Slicer", "SubDAG", "WalkOrder", "exceptions", "find_rescue_file", "rescue", "write_dag",
]  # fmt: skip
