"""One seed's test: make a pool, break it while users work, heal it, and demand that all ends well."""

import functools
from collections.abc import Callable, Coroutine
from random import Random
from typing import Any

from kuntur.model.ids import JobId
from kuntur.sim import audit, sharing
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.central_manager import CentralManager
from kuntur.sim.faults import Faults
from kuntur.sim.network import Network
from kuntur.sim.other_cluster import GRID, ROUTES, WAYS, OtherCluster
from kuntur.sim.pool import Pool
from kuntur.sim.referee import Referee
from kuntur.sim.sandboxes import Sandbox
from kuntur.sim.users import KINDS_ELSEWHERE, Users
from kuntur.sim.world import World

STORM_S = 40.0
DRAIN_MAX_S = 1200.0
"""Half the longest lease: once every machine is back, no job should have to wait for one."""
TIDY_EVERY_S = 30.0
SETTLE_S = 125.0
"""Longer than any role waits before it lets go of something."""
STEPS_MAX = 100_000
ELSEWHERE_EVERY = 10
"""Seeds that this divides have another batch system and a job router."""

_LEASES_S = (12, 20, 45, 2400)
_WHOLE_SLOTS = "ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS = true\nMAX_PARTITIONABLE_SLOT_CLAIM_TIME = 30\n"
_MACHINE = "NUM_CPUS = 2\nMEMORY = 1024\nPOLLING_INTERVAL = 20\nMACHINE_RESOURCE_GPUs = a b\n" + _WHOLE_SLOTS
# MayEvict tells the referee which jobs such an owner may make run again.
_OWNERS = (
    "RANK = ClusterId\nMAXJOBRETIREMENTTIME = 8\nMayEvict = true",
    'RANK = Owner == "ana"\nMayEvict = Owner == "bo"',
    "MayEvict = (NumJobStarts ?: 0) == 0\nPREEMPT = MayEvict && TotalJobRunTime > 3\nPOLLING_INTERVAL = 5",
    "WANT_SUSPEND = true\nSUSPEND = isUndefined(TotalJobSuspendTime)\nCONTINUE = TotalJobSuspendTime > 5",
    """
    NUM_SLOTS_TYPE_1 = 1
    NUM_SLOTS_TYPE_2 = 1
    SLOT_TYPE_1_PARTITIONABLE = true
    SLOT_TYPE_2_PARTITIONABLE = true
    SLOT_TYPE_1_START = Owner == "ana"
    SLOT_TYPE_2_START = Owner == "bo"
    SLOT_TYPE_2_BACKFILL = true
    SLOT_TYPE_2_PREEMPT = isString(ResourceConflict)
    MayEvict = Owner == "bo"
    """,
)
_MACHINES = ("", "", "NUM_CPUS = 3", "CLAIM_WORKLIFE = 5", "NUM_SLOTS = 2", 'START = Owner != "bo"')
_SITE_POLICY = """
JOB_TRANSFORM_NAMES = Odd
JOB_TRANSFORM_Odd = EVALSET RequestMemory RequestMemory + ProcId % 2
SUBMIT_REQUIREMENT_NAMES = Small
SUBMIT_REQUIREMENT_Small = RequestMemory < 200
SUBMIT_REQUIREMENT_Small_IS_WARNING = true
"""
_SITE_LIMITS = """
START_VANILLA_UNIVERSE = OWNER.JobsRunning < 2
SYSTEM_ON_VACATE_COOL_DOWN = ifThenElse(VacateReasonCode is undefined, 3, 0)
"""
_ACCESS_POINTS = (
    "",
    "",
    _SITE_LIMITS,
    _WHOLE_SLOTS,
    _SITE_POLICY,
    "MAX_JOBS_RUNNING = 2",
    "JOB_START_DELAY = 1",
)


