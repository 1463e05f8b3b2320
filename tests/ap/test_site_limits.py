"""Limits that a site puts on releasing, rerunning and starting jobs, and on each user."""

import pytest
from support.desk import Desk

from kuntur.ap.core.users import edit_users
from kuntur.model.clock import Now
from kuntur.model.errors import Refused
from kuntur.protocol import claims, matching
from kuntur.protocol.requests import EditUsers


def wanted(desk):
    """How many slots the central manager has been asked for."""
    counts = {}
    for demand in desk.messages(matching.Demand):
        counts |= demand.waiting
    return sum(counts.values())


def test_only_a_superuser_releases_a_job_that_was_held_too_often(tmp_path):
    desk = Desk(tmp_path, SYSTEM_MAX_RELEASES=1)
    desk.submit()
    results = [desk.act(action, "1.0").results["1.0"] for action in ("hold", "release") * 2]
    assert results == ["success", "success", "success", "denied"]
    with pytest.raises(Refused, match="NumHolds is protected"):
        desk.edit("1.0", NumHolds=0)
    assert desk.act("release", "1.0", user="root").results["1.0"] == "success"


def test_policy_stops_releasing_too(tmp_path):
    desk = Desk(tmp_path, SYSTEM_MAX_RELEASES=2)
    desk.submit(PeriodicHold="true", PeriodicRelease="true")
    desk.wait(1000)
    assert desk.events() == [0, 12, 13, 12, 13, 12]


def test_an_evicted_job_cools_down_even_through_a_restart(tmp_path):
    desk = Desk(tmp_path, SYSTEM_ON_VACATE_COOL_DOWN="100 * NumVacates")
    desk.submit(OnExitRemove="false")
    desk.offer()
    desk.end()
    assert desk.runs == ["1.0.1", "1.0.2"]
    desk.end(claims.Evicted("the owner is back"))
    assert desk.show("NumJobCoolDowns", "JobCoolDownExpiration") == (1, desk.now.wall + 100)
    desk.wait(50)
    desk.restart()
    desk.wait(49)
    assert "SYSTEM_ON_VACATE_COOL_DOWN" in desk.show("PhaseReason") and wanted(desk) == 0
    desk.wait(1)
    assert wanted(desk) == 1


def test_a_clock_that_is_set_back_does_not_lengthen_a_cool_down(tmp_path):
    desk = Desk(tmp_path, SYSTEM_ON_VACATE_COOL_DOWN="3")
    desk.submit()
    desk.offer()
    desk.end(claims.Evicted("the owner is back"))
    desk.now = Now(desk.now.wall - 2000, desk.now.steady)
    desk.wait(3)
    assert wanted(desk) == 1


def test_an_owner_with_held_jobs_is_asked_no_slot_for(tmp_path):
    desk = Desk(tmp_path, START_VANILLA_UNIVERSE='OWNER.JobsHeld <= 1 || JOB.Note =?= "job.x"')
    desk.submit(2, JobStatus=5)
    desk.submit(jobs=[{}, {"Note": '"job.x"'}])
    desk.submit(user="bo")
    assert wanted(desk) == 2 and "START_VANILLA_UNIVERSE is false" in desk.show("PhaseReason", job="2.0")
    desk.offer()
    assert desk.runs == ["2.1.1"]
    desk.act("remove", "1.0")
    desk.end()
    assert desk.runs == ["2.1.1", "2.0.1"]


def test_it_chooses_among_slots_and_can_be_lifted(tmp_path):
    desk = Desk(tmp_path, "START_VANILLA_UNIVERSE = SLOT.Memory > 100 && SCHEDD.TotalRunningJobs < 1")
    desk.submit(2)
    for memory in (50, 200, 200):
        desk.offer(Memory=memory)
    assert desk.runs == ["1.0.1"] and desk.show("MemoryProvisioned") == 200
    desk.reconfigure("START_VANILLA_UNIVERSE = false")
    assert wanted(desk) == 0
    desk.reconfigure("")
    assert wanted(desk) == 1


def set_record(desk, user, **changes):
    edit_users(desk.core.queue, EditUsers(users=[user], changes=changes))
    desk.settle()


def test_a_users_running_jobs_are_capped_even_after_a_restart(tmp_path):
    desk = Desk(tmp_path)
    set_record(desk, "ann@lab", MaxJobsRunning=2)
    desk.restart()
    desk.submit(5)
    for _ in range(3):
        desk.offer()
    assert len(desk.runs) == 2 and wanted(desk) == 0
    assert desk.show("PhaseReason", job="1.4") == "ann is at the MaxJobsRunning of 2 that condor_qusers shows"
    desk.end()
    assert len(desk.runs) == 3 and wanted(desk) == 0
    set_record(desk, "ann", MaxJobsRunning=None)
    assert wanted(desk) == 2


def test_a_site_may_take_only_the_users_that_it_has_added(tmp_path):
    desk = Desk(tmp_path, ALLOW_SUBMIT_FROM_KNOWN_USERS_ONLY=True)
    set_record(desk, "ann")
    assert desk.submit() == 1
    with pytest.raises(Refused, match="bo has no record"):
        desk.submit(user="bo")
    with pytest.raises(Refused, match="whole number"):
        set_record(desk, "ann", MaxJobsRunning="few")


def test_condor_qusers(pool):
    me, job = pool.output("condor_config_val", "USERNAME"), "executable = /bin/true\nlog = log\nqueue"
    pool.run("condor_qusers", "-user", me, "-edit", "MaxJobsRunning=0", 'Department="Maths"')
    pool.submit(job)
    pool.run("condor_qusers", "-disable", me, "-reason", "see the admin")
    assert "is disabled: see the admin" in pool.run("condor_submit", input=job, status=1).stderr
    assert pool.output("condor_qusers").splitlines()[1].split()[1:] == ["no", "0", "1", "0", "0", "0", "0"]
    assert pool.output("condor_qusers", me, "-af", "Department") == "Maths"
    pool.run("condor_qusers", "-remove", "-constraint", "!Enabled")
    pool.finish("log")


def test_a_cool_down_takes_the_place_of_a_hold_as_often_as_it_says(tmp_path):
    desk = Desk(tmp_path, "use FEATURE : PelicanRetryPolicy\nPelicanRetry_MaxRetries = 1")
    desk.submit(WantTransferPluginMethods='"osdf"')
    statuses = []
    for _ in range(2):
        desk.offer()
        desk.end(claims.Failed("the origin is busy", 13, 11 * 256))
        statuses.append(desk.show("Phase"))
        desk.wait(600)
    assert statuses == ["backing off", "held"]
