"""What the access point's core decides about jobs in other batch systems."""

from random import Random

import pytest
from support.desk import SLOT, finish, wire
from support.grid_desk import GRID, Site

from kuntur.grid.terms import UNUSED
from kuntur.model.errors import Refused
from kuntur.model.states import Action
from kuntur.protocol import claims, matching, requests
from kuntur.sim.batch_system import DOWN


@pytest.mark.parametrize("seed", range(16))
def test_each_job_ends_once_through_crashes_outages_and_commands(tmp_path, seed):
    routed = "use ROLE : CE"
    site, random, answers = Site(tmp_path, routed * (seed % 2)), Random(seed), []
    kind = {} if seed % 2 else GRID
    site.submit(12, **kind)
    for _ in range(300):
        draw, live = random.random(), [tag for tag, seen in site.tasks.items() if seen.is_live]
        if draw < 0.3 and site.errands:
            answers.append(site.do(site.errands.pop(random.randrange(len(site.errands)))))
        elif draw < 0.6 and answers:
            answers.pop(random.randrange(len(answers)))()
            site.settle()
        elif 0.6 < draw < 0.7 and live:
            site.become(random.choice(live), random.choice(["running", "running", "exited", "lost"]))
        elif 0.7 < draw < 0.76:
            action = random.choice(["hold", "release", "release", "vacate", "remove", "force_remove"])
            site.act(action, f"1.{random.randrange(12)}")
        elif 0.76 < draw < 0.78:
            answers.clear()
            site.restart()
        elif 0.78 < draw < 0.8:
            site.trouble = None if site.trouble else DOWN
        else:
            site.wait(random.random() * 2)
    site.trouble = None
    for answer in answers:
        answer()
    site.act("release", "1")
    site.submit(**kind)  # what a crash has left there is found when the site is next used
    for _ in range(4):
        site.all_become("exited")
    assert [sum(event in (5, 9) for event in site.events(f"1.{proc}")) for proc in range(12)] == [1] * 12
    assert set(site.taken.values()) == {1}
    assert not (site.tasks or site.core.queue.clusters or site.core.machines.by_name)
    assert site.core.delegation.due is None


def test_one_query_serves_all_jobs_and_the_limit_holds(tmp_path):
    site = Site(tmp_path, "GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE = 50")
    site.submit(80, **GRID)
    site.pass_time(200)
    site.surveys = 0
    site.pass_time(300)
    assert (len(site.tasks), site.surveys) == (50, 10)
    assert site.show("Phase", job="1.79") == "waiting to be sent"
    site.all_become("exited")
    assert len(site.tasks) == 30


def test_jobs_wait_while_the_system_is_away(tmp_path):
    site = Site(tmp_path)
    site.submit(**GRID)
    site.pass_time(3)
    site.trouble = DOWN
    site.submit(**GRID)
    site.pass_time(4000)
    ad = site.messages(matching.Advertise)[-1].ads[-1]
    since = site.show("GridResourceUnavailableTime")
    assert [ad[f"GridResourceUnavailableTime{part}"] for part in ("", "Reason", "ReasonCode")] == [
        since,
        "no controller",
        1,
    ]
    assert [site.show("JobStatus", "PhaseReason", job=job) for job in ("1.0", "2.0")] == [
        (1, "batch slurm is unavailable: no controller")
    ] * 2
    site.trouble = None
    site.pass_time(40)
    assert (site.events(), site.events("2.0")) == ([0, 27, 26, 25], [0, 26, 25, 27])
    assert "GridResourceUnavailableTime" not in site.messages(matching.Advertise)[-1].ads[-1]


def test_a_result_may_be_late_but_a_job_that_vanishes_runs_again(tmp_path):
    site = Site(tmp_path)
    site.submit(**GRID)
    site.pass_time(3)
    site.all_become("running")
    site.all_become("missing")
    assert site.show("JobStatus") == 2
    site.pass_time(120)
    assert site.events() == [0, 27, 1, 4, 27]


