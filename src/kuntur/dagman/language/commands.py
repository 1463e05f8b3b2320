"""The commands that describe nodes already defined, or the whole DAG. Each takes the text after its name."""

import os
import re
from collections.abc import Callable, Sequence

from kuntur.config.errors import excerpt
from kuntur.dagman.core.graph import DotFile, Kind, Node, Script, StatusFile, Tolerance, When
from kuntur.dagman.language import words
from kuntur.dagman.language.errors import Mistake
from kuntur.dagman.language.scope import Scope
from kuntur.dagman.options import split_assignments

USAGES = {
    "JOB": "JOB name description [DIR folder] [NOOP] [DONE]",
    "FINAL": "FINAL name description [DIR folder] [NOOP]",
    "SERVICE": "SERVICE name description [DIR folder] [NOOP]",
    "PROVISIONER": "PROVISIONER name description [DIR folder]",
    "SUBDAG": "SUBDAG EXTERNAL name file [DIR folder] [NOOP] [DONE]",
    "SUBMIT_DESCRIPTION": "SUBMIT-DESCRIPTION name {, then its lines, then }",
    "SPLICE": "SPLICE name file [DIR folder]",
    "INCLUDE": "INCLUDE file",
    "PARENT": "PARENT name... CHILD name...",
    "WEAK": "WEAK PARENT name... CHILD name...",
    "CONNECT": "CONNECT splice splice",
    "PIN_IN": "PIN_IN node number",
    "PIN_OUT": "PIN_OUT node number",
    "SCRIPT": "SCRIPT [DEFER status seconds] [DEBUG file STDOUT|STDERR|ALL] PRE|POST|HOLD node program...",
    "PRE_SKIP": "PRE_SKIP node status",
    "RETRY": "RETRY node count [UNLESS-EXIT status]",
    "ABORT_DAG_ON": "ABORT-DAG-ON node status [RETURN status]",
    "TOLERANCE": "TOLERANCE node failures[%] [FAIL-FAST | WAIT]",
    "VARS": 'VARS node [PREPEND | APPEND] name="value"...',
    "PRIORITY": "PRIORITY node number",
    "CATEGORY": "CATEGORY node name",
    "MAXJOBS": "MAXJOBS category number",
    "DONE": "DONE node",
    "SAVE_POINT_FILE": "SAVE_POINT_FILE node [file]",
    "CONFIG": "CONFIG file",
    "ENV": "ENV GET name... or ENV SET name=value;...",
    "SET_JOB_ATTR": "SET_JOB_ATTR name = value",
    "DOT": "DOT file [UPDATE | DONT-UPDATE] [OVERWRITE | DONT-OVERWRITE] [INCLUDE file]",
    "NODE_STATUS_FILE": "NODE_STATUS_FILE file [seconds] [ALWAYS-UPDATE]",
    "JOBSTATE_LOG": "JOBSTATE_LOG file",
    "REJECT": "REJECT",
}
STATUS_FILE_SECONDS = 60


class Malformed(Mistake):
    """The command has not the shape that USAGES gives."""


def counted(text: str, least: int, most: int) -> list[str]:
    given = words.split(text)
    if len(given) > most:
        raise words.unexpected(given[most])
    if len(given) < least:
        raise Malformed
    return given


def _ordinary(scope: Scope, name: str) -> Sequence[Node]:
    nodes = scope.targets(name)
    if nodes and nodes[0].kind is Kind.FINAL:
        raise Mistake(f"this command does not apply to {name}, which is the FINAL node")
    return nodes


def _number_after(given: list[str], keyword: str, least: int, most: int) -> int | None:
    if not given:
        return None
    if words.keyword(given[0]) != keyword:
        raise words.unexpected(given[0])
    if len(given) < 2:
        raise Malformed
    return words.integer(given[1], "the status", least, most)


def _parent(scope: Scope, text: str, is_weak: bool = False) -> None:
    names = words.split(text)
    for at, name in enumerate(names):  # noqa: B007 (used below)
        if len(name) == len("CHILD") and name.upper() == "CHILD":
            break
    else:
        raise Malformed
    if not 0 < at < len(names) - 1:
        raise Malformed
    scope.dag.link(_ends(scope, names[:at], True), _ends(scope, names[at + 1 :], False), is_weak)


def _ends(scope: Scope, names: list[str], are_parents: bool) -> list[Node]:
    nodes = []
    for name in names:
        if splice := scope.splices.get(name):
            if not splice.first:
                raise Mistake(f"the splice {name} has no node to depend on")
            nodes += splice.last if are_parents else splice.first
        elif (node := scope.node(name)).kind is Kind.JOB or node.kind is Kind.SUBDAG:
            nodes.append(node)
        else:
            raise Mistake(f"{name} is a {node.kind.value} node, and so has no parents or children")
    return nodes


