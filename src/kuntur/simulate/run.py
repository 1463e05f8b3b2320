"""One run of a study under one configuration."""

import dataclasses
import math
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from kuntur.ap.core.batch import Writes
from kuntur.ap.store import Chunk, Mark
from kuntur.classad import Ad, Stored
from kuntur.config import Config, load
from kuntur.model.errors import KunturError, Refused
from kuntur.protocol.requests import Submission
from kuntur.sim.access_point import MemoryStore
from kuntur.sim.central_manager import CentralManager
from kuntur.sim.execution_point import ExecutionPoint
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.pool import Pool, settle, submission_of
from kuntur.sim.sandboxes import Sandbox
from kuntur.sim.world import Host, Process, Signal, Sleep, World
from kuntur.simulate.study import Job, Machine, Source, Study

WARM_UP_S = 5.0
"""For the roles to find each other, before the study's time begins."""
QUIET_S = 3600.0
"""A study with no length ends when nothing has run for so long, and nothing more is to come."""
NEVER_S = 10**9
HEAD = "head.simulated"

# Nothing fails here and nobody watches, so whatever polls or reports can rest.
_AT_REST = f"""
POLLING_INTERVAL = {NEVER_S}
STARTER_INITIAL_UPDATE_INTERVAL = {NEVER_S}
STARTER_UPDATE_INTERVAL = {NEVER_S}
DISK = $(DISK:{1 << 34})
"""
_SUBMIT = "executable = /bin/work\nshould_transfer_files = NO"
_ABILITIES = ("HasSingularity", "HasContainer", "HasDocker", "HasDockerURL", "HasSIF", "HasSandboxImage")


@dataclass(slots=True, eq=False)
class Fate:
    """What became of one job. Times are from the start of the study."""

    submitted_at: float
    user: str
    group: str
    category: str
    cores: int
    started_at: float | None = None
    """The first time."""
    is_finished: bool = False
    evictions: int = 0
    weighted_seconds: float = 0.0
    runs: list[tuple[float, float, int]] = field(default_factory=list)
    """When each attempt began and ended, and the cores that it had."""


@dataclass
class Outcome:
    duration_s: float
    fates: list[Fate]
    refusals: Counter[str]
    cores: Counter[str]
    """By kind of machine, as is the next."""
    used_core_seconds: dict[str, float]
    quota_shares: dict[str, float]
    """By group: its own quota, as a part of the first negotiator's pool."""
    warnings: list[str]


def configuration(path: str | None, subsystem: str) -> Config:
    if path:
        os.stat(path)  # or the complaint would be about CONDOR_CONFIG
    return load(subsystem, environ={"CONDOR_CONFIG": path or "ONLY_ENV"})


class _NoStore(MemoryStore):
    """Nothing crashes, so nothing need be kept."""

    def commit(self, writes: Writes, marks: dict[str, Mark | None], written: list[int]) -> list[Chunk]:
        return []


