"""condor_userprio: submitters' priorities and usage, and setting them."""

import math
import sys
import time
from collections.abc import Iterator

from kuntur.classad import Ad, quote
from kuntur.cli.condor import account_tables, cells
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Given, Option, UsageError, unsupported
from kuntur.cli.condor.output import OUTPUT_OPTIONS, listing_of
from kuntur.cli.condor.selecting import (
    POOL,
    LocalAds,
    ads_in_file,
    central_manager,
    constraint_of,
    selector_for,
)
from kuntur.cli.condor.table import Heading, render
from kuntur.client import Selection
from kuntur.client.accounts import Accounts, rolled_up
from kuntur.config import load

ACTIVE_S = 86400

# By option: the change, and what is then said to have been set.
_SETTERS = {
    "setprio": ("priority", "priority"),
    "setfactor": ("factor", "priority factor"),
    "setfloor": ("floor", "floor"),
    "setceiling": ("ceiling", "ceiling"),
    "setaccum": ("usage", "Accumulated Usage"),
    "setbegin": ("begin_time", "Begin Usage Time"),
    "setlast": ("last_time", "Last Usage Time"),
}
_CANCELLERS = {f"cancel{name}lease": name for name in ("factor", "floor", "ceiling")}
_EDITS = (*_SETTERS, *_CANCELLERS, "resetusage", "resetall", "delete")

OPTIONS = (
    Option("setp|rio", "SUBMITTER NUMBER", "set the real priority: the usage that it is taken to have had"),
    Option("setfa|ctor setf", "SUBMITTER NUMBER", "set the priority factor, of at least 1; lower is better"),
    Option("setfl|oor", "SUBMITTER NUMBER", "serve it first until it has so much; 0 for no floor"),
    Option("setc|eiling", "SUBMITTER NUMBER", "give it no more than so much; -1 for no ceiling"),
    Option("dur|ation", "SECONDS", "put the factor, floor or ceiling back after so long"),
    *(Option(option, "SUBMITTER", f"put the {name} back now") for option, name in _CANCELLERS.items()),
    Option("seta|ccum", "SUBMITTER SECONDS", "set the total usage"),
    Option("setb|egin", "SUBMITTER TIME", "set when its usage began"),
    Option("setl|ast", "SUBMITTER TIME", "set when it last had a slot"),
    Option("resetu|sage", "SUBMITTER", "set the total usage to nothing"),
    Option("reseta|ll", "", "do that for all"),
    Option("del|ete", "SUBMITTER", "forget its usage and all that was set for it"),
    Option("getres|list", "SUBMITTER", "list the slots that it holds"),
    Option("mo|st", "", "show the usual columns"),
    Option("all", "", "show all columns"),
    Option("pri|ority", "", "show priorities"),
    Option("u|sage", "", "show usage"),
    Option("q|uotas", "", "show the groups' quotas"),
    Option("su|rplus", "", "show who accepts surplus"),
    Option("so|rtkey", "", "show the groups' GROUP_SORT_EXPR"),
    Option("allu|sers", "", "include those that have had no slot for a day"),
    Option("ac|tivefrom", "MONTH DAY YEAR", "include those that have had a slot since then"),
    Option("fl|at", "", "do not put submitters under their groups"),
    Option("hi|erarchical", "", "put submitters under their groups, as is usual"),
    Option("groupo|rder", "", "list the groups first, from the top down"),
    Option("groupr|ollup", "", "count the usage of subgroups in their parents"),
    Option("co|nstraint c", "EXPR", "only where the expression is true"),
    Option("i|nputfile", "FILE", "read the accounts from the output of -long"),
    Option("na|me n", "NEGOTIATOR", "a negotiator other than the first"),
    Option("ne|gotiator", "", "ask the negotiator, as is always done"),
    Option("col|lector", "", "the same"),
    Option("mod|ular", "", "with -long, print an ad for each account, as is usual"),
    Option("le|gacy", "", "with -long, print one ad with numbered attributes"),
    POOL,
    *(option for option in OUTPUT_OPTIONS if option.name not in ("aaf", "print-format")),
    *unsupported("deb|ug", "groupi|d", "o|rder"),
)


