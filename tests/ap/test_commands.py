import pytest
from support.desk import Desk

from kuntur.classad import UNDEFINED
from kuntur.model.errors import Refused


def test_the_server_sets_who_and_what_a_job_is(desk):
    desk.submit(jobs=[{}, {"Owner": '"root"', "ProcId": 9}], Owner='"root"', User='"root@lab"', ClusterId=77)
    for job in ("1.0", "1.1"):
        assert desk.show("Owner", "User", "ClusterId", job=job) == ("ann", "ann@lab", 1)
    assert desk.show("ProcId", job="1.1") == 1


@pytest.mark.parametrize("bad", [{"JobStatus": 2}, {"JobUniverse": 11}, {"no name": 1}])
def test_one_bad_job_keeps_the_whole_submission_out(desk, bad):
    with pytest.raises(Refused):
        desk.submit(jobs=[{}] * 1500 + [bad])
    desk.settle()
    desk.restart()
    assert (desk.core.queue.clusters, desk.log) == ({}, "")


def test_limits_on_submissions_name_their_setting(tmp_path):
    desk = Desk(tmp_path, MAX_JOBS_PER_SUBMISSION=4, MAX_JOBS_PER_OWNER=6)
    with pytest.raises(Refused, match="MAX_JOBS_PER_SUBMISSION"):
        desk.submit(5)
    desk.submit(4)
    with pytest.raises(Refused, match="MAX_JOBS_PER_OWNER"):
        desk.submit(3)
    desk.submit(3, user="bob")


def test_cluster_ids_are_not_used_again_after_a_restart(desk):
    desk.submit()
    desk.act("remove", "1")
    reserved = desk.core.submissions.reserve("ann")
    desk.settle()
    desk.restart()
    assert (reserved, desk.submit()) == (2, 3)


def test_each_named_job_gets_its_own_result(desk):
    desk.submit(2)
    desk.submit(user="bob")
    desk.act("hold", "1.0")
    acted = desk.act("hold", "1.0", "1.1", "1.7", "2.0", "9")
    assert acted.results == {
        "1.0": "already_done",
        "1.1": "success",
        "1.7": "not_found",
        "2.0": "denied",
        "9": "not_found",
    }


def test_a_user_takes_over_a_hold_that_policy_could_release(desk):
    desk.submit(JobStatus=5, HoldReasonCode=15)
    assert desk.act("hold", "1.0").results == {"1.0": "success"}
    desk.edit("1.0", PeriodicRelease="true")
    assert (desk.show("JobStatus", "HoldReasonCode"), desk.events()) == ((5, 1), [0, 12])


def test_no_selection_is_not_all_jobs(desk):
    desk.submit()
    with pytest.raises(Refused, match="No jobs were named"):
        desk.act("remove")


def test_a_release_hides_the_hold_that_the_whole_cluster_was_submitted_with(desk):
    desk.submit(2, JobStatus=5, HoldReasonCode=15)
    desk.act("release", "1.0")
    desk.restart()
    assert desk.show("JobStatus", "HoldReasonCode", "LastHoldReasonCode") == (1, UNDEFINED, 15)
    assert "HoldReasonCode" not in desk.job().to_ad()
    assert desk.show("JobStatus", "HoldReasonCode", job="1.1") == (5, 15)


def test_edits_survive_a_restart_and_cannot_touch_identity(desk):
    desk.submit(2)
    assert desk.edit("1", Twice="ProcId * 2") == 2
    assert desk.edit("1", user="bob", Twice=0) == 0
    with pytest.raises(Refused, match="cannot be changed"):
        desk.edit("1", OWNER='"bob"')
    desk.restart()
    assert desk.show("Twice", job="1.1") == 2


def test_removing_a_leader_removes_its_owners_followers(desk):
    desk.submit(OtherJobRemoveRequirements='"Leader =?= 1"')
    desk.submit(Leader=1)
    desk.submit(Leader=1, user="bob")
    desk.submit(Leader=2)
    desk.act("remove", "1.0")
    assert sorted(desk.core.queue.clusters) == [3, 4]
