"""condor_transfer_data: fetch the output of jobs that were submitted with -spool."""

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError
from kuntur.cli.condor.selecting import (
    ACCESS_POINT_OPTIONS,
    CONSTRAINT,
    access_point,
    constraint_of,
    selection_of,
)
from kuntur.client.spool import retrieve
from kuntur.config import load
from kuntur.model.errors import KunturError

OPTIONS = (Option("a|ll", "", "all spooled jobs"), CONSTRAINT, *ACCESS_POINT_OPTIONS)
USAGE = "{CLUSTER | CLUSTER.PROC | OWNER | -constraint EXPR | -all}..."


@command("condor_transfer_data", USAGE, OPTIONS, prefix="ERROR: ")
def main(arguments: Arguments) -> int:
    selection = selection_of(arguments.positionals, constraint_of(arguments))
    if not (any(selection) or "all" in arguments):
        raise UsageError("You did not specify any jobs; -help says how")
    print("Fetching data files...", flush=True)
    if not retrieve(access_point(load(), arguments), selection) and "all" not in arguments:
        raise KunturError("No such job is in the queue with spooled files")
    return 0