@command("condor_userprio", "[options] [SUBMITTER...]", OPTIONS)
def main(arguments: Arguments) -> int:
    edits = [given for given in arguments if given.name in _EDITS]
    if "duration" in arguments and not any(each.name[3:] in _CANCELLERS.values() for each in edits):
        raise UsageError("-duration goes with -setfactor, -setfloor or -setceiling")
    if path := arguments.value("inputfile"):
        if edits or "getreslist" in arguments:
            raise UsageError("-inputfile only shows accounts")
        sys.stdout.writelines(_shown(list(ads_in_file(path)), arguments))
        return 0
    accounts = Accounts(central_manager(load(), arguments), arguments.value("name") or "")
    for given in edits:
        print(_edit(accounts, given, arguments.integer("duration")))
    if submitter := arguments.value("getreslist"):
        sys.stdout.writelines(_slots(accounts.slots_of(submitter)))
    elif not edits:
        sys.stdout.writelines(_shown(accounts.ads(), arguments))
        for problem in accounts.problems():
            print(f"Warning: {problem}", file=sys.stderr)
    return 0


def _edit(accounts: Accounts, given: Given, duration_s: int | None) -> str:
    if given.name == "resetall":
        accounts.edit("reset")
        return "The accumulated usage was reset for all users"
    submitter = given.values[0]
    if given.name == "resetusage":
        accounts.edit("reset", submitter)
        return f"The accumulated usage of {submitter} was reset"
    if given.name == "delete":
        accounts.edit("delete", submitter)
        return f"The accountant record named {submitter} was deleted"
    if lease := _CANCELLERS.get(given.name):
        accounts.edit("end_lease", submitter, lease=lease)
        return f"The lease on the {lease} of {submitter} was cancelled"
    (change, what), value = _SETTERS[given.name], _number(given)
    accounts.edit(change, submitter, value, duration_s if change in _CANCELLERS.values() else None)
    shown = f"{value:f}" if change in ("priority", "factor", "usage") else f"{value:.15g}"
    return f"The {what} of {submitter} was set to {shown}" + (
        f" for {duration_s} seconds" if duration_s else ""
    )


def _number(given: Given) -> float:
    try:
        if math.isfinite(value := float(given.values[1])):
            return value
    except ValueError:
        pass
    raise UsageError(f"-{given.name} needs a number, not {given.values[1]!r}")


def _shown(ads: list[Ad], arguments: Arguments) -> Iterator[str]:
    ads = rolled_up(ads) if "grouprollup" in arguments else ads
    named = ", ".join(map(quote, arguments.positionals))
    for constraint in filter(None, (constraint_of(arguments), named and f"member(Name, {{{named}}})")):
        ads = list(filter(selector_for(Selection(constraint=constraint)), ads))
    if "legacy" in arguments:
        numbered = ((f"{name}{at}", value) for at, ad in enumerate(ads, 1) for name, value in ad.items())
        ads = [Ad((*numbered, ("NumSubmittors", len(ads))))]
    if listing := listing_of(arguments, jobs=False):
        return listing(LocalAds(ads))
    since = 0 if "allusers" in arguments or named else _active_since(arguments)
    return account_tables.table(ads, {given.name for given in arguments}, since)


def _active_since(arguments: Arguments) -> float:
    if (given := arguments.last("activefrom")) is None:
        return time.time() - ACTIVE_S
    try:
        return time.mktime(time.strptime(" ".join(given.values), "%m %d %Y"))
    except (ValueError, OverflowError):
        raise UsageError("-activefrom needs a month, a day and a year, as in 12 31 2030") from None


def _slots(slots: list[Ad]) -> Iterator[str]:
    headings = [Heading("Resource Name", -30), Heading("Start Time", 12), Heading("Match Time", 13)]
    starts = [(ad.text("Name"), ad.integer("StartTime")) for ad in slots]
    yield from render(
        headings, ([name, cells.date(at), cells.duration(time.time() - at)] for name, at in starts)
    )
    yield f"Number of Resources Used: {len(slots)}\n"
