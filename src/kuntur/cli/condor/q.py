"""condor_q: the jobs in the queue."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence

from kuntur.classad import Ad
from kuntur.cli.condor import batches, job_tables
from kuntur.cli.condor.command import command
from kuntur.cli.condor.job_queue import LiveQueue, SavedQueue, open_queue
from kuntur.cli.condor.layout import Layout, layout_of
from kuntur.cli.condor.options import Arguments, Given, Option, UsageError, unsupported
from kuntur.cli.condor.output import OUTPUT_OPTIONS, listing_of, whole_ad_form
from kuntur.cli.condor.selecting import (
    ACCESS_POINT_OPTIONS,
    CONSTRAINT,
    LocalAds,
    Source,
    all_of,
    central_manager,
    constraint_of,
    selection_of,
)
from kuntur.cli.condor.table import Cell, Column
from kuntur.client import Group
from kuntur.config import Config, load
from kuntur.config.addresses import pool_address
from kuntur.model.errors import KunturError
from kuntur.model.states import ACTIVE, Universe

OPTIONS = (
    CONSTRAINT,
    Option("al|lusers", "", "everyone's jobs"),
    Option("s|ubmitter", "USER", "one user's jobs"),
    Option("g|lobal", "", "the jobs of every access point in the pool"),
    Option("schedd-c|onstraint", "EXPR", "the jobs of the access points where the expression is true"),
    Option("lim|it", "COUNT", "at most this many jobs"),
    Option("j|obads", "FILE", "take the jobs from a file of ads", suffix="FORM"),
    Option("u|serlog", "FILE", "take the jobs from an event log"),
    Option("ba|tch", "", "a row for each batch"),
    Option("nob|atch", "", "a row for each job"),
    Option("da|g", "", "include a DAG's nodes, and list them under it"),
    Option("r|un", "", "running jobs, and where they run"),
    Option("idl|e", "", "idle jobs, and what they ask for"),
    Option("ho|ld held", "", "held jobs, and why"),
    Option("hold-c|odes", "", "held jobs, counted by their codes"),
    Option("io", "", "what running jobs have transferred"),
    Option("goo|dput", "", "how much of each job's time was useful"),
    Option("gr|id", "", "grid jobs, and how they stand in the other system"),
    Option("fac|tory", "", "clusters that materialize their jobs late"),
    Option("jobset", "", "job sets, and their jobs in the queue"),
    Option("t|otals", "", "only the totals"),
    Option("cpu|time", "", "show CPU time"),
    Option("cur|rentrun", "", "show the time of the latest run, as by default"),
    Option("cum|ulative-time", "", "show the time of all runs"),
    Option("stream|-results", "", "print jobs as they arrive, as always"),
    Option("an|alyze", "", "say why jobs wait", suffix="summary,reverse"),
    Option("be|tter-analyze better-analyse", "", "say so in full, for any job", suffix="summary,reverse"),
    Option("rev|erse-analyze", "", "say which jobs each slot would take"),
    Option("unm|atchable", "", "only jobs that no slot would ever run"),
    Option("ma|chine", "NAME", "analyze against this slot or machine"),
    Option("mc|onstraint", "EXPR", "analyze against the slots where the expression is true"),
    Option("slot|ads", "FILE", "analyze against a file of slot ads", suffix="FORM"),
    Option("nouser|prios", "", "leave user priorities out of the analysis, as always"),
    Option("verb|ose", "", "name the slots in the analysis"),
    *OUTPUT_OPTIONS,
    *ACCESS_POINT_OPTIONS,
    *unsupported("autoc|luster", "userp|rios"),
)

_RUNNING = " || ".join(f"JobStatus == {status:d}" for status in ACTIVE)
_HELD = "JobStatus == 5"
_VIEWS = {
    "run": Layout(job_tables.RUNNING, summary=False, constraint=_RUNNING),
    "idle": Layout(job_tables.IDLE, summary=False, constraint="JobStatus == 1"),
    "hold": Layout(job_tables.HELD, constraint=_HELD),
    "hold-codes": Layout(job_tables.HOLD_CODES, summary=False, constraint=_HELD),
    "io": Layout(job_tables.IO, constraint=_RUNNING),
    "goodput": Layout(job_tables.GOODPUT, summary=False),
    "grid": Layout(job_tables.GRID, summary=False, constraint=f"JobUniverse == {Universe.GRID:d}"),
    "jobset": Layout(job_tables.JOB_SETS, summary=False),
    "factory": Layout(job_tables.FACTORIES, summary=False),
}
_CLOCKS = {
    "cputime": job_tables.CPU_TIME,
    "cumulative-time": job_tables.TOTAL_RUN_TIME,
    "currentrun": job_tables.RUN_TIME,
}
_ANALYSES = ("analyze", "better-analyze", "reverse-analyze")
_PER_JOB = (*_VIEWS, "nobatch", "print-format", "aaf", "unmatchable", "cputime", "cumulative-time")


@command("condor_q", "[CLUSTER | CLUSTER.PROC | OWNER]... [options]", OPTIONS)
def main(arguments: Arguments) -> int:
    config, status = load(), 0
    chosen = constraint_of(arguments, "schedd-constraint")
    if not chosen and ("global" not in arguments or not (pool_address(config) or "pool" in arguments)):
        sys.stdout.writelines(_answer(config, arguments))
        return 0
    rows = central_manager(config, arguments).access_points(chosen).rows(["Name", "MyAddress"])
    for _, address in sorted(tuple(map(str, row)) for row in rows):
        try:
            sys.stdout.writelines(_answer(config, Arguments([*arguments, Given("address", (address,), "")])))
        except KunturError as error:
            print(f"Error: {error}", file=sys.stderr)
            status = 1
    return status


def _answer(config: Config, arguments: Arguments) -> Iterable[str]:
    listing, layout = listing_of(arguments), _layout(arguments)
    analyzing = arguments.last(*_ANALYSES) is not None
    batched = not (listing or analyzing) and _is_batched(config, arguments)
    selection = selection_of(
        arguments.positionals + arguments.values("submitter"),
        all_of(constraint_of(arguments), layout.constraint),
    )
    queue = open_queue(config, arguments, selection, with_nodes=batched or "dag" in arguments)
    if analyzing and "unmatchable" not in arguments:
        from kuntur.cli.condor.analyze import analysis

        return [f"\n\n-- {queue.title}\n", *analysis(config, arguments, queue.jobs)]
    if "totals" in arguments:
        if listing and whole_ad_form(arguments):
            return listing(
                LocalAds([Ad([("MyType", "Summary"), *batches.totals_of(queue.groups()).items()])])
            )
        return [_title(queue), *_totals(queue, queue.groups())]
    if batched:
        groups = queue.groups()
        table = batches.render_batches(batches.batches_of(groups), layout.line_width)
        return [_title(queue), *table, "\n", *_totals(queue, groups)]
    jobs = _jobs(config, arguments, queue)
    return listing(jobs) if listing else _table(arguments, layout, queue, jobs)


def _is_batched(config: Config, arguments: Arguments) -> bool:
    choice = arguments.last("batch", "nobatch")
    if choice is not None:
        return choice.name == "batch"
    return arguments.last(*_PER_JOB) is None and config.boolean("CONDOR_Q_DASH_BATCH_IS_DEFAULT")


def _layout(arguments: Arguments) -> Layout:
    views = [name for name in _VIEWS if name in arguments]
    if len(views) > 1 and set(views) not in ({"run", "io"}, {"run", "goodput"}):
        raise UsageError(f"-{views[0]} and -{views[1]} cannot be used together")
    standard = _VIEWS[views[-1]] if views else Layout(job_tables.JOBS)
    if clock := arguments.last(*_CLOCKS):
        columns = [_CLOCKS[clock.name] if each is job_tables.RUN_TIME else each for each in standard.columns]
        standard = standard._replace(columns=columns)
    layout = layout_of(arguments, standard)
    constraints = dict.fromkeys((layout.constraint, *(_VIEWS[view].constraint for view in views)))
    return layout._replace(constraint=all_of(*constraints))


def _jobs(config: Config, arguments: Arguments, queue: LiveQueue | SavedQueue) -> Source:
    if "unmatchable" in arguments:
        from kuntur.cli.condor.analyze import unmatchable

        return LocalAds(unmatchable(config, arguments, queue.jobs))
    view = arguments.last("factory", "jobset")
    if view is None:
        return queue.jobs
    if isinstance(queue, SavedQueue):
        raise UsageError(f"-{view.name} needs an access point, not a file")
    return queue.factories() if view.name == "factory" else queue.job_sets()


def _table(
    arguments: Arguments, layout: Layout, queue: LiveQueue | SavedQueue, jobs: Source
) -> Iterator[str]:
    title = _title(queue) * layout.title
    tally = batches.Tally()
    more = (
        "ClusterId",
        "ProcId",
        "JobStatus",
        "JobUniverse",
        *["DAGManJobId", "DAGNodeName"] * ("dag" in arguments),
    )
    ads: Iterable[Ad] = tally.count(jobs.ads(layout.projection(*more)))
    if "hold-codes" in arguments:
        ads = _first_of_each_code(ads)
    elif "dag" in arguments:
        ads = list(ads)
        layout = layout._replace(columns=_as_tree(ads, layout.columns, batches.managers_of(tally.groups())))
    yield title
    yield from layout.lines(ads)
    if layout.summary:
        yield "\n"
        yield from _totals(queue, tally.groups())


def _first_of_each_code(ads: Iterable[Ad]) -> list[Ad]:
    firsts: dict[tuple[str, str], Ad] = {}
    for ad in ads:
        first = firsts.setdefault((ad.text("Owner"), job_tables.HOLD_CODE.cell.text(ad)), ad)
        first["JobCount"] = 1 if first is ad else first.integer("JobCount") + 1
    return list(firsts.values())


def _as_tree(ads: list[Ad], columns: Sequence[Column], managers: dict[int, int]) -> list[Column]:
    """Sort nodes under their DAGMan, and return columns that show their names in place of the owner."""

    def lineage(ad: Ad) -> list[int]:
        return batches.lineage(ad.integer("ClusterId"), managers)

    def name(ad: Ad) -> str:
        depth = len(lineage(ad)) - 1
        return f"{' ' * (2 * depth - 1)}|-{ad.text('DAGNodeName')}" if depth else ad.text("Owner")

    ads.sort(key=lineage)
    named = Column("OWNER/NODENAME", -17, Cell(None, name))
    return [named if column is job_tables.OWNER else column for column in columns]


def _title(queue: LiveQueue | SavedQueue) -> str:
    return f"\n\n-- {queue.title} @ {time.strftime('%m/%d/%y %H:%M:%S')}\n"


def _totals(queue: LiveQueue | SavedQueue, groups: list[Group]) -> Iterator[str]:
    wider = queue.wider_totals()
    for whose, members in ({"query": groups} | wider).items():
        yield batches.totals_line(whose, members)
    clusters = {group.cluster for group in groups}
    if waiting := sum(
        group.unmaterialized for group in wider.get("all users", ()) if group.cluster in clusters
    ):
        yield f"Not yet materialized: {waiting} more\n"
    yield "\n"
