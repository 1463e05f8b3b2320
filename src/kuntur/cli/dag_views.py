"""What `kuntur dag status` and `kuntur dag graph` show."""

import itertools
from collections.abc import Mapping
from typing import Any

from rich.text import Text

from kuntur.dagman.core.graph import Kind, State
from kuntur.dagman.core.workflow import Workflow
from kuntur.dagman.overview import graph_data
from kuntur.model import wording

BAR_WIDTH = 40
PARENTS_SHOWN_MAX = 6

# A mark and a style.
_LOOKS = {
    State.NOT_READY: ("-", "dim"),
    State.READY: ("-", "yellow"),
    State.PRERUN: ("=", "cyan"),
    State.SUBMITTED: ("=", "blue"),
    State.POSTRUN: ("=", "cyan"),
    State.DONE: ("#", "green"),
    State.ERROR: ("!", "red"),
    State.FUTILE: ("x", "magenta"),
}
_WHILE_RUNNING = {
    "ok": "DAG is running normally:",
    "node_failed": "DAG has failed nodes but will continue until all possible work is finished:",
    "halted": "DAG is halted, and will exit when its running nodes have ended:",
}
_ENDINGS = {
    "node_failed": "DAG has failed nodes, and did all the work that was possible:",
    "abort": "DAG was aborted by ABORT-DAG-ON:",
    "rm": "DAG was removed:",
    "halted": "DAG was halted:",
}


def status_text(summary: Mapping[str, Any]) -> Text:
    nodes, jobs = summary["nodes"], summary["jobs"]
    text = Text(f"DAGMan Job {summary['id']} [{' '.join(summary['files'])}] {_standing(summary)}.\n", "bold")
    text = Text.assemble(text, _printable(summary["reason"]) + "\n" if summary["reason"] else "")
    if not nodes["total"]:
        text.rstrip()
        return text
    text.append(f"DAG has submitted {jobs['submitted']} individual job(s), of which:\n")
    for name in ("running", "idle", "held"):
        text.append(f"    {jobs[name]} {'is' if jobs[name] == 1 else 'are'} {name}.\n")
    for name, what in (("succeeded", "completed successfully"), ("failed", "failed")):
        if jobs[name] or name == "succeeded":
            text.append(f"    {jobs[name]} {'has' if jobs[name] == 1 else 'have'} {what}.\n")
    sentences = _ENDINGS if summary["job_status"] in ("completed", "removed") else _ENDINGS | _WHILE_RUNNING
    text.append(sentences.get(summary["dag_status"], f"DAG has {nodes['total']} node(s):") + "\n")
    groups = (
        (State.DONE, nodes["done"], "completed"),
        (State.SUBMITTED, nodes["prerun"] + nodes["queued"] + nodes["postrun"], "running"),
        (State.NOT_READY, nodes["ready"] + nodes["unready"], "waiting to begin"),
        (State.ERROR, nodes["failed"], "failed"),
        (State.ERROR, nodes["stopped"], "stopped with the DAG"),
        (State.FUTILE, nodes["futile"], "will not run, because one above failed"),
    )
    for state, count, what in groups:
        if count:
            mark, style = _LOOKS[state]
            text.append(f"    [{mark}]", style).append(f" {count} node{'s' * (count != 1)} {what}.\n")
    for failure in summary["failures"]:
        text.append(f"Node {failure['node']} failed with exit code {failure['exit_code']}", "red")
        text.append(f": {_printable(failure['reason'])}\n")
        text.append("".join(f"    | {_printable(line)}\n" for line in failure["stderr"]), "dim")
    if summary["rescue_file"]:
        text.append(f"Submit the DAG again to resume from {summary['rescue_file']}.\n")
    if summary["goodput_percent"] is not None:
        text.append(f"Goodput is {summary['goodput_percent']:.0f}%\n")
    text.append("[")
    ends = [
        round(BAR_WIDTH * end / nodes["total"]) for end in itertools.accumulate(each[1] for each in groups)
    ]
    for (state, _, _), (start, end) in zip(groups, itertools.pairwise([0, *ends]), strict=True):
        text.append(_LOOKS[state][0] * (end - start), _LOOKS[state][1])
    return text.append(f"] {int(summary['percent_complete'])}% complete.")


def _standing(summary: Mapping[str, Any]) -> str:
    days, rest = divmod(summary["seconds"], 86400)
    span = (
        f"{wording.count(days, 'day')} " * bool(days)
        + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    )
    match summary["job_status"]:
        case "completed" if summary["exit_code"] == 0:
            return f"has completed, after {span}"
        case "completed":
            return f"has failed with exit code {summary['exit_code']}, after {span}"
        case "removed":
            return f"was removed, after {span}"
        case "running":
            return f"has been running for {span}"
        case other:
            return f"is {other}, {span} after it was submitted"


def _printable(text: str) -> str:
    """A job's output must not steer the terminal."""
    return "\n".join(map(wording.printable, text.split("\n")))


def graph_text(workflow: Workflow) -> Text:
    """A row for each node, set in by its depth, with an arrow from its parents."""
    text = Text()
    for row in graph_data(workflow):
        mark, style = _LOOKS[workflow.nodes.of[row["name"]].state]
        kind = "" if row["kind"] == Kind.JOB.value else f"{row['kind']}, "
        parents = row["parents"]
        if len(parents) > PARENTS_SHOWN_MAX:
            parents = [*parents[: PARENTS_SHOWN_MAX - 1], f"{len(parents) - PARENTS_SHOWN_MAX + 1} more"]
        text.append("  " * min(row["depth"], 20)).append(f"[{mark}] {row['name']}", style)
        text.append(
            f" ({kind}{row['state']})" + (f" <- {', '.join(parents)}" if parents else "") + "\n", "dim"
        )
    text.rstrip()
    return text
