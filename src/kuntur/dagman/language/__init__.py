"""The DAG language: files in, a `Dag` out."""

from kuntur.dagman.language.errors import CycleError, DagError, Problem
from kuntur.dagman.language.reader import read_dag

__all__ = ["CycleError", "DagError", "Problem", "read_dag"]
