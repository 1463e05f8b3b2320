"""The local job that releases a cluster of condor_qsub's once the clusters that it depends on have ended.

Its arguments are the held cluster, and then each dependency as CONDITION:CLUSTER.
"""

import sys
import time
from collections.abc import Callable

from kuntur.client import AccessPoint, Selection
from kuntur.config import load
from kuntur.model.states import Action, JobStatus

LOOK_FIRST_S, LOOK_MAX_S = 0.1, 5.0
GRID_ENGINES_ERROR = 100
# Each is given the exit codes of a cluster's jobs, with None for one that was killed or removed.
CONDITIONS: dict[str, Callable[[set[object]], bool]] = {
    "afterok": lambda codes: codes == {0},
    "afternotok": lambda codes: codes != {0},
    "afterany": lambda codes: True,
    "hold_jid": lambda codes: GRID_ENGINES_ERROR not in codes,
}


def watch(access_point: AccessPoint, cluster: str, dependencies: list[str]) -> None:
    held, delay_s = Selection([cluster]), LOOK_FIRST_S
    for condition, _, number in (each.partition(":") for each in dependencies):
        awaited = Selection([number])
        while access_point.summarize(awaited):
            if not access_point.summarize(held):
                return
            time.sleep(delay_s)
            delay_s = min(delay_s * 1.2, LOOK_MAX_S)
        ends = access_point.history(awaited).rows(["JobStatus", "ExitCode"])
        codes: set[object] = {
            code if status == JobStatus.COMPLETED and type(code) is int else None for status, code in ends
        }
        if not CONDITIONS[condition](codes):
            access_point.act(Action.REMOVE, held, f"its dependency {condition}:{number} cannot be met")
            return
    access_point.act(Action.RELEASE, held, "the jobs that it depends on have ended")


if __name__ == "__main__":
    watch(AccessPoint(load()), sys.argv[1], sys.argv[2:])
