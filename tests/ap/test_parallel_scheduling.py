"""Who gets slots when, with the real cores of all three roles on the simulator's clock."""

import itertools

import pytest
from msgspec.structs import replace

from kuntur.model.ids import JobId
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.pool import Pool, submission_of
from kuntur.sim.world import Host, Process, World

STATIC = "NUM_SLOTS = 4"


class Lab(Observer):
    checks_cores = True

    def __init__(self, *machines, manager="", access_points=1):
        self.world = World(0, False)
        self.pool = Pool(Network(self.world, 0.002), self)
        self.pool.add_manager("hub", manager)
        self.access_points = [self.pool.add_access_point(f"ap{n}") for n in range(access_points)]
        for number, text in enumerate(machines):
            self.pool.add_machine(f"m{number}", f"NUM_CPUS = 4\nMEMORY = 4096\n{text}")
        self._users, self._ids = Process(Host(self.world, "desk"), "users"), itertools.count()
        self.starts = {}
        """By name: when each node or job started, and where."""
        self.wait(5)

    def spawned(self, sandbox):
        start = round(self.world.time - 5), sandbox.machine.host.name
        self.starts.setdefault(sandbox.job.text("Name"), []).append(start)

    def submit(self, name, seconds, *lines, nodes=0, user="ann", count=1, at=0):
        kind = [f"universe = parallel\nmachine_count = {nodes}"] * bool(nodes)
        usual = f'executable = /bin/work\narguments = {seconds} 0\n+Name = "{name}"\nrequest_disk = 1MB'
        wanted = submission_of("\n".join([usual, *kind, *lines, f"queue {count}"]))
        access_point = self.access_points[at]

        async def send():
            cluster = await access_point.reserve(user)
            await access_point.submit(replace(wanted, id=str(next(self._ids)), cluster=cluster), user)

        access_point.begin(send())

    def wait(self, seconds):
        self.world.run_until(self.world.time + seconds, 200_000)

    def times(self, name):
        return [time for time, _ in self.starts.get(name, [])]

    def places(self, name):
        return sorted(place for _, place in self.starts.get(name, []))

    def reason(self, cluster):
        return self.access_points[0].core.queue.find(JobId(cluster, 0)).lookup("phasereason")


@pytest.fixture
def make_lab():
    labs = []
    yield lambda *machines, **options: labs.append(Lab(*machines, **options)) or labs[-1]
    for lab in labs:
        lab.pool.close()


@pytest.mark.parametrize("machine", ["", STATIC])
def test_jobs_of_two_access_points_that_each_need_most_of_the_pool_take_turns(make_lab, machine):
    lab = make_lab(machine, access_points=2)
    lab.submit("a", 100, nodes=3)
    lab.submit("b", 100, nodes=3, user="bob", at=1)
    lab.wait(300)
    assert sorted([lab.times("a"), lab.times("b")]) == [[0] * 3, [100] * 3]


@pytest.mark.parametrize("machine", ["", STATIC])
@pytest.mark.parametrize("rival", ["ann", "bob"])
def test_a_stream_of_plain_jobs_cannot_starve_it(make_lab, machine, rival):
    lab = make_lab(machine)
    for seconds in (70, 80, 90, 100):
        lab.submit("first", seconds, user=rival)
    lab.wait(10)
    lab.submit("wide", 50, nodes=4)
    lab.wait(1)
    lab.submit("later", 33, user=rival, count=20)
    lab.wait(74)
    assert lab.reason(5) == "slots are being kept for its 4 nodes as their jobs end"
    lab.wait(100)
    assert lab.times("wide") == [100] * 4
    assert min(lab.times("later")) == 150


def test_a_stream_of_parallel_jobs_cannot_starve_another_user(make_lab):
    lab = make_lab("")
    for _ in range(5):
        lab.submit("wide", 100, nodes=4)
    lab.wait(10)
    lab.submit("plain", 100, user="bob", count=12)
    lab.wait(1000)
    assert lab.times("plain")[0] == 200  # the second had its slots promised before bob came
    assert lab.times("wide")[8] < lab.times("plain")[-1]
    assert (len(lab.times("wide")), len(lab.times("plain"))) == (20, 12)


def test_it_waits_for_its_owners_earlier_jobs(make_lab):
    lab = make_lab("")
    lab.submit("plain", 100, count=8)
    lab.wait(1)
    lab.submit("wide", 10, nodes=2)
    lab.wait(300)
    assert lab.times("wide") == [200] * 2


