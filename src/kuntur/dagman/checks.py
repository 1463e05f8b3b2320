"""Finding mistakes in nodes' submit descriptions before the DAG runs."""

import os
import re
from collections.abc import Iterator

from kuntur.config import Config, ConfigError
from kuntur.dagman.core.graph import Dag, Kind, Node
from kuntur.dagman.descriptions import macros_of, make_jobs, text_of
from kuntur.dagman.language import Problem
from kuntur.dagman.language.reader import PROBLEMS_MAX
from kuntur.submit import Checks, Site
from kuntur.submit.files import UnseenFiles

DESCRIPTIONS_MAX = 2000
# With these, what a description means is known only once its node starts.
_LOOKS_OUTSIDE = r"(?im)^\s*(?:include\b|(?:queue|iterate)\b.*\b(?:from(?!\s*\()|matching)\b)|\$ENV\("


def check_descriptions(
    dag: Dag, site: Site, config: Config, is_strict: bool = False
) -> tuple[list[Problem], list[Problem]]:
    """Mistakes, and doubts: what a script may yet mend, or the DAG is written to survive."""
    mistakes: list[Problem] = []
    doubts: list[Problem] = []
    appends = config.boolean("DAGMAN_DEFAULT_APPEND_VARS")
    for node in _samples(dag):
        may_be_written = bool(node.pre or node.parents or node.kind is Kind.FINAL or dag.provisioner)
        try:
            text = text_of(node, site.directory)
            if not re.search(_LOOKS_OUTSIDE, text) and not (may_be_written and not text.strip()):
                make_jobs(
                    node, text, site, config, Checks(UnseenFiles()), lambda: 1, macros_of(node), {}, appends
                )
        except OSError as error:
            if is_strict or not may_be_written:
                path = os.path.join(node.directory, node.file)
                problem = Problem(f"cannot read {path}: {error.strerror}", node.origin, node.kind.value)
                (mistakes if is_strict else doubts).append(problem)
        except ConfigError as error:
            problem = Problem(
                f"{error.message} (node {node.name})", error.origin or node.origin, node.kind.value
            )
            is_provided_for = (node.pre and not node.inline) or node.post or node.kind is Kind.SERVICE
            (doubts if is_provided_for and not is_strict else mistakes).append(problem)
        if len(mistakes) == PROBLEMS_MAX:
            break
    return mistakes, doubts[:PROBLEMS_MAX]


def _samples(dag: Dag) -> Iterator[Node]:
    """The first node to use each description."""
    seen = set()
    for node in dag.nodes.values():
        key = node.directory, node.inline or node.file
        if key not in seen and not (node.is_noop or node.is_premarked or node.kind is Kind.SUBDAG):
            seen.add(key)
            yield node
            if len(seen) == DESCRIPTIONS_MAX:
                return
