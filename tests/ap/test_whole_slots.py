"""An access point claims a whole partitionable slot: all three roles' cores, on a simulated network."""

import pytest
from msgspec.structs import replace

from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.pool import Pool, submission_of
from kuntur.sim.world import World

ON = "ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS = true\nMAX_PARTITIONABLE_SLOT_CLAIM_TIME = 100\n"


class Site:
    def __init__(self, first=ON, machine=ON):
        self.world = World(0)
        self.pool = pool = Pool(Network(self.world, 0.001), Observer())
        self.manager = pool.add_manager("hub")
        self.first, self.second = pool.add_access_point("ap1", first), pool.add_access_point("ap2")
        pool.add_machine("ep", f"NUM_CPUS = 4\nMEMORY = 4096\n{machine}")
        self.wait(5)

    def wait(self, seconds):
        self.world.run_until(self.world.time + seconds, self.world.steps + 20_000)

    def submit(self, seconds, count=1, user="ana", more="", to=None):
        to = to or self.first
        text = f"executable = /bin/work\narguments = {seconds} 0\nshould_transfer_files = NO\n"
        text += f"{more}\nqueue {count}"

        async def send():
            cluster = await to.reserve(user)
            await to.submit(replace(submission_of(text), id=str(cluster), cluster=cluster), user)

        to.begin(send())
        self.wait(1)

    def slot(self, *names):
        ads = self.manager.core.ads(self.manager.host.now())
        (ad,) = (ad for ad in ads if ad.get("PartitionableSlot"))
        return tuple(ad.get(name) for name in names)

    def running(self, access_point=None):
        clusters = (access_point or self.first).core.queue.clusters.values()
        return sorted(job.cluster.id for each in clusters for job in each.jobs.values() if job.attempt)


@pytest.fixture
def make_site():
    made = []
    yield lambda **settings: made.append(Site(**settings)) or made[-1]
    for site in made:
        site.pool.close()


def test_the_slot_is_one_access_points_until_its_time_is_up(make_site):
    site = make_site()
    site.submit(300)
    assert site.slot("State", "RemoteScheddName", "Cpus") == ("Claimed", "ap1", 3)
    site.submit(300, user="bo", to=site.second)
    site.wait(90)
    assert site.running(site.second) == []
    site.wait(15)
    assert (site.running(), site.running(site.second)) == ([1], [1])
    assert site.slot("State") == ("Unclaimed",)


@pytest.mark.parametrize("side", ["first", "machine"])
def test_both_sides_must_want_it(make_site, side):
    site = make_site(**{side: ""})
    site.submit(300)
    assert site.slot("State") == ("Unclaimed",)


def test_it_is_divided_among_users_with_no_central_manager(make_site):
    site = make_site()
    site.submit(50)
    site.manager.kill()
    site.submit(10, 50)
    site.submit(10, 50, user="bo")
    assert site.running() == [1, 2, 2, 2]
    site.wait(12)
    assert site.running() == [1, 2, 3, 3]


def test_it_drains_for_a_large_job(make_site):
    site = make_site()
    site.submit(7)
    site.submit(10, 50)
    site.submit(20, user="bo", more="request_cpus = 4")
    site.wait(7)
    assert site.running() == [2, 2, 2]
    site.wait(5)
    assert site.running() == [3]
    site.wait(20)
    assert site.running() == [2, 2, 2, 2]


def test_the_last_claimants_job_finishes_and_its_share_passes_to_the_holder(make_site):
    site = make_site(machine=ON + 'CLAIM_WORKLIFE = 1000\nSTART = Owner == "ana" || NumDynamicSlots =!= 1')
    site.submit(20, 9, user="bo", to=site.second)
    site.submit(50, 9)
    assert (site.running(), site.running(site.second)) == ([1, 1, 1], [1])
    site.wait(20)
    assert (site.running(), site.running(site.second)) == ([1, 1, 1, 1], [])


def test_jobs_that_cannot_use_it_neither_block_it_nor_spin(make_site):
    site = make_site()
    site.submit(50)
    for more in ("request_cpus = 5", "requirements = PartitionableSlot", '+ConcurrencyLimits = "db"', ""):
        site.submit(50, more=more)
    site.wait(10)
    assert site.running() == [1, 5]


def test_the_access_points_limit_on_running_jobs_holds(make_site):
    site = make_site(first=ON + "MAX_JOBS_RUNNING = 2")
    site.submit(50)
    site.submit(50, 5)
    site.wait(10)
    assert site.running() == [1, 2]


def test_an_empty_slot_goes_back_early(make_site):
    site = make_site()
    site.submit(2)
    site.wait(55)
    assert site.slot("State") == ("Claimed",)
    site.wait(10)
    assert site.slot("State") == ("Unclaimed",)


def test_it_goes_back_when_the_access_point_does_and_its_job_runs_on(make_site):
    site = make_site()
    site.submit(50)
    site.first.kill()
    site.wait(2)
    assert site.slot("State", "Cpus") == ("Unclaimed", 3)
