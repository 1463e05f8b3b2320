"""condor_userlog: how well the time in event logs was spent, by run, host and job."""

import sys
from collections.abc import Callable, Iterator
from itertools import islice

from kuntur.cli.condor import cells
from kuntur.cli.condor.command import command
from kuntur.cli.condor.logged_runs import Run, stories_in
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.table import Heading, render
from kuntur.model.ids import parse_selector

OPTIONS = (
    Option("t|otal", "", "only the totals"),
    Option("r|aw", "", "only the runs, with no headings"),
    Option("j", "JOB", "only this cluster or job"),
    Option("e|vict", "", "only runs that were cut short"),
    Option("a|ll", "", "every job and run, as by default"),
    Option("ho|stname", "", "name each host as its slot does"),
    *unsupported("d|ebug"),
)
_TIMES = [Heading(title, 9) for title in ("Wall Time", "Good Time", "CPU Usage")]
_RUNS = [
    Heading("Job", -8),
    Heading("Host", -15),
    Heading("Start Time", -11),
    Heading("Evict Time", -11),
    *_TIMES,
]
_TOTALS = [
    Heading("Host/Job", -15),
    *_TIMES,
    Heading("Avg Alloc", 9),
    Heading("Avg Lost", 9),
    Heading("Goodput", 7),
    Heading("Util.", 6),
]


@command("condor_userlog", "[options] LOG...", OPTIONS)
def main(arguments: Arguments) -> int:
    if not arguments.positionals:
        raise UsageError("name an event log; -help lists the options")
    runs = _runs(arguments)

    def host(run: Run) -> str:
        return (run.slot.rpartition("@")[2] if "hostname" in arguments else "") or run.host

    rows = (
        [str(run.job), host(run), cells.date(run.started_at), cells.date(run.ended_at or 0), *_times([run])]
        for run in runs
    )
    if "raw" in arguments:
        sys.stdout.writelines(islice(render(_RUNS, rows), 1, None))
        return 0
    if "total" not in arguments:
        sys.stdout.writelines(["\n", *render(_RUNS, rows)])
    parts = (_totals(runs, host), _totals(runs, lambda run: str(run.job)), [_total("Total", runs)])
    rows_of_totals = (row for part in parts for row in ([""] * len(_TOTALS), *part))
    sys.stdout.writelines(["\n", *render(_TOTALS, rows_of_totals)])
    return 0


def _runs(arguments: Arguments) -> list[Run]:
    selectors = {parse_selector(text) for text in arguments.values("j")}
    if None in selectors:
        raise UsageError("-j needs a cluster or a job, such as 12 or 12.3")
    return [
        run
        for story in stories_in(arguments.positionals)
        if "all" in arguments or not selectors or selectors & {story.job, (story.job.cluster, None)}
        for run in story.runs
        if run.evicted or (run.finished and ("all" in arguments or "evict" not in arguments))
    ]


def _totals(runs: list[Run], name_of: Callable[[Run], str]) -> Iterator[list[str]]:
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(name_of(run), []).append(run)
    return (_total(name, members) for name, members in groups.items())


def _total(name: str, runs: list[Run]) -> list[str]:
    wall_s, good_s, cpu_s = _seconds(runs)
    averages = (wall_s / max(1, len(runs)), (wall_s - good_s) / max(1, sum(run.evicted for run in runs)))
    shares = (good_s / wall_s if wall_s else 0, cpu_s / good_s if good_s else 0)
    return [name, *_times(runs), *map(_minutes, averages), *(f"{share:.1%}" for share in shares)]


def _seconds(runs: list[Run]) -> tuple[int, int, int]:
    return (
        sum(run.wall_s for run in runs),
        sum(run.good_s for run in runs),
        sum(run.cpu_s for run in runs if run.finished),
    )


def _times(runs: list[Run]) -> list[str]:
    return [_minutes(seconds) for seconds in _seconds(runs)]


def _minutes(seconds: float) -> str:
    return cells.duration(seconds).rpartition(":")[0]
