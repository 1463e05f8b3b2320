"""condor_dagman."""

from collections.abc import Sequence

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import POSITIONAL, Arguments, Option, UsageError, parse, unsupported
from kuntur.cli.condor.submit_dag import DAG_OPTIONS, dag_options
from kuntur.dagman.options import Options

OPTIONS = (
    Option("dag", "FILE", "a DAG file; may be repeated"),
    Option("f", "", "accepted: it always stays in the foreground"),
    Option("p", "PORT", "accepted: it opens no port"),
    Option("l", "FOLDER", "accepted: its log lies beside the DAG file"),
    Option("csd|version", "VERSION", "accepted: any version's submit file runs"),
    Option("dot", "", "write the DOT file and exit"),
    Option("dry|run", "", "run the scripts, and treat every job as NOOP"),
    *DAG_OPTIONS,
    *unsupported("wait|fordebug", "dump|rescue"),
)


def dag_of(words: Sequence[str]) -> tuple[list[str], Options]:
    """The files and options in a DAGMan job's arguments."""
    arguments = parse(OPTIONS, words, ignores_case=True)
    return _files(arguments), dag_options(arguments)


def _files(arguments: Arguments) -> list[str]:
    return [values[0] for name, values, _ in arguments if name in ("dag", POSITIONAL)]


@command("condor_dagman", "[options] -dag FILE...", OPTIONS, prefix="ERROR: ", ignores_case=True)
def main(arguments: Arguments) -> int:
    from kuntur.dagman.startup import run_dag

    if not (files := _files(arguments)):
        raise UsageError("name a DAG file. To run a DAG as a job, as is usual, use condor_submit_dag")
    return run_dag(files, dag_options(arguments), only_draws="dot" in arguments, is_dry="dryrun" in arguments)