class Run(Observer):
    def __init__(self, study: Study, path: str | None) -> None:
        self._study, self._path = study, path
        self._world = World(seed=0)
        self._pool = Pool(Network(self._world), self, self._configure)
        self._configs: dict[str, Config] = {}
        self._fates: dict[int, Fate] = {}
        self._on_start: dict[int, Callable[[], None]] = {}
        self._running: dict[Sandbox, float] = {}
        self._kinds: dict[ExecutionPoint, str] = {}
        self._used: dict[str, float] = {}
        self._refusals = Counter[str]()
        self._active_at = 0.0
        self._held_back = 0
        self._manager = self._add_manager()
        self._access_point = self._pool.add_access_point(HEAD)
        self._access_point.settings = dataclasses.replace(self._access_point.settings, idle_looks_s=NEVER_S)
        self._access_point.store.db.close()
        self._access_point.store = _NoStore()
        for machine in study.machines:
            self._add_machine(machine)
        self._users = Process(Host(self._world, "desk"), "users")

    def to_the_end(self, on_progress: Callable[[float], None]) -> Outcome:
        """`on_progress` is told how many seconds have been simulated."""
        world, duration_s = self._world, self._study.duration_s
        try:
            world.run_until(WARM_UP_S)
            for edit in self._study.edits:
                self._manager.edit(edit)
            for source in self._study.sources:
                self._users.begin(self._feed(source))
            while self._now < duration_s if duration_s else not self._is_over():
                world.run_until(min(world.time + QUIET_S, WARM_UP_S + (duration_s or math.inf)))
                on_progress(self._now)
            for sandbox in list(self._running):
                self._count(sandbox)
            return self._outcome(duration_s or self._active_at)
        finally:
            self._users.kill()
            self._pool.close()

    def spawned(self, sandbox: Sandbox) -> None:
        self._running[sandbox] = self._active_at = self._now
        cluster = sandbox.attempt.job.cluster
        if self._fates[cluster].started_at is None:
            self._fates[cluster].started_at = self._now
            self._on_start.pop(cluster)()

    def exited(self, sandbox: Sandbox, code: int | None) -> None:
        fate = self._count(sandbox)
        fate.is_finished = code is not None
        fate.evictions += code is None
        self._active_at = self._now

    @property
    def _now(self) -> float:
        return self._world.time - WARM_UP_S

    def _is_over(self) -> bool:
        has_more = len(self._users.tasks) > self._held_back
        return not (has_more or self._running) and self._now - self._active_at >= QUIET_S

    def _configure(self, subsystem: str, host: str, text: str) -> Config:
        if subsystem not in self._configs:
            self._configs[subsystem] = configuration(self._path, subsystem)
        return settle(self._configs[subsystem].copy(), host, text + _AT_REST)

    def _add_manager(self) -> CentralManager:
        manager = self._pool.add_manager(HEAD)
        manager.settings = dataclasses.replace(manager.settings, explains=False)
        return manager

    def _add_machine(self, machine: Machine) -> None:
        added = self._pool.add_machine(machine.host, machine.config)
        attributes: dict[str, Stored] = dict.fromkeys(_ABILITIES, True)
        site = self._configs["STARTD"]
        inherited = {name: value for name, value in machine.attributes.items() if not site.is_set(name)}
        whole = Ad(attributes | added.terms.machine | inherited).own()
        reads_lists = any("child" in text.lower() for text in site.values.values())
        added.terms = added.terms._replace(machine=whole, lists_parts=reads_lists)
        # Under the access point's own master, it needs no leases.
        home = self._access_point.settings
        added.terms = added.terms._replace(home=home.home, home_address=home.address)
        self._kinds[added] = machine.kind

    async def _feed(self, source: Source) -> None:
        waiting, room = 0, Signal()

        def on_start() -> None:
            nonlocal waiting
            waiting -= 1
            room.set()

        for job in source.jobs():
            if job.at_s > self._now:
                await Sleep(job.at_s - self._now)
            if waiting == source.waiting_max:
                room = Signal()
                self._held_back += 1
                await room
                self._held_back -= 1
            waiting += 1  # a refused job keeps its place, or a user who is always refused would never rest
            if not self._submit(job, on_start) and not source.is_endless:
                waiting -= 1

    def _submit(self, job: Job, on_start: Callable[[], None]) -> bool:
        template = self._template(job)
        ad = template.ad | job.attributes | {"Arguments": f"{job.runtime_s!r} 0", "OnExitRemove": True}
        core = self._access_point.ready()
        cluster = core.submissions.reserve(job.owner)
        try:
            for _ in core.submissions.submit(
                replace(template, id=str(cluster), cluster=cluster, ad=ad), job.owner
            ):
                pass
        except Refused as refusal:
            self._refusals[str(refusal).removeprefix(f"Job {cluster}.0: ")] += 1
            return False
        queued, context = core.queue.clusters[cluster].jobs[0], core.queue.context
        user = queued.text("AccountingGroup", context) or job.owner
        group = self._manager.core.books.named("").shares.tree.group_of(f"{user}@")
        group_name = group.name if group.parent else queued.text("AcctGroup", context) or group.name
        category, cores = queued.text("JobCategory", context), queued.integer("RequestCpus", context)
        self._fates[cluster] = Fate(self._now, user, group_name, category or "<none>", cores)
        self._on_start[cluster], self._active_at = on_start, self._now
        return True

    def _template(self, job: Job) -> Submission:
        where = f"In the submit lines of {job.owner}, {job.submit.strip()!r:.200}"
        try:
            template = submission_of(f"{job.submit}\n{_SUBMIT}\nqueue", self._configure, job.owner)
        except KunturError as error:
            raise KunturError(f"{where}: {str(error).removeprefix('job.sub, ')}") from None
        if len(template.jobs) != 1:
            raise KunturError(f"{where}: they must describe one job, with no max_idle or max_materialize")
        return template

    def _count(self, sandbox: Sandbox) -> Fate:
        fate, elapsed_s = self._fates[sandbox.attempt.job.cluster], self._now - self._running.pop(sandbox)
        cores, kind = sandbox.slot.integer("Cpus"), self._kinds.get(sandbox.machine)
        if kind:
            fate.runs.append((self._now - elapsed_s, self._now, cores))
            fate.weighted_seconds += self._manager.core.books.named("").weight(sandbox.slot, {}) * elapsed_s
            self._used[kind] = self._used.get(kind, 0.0) + cores * elapsed_s
        return fate

    def _outcome(self, duration_s: float) -> Outcome:
        cores = Counter[str]()
        for machine, kind in self._kinds.items():
            cores[kind] += sum(plan.amounts["Cpus"] for plan in machine.terms.slots)
        first = self._manager.core.books.named("")
        tree = first.shares.tree
        groups = tree.by_key.values() if tree.root.children and tree.root.quota else ()
        shares = {group.name: group.own_quota / tree.root.quota for group in groups}
        problems = [each for negotiator in self._manager.settings.negotiators for each in negotiator.problems]
        warnings = list(dict.fromkeys((*self._configs["COLLECTOR"].warnings(), *problems)))
        fates = list(self._fates.values())
        return Outcome(duration_s, fates, self._refusals, cores, self._used, shares, warnings)
