"""What the central manager is told: how many slots each shape could use, and the access point's ads."""

from collections import Counter

from kuntur.ap.core.job import HELD, IDLE, RUNNING, SUSPENDED, Cluster
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.shapes import LOCAL, submitter_of
from kuntur.classad import WireAd, ad_to_wire
from kuntur.model.states import JobStatus
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION
from kuntur.protocol import Message, matching

ADVERTISE_INTERVAL_S = 0.5
ADVERTISE_INTERVAL_PER_CLUSTER_S = 0.0005
SUMMON_INTERVAL_S = 5.0


class Demand:
    def __init__(self, queue: Queue, machines: Machines) -> None:
        self._queue, self._machines = queue, machines
        self.link: int | None = None
        self._told: dict[int, int] = {}
        self._had_headroom = True
        self._advertised_changes = -1
        self._advertise_at = float("-inf")
        self._summon_at = float("-inf")
        self._started_at = int(queue.now.wall)

    def set_link(self, link: int | None) -> None:
        self.link = link
        self._told.clear()
        self._queue.shapes.changed.update(self._queue.shapes.by_id)
        self._advertised_changes, self._advertise_at = -1, float("-inf")

    def receive(self, message: matching.ToAccessPoint) -> None:
        shapes = self._queue.shapes
        if isinstance(message, matching.Unmatched):
            for shape_id, reason in message.reasons.items():
                if shape := shapes.by_id.get(shape_id):
                    shape.why = reason
        elif not shapes.significant.issuperset(message.names):
            shapes.significant = shapes.significant.union(message.names)
            self._queue.reconsider_all()

    @property
    def advertise_at(self) -> float | None:
        is_current = self._advertised_changes == self._queue.changes
        return None if is_current or self.link is None else self._advertise_at

    @property
    def summon_at(self) -> float | None:
        return self._summon_at if len(self._machines.by_name) > len(self._machines.by_link) else None

    def summon(self) -> None:
        """Ask for the machines that have attempts and no link: of the central manager, or of our master."""
        queue = self._queue
        if (due := self.summon_at) is None or due > queue.now.steady:
            return
        self._summon_at = queue.now.steady + SUMMON_INTERVAL_S
        missing = [machine for machine in self._machines.by_name.values() if machine.link is None]
        attempts = (next(iter(machine.jobs)).attempt for machine in missing)
        queue.batch.wants_local_machine |= any(each and each.runs_as != "slot" for each in attempts)
        if self.link is not None:
            self._send(matching.Missing([machine.name for machine in missing]))

    def tell(self, headroom: int) -> None:
        queue, machines, shapes = self._queue, self._machines, self._queue.shapes
        shapes.obstacle = ""
        if self.link is None:
            shapes.obstacle = "the access point cannot reach the central manager"
        elif not headroom:
            shapes.obstacle = f"the access point is at its MAX_JOBS_RUNNING of {queue.settings.running_max}"
        demand = matching.Demand(settled=machines.settled_matches, unfit=machines.unfit_matches)
        machines.settled_matches, machines.unfit_matches = [], []
        changed, shapes.changed = shapes.changed, set()
        if self.link is None:
            return
        if self._had_headroom != bool(headroom):
            self._had_headroom = bool(headroom)
            changed.update(shapes.by_id)
        for shape_id in sorted(changed):
            self._count(shape_id, headroom, demand)
        if demand.waiting or demand.settled:
            self._send(demand)
        if (due := self.advertise_at) is not None and due <= queue.now.steady:
            self._advertised_changes = queue.changes
            interval_s = max(ADVERTISE_INTERVAL_S, len(queue.clusters) * ADVERTISE_INTERVAL_PER_CLUSTER_S)
            self._advertise_at = queue.now.steady + interval_s
            self._send(matching.Advertise(self._ads()))

    def _count(self, shape_id: int, headroom: int, demand: matching.Demand) -> None:
        shape, told = self._queue.shapes.by_id.get(shape_id), self._told.get(shape_id, 0)
        count = min(shape.count, headroom) if shape and shape.submitter != LOCAL else 0
        # A count that dwindles as claims are reused need not wake the central manager at every job.
        if count == told or (told / 2 < count < told and not demand.settled):
            return
        demand.waiting[shape_id] = count
        if not count:
            del self._told[shape_id]
            return
        assert shape
        self._told[shape_id] = count
        if not told:
            demand.shapes.append(
                matching.Shape(shape_id, shape.submitter, shape.priority, ad_to_wire(shape.ad))
            )

    def _send(self, message: Message) -> None:
        assert self.link is not None
        self._queue.batch.sends.append((self.link, message))

    def _ads(self) -> list[WireAd]:
        queue, settings = self._queue, self._queue.settings
        by_submitter: dict[str, Counter[int]] = {}
        for cluster in queue.clusters.values():
            for submitter, counts in self._count_by_submitter(cluster):
                by_submitter.setdefault(submitter, Counter()).update(counts)
        common: WireAd = {
            "Machine": settings.host,
            "MyAddress": settings.address,
            "ScheddIpAddr": settings.address,
            "CondorVersion": CONDOR_VERSION,
            "CondorPlatform": CONDOR_PLATFORM,
            "DaemonStartTime": self._started_at,
        }
        total = sum(by_submitter.values(), Counter[int]())
        running = self._machines.attempts_by_universe
        ours: WireAd = {
            "MyType": "Scheduler",
            "Name": settings.name,
            "NumUsers": len(by_submitter),
            "MaxJobsRunning": settings.running_max,
            "TotalJobAds": total.total(),
            "TotalRemovedJobs": total[JobStatus.REMOVED],
            "TotalLocalJobsRunning": running["local"],
            "TotalSchedulerJobsRunning": running["scheduler"],
            "JobsUnmaterialized": sum(c.factory.unmaterialized for c in queue.clusters.values() if c.factory),
        }
        return [common | ours | _job_counts(total, "Total")] + [
            common
            | {"MyType": "Submitter", "Name": name, "ScheddName": settings.name}
            | _job_counts(counts, "")
            for name, counts in by_submitter.items()
        ]

    def _count_by_submitter(self, cluster: Cluster) -> list[tuple[str, dict[int, int]]]:
        context, domain = self._queue.context, self._queue.settings.uid_domain
        if "accountinggroup" in cluster.spellings:
            return [(submitter_of(job, context, domain), {job.status: 1}) for job in cluster.jobs.values()]
        first = next(iter(cluster.jobs.values()), None)
        return [(submitter_of(first, context, domain), dict(enumerate(cluster.counts)))] if first else []


def _job_counts(counts: Counter[int], prefix: str) -> WireAd:
    return {
        f"{prefix}RunningJobs": counts[RUNNING] + counts[SUSPENDED],
        f"{prefix}IdleJobs": counts[IDLE],
        f"{prefix}HeldJobs": counts[HELD],
    }
