"""What becomes of a parallel job as its nodes come and go, on the access point's core."""

import pytest
from support.desk import Desk

from kuntur.ap.core.gangs import LINGER_S
from kuntur.ap.core.gathering import GATHER_S
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.states import Phase
from kuntur.protocol import claims
from kuntur.protocol.claims import Evicted, Exited, Failed

STARTED = [0, 14, 14, 14, 1]


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    desk.store.db.close()


def submit(desk, *lines):
    desk.submit_file(
        "universe = parallel", *lines, "machine_count = 2", "queue", "machine_count = 1", "queue"
    )


def offer(desk, *parts):
    return [desk.offer(ParallelCluster=1, ParallelProc=part, ParallelPlacement=7) for part in parts]


def start(desk, *lines):
    submit(desk, *lines)
    offer(desk, 0, 0, 1)
    for node in range(3):
        desk.start(node)


def stopped(desk):
    return [desk.runs.index(str(stop.attempt)) for stop in desk.messages(claims.Stop)]


def test_no_node_starts_until_all_can_and_claims_are_not_kept_for_long(desk):
    submit(desk)
    desk.submit()
    kept = offer(desk, 0, 0)
    assert desk.runs == []
    desk.wait(GATHER_S + 1)
    assert [each.claim for each in desk.messages(claims.ReleaseClaim)] == [each.id for each in kept]
    offer(desk, 1, 0, 0)
    assert [(run.job["Node"], run.job["ProcId"]) for run in desk.messages(claims.Run)] == [
        (0, 0),
        (1, 0),
        (2, 1),
    ]


def test_an_edit_of_the_first_jobs_request_leaves_the_others_as_they_were_matched(desk):
    submit(desk, "request_memory = 100")
    desk.edit("1.0", RequestMemory=500)
    offer(desk, 0, 0, 1)
    assert [run.job["RequestMemory"] for run in desk.messages(claims.Run)] == [500, 500, 100]


def test_node_0_ends_it_and_the_others_have_a_moment_to_follow(desk):
    start(desk)
    desk.end(Exited(5), run=0)
    desk.end(Exited(6), run=1)
    assert (stopped(desk), desk.act("hold", "1.0").results["1.0"]) == ([], "bad_status")
    desk.restart()
    desk.attach(reports=[desk.report(run=2)])
    desk.wait(LINGER_S)
    assert stopped(desk) == [2]
    desk.end(Evicted("told to"), run=2)
    assert desk.events() == [*STARTED, 15, 15, 5]
    assert "Job terminated.\n\t(1) Normal termination (return value 5)" in desk.log
    assert not desk.core.queue.clusters and not desk.store.db.execute("SELECT * FROM jobs").fetchall()


def test_it_can_wait_for_all_and_still_has_node_0s_code(desk):
    start(desk, '+ParallelShutdownPolicy = "WAIT_FOR_ALL"', "leave_in_queue = true")
    desk.end(Exited(5), run=0)
    desk.end(Exited(6), run=2)
    desk.wait(100)
    assert (stopped(desk), desk.show("JobStatus")) == ([], 2)
    desk.end(Exited(7), run=1)
    assert (desk.show("JobStatus", "ExitCode"), desk.show("JobStatus", job="1.1")) == ((4, 5), 4)


def test_the_loss_of_one_node_reruns_all_whatever_node_0_then_says(desk):
    start(desk)
    desk.end(Evicted("the owner is back"), run=1)
    assert stopped(desk) == [0, 2]
    desk.end(Exited(1), run=0)
    desk.end(Evicted("told to"), run=2)
    assert desk.show("JobStatus", "VacateReason") == (1, "Node 1: the owner is back")
    assert desk.events().count(4) == 1
    offer(desk, 0, 0, 1)
    assert len(set(desk.runs)) == 6


def test_a_failure_of_node_0_does_not_count_while_another_is_being_evicted(desk):
    start(desk)
    desk.tell(desk.report(phase=Phase.STOPPING, run=2))
    desk.end(Exited(1), run=0)
    for node in (1, 2):
        desk.end(Evicted("gone"), run=node)
    assert desk.show("JobStatus", "NumJobCompletions") == (1, 0)


def test_a_silent_machine_costs_the_whole_job_its_lease(desk):
    start(desk, "job_lease_duration = 60")
    desk.unlink()
    assert desk.show("Phase", job="1.1") == "disconnected"
    desk.wait(70)
    assert (desk.events(), desk.show("JobStatus")) == ([*STARTED, 22, 4], 1)


def test_a_node_that_fails_holds_the_job_and_is_named(desk):
    start(desk)
    desk.end(Failed("no such file", HoldCode.TransferOutputError, 2), run=2)
    for node in (0, 1):
        desk.end(Evicted("told to"), run=node)
    for job in ("1.0", "1.1"):
        assert desk.show("JobStatus", "HoldReasonCode", "HoldReason", job=job) == (
            5,
            12,
            "Node 2: no such file",
        )


@pytest.mark.parametrize(("action", "last"), [("hold", [4, 12]), ("remove", [4, 9]), ("vacate", [4])])
def test_what_is_done_to_any_of_its_jobs_is_done_to_all_nodes(desk, action, last):
    start(desk)
    assert desk.act(action, "1.1").results == {"1.1": "success"}
    assert stopped(desk) == [0, 1, 2]
    for node in range(3):
        desk.end(Evicted("told to"), run=node)
    assert (desk.events(), desk.events("1.1")) == ([*STARTED, *last], [])


def test_it_is_suspended_as_one(desk):
    start(desk)
    desk.act("suspend", "1")
    assert len(desk.messages(claims.Suspend)) == 3
    desk.tell(*(desk.report(phase=Phase.SUSPENDED, run=node) for node in range(3)))
    assert (desk.show("JobStatus", job="1.1"), desk.events()) == (7, [*STARTED, 10])


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["machine_count = 1025"], "may have 1,024 nodes"),
        (["+MaxHosts = 0"], "must be at least 1"),
        (["max_idle = 1"], "made all at once"),
        (["checkpoint_exit_code = 85"], "cannot have checkpoint_exit_code"),
        (["hold = true", "+HoldReasonCode = 16", "output = out.$(Node)"], "A spooled parallel job"),
        (["queue", "+JobUniverse = 5"], "cannot share a cluster"),
    ],
)
def test_what_could_not_run_is_refused(desk, lines, reason):
    with pytest.raises(Refused, match=reason):
        desk.submit_file("universe = parallel", "machine_count = 2", *lines, "queue")
    assert not desk.core.queue.clusters
