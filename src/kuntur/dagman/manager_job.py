"""The DAGMan job: from DAG files and options to its submit description, and into the queue."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kuntur.config import Config, load, read_text
from kuntur.dagman import rescue
from kuntur.dagman.checks import check_descriptions
from kuntur.dagman.core.graph import Dag, Kind
from kuntur.dagman.files import Lock, Paths, replace
from kuntur.dagman.language import DagError
from kuntur.dagman.language.reader import NESTING_MAX
from kuntur.dagman.options import OptionError, Options, Reach, split_assignments
from kuntur.dagman.settings import load_dag, policy_of
from kuntur.model.arguments import join_environment, join_quoted
from kuntur.model.errors import KunturError
from kuntur.model.version import CONDOR_VERSION
from kuntur.submit import Checks, Description, Files, Site, Submission
from kuntur.submit.description import literal
from kuntur.submit.writing import in_double_quotes

if TYPE_CHECKING:
    from kuntur.client import AccessPoint

# What scripts need, where the pool is, and where the owner's credentials are.
_COPIED = (
    "CONDOR_CONFIG,_CONDOR_*,_condor_*,KUNTUR_*,XDG_*,PATH,PYTHONPATH,PERL*,PEGASUS_*,TZ,HOME,USER,LANG,LC_ALL,"
    "BEARER_TOKEN,BEARER_TOKEN_FILE,X509_USER_PROXY"
)


class ManagerJob(NamedTuple):
    text: str
    """The submit description, which ends in `queue`. It is also in the file `paths.submit`."""
    paths: Paths
    warnings: list[str]
    resumes_from: str


def prepare(
    files: Sequence[str],
    options: Options,
    directory: str = "",
    environ: Mapping[str, str] = os.environ,
    *,
    is_checked: bool = True,
    depth: int = 0,
) -> ManagerJob:
    """Check a DAG, clear the way for its run and write its submit file. Raises KunturError or OSError.

    Unless `is_checked`, mistakes in the DAG are left for its DAGMan to report.
    """
    directory = os.path.abspath(directory)
    if not files or any("\n" in file for file in files):
        raise OptionError("name a DAG file")
    if len(set(map(os.path.normpath, files))) < len(files):
        raise OptionError("a DAG file is named twice")
    paths = Paths(files, options, directory)
    try:
        dag, config = load_dag(files, options, directory, environ)
    except KunturError:
        if is_checked or not os.path.exists(paths.whole(files[0])):
            raise
        dag, config = Dag(files), load("DAGMAN", None, environ)
    start = rescue.starting_point(paths, options, config)
    if "force" in options and not any(name in options for name in ("load_save", "RescueFile")):
        start = ""
    if "force" in options and options.number("DoRescueFrom"):
        raise OptionError("-force sets rescue files aside, so it cannot go with -DoRescueFrom")
    if is_checked:
        _check(dag, config, options, paths, start)
    text = _description(dag, config, options, paths)
    _clear_the_way(paths, options, config, resumes=bool(start))
    if "do_recurse" in options and depth < NESTING_MAX:
        for node in dag.nodes.values():
            if node.kind is Kind.SUBDAG:
                inner = subdag_options(options, dag, is_first_try=True)
                inner.set("do_recurse", True)
                prepare([node.file], inner, paths.whole(node.directory), environ, depth=depth + 1)
    replace(paths.whole(paths.submit), [text])
    return ManagerJob(text, paths, dag.warnings, start)


def submit(job: ManagerJob, config: Config, access_point: "AccessPoint") -> int:
    """Returns its cluster."""
    try:
        site = Site.here(config, access_point.extended_commands())
        description = Description(site, job.paths.submit)
        submission = Submission(description, config, Checks(Files()), access_point.reserve_cluster)
        submission.read(job.text, job.paths.submit)
        job.warnings.extend([*submission.send(access_point), *submission.warnings(of_unused_lines=False)])
    except BaseException:
        job.paths.remove(job.paths.submit)  # it would be taken for the sign of an earlier run
        raise
    return submission.clusters[0].number


def subdag_options(options: Options, dag: Dag, is_first_try: bool) -> Options:
    inner = options.reaching(Reach.SUBDAGS)
    inner.set("update_submit", True)
    inner.set("force", "force" in options and is_first_try)  # a retry resumes from its rescue file
    for name in dag.copied_variables:
        inner.set("include_env", name)
    for name, value in dag.environment.items():
        inner.set("insert_env", f"{'|' if ';' in value else ''}{name}={value}")
    return inner


def _check(dag: Dag, config: Config, options: Options, paths: Paths, start: str) -> None:
    policy_of(config, options)
    if start:
        rescue.apply(dag, paths, start, config)
    site = Site.here(config)._replace(directory=paths.directory)
    mistakes, doubts = check_descriptions(dag, site, config)
    if mistakes:
        raise DagError(mistakes)
    dag.warnings += map(str, doubts)
    if not dag.nodes:
        dag.warnings.append(f"{paths.primary} has no nodes, so nothing will run")
    if dag.config_file:
        dag.warnings += [each for each in config.warnings() if each.startswith(paths.whole(dag.config_file))]


def _clear_the_way(paths: Paths, options: Options, config: Config, resumes: bool) -> None:
    if os.path.exists(paths.whole(paths.lock)):
        lock = Lock(paths.whole(paths.lock))
        lock.remove() if "force" in options else lock.close()
    leftovers = [paths.submit, paths.output, paths.error, paths.log]
    if "force" in options:
        for path in (*leftovers, paths.metrics, paths.nodes_log(config)):
            paths.remove(path)
        rescue.set_aside(paths)
    elif not (resumes or "update_submit" in options or "DoRecovery" in options) and (
        found := [path for path in leftovers if os.path.exists(paths.whole(path))]
    ):
        raise KunturError(
            "".join(f'"{path}" already exists.\n' for path in found)
            + "This DAG was submitted before. Use -force to run it from the beginning, "
            "-DoRecovery to go on with a run that was cut short, or -update_submit to keep its files."
        )
    paths.remove(paths.halt)


def _description(dag: Dag, config: Config, options: Options, paths: Paths) -> str:
    program = options.text("dagman") or os.path.join(config.text("BIN"), "condor_dagman")
    passed = options.reaching(Reach.DAGMAN)
    passed.set("Lockfile", paths.lock)
    if "update_submit" in options and "force" not in options:
        _keep_throttles(passed, paths.whole(paths.submit))
    words = ["-p", "0", "-f", "-l", ".", *(word for file in dag.files for word in ("-Dag", file))]
    words += [*passed.words(), "-CsdVersion", CONDOR_VERSION]
    extra = config.words("DAGMAN_MANAGER_JOB_APPEND_GETENV")
    copied = ",".join([_COPIED, *dag.copied_variables, *options.values("include_env"), *extra])
    copies_all = "import_env" in options or [word.lower() for word in extra] == ["true"]
    commands = {
        "universe": "scheduler",
        "executable": literal(program),
        "getenv": "true" if copies_all else literal(copied),
        "output": literal(paths.output),
        "error": literal(paths.error),
        "log": literal(paths.log),
        "remove_kill_sig": "SIGUSR1",
        "My.OtherJobRemoveRequirements": '"DAGManJobId =?= $(cluster)"',
        "on_exit_remove": config.text("DAGMAN_ON_EXIT_REMOVE"),
        "arguments": _quoted(join_quoted(words)),
        "environment": _quoted(join_environment(_environment(dag, options, paths))),
        "batch_name": literal(options.text("batch-name")),
        "batch_id": literal(options.text("batch-id")),
        "notification": options.text("notification"),
        **{f"My.{name}": value for name, value in dag.attributes.items()},
    }
    lines = [f"# The DAGMan job of {' '.join(dag.files)}, as condor_submit_dag wrote it"]
    lines += (f"{name} = {value}" for name, value in commands.items() if value)
    inserted = options.text("insert_sub_file") or config.text("DAGMAN_INSERT_SUB_FILE")
    added = [read_text(paths.whole(inserted)).rstrip()] if inserted else []
    added += options.values("append")
    if any(re.search(r"(?im)^\s*queue(?:\s|$)", text) for text in added):
        raise OptionError("lines that are added to DAGMan's submit file may not hold a queue statement")
    return "\n".join([*lines, *added, "queue\n"])


def _environment(dag: Dag, options: Options, paths: Paths) -> dict[str, str]:
    variables = dag.environment | {"_CONDOR_DAGMAN_LOG": paths.diary}
    for text in options.values("insert_env"):
        try:
            variables.update(split_assignments(text))
        except ValueError as error:
            raise OptionError(f"-insert_env: {error}") from None
    return variables


def _keep_throttles(options: Options, path: str) -> None:
    if os.path.exists(path):
        for name, value in re.findall(r" -(MaxJobs|MaxIdle|MaxPre|MaxPost) ([0-9]{1,9})\b", read_text(path)):
            if name not in options:
                options.set(name, value)


def _quoted(text: str) -> str:
    return in_double_quotes(re.sub(r"\$(?=[\w$]*\()", "$(DOLLAR)", text))
