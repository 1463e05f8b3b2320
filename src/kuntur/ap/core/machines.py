"""The execution points that the access point knows, and its claims on them."""

from collections import Counter
from dataclasses import dataclass, field

from kuntur.ap.core.job import Cluster, Job
from kuntur.ap.core.queue import Queue
from kuntur.classad import Ad, ad_to_wire
from kuntur.protocol import Message
from kuntur.protocol import claims as protocol

NEXT_NODE_S = 0.1
"""How long the claim of a DAG's node waits for the next node, which spares that a match."""


@dataclass(slots=True, eq=False)
class Claim:
    id: str
    secret: str
    machine: "Machine"
    submitter: str
    slot: Ad
    expires_at: float
    match: int | None = None
    """The central manager's match, until the claim has been offered its first job."""
    job: Job | None = None
    kept_until: float = 0.0
    cut_for: int = 0
    """The shape of its last job."""
    is_for_node: bool = False
    """It was matched for one node of a parallel job, and serves nothing else."""
    fits: dict[int, bool] = field(default_factory=dict)
    """By shape: whether it and the slot accept each other."""


@dataclass(slots=True, eq=False)
class Machine:
    name: str
    heard_at: float
    link: int | None = None
    newest_link: int = 0
    is_sibling: bool = False
    """It is under our own master, so while its link is up it is alive."""
    ad: Ad = field(default_factory=Ad)
    claims: dict[str, Claim] = field(default_factory=dict)
    jobs: dict[Job, None] = field(default_factory=dict)
    """Those with an attempt there."""


class Machines:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self.by_name: dict[str, Machine] = {}
        self.by_link: dict[int, Machine] = {}
        self.local: Machine | None = None
        """The one that runs local and scheduler universe jobs, while it is attached."""
        self.free_claims: dict[Claim, None] = {}
        self._links_by_cluster: dict[int, set[int]] = {}
        """Where each cluster's ad has been sent."""
        self.settled_matches: list[int] = []
        self.unfit_matches: list[int] = []
        self.attempts_by_universe = dict.fromkeys(("slot", "local", "scheduler", "node", "grid", "routed"), 0)
        self.slots_by_owner = Counter[str]()

    def named(self, name: str) -> Machine:
        if name not in self.by_name:
            self.by_name[name] = Machine(name, self._queue.now.steady)
        return self.by_name[name]

    def stand_in(self, name: str) -> None:
        """For attempts that are on no machine. It is never away, and what is sent to it is dropped."""
        machine = self.named(name)
        if machine.link is None:
            machine.link, machine.is_sibling = min([0, *self.by_link]) - 1, True
            self.by_link[machine.link] = machine

    def of(self, job: Job) -> Machine:
        assert job.attempt
        return self.by_name[job.attempt.machine]

    def send(self, machine: Machine, message: Message) -> None:
        """Nothing is kept for a machine that is away: what it missed follows from its next Attach."""
        if machine.link is not None and machine.link >= 0:
            self._queue.batch.sends.append((machine.link, message))

    def introduce(self, cluster: Cluster, machine: Machine) -> None:
        links = self._links_by_cluster.setdefault(cluster.id, set())
        if machine.link is not None and machine.link not in links:
            links.add(machine.link)
            self.send(machine, protocol.Cluster(cluster.id, ad_to_wire(cluster.ad.own())))

    def forget_cluster(self, cluster: Cluster) -> None:
        for link in sorted(self._links_by_cluster.pop(cluster.id, ())):
            if machine := self.by_link.get(link):
                self.send(machine, protocol.ForgetCluster(cluster.id))

    def occupy(self, job: Job) -> None:
        assert job.attempt
        machine = self.named(job.attempt.machine)
        machine.jobs[job] = None
        self.attempts_by_universe[job.attempt.runs_as] += 1
        self.slots_by_owner[job.cluster.owner] += job.attempt.runs_as == "slot"
        if claim := machine.claims.get(job.attempt.claim):
            claim.job = job
            self.free_claims.pop(claim, None)

    def vacate(self, job: Job) -> None:
        assert job.attempt
        machine = self.of(job)
        del machine.jobs[job]
        self.attempts_by_universe[job.attempt.runs_as] -= 1
        self.slots_by_owner[job.cluster.owner] -= job.attempt.runs_as == "slot"
        if claim := machine.claims.get(job.attempt.claim):
            claim.job = None
            self.free_claims[claim] = None
            if job.lookup("dagmanjobid") is not None:
                claim.kept_until = self._queue.now.steady + NEXT_NODE_S
        self.forget_if_unused(machine)

    def due_at(self, claim: Claim) -> float:
        """When a free claim is to get a job or go back. None is kept while any job waits."""
        now = self._queue.now.steady
        return now if self._queue.shapes.by_id else max(now, claim.kept_until)

    def drop_claim(self, claim: Claim) -> None:
        del claim.machine.claims[claim.id]
        self.free_claims.pop(claim, None)

    def release_claim(self, claim: Claim) -> None:
        self.drop_claim(claim)
        self.send(claim.machine, protocol.ReleaseClaim(claim.id))

    def forget_if_unused(self, machine: Machine) -> None:
        """One with a negative link only stands in for another queue."""
        if not machine.jobs and (machine.link is None or machine.link < 0):
            del self.by_name[machine.name]
            self.by_link.pop(machine.link or 0, None)

    def check(self) -> None:
        clusters = list(self._queue.clusters.values())
        clusters += [cluster.gang.crew for cluster in clusters if cluster.gang]
        jobs = [job for cluster in clusters for job in cluster.jobs.values() if job.attempt]
        assert len(jobs) == sum(self.attempts_by_universe.values())
        assert self.slots_by_owner.total() == self.attempts_by_universe["slot"]
        assert len(jobs) == sum(len(machine.jobs) for machine in self.by_name.values())
        assert all(job in self.of(job).jobs for job in jobs)
        for machine in self.by_name.values():
            for claim in machine.claims.values():
                assert claim.is_for_node or (claim in self.free_claims) == (claim.job is None)
                assert not claim.job or (claim.job.attempt and claim.job.attempt.claim == claim.id)
