"""condor_rm, condor_hold, condor_release, condor_suspend, condor_continue and condor_vacate_job."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from kuntur.cli.condor import cells
from kuntur.cli.condor.command import Main, command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import ACCESS_POINT_OPTIONS, access_point, narrowed, selection_of
from kuntur.client import Acted, Selection
from kuntur.config import load
from kuntur.model.states import Action, ActionResult


class _Words(NamedTuple):
    """HTCondor's wording of an action, which scripts match."""

    verb: str
    done: str
    bad_status: str
    already: str


_FORCED = "removed locally (remote state unknown)"
_WORDS = {
    Action.HOLD: _Words("hold", "held", "cannot be held: it is leaving the queue", "already held"),
    Action.RELEASE: _Words("release", "released", "not held to be released", "not held to be released"),
    Action.REMOVE: _Words("remove", "marked for removal", "cannot be removed", "already marked for removal"),
    Action.FORCE_REMOVE: _Words(
        "remove", _FORCED, "not in `X' state to be forcibly removed", "already marked for forced removal"
    ),
    Action.SUSPEND: _Words("suspend", "suspended", "not running to be suspended", "already suspended"),
    Action.CONTINUE: _Words("continue", "continued", "not running to be continued", "already running"),
    Action.VACATE: _Words("vacate", "vacated", "not running to be vacated", "already being vacated"),
    Action.VACATE_FAST: _Words(
        "fast-vacate", "fast-vacated", "not running to be fast-vacated", "already being vacated"
    ),
}
_TOTALS = {
    ActionResult.SUCCESS: "Succeeded",
    None: "Failed",
    ActionResult.NOT_FOUND: "Not Found",
    ActionResult.BAD_STATUS: "Bad Status",
    ActionResult.ALREADY_DONE: "Already Done",
    ActionResult.DENIED: "Permission Denied",
}
_OPTIONS = (
    Option("c|onstraint", "EXPR", "also the jobs for which the expression is true"),
    Option("a|ll", "", "all jobs"),
    Option("t|otals", "", "also count the jobs by what became of them"),
    *ACCESS_POINT_OPTIONS,
    *unsupported("l|ong"),
)
_REASON = Option("r|eason", "TEXT", "say why, in the job's ad and its event log")


def _command(name: str, action: Action, *options: Option) -> Main:
    @command(name, "[CLUSTER | CLUSTER.PROC | OWNER]... [options]", (*_OPTIONS, *options))
    def main(arguments: Arguments) -> int:
        stronger = (
            Action.FORCE_REMOVE
            if "forcex" in arguments
            else Action.VACATE_FAST
            if "fast" in arguments
            else None
        )
        return _act(stronger or action, arguments)

    return main


def _act(action: Action, arguments: Arguments) -> int:
    selections = list(_selections(arguments))
    subcode = arguments.integer("subcode") or 0
    queue = access_point(load(), arguments.value("name"))
    succeeded = True
    for selection, description in selections:
        only = "JobStatus == 5" if "held" in arguments else None
        acted = queue.act(action, narrowed(selection, only), arguments.value("reason"), subcode)
        if "totals" in arguments:
            print(", ".join(f"{acted.totals[key] if key else 0} {title}" for key, title in _TOTALS.items()))
        for worked, message in _messages(_WORDS[action], selection, description, acted):
            print(message, file=sys.stdout if worked else sys.stderr)
            succeeded &= worked
    return 0 if succeeded else 1


def _selections(arguments: Arguments) -> Iterator[tuple[Selection, str]]:
    """As in HTCondor, a constraint adds its jobs to those that are named. Each has words for its jobs."""
    constraints = arguments.values("constraint")
    if "all" in arguments and (arguments.positionals or constraints):
        raise UsageError("-all cannot be combined with jobs, owners or constraints")
    if arguments.positionals:
        yield selection_of(arguments.positionals), ""
    elif not constraints:
        if "all" not in arguments and "held" not in arguments:
            raise UsageError("You did not specify any jobs; -help says how")
        yield Selection(constraint="true"), ""
    for text in constraints:
        yield Selection(constraint=str(cells.expression(text))), f" matching constraint ({text})"


def _messages(
    words: _Words, selection: Selection, description: str, acted: Acted
) -> Iterator[tuple[bool, str]]:
    def of_many(which: str, worked: bool) -> tuple[bool, str]:
        if worked:
            return True, f"All jobs{which} have been {words.done}"
        return False, f"Couldn't find/{words.verb} all jobs{which}"

    outcomes = {
        ActionResult.SUCCESS: words.done,
        ActionResult.NOT_FOUND: "not found",
        ActionResult.BAD_STATUS: words.bad_status,
        ActionResult.ALREADY_DONE: words.already,
        ActionResult.DENIED: f"is not yours: permission denied to {words.verb} it",
    }
    for name in dict.fromkeys(selection.ids):
        result = acted.results[name]
        worked = result is ActionResult.SUCCESS
        yield (
            (worked, f"Job {name} {outcomes[result]}")
            if "." in name
            else of_many(f" in cluster {name}", worked)
        )
    for owner in dict.fromkeys(selection.owners):
        yield of_many(f' of user "{owner}"', acted.results[owner] is ActionResult.SUCCESS)
    if selection.constraint:
        yield of_many(description, acted.totals[ActionResult.SUCCESS] > 0)


remove = _command(
    "condor_rm",
    Action.REMOVE,
    _REASON,
    Option("f|orcex", "", "drop removed jobs at once, without waiting for them to stop"),
    Option("held hold", "", "only those of the jobs that are held"),
    *unsupported("tr|ansfer"),
)
hold = _command(
    "condor_hold", Action.HOLD, _REASON, Option("s|ubcode", "NUMBER", "the jobs' HoldReasonSubCode")
)
release = _command("condor_release", Action.RELEASE, _REASON)
suspend = _command("condor_suspend", Action.SUSPEND, _REASON)
continue_ = _command("condor_continue", Action.CONTINUE, _REASON)
vacate = _command("condor_vacate_job", Action.VACATE, _REASON, Option("f|ast", "", "kill the jobs at once"))
