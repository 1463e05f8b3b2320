"""How a DAG is doing, as data: from its job's ad, or node by node from its files."""

import itertools
import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kuntur.classad import Ad
from kuntur.client import AccessPoint
from kuntur.client.job_facts import id_of
from kuntur.client.left_output import stderr_end
from kuntur.dagman import nodes_log, rescue
from kuntur.dagman.core.actions import DagStatus
from kuntur.dagman.core.graph import State
from kuntur.dagman.core.workflow import Workflow
from kuntur.dagman.files import Paths
from kuntur.dagman.options import Options
from kuntur.dagman.run import ATTRIBUTE, Run
from kuntur.dagman.settings import load_dag, policy_of
from kuntur.eventlog.reader import EventLogReader
from kuntur.model.arguments import arguments_of
from kuntur.model.errors import KunturError
from kuntur.model.ids import parse_selector
from kuntur.model.states import JobStatus, Universe

STDERR_LINES = 5

_STATE_WORDS = {
    State.NOT_READY: "waiting",
    State.READY: "ready",
    State.PRERUN: "PRE script",
    State.SUBMITTED: "submitted",
    State.POSTRUN: "POST script",
    State.DONE: "done",
    State.ERROR: "failed",
    State.FUTILE: "futile",
}
NODE_COUNTS = ("Total", "Done", "Prerun", "Queued", "Postrun", "Ready", "Unready", "Failed", "Futile")


def find_dagman(access_point: AccessPoint, job_id: str) -> Ad:
    if not parse_selector(job_id):
        raise KunturError(f"{job_id!r} is not the id of a DAGMan job, such as 223")
    ad = access_point.find(job_id)
    if ad is None:
        raise KunturError(f"No DAG found for ID {job_id}")
    if ad.integer("JobUniverse") != Universe.SCHEDULER or not files_of(ad):
        raise KunturError(f"Job {job_id} is not a DAG")
    return ad


def files_of(ad: Ad) -> list[str]:
    try:
        return [word for option, word in itertools.pairwise(arguments_of(ad)) if option.lower() == "-dag"]
    except ValueError:  # no program could be given these arguments
        return []


def is_over(ad: Ad) -> bool:
    return ad.integer("JobStatus") in (JobStatus.COMPLETED, JobStatus.REMOVED)


def count_nodes(ad: Ad) -> dict[str, int]:
    nodes = {name.lower(): ad.integer(f"DAG_Nodes{name}") for name in NODE_COUNTS}
    nodes["stopped"] = 2 * nodes["total"] - sum(nodes.values())  # under way when the DAG was ended
    return nodes


def summarize(access_point: AccessPoint, ad: Ad) -> dict[str, Any]:
    status = JobStatus(ad.integer("JobStatus"))
    until = ad.integer("EnteredCurrentStatus") if is_over(ad) else int(time.time())
    nodes = count_nodes(ad)
    jobs = {
        name.lower(): ad.integer(f"DAG_Jobs{name}")
        for name in ("Submitted", "Running", "Idle", "Held", "Failed")
    }
    jobs["succeeded"] = ad.integer("DAG_JobsCompleted") - jobs["failed"]
    run_seconds = ad.integer("DAG_RunTime")
    run = Run.parse(ad.text(ATTRIBUTE))
    rescue_file = os.path.join(ad.text("Iwd"), run.rescue) if run and run.rescue and is_over(ad) else ""
    return {
        "id": id_of(ad),
        "files": files_of(ad),
        "job_status": status.name.lower(),
        "dag_status": DagStatus(ad.integer("DAG_Status")).name.lower(),
        "exit_code": ad.integer("ExitCode") if status is JobStatus.COMPLETED else None,
        "seconds": until - ad.integer("QDate"),
        "reason": ad.text("DAG_Error") or ad.text("HoldReason") or None,
        "nodes": nodes,
        "jobs": jobs,
        "percent_complete": 100 * nodes["done"] / nodes["total"] if nodes["total"] else 0.0,
        "goodput_percent": 100 * ad.integer("DAG_GoodTime") / run_seconds if run_seconds else None,
        "failures": [
            failure | {"stderr": _end_of_stderr(access_point, failure["job"])}
            for failure in json.loads(ad.text("DAG_Failures", "[]"))
        ],
        "rescue_file": rescue_file if os.path.exists(rescue_file) else None,
    }


def _end_of_stderr(access_point: AccessPoint, job_id: str | None) -> list[str]:
    ad = access_point.find(job_id) if job_id else None
    return stderr_end(ad, STDERR_LINES) if ad else []


def replay(files: Sequence[str], options: Options, ad: Ad) -> Workflow:
    """The state of every node, as the DAG's latest run left it in the nodes log. `ad` may be empty."""
    paths = Paths(files, options, ad.text("Iwd") or os.getcwd())
    dag, config = load_dag(files, options, paths.directory, os.environ)
    run = Run.parse(ad.text(ATTRIBUTE))
    start = run.start if run else rescue.starting_point(paths, options, config)
    if start and os.path.exists(paths.whole(start)):
        rescue.apply(dag, paths, start, config)
    workflow = Workflow(dag, policy_of(config, options))
    log = paths.nodes_log(config, ad.integer("ClusterId"), ad.text("DAGNodeName"))
    with suppress(FileNotFoundError), EventLogReader(log) as reader:
        for fact, _ in nodes_log.read(reader):
            workflow.learn(fact)
    return workflow


def graph_data(workflow: Workflow) -> list[dict[str, Any]]:
    """The nodes, parents first. A FINAL node comes after all others."""
    depths = workflow.dag.depths()
    if final := workflow.dag.final:
        depths[final] = max(depths.values()) + 1
    return [
        {
            "name": each.node.name,
            "kind": each.node.kind.value,
            "state": _STATE_WORDS[each.state],
            "depth": depths[each.node],
            "retries": each.retry,
            "detail": each.detail,
            "parents": list(dict.fromkeys(parent.name for parent in each.node.named_parents())),
        }
        for each in sorted(workflow.progress, key=lambda each: depths[each.node])
    ]