def _weak(scope: Scope, text: str) -> None:
    if not (parent := re.match(r"(?i)parent\s", text)):
        raise Malformed
    _parent(scope, text[parent.end() :], is_weak=True)


def _pin(side: str) -> Callable[[Scope, str], None]:
    def pin(scope: Scope, text: str) -> None:
        name, number = counted(text, 2, 2)
        nodes = scope.pins[side].setdefault(words.integer(number, "a pin's number", 1), [])
        nodes += _ends(scope, [name], are_parents=side == "PIN_OUT")

    return pin


def _connect(scope: Scope, text: str) -> None:
    names = counted(text, 2, 2)
    for name in names:
        if name not in scope.splices:
            raise Mistake(f"there is no splice {excerpt(name)}")
    upper, lower = (scope.splices[name] for name in names)
    outputs, inputs = upper.pins["PIN_OUT"], lower.pins["PIN_IN"]
    if not outputs or not sorted(outputs) == sorted(inputs) == list(range(1, len(outputs) + 1)):
        raise Mistake(
            f"{names[0]} has PIN_OUT {sorted(outputs)} and {names[1]} has PIN_IN {sorted(inputs)}: "
            "they must be the same, and count from 1"
        )
    pinned = {node for nodes in inputs.values() for node in nodes}
    if loose := next((node for node in lower.first if node not in pinned), None):
        raise Mistake(f"{loose.name} has no parent in its splice, and so needs a PIN_IN")
    for number, parents in outputs.items():
        scope.dag.link(parents, inputs[number])


def _script(scope: Scope, text: str) -> None:
    # HTCondor gives quotes in a script's arguments no meaning.
    given = text.split()
    defer_status, defer_seconds, debug_file, debug_streams = None, 0, "", ""
    while len(given) > 3 and (option := given[0].upper()) in ("DEFER", "DEBUG"):
        if option == "DEFER":
            defer_status = words.integer(given[1], "the status")
            defer_seconds = words.integer(given[2], "the time", 0)
        elif (debug_streams := given[2].upper()) in ("STDOUT", "STDERR", "ALL"):
            debug_file = given[1]
        else:
            raise Malformed
        given = given[3:]
    if len(given) < 3 or given[0].upper() not in When.__members__:
        raise Malformed
    when = When[given[0].upper()]
    script = Script(when, given[2:], defer_status, defer_seconds, debug_file, debug_streams)
    for node in scope.targets(given[1]):
        setattr(node, when.value.lower(), script)


def _pre_skip(scope: Scope, text: str) -> None:
    name, status = counted(text, 2, 2)
    number = words.integer(status, "the status", 1, 255)
    for node in scope.targets(name):
        node.pre_skip = number


def _retry(scope: Scope, text: str) -> None:
    name, count, *rest = counted(text, 2, 4)
    number = words.integer(count, "the number of retries", 0)
    unless_exit = _number_after(rest, "UNLESS_EXIT", -(2**31), 2**31 - 1)
    for node in _ordinary(scope, name):
        node.retries_max, node.unless_exit = number, unless_exit


def _abort_dag_on(scope: Scope, text: str) -> None:
    name, status, *rest = counted(text, 2, 4)
    number, returned = words.integer(status, "the status"), _number_after(rest, "RETURN", 0, 255)
    for node in _ordinary(scope, name):
        node.abort_on, node.abort_return = number, returned


def _tolerance(scope: Scope, text: str) -> None:
    name, amount, *rest = counted(text, 2, 3)
    mode = words.keyword(rest[0]) if rest else ""
    if mode not in ("", "FAIL_FAST", "WAIT"):
        raise words.unexpected(rest[0])
    is_percentage = amount.endswith("%")
    failures = words.integer(
        amount.removesuffix("%"), "the tolerance", 0, 100 if is_percentage else 2**31 - 1
    )
    for node in scope.targets(name):
        node.tolerance = Tolerance(failures, is_percentage, mode == "FAIL_FAST" if mode else None)


def _vars(scope: Scope, text: str) -> None:
    given = text.split(None, 1)
    if len(given) < 2:
        raise Malformed
    variables = words.variables(given[1])
    for node in scope.targets(given[0]):
        node.variables += variables


def _priority(scope: Scope, text: str) -> None:
    name, priority = counted(text, 2, 2)
    number = words.integer(priority, "the priority")
    for node in _ordinary(scope, name):
        node.priority = number


