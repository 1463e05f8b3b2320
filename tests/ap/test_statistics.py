"""The Scheduler ad's counts, and the events that go with errors and edits."""

from support.desk import Desk

from kuntur.model.holds import HoldCode
from kuntur.protocol import claims, matching


def advertised(desk, *names):
    ad = desk.messages(matching.Advertise)[-1].ads[0]
    return [ad[name] for name in names]


def test_it_counts_jobs_and_forgets_recent_ones(tmp_path):
    desk = Desk(tmp_path)
    desk.submit(3)
    desk.wait(5)
    desk.offer()
    for outcome in (
        claims.Exited(1),
        claims.Evicted("gone"),
        claims.Failed("no", HoldCode.TransferInputError),
    ):
        desk.wait(20)
        desk.end(outcome)
    desk.wait(1)
    counts = (
        "Submitted",
        "Started",
        "Exited",
        "Completed",
        "Killed",
        "ShouldRequeue",
        "ShouldHold",
        "Running",
    )
    assert advertised(desk, *(f"Jobs{name}" for name in counts)) == [3, 4, 3, 1, 1, 1, 1, 1]
    times = ("JobsAccumRunningTime", "JobsAccumBadputTime", "JobsAccumTimeToStart")
    assert advertised(desk, *times) == [60, 40, 5 + 25 + 0 + 65]
    desk.wait(600)
    desk.submit()
    desk.wait(700)
    assert advertised(desk, "JobsSubmitted", "RecentJobsSubmitted", "RecentJobsCompleted") == [4, 1, 0]
    desk.wait(600)
    assert advertised(desk, "RecentJobsSubmitted") == [0] and desk.core.queue.statistics.outdated_at is None


def test_only_a_pool_that_it_flocks_to_is_told_that_it_does(tmp_path):
    desk = Desk(tmp_path)
    desk.core.demand.set_link(2000, "theirs", is_flock=True)
    desk.settle()
    assert [each.ads[0].get("IsFlocking") for each in desk.messages(matching.Advertise)[-2:]] == [None, True]


def test_a_machines_error_and_a_new_priority_are_in_the_event_log(tmp_path):
    desk = Desk(tmp_path)
    desk.submit(JobPrio=0)
    desk.edit("1.0", JobPrio=3)
    desk.edit("1.0", JobPrio=3, Color='"red"')
    desk.offer()
    desk.end(claims.Failed("out is missing", HoldCode.TransferOutputError, 2))
    assert desk.events() == [0, 33, 1, 21, 12]
    assert "Changing job attribute JobPrio from 0 to 3\n" in desk.log
    assert "Error from starter on slot1@ep:\n\tout is missing\n\tCode 12 Subcode 2\n" in desk.log
