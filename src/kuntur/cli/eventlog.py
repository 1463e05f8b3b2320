"""`kuntur eventlog`"""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Annotated, Any

import typer

from kuntur.cli.condor import cells
from kuntur.cli.condor.logged_runs import Chronicle, Run, Story, stories_in
from kuntur.cli.condor.table import Heading, render, render_csv
from kuntur.cli.verbs import Json
from kuntur.eventlog.reader import EventLogReader

app = typer.Typer(no_args_is_help=True, help="Sum up a job's, a DAG's or an access point's event log.")

Csv = Annotated[bool, typer.Option("--csv", "-csv", help="Print CSV, with times in seconds.")]
GroupBy = Annotated[
    str | None,
    typer.Option(
        "--groupby",
        "-groupby",
        "--group-by",
        "-group-by",
        metavar="ATTRIBUTE",
        help="A row for each value of Host, or of an attribute that the log records.",
    ),
]
Row = dict[str, Any]

LOOK_EVERY_S = 0.25
_TIMES = ("Wall Time", "Good Time", "CPU Usage")
_JOBS = {"Job": 8, "Host": 19, "Start Time": 14, "Evict Time": 14, "Evictions": 9} | dict.fromkeys(_TIMES, 11)
_COUNTS = ("Starts", "Successes", "Failures")


@app.command()
def read(
    logs: Annotated[list[str], typer.Argument(metavar="LOG...")],
    group_by: GroupBy = None,
    as_csv: Csv = False,
    as_json: Json = False,
) -> None:
    """Show each job's host, evictions and times."""
    _check_one_form(as_csv, as_json)
    stories = stories_in(logs)
    if group_by:
        _print_groups(stories, group_by, as_csv, as_json)
    elif as_json:
        print(json.dumps([_job(story) for story in stories], indent=2))
    else:
        sys.stdout.writelines(_job_lines(stories, as_csv))


@app.command()
def follow(
    log: Annotated[str, typer.Argument(metavar="LOG")],
    group_by: GroupBy = None,
    as_csv: Csv = False,
    as_json: Json = False,
) -> None:
    """Do as `read` does, and then show each change, until Ctrl-C. JSON comes as an object a line."""
    _check_one_form(as_csv, as_json)
    chronicle = Chronicle()
    with EventLogReader(log) as reader:
        for turn, changed in enumerate(_changes(reader, chronicle)):
            if group_by:
                _print_groups(chronicle.stories.values(), group_by, as_csv, as_json)
            elif as_json:
                sys.stdout.writelines(json.dumps(_job(story)) + "\n" for story in changed)
            else:
                sys.stdout.writelines(list(_job_lines(changed, as_csv))[bool(turn) :])
            sys.stdout.flush()


def _check_one_form(as_csv: bool, as_json: bool) -> None:
    if as_csv and as_json:
        raise typer.BadParameter("give --csv or --json, not both")


def _changes(reader: EventLogReader, chronicle: Chronicle) -> Iterator[list[Story]]:
    """All that the log holds, and then for ever what has changed."""
    for turn in count():
        changed = {id(story): story for story in map(chronicle.note, reader.events()) if story}
        if changed or not turn:
            yield list(changed.values())
        time.sleep(LOOK_EVERY_S)


def _job(story: Story) -> Row:
    last, evictions = story.runs[-1] if story.runs else None, [run for run in story.runs if run.evicted]
    row: Row = {
        "Job ID": str(story.job),
        "Status": story.status,
        "Host": (last.slot or last.host) if last else story.submit_host,
        "Executed": last is not None,
        "starts": len(story.runs),
        **_totals(story.runs),
    }
    if last:
        row["Start Time"] = _date(last.started_at)
    if evictions:
        row["Evict Time"] = _date(evictions[-1].ended_at)
    return row if story.exit_code is None else row | {"Return Value": story.exit_code}


def _job_lines(stories: Iterable[Story], as_csv: bool) -> Iterator[str]:
    keys = ["Job ID", *list(_JOBS)[1:]]
    rows = map(_job, stories)
    if as_csv:
        return render_csv(chain([keys], ([row.get(key, "") for key in keys] for row in rows)))
    headings = [Heading(title, -width, "  ") for title, width in _JOBS.items()]
    return render(headings, (_shown(row, keys) for row in rows))


def _print_groups(stories: Iterable[Story], attribute: str, as_csv: bool, as_json: bool) -> None:
    groups: dict[str, list[Run]] = {}
    for run in chain.from_iterable(story.runs for story in stories):
        groups.setdefault(str(run.attributes.get(attribute.lower(), "undefined")), []).append(run)
    if list(groups) == ["undefined"]:
        advice = f"submit with `ulog_execute_attrs = {attribute}` or `job_ad_information_attrs = {attribute}`"
        print(f"Warning: the log does not record {attribute}: {advice}", file=sys.stderr)
    keys = ["Evictions", *_TIMES, *_COUNTS]
    rows = {name: _totals(runs) | _counts(runs) for name, runs in sorted(groups.items())}
    is_site = attribute.lower().startswith("glide")
    titles = ["Site" if is_site else attribute, *(f"Job {key}" if key in _COUNTS else key for key in keys)]
    if as_json:
        print(json.dumps({name: _with_durations(row) for name, row in rows.items()}))
    elif as_csv:
        sys.stdout.writelines(render_csv([titles, *([name, *row.values()] for name, row in rows.items())]))
    else:
        headings = [Heading(title, 0, "  ") for title in titles]
        sys.stdout.writelines(render(headings, ([name, *_shown(row, keys)] for name, row in rows.items())))


def _totals(runs: list[Run]) -> Row:
    return {
        "Evictions": sum(run.evicted for run in runs),
        "Wall Time": sum(run.wall_s for run in runs),
        "Good Time": sum(run.good_s for run in runs),
        "CPU Usage": sum(run.cpu_s for run in runs),
    }


def _counts(runs: list[Run]) -> Row:
    successes = sum(run.succeeded for run in runs)
    failures = sum(run.finished for run in runs) - successes
    return dict(zip(_COUNTS, (len(runs), successes, failures), strict=True))


def _with_durations(row: Row) -> Row:
    return row | {key: cells.duration(row[key]).strip() for key in _TIMES}


def _shown(row: Row, keys: list[str]) -> list[str]:
    row = _with_durations(row)
    return [str(row.get(key, "")) for key in keys]


def _date(timestamp: float | None) -> str:
    return time.strftime("%m/%d/%y %H:%M", time.localtime(timestamp))
