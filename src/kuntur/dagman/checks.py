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
    for node, _ in samples(dag):
        is_awaited = may_be_written(dag, node)
        try:
            text = text_of(node, site.directory)
            if not looks_outside(text) and not (is_awaited and not text.strip()):
                make_jobs(
                    node, text, site, config, Checks(UnseenFiles()), lambda: 1, macros_of(node), {}, appends
                )
        except OSError as error:
            if is_strict or not is_awaited:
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


def may_be_written(dag: Dag, node: Node) -> bool:
    """Whether anything runs before a node that could make its files."""
    return bool(node.pre or node.parents or node.kind is Kind.FINAL or dag.provisioner)


def looks_outside(description: str) -> bool:
    return re.search(_LOOKS_OUTSIDE, description) is not None


def missing_scripts(dag: Dag, directory: str) -> Iterator[Problem]:
    users = {
        os.path.join(directory, node.directory, script.words[0]): node
        for node in dag.nodes.values()
        for script in (node.pre, node.post, node.hold)
        if script
    }
    for path, node in users.items():
        if not (os.path.isfile(path) and os.access(path, os.X_OK)):
            yield Problem(
                f"the script {path} of {node.name} is missing or not executable", node.origin, "SCRIPT"
            )


def samples(dag: Dag, most: int = 1) -> Iterator[tuple[Node, bool]]:
    """The first nodes to use each description, and whether each is the very first."""
    seen: dict[object, int] = {}
    for node in dag.nodes.values():
        if node.is_noop or node.is_premarked or node.kind is Kind.SUBDAG:
            continue
        key = node.directory, node.inline or node.file
        seen[key] = uses = seen.get(key, 0) + 1
        if len(seen) > DESCRIPTIONS_MAX:
            return
        if uses <= most:
            yield node, uses == 1
