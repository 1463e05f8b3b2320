"""condor_submit_dag."""

import gc
import sys

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.dagman.options import ROWS, Options

DAG_OPTIONS = tuple(Option(row.spellings.lower(), row.value, row.help) for row in ROWS)
OPTIONS = (
    Option("no_s|ubmit", "", "only write DAGMan's submit file"),
    *DAG_OPTIONS,
    *unsupported("r|emote", "schedd-d|aemon-ad-file", "schedd-a|ddress-file", "val|grind", "dump|rescue"),
)
_RULE = "-" * 71


def dag_options(arguments: Arguments) -> Options:
    names = {option.name for option in DAG_OPTIONS}
    return Options((name, values or True) for name, values, _ in arguments if name in names)


@command("condor_submit_dag", "[options] DAG_FILE...", OPTIONS, prefix="ERROR: ", ignores_case=True)
def main(arguments: Arguments) -> int:
    from kuntur.client import AccessPoint
    from kuntur.config import load
    from kuntur.dagman import manager_job

    if not arguments.positionals:
        raise UsageError("name a DAG file; -help lists the options")
    gc.disable()  # searching a large graph for garbage, now or on exit, would only delay its start
    job = manager_job.prepare(arguments.positionals, dag_options(arguments))
    gc.freeze()
    lines = [f"Resuming from {job.resumes_from}"] if job.resumes_from else []
    if "no_submit" not in arguments:
        config = load("SUBMIT")
        cluster = manager_job.submit(job, config, AccessPoint(config))
        lines += ["Submitting job(s).", f"1 job(s) submitted to cluster {cluster}."]
    lines += ["", _RULE]
    lines += (
        f"{title:<51}: {path}"
        for title, path in (
            ("File for submitting this DAG to HTCondor", job.paths.submit),
            ("Log of DAGMan debugging messages", job.paths.diary),
            ("Log of HTCondor library output", job.paths.output),
            ("Log of HTCondor library error messages", job.paths.error),
            ("Log of the life of condor_dagman itself", job.paths.log),
        )
    )
    if "no_submit" in arguments:
        lines += ["", "-no_submit given, so nothing is queued. To start the DAG:"]
        lines.append(f'"condor_submit {job.paths.submit}"')
    print(*lines, _RULE, sep="\n")
    for warning in job.warnings:
        print(f"WARNING: {warning}", file=sys.stderr)
    return 0
