"""A DAG as DAGMan's files, and the progress that DAGMan's rescue files record."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from kuntur.config import read_text
from kuntur.htcondor2.dags.dag import DAG
from kuntur.htcondor2.dags.edges import End, JoinFactory, JoinNode
from kuntur.htcondor2.dags.exceptions import DAGsException, NoRescueFileFound
from kuntur.htcondor2.dags.formatter import NodeNameFormatter, SimpleFormatter
from kuntur.htcondor2.dags.node import BaseNode, FinalNode, NodeLayer, SubDAG
from kuntur.htcondor2.dags.options import FilePath, Script
from kuntur.htcondor2.submit import Submit

DEFAULT_DAG_FILE_NAME = "dagfile.dag"
CONFIG_FILE_NAME = "dagman.config"
_JOIN = "__JOIN__"


def write_dag(
    dag: DAG,
    dag_dir: FilePath,
    dag_file_name: str | None = DEFAULT_DAG_FILE_NAME,
    node_name_formatter: NodeNameFormatter | None = None,
) -> Path:
    """Write the DAG file and its layers' submit files, and return the path of the first."""
    folder = Path(dag_dir).absolute()
    writer = _Writer(dag, folder, node_name_formatter or SimpleFormatter())
    lines = list(writer.lines())
    if broken := next((line for line in lines if "\n" in line or "\r" in line), None):
        raise DAGsException(f"a line of a DAG file cannot hold a line break: {broken[:100]!r}")
    name = dag_file_name or DEFAULT_DAG_FILE_NAME
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in {**writer.files, name: "".join(f"{line}\n" for line in lines)}.items():
        (folder / file).write_bytes(os.fsencode(text))
    return folder / name


def find_rescue_file(dag_dir: FilePath, dag_file_name: str = DEFAULT_DAG_FILE_NAME) -> Path:
    """The latest."""
    pattern = re.compile(rf"{re.escape(dag_file_name)}\.rescue[0-9]{{3}}")
    if found := [path for path in Path(dag_dir).iterdir() if pattern.fullmatch(path.name)]:
        return max(found)
    raise NoRescueFileFound(f"{dag_dir} has no rescue file of {dag_file_name}")


def rescue(dag: DAG, rescue_file: FilePath, formatter: NodeNameFormatter | None = None) -> None:
    """Replace every node's `done` with what the file says."""
    done = set(re.findall(r"(?im)^[ \t]*DONE[ \t]+(\S+)", read_text(os.fspath(rescue_file))))
    generate = (formatter or SimpleFormatter()).generate
    for node in dag.nodes:
        node.done = {index: True for index in range(len(node)) if generate(node.name, index) in done}


