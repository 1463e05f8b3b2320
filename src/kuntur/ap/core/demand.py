"""What the central manager is told: how many slots each shape could use, and the access point's ads."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from kuntur.ap.core.job import HELD, IDLE, RUNNING, SUSPENDED, Cluster
from kuntur.ap.core.machines import Machines
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.shapes import LOCAL, submitter_of
from kuntur.classad import WireAd, ad_to_wire
from kuntur.model.identity import annex_owner
from kuntur.model.states import JobStatus
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION
from kuntur.protocol import matching

HOME = "home"
ADVERTISE_INTERVAL_S = 0.5
ADVERTISE_INTERVAL_PER_CLUSTER_S = 0.0005
SUMMON_INTERVAL_S = 5.0


@dataclass(slots=True)
class _Manager:
    link: int
    owner: str
    """If it is an annex's, the one user whose jobs it hears of."""
    told: dict[int, int] = field(default_factory=dict)
    """By shape: the count that it was last given."""


class Demand:
    """Its managers are its own pool's, machines that are attached directly, and pools that it flocks to."""

    def __init__(self, queue: Queue, machines: Machines, grid_ads: Callable[[], list[WireAd]]) -> None:
        self._queue, self._machines, self._grid_ads = queue, machines, grid_ads
        self._managers: dict[str, _Manager] = {}
        self._flocks: set[str] = set()
        """Those that hear only of shapes which our own pool has left waiting."""
        self._had_headroom = True
        self._advertised_changes = -1
        self._advertise_at = float("-inf")
        self._summon_at = float("-inf")
        self._started_at = int(queue.now.wall)

    @property
    def link(self) -> int | None:
        """To our own pool's manager."""
        return self._managers[HOME].link if HOME in self._managers else None

    def set_link(self, link: int | None, manager: str = HOME, is_flock: bool = False) -> None:
        self._managers.pop(manager, None)
        self._flocks.discard(manager)
        if link is not None:
            self._managers[manager] = _Manager(link, annex_owner(manager))
            if is_flock:
                self._flocks.add(manager)
        self._queue.shapes.changed.update(self._queue.shapes.by_id)
        self._advertised_changes, self._advertise_at = -1, float("-inf")

    def receive(self, message: matching.ToAccessPoint, manager: str = HOME) -> None:
        shapes = self._queue.shapes
        if isinstance(message, matching.Unmatched):
            for shape_id, reason in message.reasons.items():
                if (shape := shapes.by_id.get(shape_id)) and (manager == HOME or self.link is None):
                    shape.why = reason
                    if self._flocks:
                        shapes.changed.add(shape_id)
        elif not shapes.significant.issuperset(message.names):
            shapes.significant = shapes.significant.union(message.names)
            self._queue.reconsider_all()

    @property
    def advertise_at(self) -> float | None:
        if not self._managers:
            return None
        if self._advertised_changes != self._queue.changes:
            return self._advertise_at
        outdated_at = self._queue.statistics.outdated_at
        return None if outdated_at is None else max(outdated_at, self._advertise_at)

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
        queue.batch.wants_local_machine |= any(
            each and each.runs_as in ("local", "scheduler") for each in attempts
        )
        asked = matching.Missing([machine.name for machine in missing])
        queue.batch.sends += [(manager.link, asked) for manager in self._managers.values()]

    def tell(self, headroom: int) -> None:
        queue, machines, shapes = self._queue, self._machines, self._queue.shapes
        shapes.obstacle = ""
        if not self._managers:
            shapes.obstacle = "the access point cannot reach the central manager"
        elif not headroom:
            shapes.obstacle = f"the access point is at its MAX_JOBS_RUNNING of {queue.settings.running_max}"
        settled, unfit = machines.settled_matches, machines.unfit_matches
        machines.settled_matches, machines.unfit_matches = [], []
        changed, shapes.changed = shapes.changed, set()
        if not self._managers:
            return
        if self._had_headroom != bool(headroom):
            self._had_headroom = bool(headroom)
            changed.update(shapes.by_id)
        for name, manager in self._managers.items():
            demand = matching.Demand(settled=settled, unfit=unfit)  # each passes over matches not its own
            only_overflow = name in self._flocks and self.link is not None
            for shape_id in sorted(changed):
                shape = shapes.by_id.get(shape_id)
                is_offered = (
                    shape and not shape.bar and shape.submitter != LOCAL and (shape.why or not only_overflow)
                )
                if shape and manager.owner:
                    is_offered = is_offered and shape.first.cluster.owner == manager.owner
                self._count(
                    manager, shape_id, min(shape.count, headroom) if shape and is_offered else 0, demand
                )
            if demand.waiting or demand.settled:
                queue.batch.sends.append((manager.link, demand))
        if (due := self.advertise_at) is not None and due <= queue.now.steady:
            self._advertised_changes = queue.changes
            interval_s = max(ADVERTISE_INTERVAL_S, len(queue.clusters) * ADVERTISE_INTERVAL_PER_CLUSTER_S)
            self._advertise_at = queue.now.steady + max(interval_s, queue.settings.idle_looks_s)
            own, *others = self._ads()
            others += ({"MyAddress": queue.settings.address, **ad} for ad in self._grid_ads())
            for name, manager in self._managers.items():
                first = own | {"IsFlocking": True} if name in self._flocks else own
                ads = [first] if manager.owner else [first, *others]
                queue.batch.sends.append((manager.link, matching.Advertise(ads)))

    def _count(self, manager: _Manager, shape_id: int, count: int, demand: matching.Demand) -> None:
        told = manager.told.get(shape_id, 0)
        # A count that dwindles as claims are reused need not wake the central manager at every job.
        if count == told == 0 or (told / 2 < count <= told and not demand.settled):
            return
        demand.waiting[shape_id] = count
        if not count:
            del manager.told[shape_id]
            return
        manager.told[shape_id] = count
        shape = self._queue.shapes.by_id[shape_id]
        first = shape.first
        demand.firsts[shape_id] = first.integer("QDate", self._queue.context), first.cluster.id, first.proc
        if not told:
            parts = [(nodes, ad_to_wire(ad)) for nodes, ad in shape.parts]
            demand.shapes.append(
                matching.Shape(shape_id, shape.submitter, shape.priority, ad_to_wire(shape.ad), parts)
            )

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
            **queue.statistics.attributes(queue.now.steady),
            "JobsRunning": total[RUNNING] + total[SUSPENDED],
            "TotalJobAds": total.total(),
            "TotalRemovedJobs": total[JobStatus.REMOVED],
            "TotalLocalJobsRunning": running["local"],
            "TotalSchedulerJobsRunning": running["scheduler"],
            "JobsUnmaterialized": sum(cluster.unmaterialized for cluster in queue.clusters.values()),
        }
        return [ad_to_wire(settings.attributes) | common | ours | _job_counts(total, "Total")] + [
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
