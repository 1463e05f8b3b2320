import pytest
from msgspec.structs import replace

from kuntur.classad import UNDEFINED
from kuntur.model.states import Phase
from kuntur.model.transfers import Direction, Move, TransferStep
from kuntur.protocol import claims

MOVES = [Move("/work/.out.tmp", "/work/out\udcff")]


def running(desk, **attributes):
    desk.submit(**attributes)
    claim = desk.offer()
    desk.start()
    return claim


def test_a_restart_within_the_lease_reruns_nothing(desk):
    claim = running(desk, JobLeaseDuration=100)
    desk.wait(90)
    desk.restart()
    desk.wait(100)
    desk.attach([claim], [desk.report()])
    desk.end()
    assert desk.runs == ["1.0.1"]
    assert desk.events() == [0, 1, 5]


def test_silence_past_the_lease_starts_another_epoch_and_the_old_result_is_refused(desk):
    running(desk, JobLeaseDuration=100)
    late = desk.report(claims.Exited(7))
    desk.unlink()
    desk.wait(101)
    assert desk.show("JobStatus", "Phase") == (2, "disconnected")
    desk.wait(5)
    assert desk.show("JobStatus") == 1
    desk.offer()
    desk.tell(late)
    assert desk.messages(claims.Release)[-1].attempt == late.attempt
    assert desk.show("JobStatus", "NumShadowStarts") == (2, 2)
    desk.end()
    assert desk.events() == [0, 1, 22, 24, 4, 1, 5]
    assert "return value 7" not in desk.log


def test_renewals_keep_a_lease_alive(desk):
    running(desk, JobLeaseDuration=10)
    for stamp in range(5):
        desk.wait(9)
        desk.tell(claims.Renew(stamp))
    assert desk.show("JobStatus") == 2
    assert desk.messages(claims.Renewed)[-1].stamp == 4


def test_an_attempt_that_the_machine_does_not_list_is_run_again_at_once(desk):
    desk.submit()
    desk.offer()
    desk.restart()
    desk.attach()
    desk.offer()
    desk.end()
    assert desk.runs == ["1.0.1", "1.0.2"]
    assert desk.events() == [0, 1, 5]


def test_a_stop_is_repeated_to_a_machine_that_was_away(desk):
    claim = running(desk)
    desk.unlink()
    desk.act("remove", "1.0")
    assert not desk.messages(claims.Stop)
    desk.attach([claim], [desk.report()])
    assert len(desk.messages(claims.Stop)) == 1
    desk.end(claims.Evicted("stopped"))
    assert desk.events() == [0, 1, 22, 23, 4, 9]


def test_outputs_are_put_in_place_before_completion_even_across_a_crash(desk):
    running(desk)
    desk.core.attempts.stage(desk.job(), MOVES)
    desk.end()
    assert desk.show("Phase") == "delivering output"
    assert not desk.messages(claims.Release)
    desk.restart()
    assert [moves for _, moves in desk.deliveries] == [MOVES, MOVES]
    desk.core.outcomes.delivered(desk.job().attempt_id, None)
    desk.settle()
    assert desk.events() == [0, 1, 5]
    assert not desk.discards


def test_outputs_of_an_attempt_that_lost_are_discarded(desk):
    running(desk)
    desk.core.attempts.stage(desk.job(), MOVES)
    desk.act("hold", "1.0")
    desk.end()
    assert (desk.deliveries, desk.discards) == ([], MOVES)
    assert desk.events() == [0, 1, 4, 12]


def test_a_job_that_keeps_failing_to_start_backs_off_and_logs_each_failure(desk):
    desk.submit()
    rests = []
    for _ in range(6):
        desk.offer()
        attempt = desk.messages(claims.Run)[-1].attempt
        desk.tell(claims.Report(attempt, Phase.STARTING, outcome=claims.Failed("the scratch disk is full")))
        rests.append(desk.job().wait.until - desk.now.steady if desk.job().wait else 0)
        reason = desk.show("PhaseReason")
        desk.wait(rests[-1])
    assert rests == [0, 0, 1, 2, 4, 8]
    assert "the scratch disk is full" in reason
    assert desk.events() == [0] + [4] * 6


def test_a_job_that_outgrows_its_memory_asks_for_each_larger_amount_and_is_then_held(desk):
    desk.submit(RequestMemory=100, RetryRequestMemory="{200, 400}")
    for expected in (200, 400, 400):
        claim = desk.offer()
        desk.tell(claims.ClaimClosed(claim.id), desk.report(claims.Failed("too much", 34, 102)))
        assert desk.show("RequestMemory") == expected
    assert desk.show("JobStatus", "HoldReasonCode") == (5, 34)


def test_goodput_counts_up_to_the_last_checkpoint(desk):
    claim = running(desk)
    desk.wait(60)
    desk.core.attempts.checkpoint(desk.job(), 0)
    desk.wait(40)
    desk.tell(claims.ClaimClosed(claim.id), desk.report(claims.Evicted("the owner is back")))
    assert desk.show("CommittedTime", "RemoteWallClockTime", "VacateReason") == (
        60,
        100.0,
        "the owner is back",
    )


def test_a_release_before_the_job_has_stopped_keeps_events_in_order(desk):
    running(desk)
    desk.act("hold", "1")
    desk.act("release", "1")
    assert desk.runs == ["1.0.1"]
    desk.end(claims.Evicted("stopped"))
    desk.end()
    assert desk.events() == [0, 1, 4, 12, 13, 1, 5]


@pytest.mark.parametrize("resident_kb", [0, 5000])
def test_even_a_brief_job_has_one_image_size_event(desk, resident_kb):
    desk.submit(ImageSize=40)
    desk.offer()
    for outcome, cpu_s in (None, 0.0), (claims.Exited(0), 0.01):
        report = desk.report(outcome)
        report.usage = claims.Usage(user_cpu_s=cpu_s, resident_kb=resident_kb)
        desk.tell(report)
    assert desk.events() == [0, 1, 6, 5]
    assert f"Image size of job updated: {resident_kb or 40}\n" in desk.log


def test_the_ad_shows_what_an_attempt_uses(desk):
    running(desk)
    desk.wait(100)
    desk.tell(replace(desk.report(), usage=claims.Usage(140.0, 10.0, 2000, 3000, 40)))
    assert desk.show("CpusUsage", "LastMatchTime") == (1.5, desk.now.wall - 100)
    assert desk.show("ResidentSetSize_RAW", "ImageSize_RAW", "DiskUsage_RAW") == (2000, 3000, 40)


def test_the_ad_shows_disconnections(desk):
    claim = running(desk)
    desk.unlink()
    assert desk.show("JobDisconnectedDate") == desk.now.wall
    desk.attach([claim], [desk.report()])
    assert desk.show("JobDisconnectedDate", "NumJobReconnects") == (UNDEFINED, 1)


def test_a_transfers_dates_are_those_of_the_present_attempt(desk):
    desk.submit()
    desk.offer()
    began = desk.now.wall
    for step in TransferStep:
        desk.core.attempts.note_transfer(desk.job(), Direction.INPUT, step, 0)
        desk.wait(1)
    dates = "TransferInQueued", "TransferInStarted", "TransferInFinished", "JobCurrentFinishTransferInputDate"
    assert desk.show(*dates) == (began, began + 1, began + 2, began + 2)
    desk.tell(replace(desk.report(claims.Evicted("stopped")), started_at=None))
    desk.offer()
    assert set(desk.show(*dates)) == {UNDEFINED}
    assert desk.show("NumInputTransferStarts", "NumVacatesPreExecution") == (1, 1)
