"""`kuntur annex`"""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable
from typing import Annotated

import typer

from kuntur.cli.verbs import Json
from kuntur.client import AccessPoint, Selection
from kuntur.config import Config, load, read_text
from kuntur.config.addresses import join_address, pool_address, roles_here
from kuntur.grid import reports
from kuntur.grid.reports import Pilot
from kuntur.grid.terms import SYSTEMS, Resource
from kuntur.model import wording
from kuntur.model.errors import KunturError
from kuntur.model.states import Action
from kuntur.transfer.folders import remove_tree

app = typer.Typer(
    no_args_is_help=True, help="Borrow machines from Slurm, HTCondor or ssh hosts, for your jobs."
)

PILOTS_MAX = 10_000
TAKING_S = 120
LEAVING_S = 600
_POLL_S = 0.2
_WORDS_MAX = 600

AnnexName = Annotated[str, typer.Argument(metavar="NAME", help="The annex's name.")]


def _number(*names: str, help: str, least: int = 1, most: int = 1 << 31) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, metavar="N", min=least, max=most, help=help)
    return option


@app.command("add", help="Add machines to an annex, of the same system or of another.")
@app.command("create", help="Make an annex. It returns once the other system has taken its pilots.")
def launch(
    context: typer.Context,
    name: AnnexName,
    target: Annotated[
        str, typer.Argument(metavar="[QUEUE@]SYSTEM", help="The system is slurm, condor or ssh.")
    ],
    hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--login-host", metavar="HOST[:PORT]", help="Reach it by ssh. Each gets its own pilots."
        ),
    ] = None,
    login_name: Annotated[str, typer.Option(metavar="USER", help="Who to log in as.")] = "",
    nodes: Annotated[int, _number(help="How many pilots to start now.", most=PILOTS_MAX)] = 1,
    max_nodes: Annotated[
        int | None, _number(help="Start more while jobs are waiting, up to so many in all.", most=PILOTS_MAX)
    ] = None,
    lifetime: Annotated[int, _number(help="Seconds that each may run for.", least=20)] = 3600,
    idle_time: Annotated[int, _number(help="Seconds without a job after which one ends.")] = 300,
    cpus: Annotated[
        int | None, _number(help="Cores for each. By default a whole node, or 1 of condor.")
    ] = None,
    memory: Annotated[int | None, _number("--mem_mb", "--memory", help="MB for each: 2000 a core.")] = None,
    gpus: Annotated[int | None, _number(help="GPUs for each.")] = None,
    gpu_type: Annotated[str, typer.Option(metavar="TYPE", help="Slurm's name for their kind.")] = "",
    project: Annotated[str, typer.Option(metavar="NAME", help="The account to charge.")] = "",
    submit_args: Annotated[str, typer.Option(metavar="TEXT", help="More for sbatch or condor_submit.")] = "",
    setup: Annotated[
        str, typer.Option(metavar="SHELL", help="Run first, such as `module load python`.")
    ] = "",
    python: Annotated[str, typer.Option(metavar="PATH", help="The target's Python, 3.11 or later.")] = "",
    shared_fs: Annotated[
        bool, typer.Option("--shared-fs", help="Its machines see this one's files.")
    ] = False,
    settings: Annotated[
        str | None, typer.Option("--config", metavar="FILE", help="More configuration for its machines.")
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="For a pool with no port yet: where to open one.")
    ] = None,
) -> None:
    from kuntur.grid.annex import launching

    queue, _, system = target.rpartition("@")
    resources = _resources(system.lower(), hosts or [], login_name)
    if max_nodes and max_nodes < nodes:
        raise typer.BadParameter("--max-nodes must be at least --nodes")
    wish = launching.Wish(
        _checked(name), nodes, max_nodes or 0, lifetime, idle_time, cpus or int(system.lower() == "condor"),
        memory or 0, gpus or 0, gpu_type, queue, project, submit_args, setup, python, shared_fs,
        read_text(settings) if settings else "",
    )  # fmt: skip
    config = load()
    exists = bool(_pilots(AccessPoint(config), name))
    if exists != (context.info_name == "add"):
        verb = "add" if exists else "create"
        raise KunturError(
            f"You have {'an' if exists else 'no'} annex called {name}: use `kuntur annex {verb}`"
        )
    for resource in resources:
        if (version := launching.python_at(resource, wish, config)) != launching.OWN_PYTHON:
            difference = f"{resource} has Python {version} and this is {launching.OWN_PYTHON}"
            typer.echo(f"Warning: {difference}, so its machines will need pip and a network", err=True)
    config = _with_port(config, listen)
    access_point, clusters = AccessPoint(config), list[str]()
    if not exists:
        remove_tree(launching.folder_of(name, config, access_point))
    made = launching.Launch(wish, config, access_point)
    try:
        made.pack()
        clusters.extend(str(made.submit(resource)) for resource in resources)
        _await_taking(lambda: _pilots(access_point, name, clusters))
    except BaseException:
        if _remove(access_point, name, clusters):
            remove_tree(made.folder)
        raise
    growth = f", and may grow to {max_nodes * len(resources)}" if max_nodes else ""
    print(f"The annex {name} has asked for {wording.count(nodes * len(resources), 'pilot')}{growth}.")
    print(f"`kuntur annex status {name}` shows how they fare.")