class Trial:
    def __init__(self, seed: int, keeps_story: bool = False) -> None:
        self.world = world = World(seed, keeps_story)
        self._referee = Referee(world)
        self._pool = Pool(Network(world, world.between(0.001, 0.1)), self._referee)
        has_other_cluster = seed % ELSEWHERE_EVERY == 0
        self._build(ROUTES if has_other_cluster else "")
        self._faults = Faults(self._pool, self._referee)
        self._ambushes = world.random.randint(0, 4)
        lease_s = world.random.choice(_LEASES_S)
        self._users = {
            access_point: Users(self._pool.network, self._referee, access_point, lease_s)
            for access_point in self._pool.access_points.values()
        }
        self._other_cluster = (
            self._add_other_cluster(Random(f"{seed} elsewhere")) if has_other_cluster else None
        )

    def run(self) -> None:
        """Raises AssertionError if a promise is broken, and whatever a core raises."""
        try:
            self._storm()
            self._drain()
            self._sweep()
            self._audit()
        finally:
            self._pool.close()
            for users in self._users.values():
                users.kill()
            if self._other_cluster:
                self._other_cluster.kill()

    def _build(self, routes: str) -> None:
        world, pool, choose = self.world, self._pool, self.world.random.choice
        early = choose(("", "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION = true\n"))
        pool.add_manager(choose(("hub", "ap1")), early + choose(sharing.MANAGERS))
        for host in ("ap1", "ap2")[: choose((1, 1, 1, 2))]:
            access_point = pool.add_access_point(host, routes + choose(_ACCESS_POINTS))
            access_point.commit_max_s = world.between(0.001, 0.2)
            access_point.files.transfer_max_s = world.between(0.01, 10)
        # The first machine can run any job. One on an access point's host is under the same master.
        first = choose(("ap1", "ep1", "ep1"))
        text = _MACHINE + self._owner()
        pool.add_machine(first, text, self._flock() if first == "ep1" and world.chance(0.15) else None)
        for host in ("ep2", "ep3")[: choose((0, 1, 1, 2))]:
            manager = None
            if world.chance(0.2):
                manager = pool.add_manager(host)
                manager.direct_address = choose(list(pool.access_points))
            pool.add_machine(host, _MACHINE + self._owner() + choose(_MACHINES), manager)
        for each in pool.hosts.values():
            each.file_failure_rate = choose((0, 0, 0.1))
            each.wall_error_s = choose((0, 0, -30, 30))

    def _owner(self) -> str:
        policy = self.world.random.choice(_OWNERS)
        return f"{policy}\nSTARTD_ATTRS = MayEvict\n" if self.world.chance(0.4) else ""

    def _flock(self) -> CentralManager:
        manager = self._pool.add_manager("abroad")
        for access_point in self._pool.access_points.values():
            access_point.flocks_to.append(manager.name)
        return manager

    def _add_other_cluster(self, random: Random) -> OtherCluster:
        cluster = OtherCluster(self._faults, self._referee, random)

        def ambush(access_point: AccessPoint, job: JobId) -> None:
            if self.world.time < STORM_S and random.random() < 0.25:
                meddle = functools.partial(Users.meddle, job=job)
                self._ask(random.uniform(0, 3), meddle, self._users[access_point])

        cluster.on_turning_point = ambush
        for access_point in self._users:
            cluster.serve(access_point)
        for _ in range(random.randint(1, 3)):
            commands, codes = random.choice(KINDS_ELSEWHERE)
            kind = f"{random.choice(WAYS)}\n{commands}", codes
            self._submit_at(random.random() * STORM_S / 2, functools.partial(Users.submit, kind=kind))
        return cluster

    def _submit_at(self, moment: float, submit: Callable[[Users], Coroutine[Any, Any, None]]) -> None:
        world, faults, random = self.world, self._faults, self.world.random
        self._ask(moment, submit)
        # Most happens just after a submission, so that is when much should go wrong.
        for _ in range(random.randint(0, 3)):
            faults.after(moment + world.between(0.001, STORM_S / 2), faults.strike)
        for _ in range(random.randint(0, 2)):
            self._ask(moment + world.between(0.01, STORM_S / 2), Users.meddle)

    def _storm(self) -> None:
        world, faults, random = self.world, self._faults, self.world.random
        faults.favour_some()
        self._referee.on_turning_point = self._ambush
        for moment in [random.random() * STORM_S / 2 for _ in range(random.randint(1, 3))]:
            self._submit_at(moment, Users.submit)
        world.run_until(STORM_S, STEPS_MAX)
        world.note("trial", "heals the pool")
        self._ambushes = 0
        faults.heal()
        if self._other_cluster:
            self._other_cluster.heal()
        while world.time < faults.quiet_at:
            world.run_until(faults.quiet_at, STEPS_MAX)

    def _ambush(self, sandbox: Sandbox) -> None:
        """An attempt is arriving or ending. That is over so soon that chance alone would seldom hit it."""
        world = self.world
        if sandbox.attempt.epoch > 1 and world.chance(0.2):
            self._faults.echo(sandbox)
        if world.chance(0.2):
            self._faults.after(world.between(0.5, 5), functools.partial(self._faults.strand, sandbox))
        if not self._ambushes or world.chance(0.5):
            return
        self._ambushes -= 1
        targets = (sandbox.machine, sandbox.machine.keeper, sandbox.access_point)
        for _ in range(world.random.randint(1, 3)):
            delay_s = world.between(0.0001, 2)
            if world.chance(0.3):
                meddle = functools.partial(Users.meddle, job=sandbox.attempt.job)
                self._ask(delay_s, meddle, self._users[sandbox.access_point])
            else:
                self._faults.after(delay_s, functools.partial(self._faults.strike, targets))

    def _ask(
        self, delay_s: float, work: Callable[[Users], Coroutine[Any, Any, None]], of: Users | None = None
    ) -> None:
        users = of or self.world.random.choice(list(self._users.values()))
        users.after(delay_s, lambda: users.begin(work(users)))

    def _drain(self) -> None:
        world = self.world
        deadline = world.time + DRAIN_MAX_S
        while waiting := self._unfinished():
            assert world.time < deadline, f"work is left in a healed pool: {waiting}"
            for users in self._users.values():
                users.begin(users.tidy())
            world.run_until(world.time + TIDY_EVERY_S, STEPS_MAX)
        world.note("trial", "has seen all work end")
        world.run_until(world.time + SETTLE_S, STEPS_MAX)

    def _sweep(self) -> None:
        """Those who have something left in the other batch system use it once more. Then nothing may be."""
        cluster = self._other_cluster
        if not cluster or not (left := cluster.leftovers()):
            return
        for access_point, owner in dict.fromkeys(sent[:2] for sent in left.values()):
            assert cluster.may_have_litter_of(access_point), f"the batch system is left with {list(left)}"
            users = self._users[access_point]
            users.begin(users.submit((GRID, "0"), owner))
        self._drain()
        assert not cluster.leftovers(), f"the batch system is left with {list(cluster.leftovers())}"

    def _unfinished(self) -> list[str]:
        unfinished = [f"{users.name} are busy" for users in self._users.values() if users.tasks]
        for access_point in self._pool.access_points.values():
            for cluster in access_point.core.queue.clusters.values():
                jobs = [
                    f"{job.id} {job.lookup('phase')}: {job.lookup('phasereason')}"
                    for job in cluster.jobs.values()
                ]
                unfinished += jobs or [f"cluster {cluster.id}"]
        return unfinished

    def _audit(self) -> None:
        pool = self._pool
        for users in self._users.values():
            users.audit()
        for access_point in pool.access_points.values():
            ledger = self._referee.ledger(access_point)
            audit.audit_logs(access_point, ledger)
            audit.audit_results(access_point, ledger)
            audit.audit_access_point(access_point)
        for machine in pool.machines:
            audit.audit_machine(machine)
        for manager in pool.managers:
            audit.audit_manager(manager, pool.machines)


def failure_of(trial: Trial) -> Exception | None:
    try:
        trial.run()
    except Exception as error:
        return error
    return None