def test_a_job_that_will_end_in_time_uses_the_slots_that_are_kept(make_lab):
    lab = make_lab("")
    lab.submit("long", 500, "+MaxWallTime = 600", user="bob")
    lab.wait(10)
    lab.submit("wide", 50, nodes=4)
    lab.wait(10)
    lab.submit("unknown", 30, user="cy")
    lab.submit("brief", 30, "+MaxWallTime = 60", user="cy")
    lab.wait(600)
    assert [lab.times(name)[0] for name in ("brief", "wide", "unknown")] == [20, 500, 550]


def test_it_takes_the_first_slots_to_come_free_wherever_they_are(make_lab):
    lab = make_lab(STATIC)
    for seconds in (5000, 5000, 60, 100):
        lab.submit("first", seconds, user="bob")
    lab.wait(10)
    lab.submit("wide", 50, nodes=2)
    lab.wait(200)
    assert lab.times("wide") == [100] * 2


def test_one_that_can_never_fit_says_so_and_holds_nothing_up(make_lab):
    lab = make_lab("")
    lab.submit("huge", 10, nodes=5)
    lab.wait(1)
    lab.submit("wide", 10, nodes=3)
    lab.submit("plain", 10)
    lab.wait(30)
    assert lab.times("wide") + lab.times("plain") == [1] * 4
    assert (
        lab.reason(1)
        == "it has 5 nodes, and the slots that it may use could hold 4 of them even if all were free"
    )
    lab.pool.add_machine("new", "NUM_CPUS = 1\nMEMORY = 1024")
    lab.wait(5)
    assert lab.places("huge") == ["m0"] * 4 + ["new"]


def test_the_choosiest_and_largest_nodes_are_placed_first(make_lab):
    lab = make_lab("", "", "")
    parts = ["machine_count = 4\nqueue", "machine_count = 1\nrequest_cpus = 4\nqueue"]
    lab.submit("mixed", 10, *parts, 'requirements = Machine == "m0"', nodes=1)
    lab.wait(5)
    assert lab.places("mixed") == ["m0", "m1", "m2", "m2", "m2", "m2"]


def test_dedicated_machines_are_used_by_their_own_access_point_alone(make_lab):
    dedicated = 'DedicatedScheduler = "DedicatedScheduler@ap0"\nSTARTD_ATTRS = DedicatedScheduler\n'
    lab = make_lab("", dedicated + "START = Scheduler =?= $(DedicatedScheduler)", access_points=2)
    lab.submit("own", 10, nodes=2)
    lab.submit("too wide", 10, nodes=5)
    lab.submit("other", 10, nodes=2, at=1)
    lab.wait(30)
    assert [lab.places(name) for name in ("own", "too wide", "other")] == [["m1"] * 2, [], ["m0"] * 2]


@pytest.mark.parametrize("machine", ["", STATIC])
def test_a_machine_that_ranks_it_higher_evicts_as_few_jobs_as_it_needs(make_lab, machine):
    lab = make_lab(f'RANK = Scheduler =?= "DedicatedScheduler@ap0"\n{machine}')
    lab.submit("plain", 1000, user="bob", count=4)
    lab.wait(10)
    lab.submit("wide", 50, nodes=2)
    lab.wait(100)
    assert lab.times("wide") == pytest.approx([10, 10], abs=1)
    assert lab.times("plain") == pytest.approx([0, 0, 0, 0, 60, 60], abs=1)


def test_nodes_stay_within_one_scheduling_group(make_lab):
    lab = make_lab(
        *(f'ParallelSchedulingGroup = "{it}"\nSTARTD_ATTRS = ParallelSchedulingGroup' for it in "xyy")
    )
    lab.submit("close", 10, "+WantParallelSchedulingGroups = true", nodes=6)
    lab.wait(5)
    assert set(lab.places("close")) == {"m1", "m2"}


def test_quotas_and_limits_count_all_its_nodes(make_lab):
    lab = make_lab("", "", manager="GROUP_NAMES = g\nGROUP_QUOTA_g = 3\nLICENCE_LIMIT = 3")
    lab.submit("over", 10, "accounting_group = g", nodes=4)
    for _ in range(2):
        lab.submit("licensed", 50, "concurrency_limits = licence", nodes=2, user="bob")
    lab.wait(200)
    assert "past its quota of 3" in lab.reason(1)
    assert lab.times("licensed") == [0, 0, 50, 50]
