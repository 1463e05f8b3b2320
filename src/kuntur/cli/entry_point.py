"""`kuntur ce`"""

import json
import time
from typing import Annotated

import typer

from kuntur.cli.verbs import Json, Name, Pool
from kuntur.client import AccessPoint
from kuntur.config import load
from kuntur.grid import reports
from kuntur.model import wording

app = typer.Typer(no_args_is_help=True, help="Look at a compute entry point.")


@app.command()
def status(
    days: Annotated[float, typer.Option(min=0, max=36500, help="How far back finished jobs count.")] = 7,
    as_json: Json = False,
    name: Name = None,
    pool: Pool = None,
) -> None:
    """Show the jobs that it has routed, and the core hours that they used, by project."""
    now = time.time()
    projects = reports.projects(AccessPoint(load(), name, pool), now, now - days * 86400)
    if as_json:
        print(json.dumps([project._asdict() for project in projects]))
        return
    print(f"{'PROJECT':<24} {'ACTIVE':>7} {'IDLE':>7} {'FINISHED':>9} {'CORE HOURS':>11}")
    for project, active, idle, finished, core_hours in projects:
        print(f"{wording.printable(project):<24} {active:>7} {idle:>7} {finished:>9} {core_hours:>11.1f}")
