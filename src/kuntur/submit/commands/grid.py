"""The rows for the commands of the grid universe."""

from kuntur.model.states import Universe
from kuntur.submit.commands.row import Command, Section
from kuntur.submit.kinds import EXPRESSION, TEXT, choice

# fmt: off
GRID = Section("The grid universe", universe=Universe.GRID.value, commands=(
    Command("grid_resource", TEXT, "GridResource",
            "batch slurm, batch condor or batch ssh, then a login if any; or condor AP POOL."),
    Command("remote_universe", choice(*((each.name.lower(), each.value) for each in Universe)),
            "Remote_JobUniverse", "The universe to run in, in another pool."),
    Command("remote_grid_resource", TEXT, "Remote_GridResource", "The grid_resource to use there."),
    Command("batch_queue", TEXT, "BatchQueue", "The other batch system's queue or partition."),
    Command("batch_project", TEXT, "BatchProject", "The account to charge there."),
    Command("batch_runtime", EXPRESSION, "BatchRuntime", "The time limit there, in seconds."),
    Command("batch_extra_submit_args", TEXT, "BatchExtraSubmitArgs", "More options for its submit command."),
))
# fmt: on