@app.command()
def status(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="By default, all of yours.")] = None,
    as_json: Json = False,
) -> None:
    """Show each pilot of an annex: what it is doing, and why."""
    access_point = AccessPoint(load())
    found = reports.annexes(access_point, [access_point.user()], name)
    if name and not found:
        raise KunturError(f"You have no annex called {name}. One ends with its last pilot")
    if as_json:
        print(json.dumps([it._asdict() | {"pilots": [each._asdict() for each in it.pilots]} for it in found]))
        return
    for annex in found:
        attached = sum(pilot.state == "attached" for pilot in annex.pilots)
        jobs = wording.count(sum(pilot.running_jobs for pilot in annex.pilots), "job")
        pilots = wording.count(len(annex.pilots), "pilot")
        print(f"Annex {annex.name}: {attached} of {pilots} attached, running {jobs}")
        print(f"  {'PILOT':<9} {'STATE':<11} {'JOBS':>4} {'LEFT':>8}  REASON")
        for pilot in annex.pilots:
            left = f"{max(0, pilot.ends_at - int(time.time())) // 60} min" if pilot.ends_at else ""
            print(f"  {pilot.job:<9} {pilot.state:<11} {pilot.running_jobs:>4} {left:>8}  {_reason(pilot)}")
    if not found:
        print("You have no annex.")


@app.command()
def shutdown(name: AnnexName) -> None:
    """End an annex, and wait until it has gone. Its running jobs may checkpoint, and go back to the queue."""
    from kuntur.grid.annex.launching import folder_of

    config = load()
    access_point = AccessPoint(config)
    pilots = _pilots(access_point, _checked(name))
    if not _remove(access_point, name, sorted({pilot.job.partition(".")[0] for pilot in pilots})):
        raise KunturError(f"Its pilots are removed, but have yet to stop: see `kuntur annex status {name}`")
    remove_tree(folder_of(name, config, access_point))
    if not pilots:
        raise KunturError(f"You have no annex called {name}. One ends with its last pilot")
    print(f"The annex {name} has shut down.")


def _checked(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise typer.BadParameter("an annex's name has up to 64 letters, digits, dots, dashes and underscores")
    return name


def _resources(system: str, hosts: list[str], user: str) -> list[str]:
    if system not in SYSTEMS:
        raise typer.BadParameter(f"the system must be one of {', '.join(SYSTEMS)}, not {system!r:.80}")
    if not hosts and (user or system == "ssh"):
        raise typer.BadParameter("say where to log in, with --login-host")
    resources = [f"batch {system} {user}{'@' * bool(user)}{host}".strip() for host in hosts or [""]]
    for resource in resources:
        Resource.parse(resource)
    return resources


def _with_port(config: Config, listen: str | None) -> Config:
    """Pilots dial back, and a personal pool has no port until it is asked for one."""
    from kuntur.cli import joining
    from kuntur.master.settling import free_port

    if address := pool_address(config):
        if listen and listen != address:
            raise KunturError(f"This pool is at {address} already, so --listen cannot apply")
        return config
    if os.geteuid() == 0 or config.text("CONDOR_IDS"):
        raise KunturError("Pilots must be able to dial this pool: root opens it with `kuntur pool init`")
    port = free_port(None, config.integer("COLLECTOR_PORT"), or_any=True)
    joining.found(
        listen or join_address(config.text("FULL_HOSTNAME"), port), "ep" not in roles_here(config), False
    )
    return load()


def _pilots(access_point: AccessPoint, name: str, clusters: list[str] | None = None) -> list[Pilot]:
    pilots = (
        pilot
        for annex in reports.annexes(access_point, [access_point.user()], name)
        for pilot in annex.pilots
    )
    return [pilot for pilot in pilots if clusters is None or pilot.job.partition(".")[0] in clusters]


def _await_taking(look: Callable[[], list[Pilot]]) -> None:
    deadline = time.monotonic() + TAKING_S
    while True:
        pilots = look()
        for pilot in pilots:
            if pilot.state in ("failed", "unavailable"):
                raise KunturError(_reason(pilot))
        if not (unsent := [pilot for pilot in pilots if pilot.state == "sending"]):
            return
        if time.monotonic() > deadline:
            typer.echo(f"Warning: pilot {unsent[0].job} is still on its way: {unsent[0].reason}", err=True)
            return
        time.sleep(_POLL_S)


def _remove(access_point: AccessPoint, name: str, clusters: list[str]) -> bool:
    """Whether they have gone."""
    if clusters:
        access_point.act(Action.REMOVE, Selection(ids=clusters), "the annex was shut down")
    deadline = time.monotonic() + LEAVING_S
    while pilots := _pilots(access_point, name, clusters):
        if time.monotonic() > deadline or any(pilot.state == "unavailable" for pilot in pilots):
            return False
        time.sleep(_POLL_S)
    return True


def _reason(pilot: Pilot) -> str:
    words = ""
    if pilot.state == "failed":
        with contextlib.suppress(OSError), open(pilot.stderr, errors="replace") as file:
            words = " ".join(file.read().split())[-_WORDS_MAX:]
    text = f"The pilot failed: {words}" if words else pilot.reason
    return wording.printable(text)
