"""condor_qusers: an access point's users, and what its administrator has set for them."""

import sys

from kuntur.classad import WireValue, parse_stored, to_wire
from kuntur.cli.condor import cells
from kuntur.cli.condor.command import command
from kuntur.cli.condor.layout import Layout, layout_of
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.output import OUTPUT_OPTIONS, listing_of
from kuntur.cli.condor.selecting import ACCESS_POINT_OPTIONS, CONSTRAINT, access_point, constraint_of
from kuntur.cli.condor.table import Cell, Column
from kuntur.client.selection import Query
from kuntur.config import load
from kuntur.model.errors import KunturError

_VERBS = ("add", "remove", "enable", "disable", "edit")
OPTIONS = (
    Option("add", "", "give the users records"),
    Option("rem|ove", "", "delete their records"),
    Option("en|able", "", "let them submit"),
    Option("dis|able", "", "refuse their submissions; their jobs carry on"),
    Option("rea|son", "TEXT", "what those who are refused are told"),
    Option("ed|it", "", "set each NAME=EXPR, such as MaxJobsRunning=100; NAME= deletes"),
    Option("use|r", "USER", "a user, as a plain word is too"),
    CONSTRAINT,
    *OUTPUT_OPTIONS,
    *ACCESS_POINT_OPTIONS,
    *unsupported("proj|ects", "usa|ge"),
)
_COLUMNS = (
    Column("USER", -16, cells.attribute("User")),
    Column("ENABLED", -7, Cell(("Enabled",), lambda ad: "yes" if ad.boolean("Enabled") else "no")),
    Column("MAX_RUN", -7, cells.attribute("MaxJobsRunning", "default")),
    Column("JOBS:Idle", 9, cells.attribute("NumIdle")),
    *(Column(name, 7, cells.attribute(f"Num{name}")) for name in ("Running", "Held", "Removed", "Completed")),
)


@command("condor_qusers", "[USER]... [-add | -remove | -enable | -disable | -edit NAME=EXPR...]", OPTIONS)
def main(arguments: Arguments) -> int:
    verbs, constraint = [verb for verb in _VERBS if verb in arguments], constraint_of(arguments)
    users = [word for word in arguments.positionals if "=" not in word] + arguments.values("user")
    changes = dict(_change(word) for word in arguments.positionals if "=" in word)
    if len(verbs) > 1 or bool(changes) != (verbs == ["edit"]):
        raise UsageError("give one of -add, -remove, -enable, -disable, and -edit NAME=EXPR")
    connection = access_point(load(), arguments).connection
    chosen = Query(connection, "/v1/users/query", {"owners": users, "constraint": constraint})
    if not verbs:
        listing, layout = listing_of(arguments, jobs=False), layout_of(arguments, Layout(_COLUMNS))
        sys.stdout.writelines(listing(chosen) if listing else layout.lines(chosen.ads()))
        return 0
    if constraint:
        users = [str(owner) for (owner,) in chosen.rows(["Owner"])]
    if not users:
        raise KunturError("no user meets the constraint" if constraint else f"-{verbs[0]} needs a user")
    if verbs[0] in ("enable", "disable"):
        changes = {"Enabled": verbs == ["enable"], "DisableReason": arguments.value("reason")}
    connection.call(
        "POST", "/v1/users/edit", {"users": users, "changes": changes, "remove": "remove" in verbs}
    )
    print(f"{verbs[0]} succeeded: {' '.join(users)}")
    return 0


def _change(word: str) -> tuple[str, WireValue | None]:
    name, _, text = map(str.strip, word.partition("="))
    return name, to_wire(parse_stored(text, old=True)) if text else None
