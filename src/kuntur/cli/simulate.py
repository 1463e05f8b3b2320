"""`kuntur simulate`"""

import functools
import json
import os
import sys
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from kuntur.classad import Ad
from kuntur.cli.condor.selecting import ads_in_file
from kuntur.cli.simulate_tables import tables
from kuntur.cli.verbs import Json, Name, Pool
from kuntur.client import AccessPoint, CentralManager
from kuntur.config import load
from kuntur.model.errors import KunturError

Workload = Annotated[
    str | None,
    typer.Argument(metavar="[WORKLOAD]", help="A TOML file that describes machines, work or both."),
]
Configs = Annotated[
    list[str] | None,
    typer.Option("--config", "-c", metavar="FILE", help="A configuration to try. Give two to compare them."),
]
History = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="Replay a history file, or the output of condor_history -long."),
]
Machines = Annotated[
    str | None, typer.Option(metavar="FILE", help="Take the machines from the output of condor_status -long.")
]
Days = Annotated[float | None, typer.Option(min=0.00001, max=3660, help="Stop after so long.")]
Seed = Annotated[int, typer.Option(help="Another number draws other jobs from the same description.")]
Html = Annotated[str | None, typer.Option(metavar="FILE", help="Also draw the results, as one web page.")]


def simulate(
    workload: Workload = None,
    config: Configs = None,
    history: History = None,
    machines: Machines = None,
    days: Days = None,
    seed: Seed = 0,
    html: Html = None,
    as_json: Json = False,
    name: Name = None,
    pool: Pool = None,
) -> None:
    """Run a workload under one or two configurations, and report waits, shares and utilization.

    Jobs and machines that are not given come from your pool: its history, and its slots as they are now.
    """
    from kuntur.simulate import replay, report, run, study
    from kuntur.simulate.workload import read_workload

    if config and len(config) > 2:
        raise KunturError("Give one configuration, or two to compare")
    if not (config or workload or history):
        config = load().files[:1]
    paths: list[str | None] = [os.path.abspath(path) for path in config or ()] or [None]
    chosen = read_workload(workload, seed) if workload else study.Study([], [])
    slots = list(_slots(machines, pool)) if machines or not chosen.machines else []
    settings = [run.configuration(path, "COLLECTOR").values for path in paths]
    words = replay.words_in(value for each in settings for value in each.values()) | replay.asked_by_slots(
        slots
    )
    jobs = replay.jobs_of(_history(history, name, pool), words) if history or not chosen.sources else []
    chosen.sources += [replay.source_of(jobs)] if jobs else []
    chosen.machines += replay.machines_of(slots, words | replay.asked_by_jobs(jobs))
    chosen.duration_s = days * 86400 if days else chosen.duration_s
    chosen.check()
    runs = [run.Run(chosen, path) for path in paths]  # so that a mistake in the second shows at once
    reports = []
    for label, each in zip(config or ["defaults"], runs, strict=True):
        reports.append(report.report(label, each.to_the_end(functools.partial(_show_day, label))))
    _progress("")
    _print(reports, as_json)
    if html:
        from kuntur.web.comparison import page_of

        with open(html, "wb") as file:
            file.write(page_of(reports))


def _slots(path: str | None, pool: str | None) -> Iterator[Ad]:
    return ads_in_file(path) if path else CentralManager(load(), pool).query(["Machine"]).ads()


def _history(paths: list[str] | None, name: str | None, pool: str | None) -> Iterator[Ad]:
    from kuntur.eventlog.history_records import read_records

    if paths:
        return (record.ad() for record in read_records(paths, forwards=True))
    return AccessPoint(load(), name, pool).history(forwards=True).ads()


def _show_day(label: str, seconds: float) -> None:
    _progress(f"{label}: day {seconds / 86400:.1f}")


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _print(reports: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"runs": reports}, indent=2))
        return
    sys.stdout.writelines(tables(reports))
    for report in reports:
        refusals = [f"{each['jobs']} jobs were refused: {each['reason']}" for each in report["refused"]]
        for warning in report["warnings"] + refusals:
            print(f"Warning ({report['configuration']}): {warning}", file=sys.stderr)
