"""`kuntur dag`"""

import json
import os
import sys
import time
from itertools import islice
from typing import Annotated

import typer

from kuntur.classad import Ad
from kuntur.cli.verbs import Json
from kuntur.client import AccessPoint, Selection
from kuntur.config import load
from kuntur.model.arguments import arguments_of
from kuntur.model.errors import KunturError
from kuntur.model.states import Universe

app = typer.Typer(no_args_is_help=True, help="Run and watch workflows.")

FOLLOW_INTERVAL_S = 1.0

DagId = Annotated[str, typer.Argument(metavar="ID", help="The id of the DAGMan job.")]
Limit = Annotated[int | None, typer.Option(min=0, help="The most at once; 0 is no limit.")]


@app.command()
def submit(
    files: Annotated[list[str], typer.Argument(metavar="FILE...")],
    force: Annotated[
        bool, typer.Option("--force", help="Start from the beginning, not a rescue file.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check a DAG and start it, or resume it from its latest rescue file."""
    from kuntur.dagman import manager_job
    from kuntur.dagman.options import Options

    config = load("SUBMIT")
    job = manager_job.prepare(files, Options({"force": force}))
    cluster = manager_job.submit(job, config, AccessPoint(config))
    if as_json:
        print(json.dumps({"id": f"{cluster}.0", "resumes_from": job.resumes_from or None}))
    else:
        print(
            f"DAG {cluster} was submitted." + (job.resumes_from and f" It resumes from {job.resumes_from}.")
        )
    for warning in job.warnings:
        typer.echo(f"Warning: {warning}", err=True)


@app.command()
def status(
    dag: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID|FILE]", help="A DAGMan job's id, or a DAG file. By default, your latest."
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on until the DAG ends, and exit 1 if it failed.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Say how far a DAG has got, and why any node failed."""
    from rich.console import Console
    from rich.live import Live

    from kuntur.cli.dag_views import status_text
    from kuntur.dagman.overview import find_dagman, is_over, summarize

    access_point, console = AccessPoint(load()), Console(highlight=False, soft_wrap=True)
    dag_id = dag if dag and _is_id(dag) else _latest_run(access_point, dag)
    is_live = follow and console.is_terminal and not as_json
    shown = None
    with Live(console=console if is_live else Console(quiet=True), auto_refresh=False) as live:
        while True:
            ad = find_dagman(access_point, dag_id)
            summary = summarize(access_point, ad)
            if is_live:
                live.update(status_text(summary), refresh=True)
            elif shown != (shown := summary | {"seconds": 0}):
                if as_json:
                    print(json.dumps(summary), flush=True)
                else:
                    console.print(status_text(summary))
            if not follow or is_over(ad):
                break
            time.sleep(FOLLOW_INTERVAL_S)
    if follow and summary["exit_code"] != 0:
        raise typer.Exit(1)


@app.command()
def halt(
    dag_id: DagId, reason: Annotated[str, typer.Option("--reason", "-r", help="Why, for dagman.out.")] = ""
) -> None:
    """Start nothing new. Once its running nodes end, the DAG writes a rescue file and exits."""
    from kuntur.dagman import control

    control.halt(AccessPoint(load()), dag_id, reason)
    print(f"DAG {dag_id} is halted. Its running nodes go on.")


@app.command()
def resume(dag_id: DagId) -> None:
    """Let a halted DAG go on."""
    from kuntur.dagman import control

    control.resume(AccessPoint(load()), dag_id)
    print(f"DAG {dag_id} is resumed.")


@app.command()
def throttle(
    dag_id: DagId,
    nodes: Limit = None,
    idle: Limit = None,
    pre: Limit = None,
    post: Limit = None,
    hold: Limit = None,
    submissions: Annotated[int | None, typer.Option(min=1, help="The most at once.")] = None,
) -> None:
    """Change a running DAG's limits on nodes in the queue, idle jobs, scripts and submissions."""
    from kuntur.dagman import control

    limits = nodes, idle, pre, post, hold, submissions
    changes = control.throttle(AccessPoint(load()), dag_id, limits)
    print(*(f"{name} = {limit}" for name, limit in changes.items()), sep="\n")


@app.command()
def graph(
    dag: Annotated[str, typer.Argument(metavar="ID|FILE", help="A DAGMan job's id, or a DAG file.")],
    dot: Annotated[
        bool, typer.Option("--dot", help="Print it for Graphviz: pipe it to `dot -Tsvg`.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Draw a DAG, with each node coloured by its state."""
    from rich.console import Console

    from kuntur.cli.condor.dagman import dag_of
    from kuntur.cli.dag_views import graph_text
    from kuntur.dagman import reports
    from kuntur.dagman.options import Options
    from kuntur.dagman.overview import find_dagman, graph_data, replay

    if _is_id(dag):
        ad = find_dagman(AccessPoint(load()), dag)
        workflow = replay(*dag_of(arguments_of(ad)), ad)
    else:
        workflow = replay([dag], Options(), Ad())
    if dot:
        sys.stdout.writelines(reports.dot(workflow, time.time()))
    elif as_json:
        print(json.dumps(graph_data(workflow)))
    else:
        Console(highlight=False, soft_wrap=True).print(graph_text(workflow))


def _is_id(word: str) -> bool:
    return word.replace(".", "", 1).isdecimal() and not os.path.isfile(word)


def _latest_run(access_point: AccessPoint, file: str | None) -> str:
    """The id of the user's latest run of this file. With none, of any DAG that is not a node of another."""
    from kuntur.dagman.overview import files_of

    def is_wanted(ad: Ad) -> bool:
        paths = [os.path.realpath(os.path.join(ad.text("Iwd"), each)) for each in files_of(ad)]
        return os.path.realpath(file) in paths if file else bool(paths) and "DAGManJobId" not in ad

    own = Selection(owners=[access_point.user()], constraint=f"JobUniverse == {Universe.SCHEDULER}")
    runs = list(filter(is_wanted, access_point.query(own).ads()))
    runs += islice(filter(is_wanted, access_point.history(own).ads()), 1)
    if not runs:
        raise KunturError(f"You have no run of {file or 'any DAG'}, in the queue or in the history")
    return str(max(ad.integer("ClusterId") for ad in runs))
