"""From a node's submit description, with its VARS, to its jobs."""

import os
from collections.abc import Callable, Mapping

from kuntur.config import Config, ConfigError, Origin, read_text
from kuntur.dagman.core.graph import Node
from kuntur.submit import Checks, Description, Queue, Site, Submission, SubmitError, parse_queue
from kuntur.submit.description import literal

PARENT_NAMES_CHARACTERS_MAX = 2000


def text_of(node: Node, directory: str) -> str:
    """Raises OSError or ConfigError."""
    return node.inline.text if node.inline else read_text(os.path.join(directory, node.directory, node.file))


def parent_names(node: Node) -> str:
    """Empty if there are too many for every job's ad to carry."""
    names: dict[str, None] = {}
    size = 0
    for parent in node.named_parents():
        names[parent.name] = None
        if (size := size + len(parent.name) + 1) > PARENT_NAMES_CHARACTERS_MAX:
            return ""
    return ",".join(names)


def macros_of(
    node: Node, dagman: int = 0, retry: int = 0, status: int = 0, failed: int = 0
) -> dict[str, str]:
    """What DAGMan tells every description."""
    return {
        "JOB": node.name,
        "NODE_NAME": node.name,
        "dag_node_name": node.name,
        "RETRY": str(retry),
        "DAG_STATUS": str(status),
        "FAILED_COUNT": str(failed),
        "DAGManJobId": str(dagman),
        "DAG_PARENT_NAMES": parent_names(node),
    }


def make_jobs(
    node: Node,
    text: str,
    site: Site,
    config: Config,
    checks: Checks,
    reserve_cluster: Callable[[], int],
    before: Mapping[str, str],
    after: Mapping[str, str],
    appends_variables: bool,
) -> Submission:
    """`before` are macros that the description may override, and `after` override it. Raises ConfigError."""
    directory = os.path.normpath(os.path.join(site.directory, node.directory))
    description = Description(site._replace(directory=directory), "" if node.inline else node.file)
    submission = Submission(description, config, checks, reserve_cluster, is_single_cluster=True)
    # Lines are counted from the start of the text, which an error in an inline one must be told.
    source = f"the description of {node.name}" if node.inline else os.path.join(node.directory, node.file)
    here = Origin(f"the VARS of {node.name} ({node.origin})")
    variables = {variable.name.lower(): variable for variable in node.variables}.values()

    def define(macros: Mapping[str, str], are_appended: bool) -> None:
        for name, value in macros.items():
            description.define(name, literal(value), node.origin)
        for name, value, is_appended in variables:
            if (appends_variables if is_appended is None else is_appended) == are_appended:
                description.define(name, value, here)

    try:
        define(before, False)
        has_queue = False
        for statement in submission.reader.queue_statements(text, source):
            if not has_queue:
                define(after, True)
            has_queue = True
            submission.queue(parse_queue(statement, description, checks.warn))
        if not has_queue:
            define(after, True)
            submission.queue(Queue(Origin(source)))
        if not submission.clusters:
            raise SubmitError("this queues no job", Origin(source))
    except ConfigError as error:
        error.locate(Origin(source))
        if node.inline and error.origin and error.origin.source == source:
            error.origin = node.inline.origin._replace(line=node.inline.origin.line + error.origin.line)
        raise
    return submission
