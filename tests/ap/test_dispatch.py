from support.desk import Desk

from kuntur.ap.core.machines import NEXT_NODE_S
from kuntur.classad import UNDEFINED
from kuntur.protocol import claims, matching


def test_a_claim_runs_job_after_job_and_is_given_back(desk):
    desk.submit(3)
    claim = desk.offer()
    for _ in range(3):
        desk.end()
    assert desk.runs == ["1.0.1", "1.1.1", "1.2.1"]
    assert desk.messages(claims.ReleaseClaim) == [claims.ReleaseClaim(claim.id)]
    assert len(desk.messages(claims.Cluster)) == len(desk.messages(claims.ForgetCluster)) == 1
    assert desk.events("1.2") == [0, 1, 5]
    assert not desk.core.queue.clusters


def test_the_claim_of_a_dag_node_waits_a_moment_for_the_next(desk):
    desk.submit(DAGManJobId=9)
    desk.offer()
    desk.end()
    desk.submit(DAGManJobId=9)
    desk.end()
    assert desk.runs == ["1.0.1", "2.0.1"] and not desk.messages(claims.ReleaseClaim)
    assert desk.core.next_batch_at() <= desk.core.queue.now.steady + NEXT_NODE_S
    desk.wait(2 * NEXT_NODE_S)
    assert len(desk.messages(claims.ReleaseClaim)) == 1


def test_the_claim_of_a_dag_node_goes_back_as_soon_as_another_job_waits(desk):
    desk.submit(DAGManJobId=9)
    desk.offer()
    desk.end()
    desk.submit(user="bob")
    assert len(desk.messages(claims.ReleaseClaim)) == 1


def test_jobs_start_by_priority_and_then_by_id_whatever_their_shapes(desk):
    desk.submit(
        jobs=[{"RequestDisk": 1}, {"RequestDisk": 2}, {"RequestDisk": 1}, {"JobPrio": 5}, {"JobPrio": -1}]
    )
    desk.offer()
    for _ in range(4):
        desk.end()
    assert desk.runs == ["1.3.1", "1.0.1", "1.1.1", "1.2.1", "1.4.1"]


def test_a_claim_serves_only_its_submitter_and_only_within_its_worklife(desk):
    desk.submit(user="bob")
    desk.submit(3)
    desk.offer(worklife_s=10)
    desk.end()
    desk.wait(11)
    desk.end()
    assert desk.runs == ["2.0.1", "2.1.1"]
    assert len(desk.messages(claims.ReleaseClaim)) == 1


def test_a_slot_cut_for_a_large_job_is_not_reused_for_a_small_one(desk):
    desk.submit(jobs=[{"RequestCpus": 8}, {"RequestCpus": 1}])
    desk.offer(DynamicSlot="true", MachineResources='"Cpus"', Cpus=8, ConsumptionCpus="TARGET.RequestCpus")
    desk.end()
    assert desk.runs == ["1.0.1"]
    assert desk.messages(claims.ReleaseClaim)


def test_jobs_are_one_shape_until_a_slot_tells_them_apart(desk):
    desk.submit(jobs=[{"Colour": '"red"', "Args": str(n)} for n in range(2)] + [{"Colour": '"blue"'}])
    assert list(desk.messages(matching.Demand)[-1].waiting.values()) == [3]
    desk.core.demand.receive(matching.Significant(["colour"]))
    desk.settle()
    assert sorted(desk.messages(matching.Demand)[-1].waiting.values()) == [0, 1, 2]


def test_a_shape_includes_what_its_requirements_refer_to(desk):
    desk.submit(jobs=[{"Need": 1}, {"Need": 2}], Requirements="TARGET.Cpus >= Twice / 2", Twice="2 * Need")
    assert sorted(shape.job["Need"] for shape in desk.messages(matching.Demand)[-1].shapes) == [1, 2]


def test_a_match_that_suits_no_job_is_reported(desk):
    desk.submit(Requirements="TARGET.Cpus > 1")
    claim = desk.offer()
    assert desk.messages(matching.Demand)[-1].unfit == [claim.match]
    assert not desk.runs


def test_max_jobs_running_stops_demand_and_says_so(tmp_path):
    desk = Desk(tmp_path, MAX_JOBS_RUNNING=1)
    desk.submit(2)
    desk.offer()
    desk.offer()
    assert desk.runs == ["1.0.1"]
    assert "MAX_JOBS_RUNNING of 1" in desk.show("PhaseReason", job="1.1")
    desk.end()
    assert desk.runs == ["1.0.1", "1.1.1"]


def test_starts_are_spaced_in_groups(tmp_path):
    desk = Desk(tmp_path, JOB_START_COUNT=2, JOB_START_DELAY=5)
    desk.submit(6)
    for _ in range(6):
        desk.offer()
    assert len(desk.runs) == 2
    assert desk.show("JobStatus", "Phase", job="1.4") == (2, "start delay")
    desk.act("remove", "1.5")
    assert desk.events("1.5") == [0, 9]
    desk.wait(5)
    assert len(desk.runs) == 4
    desk.wait(5)
    assert len(desk.runs) == 5


def test_match_expansion_is_for_one_attempt_and_a_failure_can_be_released(desk):
    desk.submit(Args='"$$(Site) $$([Cpus + 1]) $$(DOLLARDOLLAR)"')
    desk.offer()
    assert desk.show("HoldReason") == "Cannot expand $$(Site): it is undefined on slot1@ep"
    desk.act("release", "1")
    desk.offer(Site='"north"')
    assert desk.messages(claims.Run)[-1].job["Args"] == "north 2 $$"
    assert desk.show("MATCH_Site") == "north"
    assert desk.show("Args").startswith("$$(Site)")


def test_machine_attributes_are_remembered_by_age(desk):
    desk.submit(JobMachineAttrs='"Site"', JobMachineAttrsHistoryLength=2)
    for site in ("a", "b", "c"):
        claim = desk.offer(Site=f'"{site}"')
        desk.tell(claims.ClaimClosed(claim.id), desk.report(claims.Evicted("no")))
    assert desk.show("MachineAttrSite0", "MachineAttrSite1", "MachineAttrSite2") == ("c", "b", UNDEFINED)


def test_local_jobs_wait_for_their_start_expression(tmp_path):
    desk = Desk(tmp_path, START_LOCAL_UNIVERSE="TotalLocalJobsRunning < 1")
    desk.submit(2, JobUniverse=12)
    desk.attach(local=True)
    assert desk.runs == ["1.0.1"]
    assert "START_LOCAL_UNIVERSE" in desk.show("PhaseReason", job="1.1")
    assert not desk.messages(matching.Demand)
    desk.end()
    assert desk.runs == ["1.0.1", "1.1.1"]


def test_a_deferred_job_asks_for_a_slot_only_shortly_before_its_time(desk):
    desk.submit(DeferralTime=int(desk.now.wall) + 1000, DeferralPrepTime=100)
    desk.wait(899)
    assert desk.show("Phase") == "waiting for its time"
    desk.wait(2)
    assert desk.show("Phase") == "waiting for a match"


def test_the_start_of_local_jobs_sees_the_access_points_whole_ad(tmp_path):
    start = "TotalLocalJobsRunning < Top && TotalJobAds == 3"
    desk = Desk(tmp_path, START_LOCAL_UNIVERSE=start, SCHEDD_ATTRS="Top", Top="2")
    desk.submit(3, JobUniverse=12)
    desk.attach(local=True)
    assert desk.runs == ["1.0.1", "1.1.1"]
