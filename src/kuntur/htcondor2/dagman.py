"""Commands for a running DAG."""

from collections.abc import Callable
from typing import Any

from kuntur.client import AccessPoint
from kuntur.htcondor2.settings import current
from kuntur.model.errors import KunturError


class DAGMan:
    """The DAG whose DAGMan job has this cluster id. Each command returns whether it worked, and a message."""

    def __init__(self, dag_id: int) -> None:
        if not isinstance(dag_id, int):
            raise TypeError("dag_id must be an integer")
        self.dag_id = dag_id

    def halt(self, reason: str | None = None) -> tuple[bool, str]:
        """Start nothing new. Once its running nodes end, the DAG writes a rescue file and exits."""
        from kuntur.dagman import control

        return self._order("Halted", control.halt, reason or "")

    def resume(self) -> tuple[bool, str]:
        from kuntur.dagman import control

        return self._order("Resumed", control.resume)

    def throttle(
        self,
        max_nodes: int | None = None,
        max_idle: int | None = None,
        max_pre: int | None = None,
        max_post: int | None = None,
        max_hold: int | None = None,
        max_submits: int | None = None,
    ) -> tuple[bool, str]:
        """Change the limits that are given. 0 is no limit."""
        from kuntur.dagman import control

        given = (max_nodes, max_idle, max_pre, max_post, max_hold, max_submits)
        if not all(isinstance(limit, int | None) for limit in given):
            raise TypeError("a limit must be an integer")
        return self._order("Throttled", control.throttle, given)

    def _order(self, done: str, command: Callable[..., object], *arguments: Any) -> tuple[bool, str]:
        try:
            command(AccessPoint(current()), str(self.dag_id), *arguments)
        except (KunturError, OSError) as error:
            return False, str(error)
        return True, f"{done} DAG {self.dag_id}"
