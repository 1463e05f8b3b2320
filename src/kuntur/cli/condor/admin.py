"""condor_on, condor_off, condor_restart, condor_reconfig, condor_reschedule and condor_vacate"""

import sys
from collections.abc import Callable
from typing import cast

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import POOL, central_manager, constraint_of
from kuntur.client import AccessPoint, Connection
from kuntur.client.machines import through_manager
from kuntur.client.master import How, Master
from kuntur.client.personal import ensure_running
from kuntur.config import load
from kuntur.model.errors import KunturError
from kuntur.model.roles import DAEMONS, role_named

_USAGE = "[options] [HOST]..."
_TARGETS = (
    Option("n|ame", "HOST", "the machine; by default this one"),
    Option("a|ll", "", "every machine of the pool"),
    POOL,
    Option("con|straint", "EXPR", "the machines or slots for whose ads this is true"),
    *unsupported("ad|dr", "an|nex", "deb|ug"),
)
_DAEMONS = (
    Option("d|aemon su|bsystem", "NAME", "only the role that has this name in DAEMON_LIST"),
    Option("m|aster", "", "the master, and every role with it"),
    Option("sc|hedd", "", "only the access point"),
    Option("st|artd", "", "only the execution point"),
    Option("col|lector", "", "only the central manager"),
    Option("neg|otiator", "", "only the central manager"),
    *unsupported("k|bdd"),
)
_WAYS = (
    Option("g|raceful", "", "warn running jobs, and give them time to end (the default)"),
    Option("fa|st", "", "kill running jobs at once"),
    Option("pe|aceful", "", "start no more jobs, and wait for those that run"),
    Option("fo|rce-graceful", "", "cut a peaceful stop short"),
    *unsupported("dr|ain", "e|xec", "rea|son", "req|uest-id", "ch|eck", "dea|dline"),
)
_SUFFIXES = {"fast": "-Fast", "peaceful": "-Peacefully"}


@command("condor_on", _USAGE, (*_TARGETS, *_DAEMONS))
def on(arguments: Arguments) -> int:
    daemon, role = _daemon(arguments)
    what = f'"Spawn-Daemon" command for "{daemon}"' if daemon else '"Spawn-All-Daemons" command'
    return _tell_masters(arguments, lambda master: master.turn_on(role), what)


@command("condor_off", _USAGE, (*_TARGETS, *_DAEMONS, *_WAYS))
def off(arguments: Arguments) -> int:
    (daemon, role), how = _daemon(arguments), _how(arguments)
    if role == "cm":
        print("The collector and the negotiator are one process, so both are off.", file=sys.stderr)
    suffix = _SUFFIXES.get(how, "")
    what = (
        f'"Kill-Daemon{suffix}" command for "{daemon}"' if daemon else f'"Kill-All-Daemons{suffix}" command'
    )
    # A role is turned off so that it stays off; only for the master is there no point in starting first.
    return _tell_masters(arguments, lambda master: master.turn_off(role, how), what, start=role != "master")


@command("condor_restart", _USAGE, (*_TARGETS, *_DAEMONS, *_WAYS))
def restart(arguments: Arguments) -> int:
    (daemon, role), how = _daemon(arguments), _how(arguments)
    what = f'"Restart{_SUFFIXES.get(how, "")}" command'
    return _tell_masters(arguments, lambda master: master.restart(role, how), what, daemon)


@command("condor_reconfig", _USAGE, (*_TARGETS, *_DAEMONS, Option("fu|ll", "", "as without it")))
def reconfig(arguments: Arguments) -> int:
    daemon, role = _daemon(arguments)
    return _tell_masters(arguments, lambda master: master.reconfigure(role), '"Reconfig" command', daemon)


@command(
    "condor_vacate",
    "[options] [HOST | SLOT@HOST]...",
    (*_TARGETS, *_WAYS[:2]),
)
def vacate(arguments: Arguments) -> int:
    config, fast = load(), _how(arguments) == "fast"
    suffix = "-Fast" if fast else ""

    def tell(name: str | None) -> None:
        machine = through_manager(config, "ep", name, arguments.value("pool")) or Connection(config, "ep")
        slot = name if name and "@" in name else None
        machine.call("POST", "/v1/vacate", {"fast": fast, "slot": slot}, repeatable=False)
        _sent(f'"Vacate-{"Claim" if slot else "All-Claims"}{suffix}" command', "startd", name)

    return _for_each(_targets(arguments, "Machine", "Name" if "constraint" in arguments else "Machine"), tell)


@command("condor_reschedule", _USAGE, _TARGETS)
def reschedule(arguments: Arguments) -> int:
    """Only checks that the access points answer, since jobs are matched as soon as they can be."""

    def tell(name: str | None) -> None:
        AccessPoint(load(), name, arguments.value("pool")).status()
        _sent('"Reschedule" command', "schedd", name)

    return _for_each(_targets(arguments, "Scheduler", "Name"), tell)


def _tell_masters(
    arguments: Arguments,
    say: Callable[[Master], None],
    what: str,
    receiver: str | None = None,
    start: bool = True,
) -> int:
    config = load()

    def tell(name: str | None) -> None:
        connection = through_manager(config, "master", name, arguments.value("pool"))
        if start and not connection:
            ensure_running(config, "master")
        say(Master(config, connection))
        _sent(what, receiver or "master", name if connection else None)

    is_for_slots = "constraint" in arguments and _daemon(arguments)[1] == "ep"
    names = _targets(arguments, "Machine" if is_for_slots else "DaemonMaster", "Machine")
    # Those that are reached through this machine or the central manager go first.
    managers = (
        [] if len(names) < 2 else central_manager(config, arguments).query(["Collector"]).rows(["Machine"])
    )
    last = {config.text("FULL_HOSTNAME"): 2, **{str(row[0]): 1 for row in managers}}
    return _for_each(sorted(names, key=lambda name: last.get(name or "", 0)), tell)


def _targets(arguments: Arguments, kind: str, attribute: str) -> list[str | None]:
    """None is this machine."""
    names: list[str | None] = [*arguments.positionals, *arguments.values("name")]
    if "all" in arguments or "constraint" in arguments:
        constraint = constraint_of(arguments)
        rows = list(central_manager(load(), arguments).query([kind], constraint).rows([attribute]))
        if not rows:
            raise UsageError(
                f"no {'slot' if kind == 'Machine' else 'machine'} matches {constraint or '-all'}"
            )
        names += [str(row[0]) for row in rows]
    return list(dict.fromkeys(names)) or [None]


def _for_each(names: list[str | None], tell: Callable[[str | None], None]) -> int:
    """One machine's failure does not keep the command from the others."""
    status = 0
    for name in names:
        try:
            tell(name)
        except KunturError as error:
            print(f"Error: {error}", file=sys.stderr)
            status = 1
    return status


def _daemon(arguments: Arguments) -> tuple[str | None, str | None]:
    """HTCondor's name for the one that was chosen, and its role. Both are None if none was."""
    flags = [name.lower() for name in ("MASTER", *DAEMONS) if name.lower() in arguments]
    chosen = {*flags, *map(str.lower, arguments.values("daemon"))}
    if not chosen:
        return None, None
    daemon = chosen.pop()
    if chosen:
        raise UsageError("name one daemon, or none to mean all")
    return daemon, role_named(daemon)


def _how(arguments: Arguments) -> How:
    given = arguments.last("graceful", "fast", "peaceful", "force-graceful")
    return cast(How, given.name) if given else "graceful"


def _sent(what: str, receiver: str, name: str | None) -> None:
    print(f"Sent {what} to {receiver} {name}" if name else f"Sent {what} to local {receiver}")