class _Writer:
    def __init__(self, dag: DAG, folder: Path, formatter: NodeNameFormatter) -> None:
        self.files: dict[str, str] = {}  # what goes beside the DAG file, by name
        self._dag, self._folder, self._formatter = dag, folder, formatter

    def lines(self) -> Iterator[str]:
        joins = JoinFactory()
        edges = [
            f"PARENT {above} CHILD {below}"
            for (parent, child), edge in self._dag.edges.items()
            for parents, children in edge.get_edges(parent, child, joins)
            if (above := self._names(parent, parents)) and (below := self._names(child, children))
        ]
        yield from self._settings()
        for node in self._dag.nodes:
            yield from self._declarations(node)
        if joins.joins:
            self.files[f"{_JOIN}.sub"] = "executable = /bin/true\nqueue\n"
        yield from (
            f"JOB {self._formatter.generate(_JOIN, join.id)} {_JOIN}.sub NOOP" for join in joins.joins
        )
        yield from edges
        if self._dag._final_node is not None:
            yield from self._declarations(self._dag._final_node)

    def _names(self, node: BaseNode, end: End) -> str:
        if isinstance(end, JoinNode):
            return self._formatter.generate(_JOIN, end.id)
        return " ".join(self._formatter.generate(node.name, index) for index in end)

    def _settings(self) -> Iterator[str]:
        dag = self._dag
        if dag.dagman_config:
            self.files[CONFIG_FILE_NAME] = "".join(
                f"{key} = {value}\n" for key, value in dag.dagman_config.items()
            )
            yield f"CONFIG {CONFIG_FILE_NAME}"
        if dag.jobstate_log:
            yield f"JOBSTATE_LOG {_path(dag.jobstate_log)}"
        if status := dag.node_status_file:
            always = "ALWAYS-UPDATE" if status.always_update else None
            yield _line("NODE_STATUS_FILE", _path(status.path), status.update_time, always)
        if dot := dag.dot_config:
            flags = "DONT-" * (not dot.update) + "UPDATE", "DONT-" * (not dot.overwrite) + "OVERWRITE"
            yield _line(
                "DOT", _path(dot.path), *flags, dot.include_file and f"INCLUDE {_path(dot.include_file)}"
            )
        yield from (f"SET_JOB_ATTR {name} = {value}" for name, value in dag.dagman_job_attrs.items())
        yield from (f"MAXJOBS {category} {most}" for category, most in dag.max_jobs_per_category.items())

    def _declarations(self, node: BaseNode) -> Iterator[str]:
        is_final = isinstance(node, FinalNode)
        keyword = "FINAL" if is_final else "SUBDAG EXTERNAL" if isinstance(node, SubDAG) else "JOB"
        file = _path(self._file(node))
        for index in range(len(node)):
            name = node.name if is_final else self._formatter.generate(node.name, index)
            flags = (
                word for word, flag in (("NOOP", node.noop), ("DONE", node.done)) if _is_set(flag, index)
            )
            yield _line(keyword, name, file, node.dir and f"DIR {_path(node.dir)}", *flags)
            if isinstance(node, NodeLayer) and node.vars[index]:
                yield _line(
                    "VARS", name, *(f"{key}={_quoted(value)}" for key, value in node.vars[index].items())
                )
            yield from _rules(node, name)

    def _file(self, node: BaseNode) -> FilePath:
        if isinstance(node, SubDAG):
            return node.dag_file
        assert isinstance(node, NodeLayer | FinalNode)
        if not isinstance(node.submit_description, Submit):
            return Path(node.submit_description).absolute()
        name = f"{node.name}.sub"
        if "/" in name:
            raise DAGsException(
                f"the layer {node.name} may not have '/' in its name, which names its submit file"
            )
        self.files[name] = Submit.__str__(node.submit_description)  # version 1's may lack `queue`
        return self._folder / name if node.dir else name


def _rules(node: BaseNode, name: str) -> Iterator[str]:
    if node.retries is not None:
        unless = None if node.retry_unless_exit is None else f"UNLESS-EXIT {node.retry_unless_exit}"
        yield _line("RETRY", name, node.retries, unless)
    for when, script in ("PRE", node.pre), ("POST", node.post):
        if script:
            yield _script(script, when, name)
    if node.pre_skip_exit_code is not None:
        yield f"PRE_SKIP {name} {node.pre_skip_exit_code}"
    if node.priority:
        yield f"PRIORITY {name} {node.priority}"
    if node.category is not None:
        yield f"CATEGORY {name} {node.category}"
    if abort := node.abort:
        returned = None if abort.dag_return_value is None else f"RETURN {abort.dag_return_value}"
        yield _line("ABORT-DAG-ON", name, abort.node_exit_value, returned)


def _script(script: Script, when: str, name: str) -> str:
    deferral = f"DEFER {script.retry_status} {script.retry_delay}" if script.retry else None
    return _line("SCRIPT", deferral, when, name, _path(script.executable), *script.arguments or ())


def _is_set(flag: bool | Mapping[int, bool], index: int) -> bool:
    return bool(flag.get(index) if isinstance(flag, Mapping) else flag)


def _line(*words: object) -> str:
    return " ".join(str(word) for word in words if word is not None)


def _quoted(value: object) -> str:
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _path(path: FilePath) -> str:
    text = os.fspath(path)
    return _quoted(text) if re.search(r"\s", text) else text
