"""Checking a DAG, with its descriptions, scripts and sub-DAGs."""

import itertools
import os
from collections.abc import Iterator, Sequence

from kuntur.check.descriptions import gathering_checks, warnings_of
from kuntur.check.findings import Findings
from kuntur.classad import Ad
from kuntur.config import Config, ConfigError
from kuntur.dagman.checks import (
    check_descriptions,
    looks_outside,
    may_be_written,
    missing_scripts,
    samples,
)
from kuntur.dagman.core.graph import Dag, Kind, Node
from kuntur.dagman.descriptions import macros_of, make_jobs, text_of
from kuntur.dagman.language import DagError
from kuntur.dagman.options import Options
from kuntur.dagman.settings import load_dag
from kuntur.model import wording
from kuntur.submit import Site
from kuntur.submit.doubts import written_by

NODES_PER_DESCRIPTION = 2


def check_dag(file: str, site: Site, slots: Sequence[Ad], above: tuple[str, ...] = ()) -> Findings:
    """`above` are the DAGs that it is a sub-DAG of."""
    try:
        dag, config = load_dag([file], Options(), site.directory, site.environ)
    except DagError as error:
        return Findings(list(map(str, error.problems)), [])
    except ConfigError as error:
        return Findings([str(error)], [])
    mistakes, doubts = check_descriptions(dag, site, config)
    # condor_submit_dag takes a DAG whose nodes must fail, so what else is found here is only a warning.
    warnings = [*dag.warnings, *map(str, doubts), *map(str, missing_scripts(dag, site.directory))]
    found = Findings(list(map(str, mistakes)), warnings, wording.count(len(dag.nodes), "node"))
    found.warnings.extend(_of_descriptions(dag, site, config, slots))
    within = (*above, os.path.realpath(os.path.join(site.directory, file)))
    for node in dag.nodes.values():
        folder = os.path.normpath(os.path.join(site.directory, node.directory))
        path = os.path.realpath(os.path.join(folder, node.file))
        if node.kind is not Kind.SUBDAG or node.is_noop or node.is_premarked or path in within:
            continue
        if os.path.exists(path):
            inner = check_dag(node.file, site._replace(directory=folder), slots, within)
            (found.warnings if may_be_written(dag, node) else found.errors).extend(inner.errors)
            found.warnings.extend(inner.warnings)
        elif not may_be_written(dag, node):
            found.warnings.append(f"{node.origin}: there is no {node.file}, the sub-DAG of {node.name}")
    return found


def _of_descriptions(dag: Dag, site: Site, config: Config, slots: Sequence[Ad]) -> Iterator[str]:
    appends, writers = config.boolean("DAGMAN_DEFAULT_APPEND_VARS"), dict[str, Node]()
    clusters = itertools.count(1).__next__
    for node, is_first in samples(dag, NODES_PER_DESCRIPTION):
        checks = gathering_checks(site)
        try:
            text = text_of(node, site.directory)
            if looks_outside(text):
                continue
            submission = make_jobs(node, text, site, config, checks, clusters, macros_of(node), {}, appends)
        except (OSError, ConfigError):
            continue  # check_descriptions has told of it, or an earlier node will make what is missing
        submission.description.used.update(map(str.lower, macros_of(node)))
        if is_first:
            yield from warnings_of(submission, slots)
        for error in checks.errors or ():
            if not may_be_written(dag, node) or "CRLF" in error:
                yield f"{error} (node {node.name})"
        for path, command in written_by(submission.clusters[0].ad):
            other = writers.setdefault(path, node)
            if other is not node and command != "transfer_output_files":
                advice = f"the nodes {other.name} and {node.name} would both write it; put $(JOB) in the name"
                yield submission.doubts().at(command, advice)
