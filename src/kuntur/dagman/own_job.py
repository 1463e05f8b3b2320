"""DAGMan's dealings with the access point, apart from submission: its own ad, and its nodes' jobs."""

import json
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from kuntur.classad import Ad, Stored, quote
from kuntur.client import AccessPoint, Connection, Selection
from kuntur.config import Config
from kuntur.dagman.core.graph import When
from kuntur.dagman.core.policy import Throttles
from kuntur.dagman.core.progress import JobState
from kuntur.dagman.core.workflow import Workflow
from kuntur.model.errors import Refused, Unreachable
from kuntur.model.states import Action, JobStatus

THROTTLE_ATTRIBUTES = (
    "DAGMan_MaxJobs",
    "DAGMan_MaxIdle",
    "DAGMan_MaxPreScripts",
    "DAGMan_MaxPostScripts",
    "DAGMan_MaxHoldScripts",
    "DAGMan_MaxSubmitsPerInterval",
)
FAILURES_SHOWN_MAX = 20
PAUSE_MAX_S = 2.0
PROVISIONING_COMPLETE = 2

# Busy, restarting, or unable to write. After the last a request may yet take effect, so it must be repeated.
_PASSING = (429, 503, 507)

Result = TypeVar("Result")


class OwnJob:
    """Every call waits for an access point that is down. Run by hand, DAGMan has no job: `cluster` is 0."""

    def __init__(self, config: Config, job_id: str, say: Callable[[str], None]) -> None:
        self.id = job_id
        self.cluster = int(job_id.partition(".")[0] or 0)
        self.access_point = AccessPoint(config)
        if job_id:  # a pool that a job started would end with it
            self.access_point.connection = Connection(config, "ap", start=False)
        self._say = say
        self._published: dict[str, Stored] = {}

    def patiently(self, call: Callable[[], Result]) -> Result:
        pause_s = 0.02
        is_said = False
        while True:
            try:
                return call()
            except (Unreachable, Refused) as error:
                if isinstance(error, Refused) and error.status not in _PASSING:
                    raise
                if not is_said:
                    self._say(f"Waiting for the access point: {error}")
                is_said = True
                time.sleep(pause_s)
                pause_s = min(1.5 * pause_s, PAUSE_MAX_S)

    def ad(self, attributes: list[str] | None = None) -> Ad:
        query = self.access_point.query(Selection([self.id]))
        ads = self.patiently(lambda: list(query.ads(attributes))) if self.id else []
        return ads[0] if ads else Ad()

    def publish(self, attributes: Mapping[str, Stored]) -> None:
        """Put in the job's ad those that have changed."""
        changes = {name: value for name, value in attributes.items() if self._published.get(name) != value}
        if changes and self.id:
            stamped = changes | {"DAG_AdUpdateTime": int(time.time())}
            self.patiently(lambda: self.access_point.edit(Selection([self.id]), stamped))
            self._published |= changes

    def orders(self, throttles: Throttles) -> tuple[bool, Throttles]:
        """Whether the job has been removed, and its throttles as the user may have edited them."""
        ad = self.ad(["JobStatus", *THROTTLE_ATTRIBUTES])
        return ad.integer("JobStatus") == JobStatus.REMOVED, edited_throttles(ad, throttles)

    def remove(self, nodes_log: str, reason: str, cluster: int | None = None) -> None:
        selection = _of_the_dag(nodes_log, [cluster] if cluster else [])
        self.patiently(lambda: self.access_point.act(Action.REMOVE, selection, reason))

    def clusters_in_queue(self, nodes_log: str) -> set[int]:
        groups = self.patiently(lambda: self.access_point.summarize(_of_the_dag(nodes_log)))
        return {group.cluster for group in groups}

    def has_provisioned(self, cluster: int) -> bool:
        selection = Selection([str(cluster)], constraint=f"ProvisionerState >= {PROVISIONING_COMPLETE}")
        queries = self.access_point.query(selection), self.access_point.history(selection, 1)
        return self.patiently(lambda: any(list(query.rows(["ProcId"])) for query in queries))


def _of_the_dag(nodes_log: str, clusters: Iterable[int] = ()) -> Selection:
    """By their log, since after a recovery they may be those of an earlier DAGMan job."""
    return Selection([str(each) for each in clusters], constraint=f"DAGManNodesLog =?= {quote(nodes_log)}")


def edited_throttles(ad: Ad, throttles: Throttles) -> Throttles:
    edited = Throttles(
        *(max(ad.integer(*pair), 0) for pair in zip(THROTTLE_ATTRIBUTES, throttles, strict=True))
    )
    return edited._replace(submissions=max(edited.submissions, 1))


def progress_attributes(workflow: Workflow) -> dict[str, Stored]:
    counts, census = workflow.counts(), workflow.census
    failures = [
        {
            "node": each.node.name,
            "exit_code": each.code,
            "reason": each.detail,
            "job": f"{each.jobs.cluster}.{max(each.jobs.first_failure, 0)}" if each.jobs else None,
        }
        for each in workflow.nodes.failed[:FAILURES_SHOWN_MAX]
    ]
    return {
        "DAG_Status": workflow.status.value,
        "DAG_InRecovery": 0,
        "DAG_NodesTotal": counts.total,
        "DAG_NodesDone": counts.done,
        "DAG_NodesPrerun": counts.pre,
        "DAG_NodesQueued": counts.queued,
        "DAG_NodesPostrun": counts.post,
        "DAG_NodesHoldrun": workflow.running_scripts[When.HOLD],
        "DAG_NodesReady": counts.ready,
        "DAG_NodesUnready": counts.unready,
        "DAG_NodesFailed": len(workflow.nodes.failed),
        "DAG_NodesFutile": counts.futile,
        "DAG_JobsSubmitted": census.submitted,
        "DAG_JobsIdle": census.queued[JobState.IDLE],
        "DAG_JobsHeld": census.queued[JobState.HELD],
        "DAG_JobsRunning": census.queued[JobState.RUNNING],
        "DAG_JobsCompleted": census.succeeded + census.failed,
        "DAG_JobsFailed": census.failed,
        "DAG_RunTime": int(census.run_seconds),
        "DAG_GoodTime": int(census.good_seconds),
        "DAG_Failures": json.dumps(failures),
    }
