"""condor_on, condor_off, condor_restart, condor_reconfig and condor_vacate, for this machine."""

import sys
from typing import cast

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import CONSTRAINT, POOL, check_pool, constraint_of, is_this_machine
from kuntur.client import CentralManager, Connection
from kuntur.client.master import How, Master
from kuntur.client.personal import ensure_running
from kuntur.config import Config, load
from kuntur.model.errors import Unreachable
from kuntur.model.roles import DAEMONS

_USAGE = "[options] [HOST]"
_TARGETS = (
    Option("n|ame", "HOST", "the machine, which must be this one"),
    Option("a|ll", "", "every machine of the pool"),
    POOL,
    *unsupported("ad|dr", "an|nex", "deb|ug"),
)
_DAEMONS = (
    Option("d|aemon su|bsystem", "NAME", "only the role that has this name in DAEMON_LIST"),
    Option("m|aster", "", "the master, and every role with it"),
    Option("sc|hedd", "", "only the access point"),
    Option("st|artd", "", "only the execution point"),
    Option("col|lector", "", "only the central manager"),
    Option("neg|otiator", "", "only the central manager"),
    *unsupported("con|straint", "k|bdd"),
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
    _running_master(arguments).turn_on(role)
    return _sent(f'"Spawn-Daemon" command for "{daemon}"' if daemon else '"Spawn-All-Daemons" command')


@command("condor_off", _USAGE, (*_TARGETS, *_DAEMONS, *_WAYS))
def off(arguments: Arguments) -> int:
    (daemon, role), how = _daemon(arguments), _how(arguments)
    # A role is turned off so that it stays off; only for the master is there no point in starting first.
    master = Master(_config(arguments)) if role == "master" else _running_master(arguments)
    master.turn_off(role, how)
    if role == "cm":
        print("The collector and the negotiator are one process, so both are off.", file=sys.stderr)
    suffix = _SUFFIXES.get(how, "")
    if daemon:
        return _sent(f'"Kill-Daemon{suffix}" command for "{daemon}"')
    return _sent(f'"Kill-All-Daemons{suffix}" command')


@command("condor_restart", _USAGE, (*_TARGETS, *_DAEMONS, *_WAYS))
def restart(arguments: Arguments) -> int:
    (daemon, role), how = _daemon(arguments), _how(arguments)
    _running_master(arguments).restart(role, how)
    return _sent(f'"Restart{_SUFFIXES.get(how, "")}" command', daemon)


@command("condor_reconfig", _USAGE, (*_TARGETS, *_DAEMONS, Option("fu|ll", "", "as without it")))
def reconfig(arguments: Arguments) -> int:
    daemon, role = _daemon(arguments)
    _running_master(arguments).reconfigure(role)
    return _sent('"Reconfig" command', daemon)


@command(
    "condor_vacate",
    "[options] [HOST | SLOT@HOST]...",
    (*_TARGETS, *_WAYS[:2], CONSTRAINT),
)
def vacate(arguments: Arguments) -> int:
    config, fast = _config(arguments), _how(arguments) == "fast"
    slots = [name for name in _names(arguments) if "@" in name]
    if constraint := constraint_of(arguments):
        slots += [str(row[0]) for row in CentralManager(config).query(["Machine"], constraint).rows(["Name"])]
        if not slots:
            raise UsageError(f"no slot matches {constraint}")
    machine = Connection(config, "ep")
    suffix = "-Fast" if fast else ""
    if "all" in arguments or not slots or any("@" not in name for name in _names(arguments)):
        machine.call("POST", "/v1/vacate", {"fast": fast, "slot": None}, repeatable=False)
        return _sent(f'"Vacate-All-Claims{suffix}" command', "startd")
    for slot in slots:
        machine.call("POST", "/v1/vacate", {"fast": fast, "slot": slot}, repeatable=False)
        print(f'Sent "Vacate-Claim{suffix}" command to startd {slot}')
    return 0


def _names(arguments: Arguments) -> list[str]:
    return [*arguments.positionals, *arguments.values("name")]


def _config(arguments: Arguments) -> Config:
    config = load()
    check_pool(config, arguments)
    for name in _names(arguments):
        if not is_this_machine(config, name.rpartition("@")[2]):
            raise Unreachable(f"Can't find address for {name}: only this machine can be reached")
    return config


def _running_master(arguments: Arguments) -> Master:
    config = _config(arguments)
    ensure_running(config, "master")
    return Master(config)


def _daemon(arguments: Arguments) -> tuple[str | None, str | None]:
    """HTCondor's name for the one that was chosen, and its role. Both are None if none was."""
    flags = [name.lower() for name in ("MASTER", *DAEMONS) if name.lower() in arguments]
    chosen = {*flags, *map(str.lower, arguments.values("daemon"))}
    if not chosen:
        return None, None
    daemon = chosen.pop()
    if chosen:
        raise UsageError("name one daemon, or none to mean all")
    if daemon != "master" and daemon.upper() not in DAEMONS:
        raise UsageError(f"there is no daemon {daemon}: name one of MASTER, {', '.join(DAEMONS)}")
    return daemon, DAEMONS.get(daemon.upper(), daemon)


def _how(arguments: Arguments) -> How:
    given = arguments.last("graceful", "fast", "peaceful", "force-graceful")
    return cast(How, given.name) if given else "graceful"


def _sent(what: str, receiver: str | None = None) -> int:
    print(f"Sent {what} to local {receiver or 'master'}")
    return 0
