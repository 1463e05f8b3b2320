"""condor_who: whose jobs this machine is running, and which of its roles are up."""

import sys
import time

from kuntur.classad import Ad, Stored, truth
from kuntur.cli.condor import cells, slot_tables
from kuntur.cli.condor.command import command
from kuntur.cli.condor.layout import Layout, layout_of
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.output import OUTPUT_OPTIONS, listing_of
from kuntur.cli.condor.selecting import CONSTRAINT, LocalAds, all_of, constraint_of, limit_of
from kuntur.cli.condor.table import Cell, Column, Heading, render
from kuntur.client import CentralManager
from kuntur.client.master import Master
from kuntur.config import Config, load
from kuntur.config.addresses import pool_address, socket_of

OPTIONS = (
    CONSTRAINT,
    Option("dae|mons", "", "list this machine's roles"),
    Option("q|uickdaemons", "", "print an ad that says which roles are ready"),
    Option("wa|it-for-ready", "EXPR", "wait until the expression is true of that ad", suffix="SECONDS"),
    Option("lim|it", "COUNT", "at most this many jobs"),
    *OUTPUT_OPTIONS,
    *unsupported("ad|dress", "al|lpids", "ban|ner-format", "di|agnostic", "jobs", "log|dir", "os|pool"),
    *unsupported("pi|d", "sn|apshot", "star|td", "stat|istics", "verb|ose"),
)
POLL_S = 0.1
_DAEMONS = {"master": ("MASTER",), "cm": ("COLLECTOR", "NEGOTIATOR"), "ap": ("SCHEDD",), "ep": ("STARTD",)}
_STATES = {"running": "Alive", "starting": "Startup", "stopping": "Alive", "off": "Hold", "failed": "Dead"}
_JOBS = (
    Column("OWNER", 0, cells.attribute("RemoteOwner")),
    Column("CLIENT", 0, cells.attribute("ClientMachine")),
    Column("SLOT", 0, Cell(("Name",), lambda ad: ad.text("Name").partition("@")[0].removeprefix("slot"))),
    Column("JOB", 0, cells.attribute("JobId")),
    Column("RUNTIME", 12, cells.numeric("JobStart", slot_tables.elapsed)),
    Column("CPUS", 4, cells.attribute("Cpus")),
    Column("MEMORY", 8, cells.numeric("MemoryUsage", cells.megabytes)),
)


@command("condor_who", "[options]", OPTIONS)
def main(arguments: Arguments) -> int:
    if arguments.positionals:
        raise UsageError(f"condor_who takes only options, not {arguments.positionals[0]!r}")
    config, listing = load(), listing_of(arguments, jobs=False)
    if arguments.last("quickdaemons", "wait-for-ready"):
        ad, is_ready = _await_readiness(config, arguments)
        lines = (f"{name} = {cells.quoted(value)}\n" for name, value in sorted(ad.items()))
        sys.stdout.writelines(listing(LocalAds([ad])) if listing else lines)
        return 0 if is_ready else 1
    if "daemons" in arguments:
        ad = _readiness(config)
        names = [name for names in _DAEMONS.values() for name in names if name in ad]
        rows = (
            [
                name.title(),
                "yes" if f"{name}_PID" in ad else "no",
                str(ad.get(f"{name}_PID", "")),
                ad.text(f"{name}_Addr"),
            ]
            for name in names
        )
        print(f'\nLOG directory "{config.text("LOG")}"\n')
        sys.stdout.writelines(
            render([Heading(title, -6) for title in ("Daemon", "Alive", "PID", "Addr")], rows)
        )
        return 0
    if not pool_address(config) and Master(config).status() is None:
        return 0  # asking would start a personal pool
    host = config.text("FULL_HOSTNAME")
    constraint = all_of(slot_tables.named(host), "JobId isnt undefined", constraint_of(arguments))
    slots = CentralManager(config).query(["Machine"], constraint, limit_of(arguments))
    if listing:
        sys.stdout.writelines(listing(slots))
        return 0
    layout = layout_of(arguments, Layout(_JOBS))
    ads = list(slots.ads(layout.projection()))
    print(f"\n--Startd : {host} has {len(ads)} job(s) running{':' * bool(ads)}")
    sys.stdout.writelines(layout.lines(ads) if ads else ())
    return 0


def _await_readiness(config: Config, arguments: Arguments) -> tuple[Ad, bool]:
    given = arguments.last("wait-for-ready")
    condition, seconds = cells.expression(given.values[0] if given else "true"), given.suffix if given else ""
    if seconds and not (seconds.isdecimal() and len(seconds) < 10):
        raise UsageError(f"-wait-for-ready needs a number of seconds, not {seconds!r}")
    deadline = time.monotonic() + int(seconds or 0)
    while not (is_met := truth(condition.evaluate(ad := _readiness(config))) is True):
        if time.monotonic() >= deadline:
            break
        time.sleep(POLL_S)
    return ad, is_met


def _readiness(config: Config) -> Ad:
    status = Master(config).status() or {"roles": [], "down": [{"name": "master", "state": "failed"}]}
    states: dict[str, str] = {}
    attributes: dict[str, Stored] = {}
    for role in (*status["roles"], *status["down"]):
        for name in _DAEMONS.get(role["name"], ()) if role["state"] in _STATES else ():
            states[name] = _STATES[role["state"]]
            if "pid" in role:
                attributes |= {f"{name}_PID": role["pid"], f"{name}_Addr": socket_of(config, role["name"])}
    counts = {f"Num{state}": list(states.values()).count(state) for state in _STATES.values()}
    if states.get("STARTD") == "Alive":
        attributes["STARTD_State"] = "Ready"
    attributes |= {"NumDaemons": len(states), "IsReady": not counts["NumStartup"] + counts["NumDead"]}
    return Ad({**attributes, **states, **counts})
