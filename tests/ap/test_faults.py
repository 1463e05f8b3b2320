"""Orders of events that the simulator found to matter."""

from kuntur.model.states import Action, ActionResult, Phase
from kuntur.model.transfers import Move
from kuntur.protocol import claims, matching

MOVE = Move("/.staged", "/out")


def run_one(desk, **attributes):
    desk.submit(**attributes)
    claim = desk.offer()
    desk.start()
    return claim


def test_a_machine_that_has_attempts_and_no_link_is_summoned_until_it_comes(desk):
    run_one(desk)
    desk.unlink()
    desk.wait(6)
    assert desk.messages(matching.Missing) == [matching.Missing(["ep"])] * 2
    desk.attach()
    desk.wait(60)
    assert len(desk.messages(matching.Missing)) == 2


def test_the_local_machine_is_asked_for_after_a_reboot(desk):
    desk.attach(local=True)
    desk.submit(JobUniverse=7)
    desk.start()
    desk.core.attempts.unlink(desk.link)
    assert desk.core.take_batch().wants_local_machine


def test_a_claim_is_given_back_when_its_lease_runs_out_on_a_link_that_is_only_slow(desk):
    claim = run_one(desk, JobLeaseDuration=20)
    desk.wait(30)
    assert desk.messages(claims.ReleaseClaim) == [claims.ReleaseClaim(claim.id)]


def test_nothing_makes_a_job_run_again_once_its_outputs_are_being_put_in_place(desk):
    run_one(desk, PeriodicHold="JobStatus == 2 && time() - EnteredCurrentStatus > 5")
    desk.core.attempts.stage(desk.job(), [MOVE])
    desk.end()
    desk.wait(10)
    assert desk.act("hold", "1.0").results == {"1.0": ActionResult.BAD_STATUS}
    desk.core.outcomes.delivered(desk.job().attempt_id, None)
    desk.settle()
    assert desk.events() == [0, 1, 5]


def test_an_attach_that_was_held_up_on_an_older_link_is_ignored(desk):
    claim = run_one(desk)
    desk.unlink()
    slow, desk.link = 100, 101
    desk.tell(claims.Attach("elsewhere", {}, [claim], [desk.report()]))
    desk.core.attempts.receive(slow, "ep", claims.Attach("elsewhere", {}, [], []))
    desk.end()
    assert desk.runs == ["1.0.1"] and desk.job() is None


def test_a_start_delay_may_be_longer_than_the_lease(desk):
    desk.submit(2, JobLeaseDuration=20, NextJobStartDelay=60)
    desk.offer()
    desk.end()
    desk.wait(61)
    assert desk.runs == ["1.0.1", "1.1.1"]
    assert desk.events("1.1") == [0]


def test_a_job_that_was_logged_as_disconnected_is_logged_as_evicted_if_it_never_arrived(desk):
    desk.submit()
    desk.offer()
    desk.unlink()
    desk.attach()
    assert desk.events() == [0, 22, 4]


def test_a_siblings_silence_counts_from_when_its_link_dropped(desk):
    desk.attach(local=True)
    desk.submit(JobUniverse=12, JobLeaseDuration=20)
    desk.start()
    desk.wait(60)
    desk.unlink()
    desk.wait(19)
    assert desk.events() == [0, 1, 22]
    desk.wait(4)
    assert desk.events() == [0, 1, 22, 24, 4]


def test_a_forced_removal_discards_nothing_from_under_a_delivery(desk):
    run_one(desk)
    desk.core.attempts.stage(desk.job(), [MOVE])
    desk.end()
    attempt = desk.job().attempt_id
    desk.act("remove", "1.0")
    desk.act(Action.FORCE_REMOVE, "1.0")
    assert desk.job() is None and desk.discards == []
    desk.core.outcomes.delivered(attempt, None)
    desk.settle()
    assert desk.discards == [MOVE] and desk.events() == [0, 1, 4, 9]


def test_a_local_machine_that_is_shutting_down_gets_no_more_jobs(desk):
    desk.attach(local=True)
    desk.submit(JobUniverse=12)
    desk.start()
    desk.tell(claims.ClaimClosed(claims.LOCAL_CLAIM))
    desk.end(claims.Evicted("it was shut down"))
    desk.wait(5)
    assert desk.runs == ["1.0.1"]
    desk.attach(local=True)
    desk.wait(1)
    assert desk.runs == ["1.0.1", "1.0.2"]


def test_a_claim_that_was_won_by_rank_goes_to_a_job_of_that_rank(desk):
    desk.core.demand.receive(matching.Significant(["project"]))
    desk.submit()
    desk.submit(Project='"comets"')
    desk.offer(Rank='TARGET.Project =?= "comets"', CurrentRank=1.0)
    assert desk.runs == ["2.0.1"]


def test_a_job_continues_that_was_suspended_and_continued_while_its_machine_went_unheard(desk):
    claim = run_one(desk)
    desk.act("suspend", "1.0")
    desk.unlink()
    desk.act("continue", "1.0")
    desk.attach([claim], [desk.report(phase=Phase.SUSPENDED)])
    assert desk.messages(claims.Continue) == [claims.Continue(desk.job().attempt_id)]
