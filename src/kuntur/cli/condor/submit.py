"""condor_submit."""

from __future__ import annotations

import itertools
import os
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kuntur.classad import Stored, parse, unparse
from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.config import Config, load
from kuntur.config.lines import read_input
from kuntur.submit import Checks, Cluster, Description, Files, Site, Submission
from kuntur.submit.description import is_definition
from kuntur.submit.draft import Strictness
from kuntur.submit.kinds import unquoted

if TYPE_CHECKING:
    from kuntur.client import AccessPoint

DOTS_MAX = 60
OPTIONS = (
    *unsupported("pa|ssword", "de|bug"),
    Option("i|nteractive", "", "queue one job that waits, and open a shell in it"),
    Option("ter|se", "", "print only the first and last id of each cluster"),
    Option("v|erbose", "", "print every job's ad"),
    Option("fi|le", "FILE", "the submit file"),
    Option("ad|dress", "ADDRESS", "the access point's address"),
    Option("po|ol", "HOST", "the central manager's machine"),
    Option("al|low-crlf-script", "", "only warn of a script with Windows line ends"),
    Option("a|ppend", "LINE", "add a line just before each queue statement; may be repeated"),
    Option("q|ueue", "[ARGUMENTS]...", "the queue statement, for a file that has none"),
    Option("b|atch-name", "NAME", "set batch_name"),
    Option("batch-i|d", "ID", "set batch_id"),
    Option("dry|-run", "FILE", "write the ads to FILE (- for standard output) and queue nothing"),
    Option("du|mp", "FILE", "the same, with each job's whole ad"),
    Option("dis|able", "", "do not check that inputs can be read and outputs written"),
    Option("fa|ctory", "", "have the access point make the jobs gradually"),
    Option("maxjobs", "N", "queue nothing if there would be more jobs than this"),
    Option("single-cluster", "", "queue nothing if there would be several clusters"),
    Option("s|pool", "", "copy the inputs to the access point now; see condor_transfer_data"),
    Option("n|ame", "NAME", "the access point's name"),
    Option("r|emote", "NAME", "-name and -spool together"),
    Option("u|nused", "", "turn the warnings about unused lines off, or on"),
    Option("cap|abilities", "", "list the access point's own commands and the templates"),
)


def main() -> int:
    # Open OnDemand may send an option and its value as one word.
    sys.argv[1:] = [
        part for word in sys.argv[1:] for part in (word.split(None, 1) if word.startswith("-a ") else [word])
    ]
    return _main()


@command("condor_submit", "[options] [NAME=VALUE]... [FILE | -]", OPTIONS, prefix="ERROR: ")
def _main(arguments: Arguments) -> int:
    config = load("SUBMIT")
    if "capabilities" in arguments:
        _print_capabilities(config, _connect(config, arguments))
        return 0
    definitions, file = _split_positionals(arguments)
    appended, queue = _split_appended(arguments)
    is_interactive = "interactive" in arguments
    kind, text = Submission, None
    if is_interactive:
        from kuntur.submit.interactive import DEFAULT_FILE, InteractiveSubmission

        file = file or config.text("INTERACTIVE_SUBMIT_FILE") or None
        kind, text = InteractiveSubmission, DEFAULT_FILE if file is None and queue is None else None
    text = text or _read(file, has_queue=queue is not None)
    ads_file = arguments.value("dry-run") or arguments.value("dump")
    if ads_file:
        access_point = None
        site = Site.here(config)._replace(is_dry_run=True)
    else:
        access_point = _connect(config, arguments)
        site = Site.here(config, access_point.extended_commands())
    site = site._replace(is_spooling="spool" in arguments or "remote" in arguments)
    submission = kind(
        Description(site, file if file not in (None, "-") else ""),
        config,
        Checks(Files(), _strictness(config, arguments, site), allows_crlf="allow-crlf-script" in arguments),
        access_point.reserve_cluster if access_point else itertools.count(1).__next__,
        is_factory="factory" in arguments,
        jobs_max=arguments.integer("maxjobs") or 0,
        is_single_cluster="single-cluster" in arguments,
    )
    submission.reader.take_definitions(definitions)
    source = "standard input" if file == "-" or file is None else file
    submission.read(text, source, appended, queue)
    warnings = submission.send(access_point) if access_point else []
    if ads_file:
        _write_ads(ads_file, submission.clusters, is_whole="dump" in arguments)
    _print_result(submission.clusters, arguments, is_verbose=file == "-" and not ads_file)
    if access_point and not arguments.last("name", "remote", "address", "pool"):
        warnings += _unmet(submission, config)
    toggles = sum(given.name == "unused" for given in arguments)
    warns_of_unused = config.boolean("WARN_ON_UNUSED_SUBMIT_FILE_MACROS") != bool(toggles % 2)
    for warning in (*submission.warnings(warns_of_unused), *warnings):
        print(f"WARNING: {warning}", file=sys.stderr)
    if is_interactive and access_point and submission.clusters:
        from kuntur.cli.condor.ssh_to_job import Visit, visit

        print("Waiting for job to start...", flush=True)
        job, has_display = f"{submission.clusters[0].number}.0", bool(os.environ.get("DISPLAY"))
        return visit(
            access_point, Visit(job, forwards_x11=has_display, waits=True, removes_on_interrupt=True)
        )
    return 0