def test_a_grid_job_cannot_be_suspended_or_name_another_kind_of_system(tmp_path):
    site = Site(tmp_path)
    site.submit(**GRID)
    site.pass_time(3)
    site.all_become("running")
    assert site.act("suspend", "1.0").results == {"1.0": "bad_status"}
    with pytest.raises(Refused, match="'batch lsf' is not supported"):
        site.submit(JobUniverse=9, GridResource='"batch lsf"')


def test_a_routed_copy_that_is_released_before_it_has_stopped_is_evicted_once(tmp_path):
    route = "JOB_ROUTER_ROUTE_NAMES = Near\nJOB_ROUTER_ROUTE_Near = UNIVERSE vanilla"
    site = Site(tmp_path, f"DAEMON_LIST = SCHEDD JOB_ROUTER\n{route}")
    site.submit()
    site.offer()
    site.start()
    site.act("hold", "2.0")
    finish(site.core.commands.act(requests.Act(action=Action.RELEASE, ids=["2.0"]), "ann"))
    site.core.at(site.now).take_batch()  # one only, since a router that spins would never settle
    assert (site.job().epoch, site.show("JobStatus", "NumVacates")) == (2, (1, 1))


class TestAnnex:
    PEER = "pilot1.0@node@annex@for+ann"

    @pytest.fixture
    def site(self, tmp_path):
        site = Site(tmp_path)
        slot = "[Cpus = 4; Memory = 8000; Requirements = true]"
        pilots = {
            "AnnexCredentialId": '"c"',
            "AnnexSlot": slot,
            "AnnexSizeIsKnown": "true",
            "OnExitRemove": "false",
        }
        site.submit(5, **GRID, **pilots, AnnexOnDemand="ProcId >= 1 || NumJobStarts > 0", NumJobStarts=0)
        site.pass_time(3)
        site.all_become("running")
        return site

    def leave_waiting(self, site, count, **attributes):
        site.submit(count, Requirements="TARGET.Cpus >= RequestCpus", **attributes)
        site.core.demand.receive(matching.Unmatched(dict.fromkeys(site.core.queue.shapes.by_id, "no room")))
        site.pass_time(10)

    def test_it_grows_by_what_its_owner_could_run_there(self, site):
        site.core.delegation.annexes.attached(site.job())
        self.leave_waiting(site, 50, user="bob")
        self.leave_waiting(site, 50, RequestCpus=5)
        assert len(site.tasks) == 1
        self.leave_waiting(site, 3, RequestCpus=2)
        assert len(site.tasks) == 3
        self.leave_waiting(site, 100)
        assert len(site.tasks) == 5

    def test_a_pilot_that_was_woken_in_vain_rests(self, site):
        self.leave_waiting(site, 100)
        site.all_become("exited", UNUSED)
        assert len(site.tasks) == 1  # the first, which nothing woke
        site.pass_time(900)
        assert len(site.tasks) == 5

    def test_its_machines_get_and_hear_of_only_their_owners_jobs(self, site):
        site.submit(user="bob", AccountingGroup='"lab"')
        site.submit(AccountingGroup='"lab"')
        site.sent.clear()
        site.core.demand.set_link(7, f"direct 7 {self.PEER}")
        site.settle()
        assert [shape.job["User"] for each in site.messages(matching.Demand) for shape in each.shapes] == [
            "ann@lab"
        ]
        offers = [claims.Claim(name, "secret", "lab@lab", wire(SLOT)) for name in "ab"]
        site.core.attempts.receive(8, self.PEER, claims.Attach("", {}, offers, []))
        site.settle()
        assert site.runs == ["3.0.1"]
        site.all_become("lost")
        assert site.show("JobStatus", "VacateReason", job="3.0") == (
            1,
            "the annex's pilot, job 1.0, has ended",
        )

    def test_its_credential_is_good_only_for_a_pilot_that_is_out(self, site):
        pilot_of = site.core.delegation.annexes.pilot_of
        assert pilot_of(self.PEER, "c") is site.job()
        assert not pilot_of(self.PEER, "another")
        assert not pilot_of(self.PEER.replace("ann", "bob"), "c")
        assert not pilot_of(self.PEER.replace("1.0", "1.1"), "c")
        site.act("remove", "1")
        site.pass_time(5)
        assert not pilot_of(self.PEER, "c")
