"""`kuntur pool`"""

import json
import time
from typing import Annotated

import typer

from kuntur.client import personal
from kuntur.client.master import How, Master, Status
from kuntur.config import Config, load
from kuntur.model.errors import KunturError
from kuntur.model.roles import TITLES

app = typer.Typer(no_args_is_help=True, help="Start, stop and look at the pool on this machine.")

_NOT_RUNNING = 3  # as a service's status command exits
_POLL_SECONDS = 0.01
_QUIET_SECONDS = 3


@app.command()
def start() -> None:
    """Start the pool, and any role that was turned off. Returns once its slots and queue answer."""
    config = load()
    master = Master(config)
    was_running = master.status() is not None
    if not was_running:
        personal.start(config)
    master.turn_on(None)
    found = personal.start(config)
    if failures := [down["reason"] for down in found["down"] if down["state"] == "failed"]:
        raise KunturError("\n".join(failures))
    for warning in found["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)
    print(f"The pool {'is running' if was_running else 'has started'}, in {config.text('LOCAL_DIR')}")


@app.command()
def stop(
    fast: Annotated[bool, typer.Option("--fast", help="Kill running jobs without warning.")] = False,
    peaceful: Annotated[bool, typer.Option("--peaceful", help="Wait for running jobs to finish.")] = False,
) -> None:
    """Stop the pool. Running jobs go back to the queue, and run when it next starts."""
    if fast and peaceful:
        raise typer.BadParameter("give --fast or --peaceful, not both")
    config = load()
    found = _find(config)
    if found is None:
        print("The pool is not running")
        return
    from kuntur.keeper.processes import is_running

    how: How = "fast" if fast else "peaceful" if peaceful else "force-graceful"
    Master(config).turn_off("master", how)
    tell_at = time.monotonic() + _QUIET_SECONDS
    while is_running(found["pid"]):
        if time.monotonic() > tell_at:
            typer.echo("Waiting for running jobs to end; `kuntur pool stop --fast` kills them", err=True)
            tell_at = float("inf")
        time.sleep(_POLL_SECONDS)
    print("The pool has stopped")


@app.command()
def status(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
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
        if notes := [*(each["reason"] for each in down), *found["warnings"]]:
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
) -> None:
    """Run a command on a throwaway pool, and exit with its status."""
    personal.require_linux()
    from kuntur.master import throwaway

    raise typer.Exit(throwaway.run(command, files or []))


def _find(config: Config) -> Status | None:
    """The master's status. Processes that have outlived their master are first given a new one."""
    personal.require_linux()
    from kuntur.master import records

    found = Master(config).status()
    if found is None and any(records.living_pid(config.text("RUN"), name) for name in TITLES):
        return personal.start(config)
    return found
