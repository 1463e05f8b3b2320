"""A parallel job: a cluster whose jobs start together, as so many nodes each."""

from collections.abc import Mapping

from kuntur.ap.core.job import RUNNING, Cluster, Job
from kuntur.classad import Context, Stored
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.parallel import NODE_MARK, NODES_MAX
from kuntur.model.states import JobStatus, Universe

FIRST_NODE_ROW = 1 << 31
"""A node is stored as a job would be, with a number that no job has."""
_FILE_ATTRIBUTES = ("In", "Out", "Err", "TransferInput", "TransferOutput", "TransferOutputRemaps")


class Gang:
    """The cluster's first job leads: its policy, log and history are the whole's, and the rest mirror it.

    While it runs, the leader has an attempt that is on no machine, and each node has a real one.
    """

    def __init__(self, leader: Job) -> None:
        self.leader = leader
        self.cluster = cluster = leader.cluster
        self.crew = Cluster(cluster.id, cluster.ad)
        """Holds the nodes that have not ended, so that nothing lists or counts them as jobs."""
        self.crew.gang, self.crew.spellings = self, cluster.spellings
        self.lingers_until: float | None = None

    @staticmethod
    def is_needed(cluster: Cluster) -> bool:
        return cluster.ad.lookup("jobuniverse") == Universe.PARALLEL

    @property
    def nodes(self) -> list[Job]:
        return list(self.crew.jobs.values())

    def node(self, number: int) -> Job | None:
        return self.crew.jobs.get(FIRST_NODE_ROW + number)

    def node_of(self, attempt: AttemptId) -> Job | None:
        """Epochs count down from the leader's, which node 0 shares."""
        return None if attempt.proc else self.node(self.leader.epoch - attempt.epoch)

    def parts(self, context: Context) -> list[tuple[Job, int]]:
        """Each job, and how many nodes it asks for. Raises Refused if they cannot run together."""
        parts = [(job, job.integer("MaxHosts", context)) for job in self.cluster.jobs.values()]
        for job, count in parts:
            if count < 1:
                raise Refused(f"The machine_count (MaxHosts) of job {job.id} must be at least 1")
            keeps_files = job.lookup("whentotransferoutput") == "ON_EXIT_OR_EVICT"
            if keeps_files or job.lookup("successcheckpointexitcode") is not None:
                raise Refused("A parallel job cannot have checkpoint_exit_code or ON_EXIT_OR_EVICT")
        if (total := sum(count for _, count in parts)) > NODES_MAX:
            raise Refused(f"A parallel job may have {NODES_MAX:,} nodes, and this has {total:,}", 413)
        return parts


class Node(Job):
    """It is leased, followed and given files as any job is, but has the leader's id and ad."""

    __slots__ = ()

    def __init__(self, gang: Gang, row: int, epoch: int, status: JobStatus = RUNNING) -> None:
        super().__init__(gang.crew, row, status, {}, epoch)
        self.own = gang.leader.own
        gang.crew.jobs[row] = self

    @property
    def index(self) -> int:
        return self.proc - FIRST_NODE_ROW

    @property
    def id(self) -> JobId:
        return JobId(self.cluster.id, 0)

    @property
    def attempt_id(self) -> AttemptId:
        return AttemptId(self.cluster.id, 0, self.epoch)

    def update(self, changes: Mapping[str, Stored | None]) -> None:
        """What a node does is in its attempt, from which the leader's ad is worked out."""


def check_cluster(cluster: Cluster, context: Context) -> None:
    """Refuse a new cluster that is in part a parallel job, or one that could not run."""
    if cluster.factory and Gang.is_needed(cluster):
        raise Refused("A parallel job is made all at once: it cannot have max_idle or max_materialize")
    if "jobuniverse" in cluster.spellings:
        universes = {job.integer("JobUniverse", context) for job in cluster.jobs.values()}
        if universes != {Universe.PARALLEL} if cluster.gang else Universe.PARALLEL in universes:
            raise Refused("Jobs of the parallel universe cannot share a cluster with others")
    if cluster.gang:
        cluster.gang.parts(context)
        if cluster.gang.leader.lookup("holdreasoncode") == HoldCode.SpoolingInput:
            _check_spooled(cluster.gang.leader, context)


def _check_spooled(leader: Job, context: Context) -> None:
    """The spool has one set of files for all nodes."""
    names = (leader.text(name, context) for name in _FILE_ATTRIBUTES)
    if len(leader.cluster.jobs) > 1 or any(NODE_MARK in name for name in names):
        raise Refused("A spooled parallel job needs one queue statement, and no $(Node) in files' names")
