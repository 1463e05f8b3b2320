"""condor_rm, condor_hold, condor_release, condor_suspend, condor_continue and condor_vacate_job."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from kuntur.cli.condor.command import Main, command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import (
    ACCESS_POINT_OPTIONS,
    CONSTRAINT,
    access_point,
    all_of,
    constraint_of,
    selection_of,
)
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
_WORDS[Action.TRANSFER_AND_REMOVE] = _WORDS[Action.REMOVE]
_VARIANTS = {
    "forcex": Action.FORCE_REMOVE,
    "transfer": Action.TRANSFER_AND_REMOVE,
    "fast": Action.VACATE_FAST,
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
    CONSTRAINT,
    Option("a|ll", "", "all jobs"),
    Option("t|otals", "", "also count the jobs by what became of them"),
    *ACCESS_POINT_OPTIONS,
    *unsupported("l|ong"),
)
_REASON = Option("r|eason", "TEXT", "say why, in the job's ad and its event log")


def _command(name: str, action: Action, *options: Option) -> Main:
    @command(name, "[CLUSTER | CLUSTER.PROC | OWNER]... [options]", (*_OPTIONS, *options))
    def main(arguments: Arguments) -> int:
        variant = next((each for option, each in _VARIANTS.items() if option in arguments), action)
        return _act(variant, arguments)

    return main


def _act(action: Action, arguments: Arguments) -> int:
    selection = _selection(arguments)
    subcode = arguments.integer("subcode") or 0
    queue = access_point(load(), arguments)
    acted = queue.act(action, selection, arguments.value("reason"), subcode)
    if "totals" in arguments:
        print(", ".join(f"{acted.totals[key] if key else 0} {title}" for key, title in _TOTALS.items()))
    messages = list(_messages(_WORDS[action], selection, arguments.values("constraint"), acted))
    for worked, message in messages:
        print(message, file=sys.stdout if worked else sys.stderr)
    return 0 if all(worked for worked, _ in messages) else 1


def _selection(arguments: Arguments) -> Selection:
    constraint = all_of(constraint_of(arguments), "JobStatus == 5" if "held" in arguments else None)
    if "all" in arguments and arguments.positionals:
        raise UsageError("-all cannot be combined with jobs or owners")
    if not (arguments.positionals or constraint or "all" in arguments):
        raise UsageError("You did not specify any jobs; -help says how")
    return selection_of(arguments.positionals, constraint or (None if arguments.positionals else "true"))


def _messages(
    words: _Words, selection: Selection, constraints: list[str], acted: Acted
) -> Iterator[tuple[bool, str]]:
    def of_many(which: str, worked: bool) -> tuple[bool, str]:
        if worked:
            return True, f"All jobs{which} have been {words.done}"
        return False, f"Couldn't find/{words.verb} all jobs{which}"

    past_limit = ", or is past SYSTEM_MAX_RELEASES" * (words.verb == "release")
    outcomes = {
        ActionResult.SUCCESS: words.done,
        ActionResult.NOT_FOUND: "not found",
        ActionResult.BAD_STATUS: words.bad_status,
        ActionResult.ALREADY_DONE: words.already,
        ActionResult.DENIED: f"is not yours{past_limit}: permission denied to {words.verb} it",
    }
    if constraints or not (selection.ids or selection.owners):
        matching = f" matching constraint ({all_of(*constraints)})" if constraints else ""
        yield of_many(matching, acted.totals[ActionResult.SUCCESS] > 0)
        return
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


remove = _command(
    "condor_rm",
    Action.REMOVE,
    _REASON,
    Option("f|orcex", "", "drop removed jobs at once, without waiting for them to stop"),
    Option("held hold", "", "only those of the jobs that are held"),
    Option("tr|ansfer", "", "first bring back the output that a running job has made"),
)
hold = _command(
    "condor_hold", Action.HOLD, _REASON, Option("s|ubcode", "NUMBER", "the jobs' HoldReasonSubCode")
)
release = _command("condor_release", Action.RELEASE, _REASON)
suspend = _command("condor_suspend", Action.SUSPEND, _REASON)
continue_ = _command("condor_continue", Action.CONTINUE, _REASON)
vacate = _command("condor_vacate_job", Action.VACATE, _REASON, Option("f|ast", "", "kill the jobs at once"))
