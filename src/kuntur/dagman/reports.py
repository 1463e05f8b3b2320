"""The texts of the node status file, the metrics file and the DOT file."""

import json
import time
from collections import Counter
from collections.abc import Iterator

from kuntur import HTCONDOR_VERSION
from kuntur.classad import quote
from kuntur.dagman.core.graph import Kind, Node, State
from kuntur.dagman.core.progress import JobState, Progress
from kuntur.dagman.core.workflow import Workflow

# What HTCondor's labels say, and a colour.
_LOOKS = {
    State.NOT_READY: ("I", "white"),
    State.READY: ("I", "lightyellow"),
    State.PRERUN: ("Pre", "lightblue"),
    State.SUBMITTED: ("R", "deepskyblue"),
    State.POSTRUN: ("Post", "lightblue"),
    State.DONE: ("Done", "palegreen"),
    State.ERROR: ("E", "salmon"),
    State.FUTILE: ("Futile", "lightgrey"),
}


def _moment(when: float) -> str:
    return f'{int(when)}; /* "{time.ctime(when) if when else "none"}" */'


def node_status(workflow: Workflow, now: float, next_update: float, state: State) -> Iterator[str]:
    counts, queued = workflow.counts(), workflow.census.queued
    files = ",\n".join(f"    {quote(file)}" for file in workflow.dag.files)
    yield (
        f'[\n  Type = "DagStatus";\n  DagFiles = {{\n{files}\n  }};\n  Timestamp = {_moment(now)}\n'
        f'  DagStatus = {state.value}; /* "STATUS_{state.name}" */\n'
        f"  NodesTotal = {counts.total};\n  NodesDone = {counts.done};\n  NodesPre = {counts.pre};\n"
        f"  NodesQueued = {counts.queued};\n  NodesPost = {counts.post};\n  NodesReady = {counts.ready};\n"
        f"  NodesUnready = {counts.unready};\n  NodesFutile = {counts.futile};\n"
        f"  NodesFailed = {counts.failed};\n  JobProcsHeld = {queued[JobState.HELD]};\n"
        f"  JobProcsIdle = {queued[JobState.IDLE] + queued[JobState.HELD]}; /* includes held */\n]\n"
    )
    yield from map(_node_ad, workflow.progress)
    yield f'[\n  Type = "StatusEnd";\n  EndTime = {_moment(now)}\n  NextUpdate = {_moment(next_update)}\n]\n'


def _node_ad(progress: Progress) -> str:
    state, detail = progress.state, progress.detail
    jobs = list(progress.jobs.queued.values()) if progress.jobs and state is State.SUBMITTED else []
    if state is State.SUBMITTED:
        detail = "not_idle" if JobState.RUNNING in jobs else "idle"
    return (
        f'[\n  Type = "NodeStatus";\n  Node = {quote(progress.node.name)};\n'
        f'  NodeStatus = {state.value}; /* "STATUS_{state.name}" */\n  StatusDetails = {quote(detail)};\n'
        f"  RetryCount = {progress.retry};\n  JobProcsQueued = {len(jobs)};\n"
        f"  JobProcsHeld = {jobs.count(JobState.HELD)};\n]\n"
    )


def dot(workflow: Workflow, now: float, header: str = "") -> Iterator[str]:
    def name(node: Node) -> str:
        return node.name.replace("\\", "\\\\").replace('"', '\\"')

    yield f'digraph DAG {{\n    label="DAGMan Job status at {time.ctime(now)}";\n\n{header}'
    for progress in workflow.progress:
        node, (mark, colour) = name(progress.node), _LOOKS[progress.state]
        yield f'    "{node}" [shape=ellipse style=filled fillcolor={colour} label="{node} ({mark})"];\n'
    yield from (f'    "{join.name}" [shape=point];\n' for join in workflow.dag.joins)
    yield "\n"
    for parent in (*workflow.dag.nodes.values(), *workflow.dag.joins):
        for children, style in ((parent.children, ""), (parent.weak_children, " [style=dashed]")):
            yield from (
                f'    "{name(parent)}" -> "{name(child)}"{style};\n' for child in dict.fromkeys(children)
            )
    yield "}\n"


def metrics(workflow: Workflow, about_the_run: dict[str, object], version: int, with_graph: bool) -> str:
    kinds = {Kind.SUBDAG: "dag_", Kind.SERVICE: "service_"}
    tally = Counter((kinds.get(each.node.kind, ""), each.state) for each in workflow.progress)
    dag, census, noun = workflow.dag, workflow.census, "jobs" if version == 1 else "nodes"
    found: dict[str, object] = {"client": "condor_dagman", "version": HTCONDOR_VERSION, "type": "metrics"}
    if version == 1:
        found |= dict.fromkeys(("planner", "planner_version", "wf_uuid", "root_wf_uuid"), "")
    else:
        found |= {"metrics_version": 2, "has_final_node": dag.final is not None}
    found |= about_the_run
    for kind in ("", "dag_") if version == 1 else ("", "dag_", "service_"):
        found[kind + noun] = sum(tally[kind, state] for state in State)
        found[f"{kind}{noun}_failed"] = tally[kind, State.ERROR]
        found[f"{kind}{noun}_succeeded"] = tally[kind, State.DONE]
    found[f"total_{noun}"] = len(dag.nodes)
    found[f"total_{noun}_run"] = sum(
        each.state in (State.DONE, State.ERROR) and not each.node.is_premarked for each in workflow.progress
    )
    if version != 1:
        found["provisioner_nodes"] = int(dag.provisioner is not None)
        found |= {"jobs_submitted": census.submitted, "jobs_succeeded": census.succeeded}
        found["jobs_failed"] = census.failed
    if with_graph:
        widths = dag.widths()
        found |= {"graph_height": len(widths), "graph_width": max(widths, default=0)}
        found |= {"graph_num_edges": dag.count_edges(), "graph_num_vertices": len(dag.nodes)}
    found["DagStatus"] = workflow.status.value
    return json.dumps(found, indent=4, separators=(",", ":")) + "\n"
