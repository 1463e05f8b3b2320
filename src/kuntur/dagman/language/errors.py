"""What is wrong with a DAG."""

from collections.abc import Sequence
from typing import NamedTuple

from kuntur.config import Origin
from kuntur.model.errors import KunturError


class Mistake(Exception):
    """In the command being read, whose place the reader adds."""


class Problem(NamedTuple):
    reason: str
    origin: Origin
    command: str = ""

    def __str__(self) -> str:
        return f"{self.origin}: {self.reason}"


class DagError(KunturError):
    def __init__(self, problems: Sequence[Problem], config_file: str = "") -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems
        self.config_file = config_file


class CycleError(DagError):
    """Some node would have to wait for itself."""
