"""`kuntur pool`"""

import json
import os
import time
from typing import Annotated

import typer

from kuntur.cli import backup, membership
from kuntur.cli.verbs import Json
from kuntur.client import Connection, personal
from kuntur.client.master import How, Master, Status
from kuntur.config import Config, load
from kuntur.config.addresses import pool_address
from kuntur.model.errors import KunturError
from kuntur.model.roles import TITLES

app = typer.Typer(no_args_is_help=True, help="Make, join, start, stop and look at a pool.")

for verb in (membership.init, membership.invite, membership.join, membership.revoke):
    app.command()(verb)
app.command()(backup.backup)
app.command()(backup.restore)

_NOT_RUNNING = 3  # as a service's status command exits
_POLL_SECONDS = 0.01
_QUIET_SECONDS = 3
_REPLACING_SECONDS_MAX = 30


@app.command()
def start() -> None:
    """Start the pool, and any role that was turned off. Returns once its slots and queue answer."""
    config = load()
    master = Master(config)
    was_running = master.status() is not None
    if not was_running:
        personal.start(config)
    master.turn_on(None)
    _check_started(personal.start(config))
    print(f"The pool {'is running' if was_running else 'has started'}, in {config.text('LOCAL_DIR')}")


@app.command()
def stop(
    fast: Annotated[bool, typer.Option("--fast", help="Kill running jobs without warning.")] = False,
    peaceful: Annotated[bool, typer.Option("--peaceful", help="Wait for running jobs to finish.")] = False,
) -> None:
    """Stop the pool. Running jobs go back to the queue, and run when it next starts."""
    if fast and peaceful:
        raise typer.BadParameter("give --fast or --peaceful, not both")
    stopped = stop_running(load(), "fast" if fast else "peaceful" if peaceful else "force-graceful")
    print("The pool has stopped" if stopped else "The pool is not running")


def stop_running(config: Config, how: How) -> bool:
    """Whether it was running."""
    found = _find(config)
    if found is None:
        return False
    from kuntur.keeper.processes import is_running

    Master(config).turn_off("master", how)
    tell_at = time.monotonic() + _QUIET_SECONDS
    while is_running(found["pid"]):
        if time.monotonic() > tell_at:
            typer.echo("Waiting for running jobs to end; `kuntur pool stop --fast` kills them", err=True)
            tell_at = float("inf")
        time.sleep(_POLL_SECONDS)
    return True


@app.command()
def restart() -> None:
    """Restart this machine's roles, as after reinstalling Kuntur. Running jobs are not disturbed."""
    restart_or_start(load())
    print("The pool has restarted")


def restart_or_start(config: Config) -> None:
    master = Master(config)
    if before := master.status():
        master.replace()
        deadline = time.monotonic() + _REPLACING_SECONDS_MAX
        while (master.status() or before)["started_at"] == before[
            "started_at"
        ] and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    _check_started(personal.start(config))


def _check_started(found: Status) -> None:
    if failures := [down["reason"] for down in found["down"] if down["state"] == "failed"]:
        raise KunturError("\n".join(failures))
    for warning in found["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)


@app.command()
def unit() -> None:
    """Print a systemd unit for this installation: the system's if root asks, and otherwise a user's."""
    from importlib.resources import files

    text = (files("kuntur.master") / "units" / f"kuntur{'-user' * bool(os.geteuid())}.service").read_text()
    named = (name for name in ("CONDOR_CONFIG", "KUNTUR_HOME") if os.environ.get(name))
    lines = [f'Environment="{name}={os.path.abspath(os.environ[name])}"\n' for name in named]
    start = f'{"".join(lines)}ExecStart="{load().text("BIN")}/condor_master"'.replace("%", "%%")
    print(text.replace("ExecStart=/usr/local/bin/condor_master", start), end="")


@app.command()
def status(as_json: Json = False) -> None:
    """Show the pool's processes. The exit status is 3 if it is not running."""
    config = load()
    found = _find(config)
    roles, down = (found["roles"], found["down"]) if found else ([], [])
    if as_json:
        folders = {"folder": config.text("LOCAL_DIR"), "logs": config.text("LOG")}
        print(json.dumps({"running": bool(found), "roles": roles, "down": down} | folders, indent=2))
    elif found:
        print(f"The pool is running, in {config.text('LOCAL_DIR')}\n\n{'ROLE':<13}{'PID':>8}  STATE")
        for role in roles:
            print(f"{role['name']:<13}{role['pid']:>8}  {role['state']}")
        if notes := [*_elsewhere(config, down), *found["warnings"], *_troubles(config, roles)]:
            print("", *notes, sep="\n")
    else:
        print("The pool is not running")
    raise typer.Exit(0 if found else _NOT_RUNNING)


@app.command("exec", context_settings={"allow_interspersed_args": False})
def execute(
    command: Annotated[list[str], typer.Argument(metavar="CMD...", help="The command and its arguments.")],
    files: Annotated[
        list[str] | None,
        typer.Option("-c", "--config", metavar="FILE", help="Add a file to the pool's configuration."),
    ] = None,
    fit: Annotated[
        bool, typer.Option("--fit", help="Cut jobs' requests and requirements down to this machine.")
    ] = False,
) -> None:
    """Run a command on a throwaway pool, and exit with its status."""
    personal.require_linux()
    from kuntur.master import throwaway

    raise typer.Exit(throwaway.run(command, files or [], fit))


def _elsewhere(config: Config, down: list[Status]) -> list[str]:
    """Why roles do not run here. In a pool of several machines it is no fault to have only some."""
    if not (address := pool_address(config)):
        return [each["reason"] for each in down]
    reasons = [each["reason"] for each in down if each["state"] != "unlisted"]
    return [f"This machine is in the pool at {address}; condor_status -master lists the others", *reasons]


def _troubles(config: Config, roles: list[Status]) -> list[str]:
    if not any(role["name"] == "envoy" and role["state"] == "running" for role in roles):
        return []
    troubles = Connection(config, "envoy", start=False).call("GET", "/v1/status")["troubles"]
    return [f"Cannot reach the central manager at {address}: {why}" for address, why in troubles.items()]


def _find(config: Config) -> Status | None:
    """The master's status. Processes that have outlived their master are first given a new one."""
    personal.require_linux()
    from kuntur.master import records

    found = Master(config).status()
    if found is None and any(records.living_pid(config.text("RUN"), name) for name in TITLES):
        return personal.start(config)
    return found