def _category(scope: Scope, text: str) -> None:
    name, category = counted(text, 2, 2)
    for node in _ordinary(scope, name):
        node.category = scope.category(category)


def _maxjobs(scope: Scope, text: str) -> None:
    category, limit = counted(text, 2, 2)
    scope.dag.category_limits[scope.category(category)] = words.integer(limit, "the limit", 0)


def _done(scope: Scope, text: str) -> None:
    for node in _ordinary(scope, counted(text, 1, 1)[0]):
        node.is_premarked = True


def _save_point_file(scope: Scope, text: str) -> None:
    name, *file = counted(text, 1, 2)
    node = scope.node(name)
    node.save_file = scope.path(
        save_path(file[0] if file else f"{node.name}-{os.path.basename(node.source)}.save")
    )


def save_path(name: str) -> str:
    return name if "/" in name else f"save_files/{name}"


def _config(scope: Scope, text: str) -> None:
    path = os.path.normpath(scope.path(counted(text, 1, 1)[0]))
    if scope.dag.config_file not in ("", path):
        raise Mistake(f"a DAG has one CONFIG file, and {scope.dag.config_file} was named already")
    scope.dag.config_file = path


def _env(scope: Scope, text: str) -> None:
    given = text.split(None, 1)
    if len(given) < 2 or given[0].upper() not in ("GET", "SET"):
        raise Malformed
    if given[0].upper() == "GET":
        scope.dag.copied_variables += given[1].replace(",", " ").split()
        return
    try:
        scope.dag.environment.update(split_assignments(given[1]))
    except ValueError as error:
        raise Mistake(str(error)) from None


def _set_job_attr(scope: Scope, text: str) -> None:
    if not (match := re.fullmatch(r"([A-Za-z_]\w*+)\s*+=?+\s*+(.+)", text, re.ASCII)):
        raise Malformed
    scope.dag.attributes[match[1]] = match[2]


def _dot(scope: Scope, text: str) -> None:
    path, *options = counted(text, 1, 5)
    dot = DotFile(path)
    while options:
        option = words.keyword(word := options.pop(0))
        if option in ("UPDATE", "DONT_UPDATE"):
            dot = dot._replace(is_updated=option == "UPDATE")
        elif option in ("OVERWRITE", "DONT_OVERWRITE"):
            dot = dot._replace(is_overwritten=option == "OVERWRITE")
        elif option == "INCLUDE" and options:
            dot = dot._replace(header_path=options.pop(0))
        else:
            raise words.unexpected(word)
    scope.dag.dot_file = scope.dag.dot_file or dot


def _node_status_file(scope: Scope, text: str) -> None:
    path, *options = counted(text, 1, 3)
    numbers = [word for word in options if words.keyword(word) != "ALWAYS_UPDATE"]
    if len(numbers) > 1:
        raise words.unexpected(numbers[1])
    seconds = words.integer(numbers[0], "the time between updates", 0) if numbers else STATUS_FILE_SECONDS
    scope.dag.status_file = scope.dag.status_file or StatusFile(path, seconds, len(numbers) < len(options))


def _jobstate_log(scope: Scope, text: str) -> None:
    [path] = counted(text, 1, 1)
    scope.dag.jobstate_log = scope.dag.jobstate_log or path


def _reject(scope: Scope, text: str) -> None:
    raise Mistake("this DAG is marked REJECT, so it may not run")


# A splice's own are passed over, as in HTCondor.
OF_THE_TOP = {
    "CONFIG": _config,
    "ENV": _env,
    "SET_JOB_ATTR": _set_job_attr,
    "DOT": _dot,
    "NODE_STATUS_FILE": _node_status_file,
    "JOBSTATE_LOG": _jobstate_log,
}
COMMANDS: dict[str, Callable[[Scope, str], None]] = OF_THE_TOP | {
    "PARENT": _parent,
    "WEAK": _weak,
    "CONNECT": _connect,
    "PIN_IN": _pin("PIN_IN"),
    "PIN_OUT": _pin("PIN_OUT"),
    "SCRIPT": _script,
    "PRE_SKIP": _pre_skip,
    "RETRY": _retry,
    "ABORT_DAG_ON": _abort_dag_on,
    "TOLERANCE": _tolerance,
    "VARS": _vars,
    "PRIORITY": _priority,
    "CATEGORY": _category,
    "MAXJOBS": _maxjobs,
    "DONE": _done,
    "SAVE_POINT_FILE": _save_point_file,
    "REJECT": _reject,
}
