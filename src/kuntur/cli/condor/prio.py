"""condor_prio: the order in which one user's jobs start."""

import re
import sys

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError
from kuntur.cli.condor.selecting import ACCESS_POINT_OPTIONS, access_point, selection_of
from kuntur.client import AccessPoint, Selection
from kuntur.config import load

OPTIONS = (
    Option("p|riority", "NUMBER", "set the priority; higher starts sooner"),
    Option("a|ll", "", "all jobs"),
    *ACCESS_POINT_OPTIONS,
)


@command("condor_prio", "{-p NUMBER | +NUMBER | -NUMBER} {CLUSTER | CLUSTER.PROC | OWNER | -all}...", OPTIONS)
def main(arguments: Arguments) -> int:
    steps = [word for word in arguments.positionals if re.fullmatch(r"[-+][0-9]{1,18}", word)]
    selection = selection_of(word for word in arguments.positionals if word not in steps)
    priority = arguments.integer("priority")
    if len(steps) + (priority is not None) != 1:
        raise UsageError("give one new priority (-p 5) or one adjustment (+5 or -5)")
    if "all" in arguments:
        selection = Selection(constraint="true")
    elif not (selection.ids or selection.owners):
        raise UsageError("You did not specify any jobs; -help says how")
    queue = access_point(load(), arguments)
    changed = (
        _adjust(queue, selection, int(steps[0]))
        if priority is None
        else queue.edit(selection, {"JobPrio": priority})
    )
    if not changed:
        print("Warning: no such job is in the queue", file=sys.stderr)
    return 0


def _adjust(queue: AccessPoint, selection: Selection, step: int) -> int:
    ids_by_priority: dict[int, list[str]] = {}
    for cluster, proc, priority in queue.query(selection).rows(["ClusterId", "ProcId", "int(JobPrio)"]):
        ids_by_priority.setdefault(priority if isinstance(priority, int) else 0, []).append(
            f"{cluster}.{proc}"
        )
    return sum(
        queue.edit(Selection(ids), {"JobPrio": priority + step}) for priority, ids in ids_by_priority.items()
    )
