"""condor_history: jobs that have left the queue, and attempts that have ended."""

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar

from kuntur.classad import Scope, parse, truth
from kuntur.cli.condor import cells, job_tables
from kuntur.cli.condor.command import command
from kuntur.cli.condor.layout import Layout, layout_of
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.output import OUTPUT_OPTIONS, listing_of
from kuntur.cli.condor.selecting import (
    ACCESS_POINT_OPTIONS,
    CONSTRAINT,
    LocalAds,
    Source,
    access_point,
    all_of,
    constraint_of,
    limit_of,
    selection_of,
    selector_for,
)
from kuntur.client import Selection
from kuntur.config import Config, load
from kuntur.model.errors import KunturError
from kuntur.model.ids import parse_selector

OPTIONS = (
    CONSTRAINT,
    Option("lim|it m|atch", "COUNT", "stop after showing this many"),
    Option("scan|limit", "COUNT", "stop after reading this many"),
    Option("si|nce", "JOB|EXPR", "stop at this job, or where the expression is true"),
    Option("completed|since", "TIME", "stop at the first job that completed at or before this time"),
    Option("b|ackwards", "", "the latest first, as by default"),
    Option("forw|ards", "", "the oldest first"),
    Option("sch|edd loc|al", "", "jobs that have left the queue, as by default"),
    Option("ep|ochs", "", "every attempt to run a job"),
    Option("start|d", "", "the jobs that this machine ran, from STARTD_HISTORY"),
    Option("fi|le", "FILE", "read a history file"),
    Option("sea|rch", "FILE", "read a history file and those rotated out of it"),
    Option("u|serlog", "FILE", "take the jobs from an event log"),
    Option("ext|ract", "FILE", "copy the selected ads to a new history file, for -file"),
    Option("stream|-results", "", "print jobs as they are read, as always"),
    *OUTPUT_OPTIONS,
    *ACCESS_POINT_OPTIONS,
    *unsupported("dae|mon", "dir|ectory", "trans|fer-history", "type"),
    *unsupported("diag|nostic", "inh|erit", "no-l|ibrarian"),
)

EXTRACTED_MAX = 100_000

_Record = TypeVar("_Record", bound=Scope)


class _Scan(NamedTuple):
    selection: Selection
    limit: int | None
    forwards: bool
    until: str | None
    scan_limit: int | None

    def over(self, records: Iterable[_Record]) -> Iterator[_Record]:
        until = parse(self.until or "false")
        scanned = takewhile(
            lambda record: not truth(until.evaluate(record)), islice(records, self.scan_limit)
        )
        return islice(filter(selector_for(self.selection), scanned), self.limit)


@command("condor_history", "[CLUSTER | CLUSTER.PROC | OWNER]... [options]", OPTIONS)
def main(arguments: Arguments) -> int:
    listing = listing_of(arguments, empty_json="[\n]\n")
    layout = layout_of(arguments, Layout(job_tables.HISTORY))
    direction = arguments.last("forwards", "backwards")
    scan = _Scan(
        selection_of(arguments.positionals, all_of(constraint_of(arguments), layout.constraint)),
        limit_of(arguments),
        direction.name == "forwards" if direction else "userlog" in arguments,
        _until(arguments),
        limit_of(arguments, "scanlimit"),
    )
    if scan.until and "forwards" in arguments:
        raise UsageError("-forwards cannot be combined with -since")
    source = _source(load(), arguments, scan._replace(forwards=False) if scan.until else scan)
    if path := arguments.value("extract"):
        _extract(source, path, scan.forwards)
        return 0
    sys.stdout.writelines(listing(source) if listing else layout.lines(source.ads(layout.projection())))
    return 0


def _extract(source: Source, path: str, forwards: bool) -> None:
    from kuntur.eventlog.history import HistoryFile

    ads = list(islice(source.ads(), EXTRACTED_MAX + 1))
    if len(ads) > EXTRACTED_MAX:
        raise UsageError(f"-extract takes at most {EXTRACTED_MAX:,} ads: give a -limit or a -constraint")
    open(path, "x").close()
    HistoryFile(path, 0, 0).append(ads if forwards else reversed(ads), time.time())
    print(f"Extracted {len(ads)} ads to {path}")


def _until(arguments: Arguments) -> str | None:
    ends = []
    for text in arguments.values("since"):
        match parse_selector(text):
            case cluster, None:
                ends.append(f"ClusterId == {cluster}")
            case cluster, proc:
                ends.append(f"ClusterId == {cluster} && ProcId == {proc}")
            case None:
                ends.append(str(cells.expression(text)))
    # A removed job has no date of completion, and must not end the scan.
    ends += (
        f"CompletionDate > 0 && CompletionDate <= ({cells.expression(text)})"
        for text in arguments.values("completedsince")
    )
    return " || ".join(f"({end})" for end in ends) or None


def _source(config: Config, arguments: Arguments, scan: _Scan) -> Source:
    if log := arguments.value("userlog"):
        from kuntur.cli.condor.logged_jobs import jobs_in_log

        jobs = list(jobs_in_log(log))
        return LocalAds(scan.over(jobs if scan.forwards else reversed(jobs)))
    if arguments.last("file", "search", "startd"):
        from kuntur.eventlog.history_records import read_records

        records = read_records(_files(config, arguments), scan.forwards)
        return LocalAds(record.ad() for record in scan.over(records))
    return access_point(config, arguments).history(
        scan.selection,
        scan.limit,
        epochs="epochs" in arguments,
        forwards=scan.forwards,
        until=scan.until,
        scan_limit=scan.scan_limit,
    )


def _files(config: Config, arguments: Arguments) -> list[str]:
    from kuntur.eventlog.history import history_files

    if remote := arguments.last("name", "address", "pool"):
        raise UsageError(f"history files are read on this machine, so -{remote.name} does not go with them")
    if "file" in arguments:
        return arguments.values("file")
    if path := arguments.value("search"):
        return history_files(path) or [path]
    if not (path := config.text("STARTD_HISTORY")):
        raise KunturError("this machine keeps no history of its jobs; set STARTD_HISTORY to start one")
    return history_files(path)