def _unmet(submission: Submission, config: Config) -> list[str]:
    """Requests that no slot can meet. Modest ones are not worth the time that it takes to ask."""
    modest = {"RequestCpus": 1, "RequestMemory": 1024, "RequestGPUs": 0}
    if all(each.ad.real(name) <= most for each in submission.clusters for name, most in modest.items()):
        return []
    from kuntur.submit.unmet import surely_unmet

    return surely_unmet(submission, config)


def _split_positionals(arguments: Arguments) -> tuple[list[str], str | None]:
    """The NAME=VALUE words, and the file."""
    definitions: list[str] = []
    files = arguments.values("file")
    for word in arguments.positionals:
        (definitions if is_definition(word) else files).append(word)
    if len(files) > 1:
        raise UsageError(f"give one submit file, not {files[0]} and {files[1]}")
    return definitions, files[0] if files else None


def _split_appended(arguments: Arguments) -> tuple[list[str], str | None]:
    """The lines to put before each queue statement, and the arguments of one given on the command line."""
    lines, queues = [], []
    for name, values, _ in arguments:
        if name == "queue":
            queues.append(" ".join(values))
        elif name == "append" and (queue := re.match(r"(?i)\s*queue(\s+|$)", values[0])):
            queues.append(values[0][queue.end() :])
        elif name == "append":
            lines.append(values[0])
        elif name in ("batch-name", "batch-id"):
            text = unparse(unquoted(" ".join(values[0].splitlines())), old=True)
            lines.append(f"+JobBatch{name.removeprefix('batch-').title()} = {text}")
    if len(queues) > 1:
        raise UsageError("give only one queue statement on the command line")
    return lines, queues[0] if queues else None


def _read(file: str | None, has_queue: bool) -> str:
    if file is None and has_queue:
        return ""
    if file is None and sys.stdin.isatty():
        raise UsageError("name a submit file, or - to type one; -help lists the options")
    return read_input("-" if file is None else file)


def _connect(config: Config, arguments: Arguments) -> AccessPoint:
    if arguments.last("name", "remote", "address", "pool"):
        from kuntur.cli.condor.selecting import access_point

        as_names = [given._replace(name="name") if given.name == "remote" else given for given in arguments]
        return access_point(config, Arguments(as_names))
    from kuntur.client import AccessPoint

    return AccessPoint(config)


def _strictness(config: Config, arguments: Arguments, site: Site) -> Strictness:
    if "disable" in arguments or site.settings["SUBMIT_SKIP_FILECHECKS"]:
        return "skip"
    # A dry run is often made before the inputs are.
    return "warn" if site.is_dry_run and not config.is_set("SUBMIT_SKIP_FILECHECKS") else "error"


def _write_ads(path: str, clusters: list[Cluster], is_whole: bool) -> None:
    blocks = (block for cluster in clusters for block in _blocks(cluster, is_whole))
    if path == "-":
        sys.stdout.writelines(blocks)
        return
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.writelines(blocks)


def _blocks(cluster: Cluster, is_whole: bool) -> Iterator[str]:
    """Unless whole, a later job shows only how it differs from the first. A factory shows one ad."""
    from kuntur.classad.formats import to_long

    if is_whole and cluster.jobs:
        yield from (to_long(ad) + "\n" for ad in cluster.job_ads())
        return
    undefined = parse("undefined")
    for proc, changes in enumerate(cluster.jobs or [{}]):
        ad: dict[str, Stored] = {"JobStatus": cluster.ad["JobStatus"]} if proc else dict(cluster.ad.items())
        ad.update((name, undefined if value is None else value) for name, value in changes.items())
        yield to_long(ad | {"ProcId": proc} if cluster.jobs else ad) + "\n"


def _print_result(clusters: list[Cluster], arguments: Arguments, is_verbose: bool) -> None:
    is_dry_run = "dry-run" in arguments or "dump" in arguments
    style = arguments.last("terse", "verbose")
    if style and style.name == "terse":
        lines = [f"{cluster.number}.0 - {cluster.number}.{cluster.count - 1}" for cluster in clusters]
    else:
        dots = "." * min(sum(cluster.count for cluster in clusters), DOTS_MAX)
        lines = [("Dry-Run job(s)" if is_dry_run else "Submitting job(s)") + dots]
        if style or is_verbose:
            for cluster in clusters:
                blocks = enumerate(_blocks(cluster, is_whole=True))
                lines += (f"\n** Proc {cluster.number}.{proc}:\n{block.rstrip()}" for proc, block in blocks)
        verb = "dry-run" if is_dry_run else "submitted"
        lines += (f"{cluster.count} job(s) {verb} to cluster {cluster.number}." for cluster in clusters)
        if not clusters:
            lines.append(f"0 job(s) {verb}.")
    print("".join(line + "\n" for line in lines), end="", flush=True)


def _print_capabilities(config: Config, access_point: AccessPoint) -> None:
    from kuntur.submit.rules.custom import kind_of

    status = access_point.status()
    print(f"The access point {status['name']} makes jobs gradually on request (max_idle, max_materialize).")
    if commands := Site.here(config, status["extended_submit_commands"] or "").extended_commands:
        print("Its extended submit commands:")
        for name, example in sorted(commands.items()):
            if example != "undefined":
                print(f"    {name:<30} {'turned off' if example == 'error' else kind_of(example).label}")
    if templates := config.words("SUBMIT_TEMPLATE_NAMES"):
        print("Templates, for `use template : NAME`:", ", ".join(templates))
    if status["extended_submit_help"]:
        print("Help:", status["extended_submit_help"])
