"""condor_dag_checker."""

import json
import os
from collections import Counter

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.config import Config, load
from kuntur.dagman.checks import check_descriptions, missing_scripts
from kuntur.dagman.core.graph import Dag, Kind
from kuntur.dagman.language import DagError, Problem, read_dag
from kuntur.submit import Site

OPTIONS = (
    Option("allow|illegalchars", "", "allow + in the names of nodes"),
    Option("checke|xternalfiles", "", "the next three together"),
    Option("checkj|dl", "", "check the submit descriptions that exist"),
    Option("checksc|ripts", "", "check that the scripts exist"),
    Option("checksu|bdags", "", "check the sub-DAGs that exist"),
    Option("str|ict", "", "a submit description or sub-DAG that is missing is a mistake"),
    Option("js|on", "", "print the results as JSON"),
    Option("sta|tistics stats", "", "print each DAG's size and shape"),
    Option("use|dagdir", "", "read each DAG from the folder of its file"),
    Option("jo|innodes", "", "accepted: many parents are always joined to many children in one place"),
    *unsupported("noj|oinnodes"),
)
_COUNTED = {
    Kind.JOB: "NumNodes",
    Kind.SUBDAG: "NumSubDAGs",
    Kind.SERVICE: "NumServiceNodes",
}


@command("condor_dag_checker", "[options] DAG_FILE...", OPTIONS, failure=2, ignores_case=True)
def main(arguments: Arguments) -> int:
    if not arguments.positionals:
        raise UsageError("name a DAG file; -help lists the options")
    config = load("DAGMAN")
    results = [(file, *_check(file, "", arguments, config, set())) for file in arguments.positionals]
    if "json" in arguments:
        print(json.dumps([_as_json(*result) for result in results], indent=2))
    for file, dag, problems in () if "json" in arguments else results:
        if problems:
            print(f"Detected {len(problems)} issue{'s' * (len(problems) > 1)} in {file}:")
            print(*(f"\t* {problem}" for problem in problems), sep="\n")
        elif dag and "statistics" in arguments:
            print(f"=== {file} statistics ===")
            for name, value in sorted(_statistics(dag).items()):
                print(name, "=", f"{{ {','.join(map(str, value))} }}" if isinstance(value, list) else value)
    return int(any(problems for _, _, problems in results))


def _check(
    file: str, directory: str, arguments: Arguments, config: Config, seen: set[str]
) -> tuple[Dag | None, list[Problem]]:
    seen.add(os.path.realpath(os.path.join(directory, file)))
    try:
        dag = read_dag(
            [file],
            directory,
            uses_dag_folders="usedagdir" in arguments,
            allows_any_name="allowillegalchars" in arguments,
        )
    except DagError as error:
        return None, list(error.problems)
    problems = []
    if arguments.last("checkexternalfiles", "checkjdl"):
        site = Site.here(config)._replace(directory=os.path.abspath(directory))
        problems += check_descriptions(dag, site, config, is_strict="strict" in arguments)[0]
    if arguments.last("checkexternalfiles", "checkscripts"):
        problems += missing_scripts(dag, directory)
    if arguments.last("checkexternalfiles", "checksubdags"):
        for node in dag.nodes.values():
            folder = os.path.join(directory, node.directory)
            path = os.path.realpath(os.path.join(folder, node.file))
            if (
                node.kind is Kind.SUBDAG
                and path not in seen
                and ("strict" in arguments or os.path.exists(path))
            ):
                problems += _check(node.file, folder, arguments, config, seen)[1]
    return dag, problems


def _statistics(dag: Dag) -> dict[str, int | list[int]]:
    widths = dag.widths()
    return {
        "TotalNodes": len(dag.nodes),
        **Counter(_COUNTED[node.kind] for node in dag.nodes.values() if node.kind in _COUNTED),
        "NumArcs": dag.count_edges(),
        "GraphHeight": len(widths),
        "GraphWidth": max(widths, default=0),
        "WidthByDepth": widths,
    }


def _as_json(file: str, dag: Dag | None, problems: list[Problem]) -> dict[str, object]:
    found: dict[str, object] = {"DagFile": file, **(_statistics(dag) if dag else {"TotalNodes": 0})}
    if problems:
        found["NumErrors"] = len(problems)
        found["Errors"] = [
            {"Reason": reason, "DagCommand": keyword, "SourceFile": origin.source, "SourceLine": origin.line}
            for reason, origin, keyword in problems
        ]
    return found
