import errno
from signal import SIGKILL, SIGTERM, SIGUSR1

import pytest
from support.ep_rig import AP, LAUNCH, Rig, key

from kuntur.ep.core import actions, events
from kuntur.keeper import messages as keeper
from kuntur.keeper.messages import Cause, Step
from kuntur.model.errors import Refused
from kuntur.model.states import Phase
from kuntur.protocol import claims
from kuntur.protocol.claims import Declined, Evicted, Exited, Failed


def environment(spawn):
    return dict(entry.decode().split("=", 1) for entry in spawn.env)


def test_a_trivial_job_is_reported_twice_and_leaves_only_a_record(rig):
    attempt = rig.run(Sample="m31")
    rig.exit(attempt, 3)
    rig.wait(100)
    assert [report.outcome for report in rig.take(claims.Report)] == [None, Exited(3)]
    assert rig.entries and rig.sandboxes
    rig.say(claims.Release(attempt))
    assert not rig.entries and not rig.sandboxes
    (record,) = rig.take(actions.Record)
    assert (record.ad["Sample"], record.ad["ExitCode"]) == ("m31", 3)


def test_a_repeated_run_starts_nothing(rig):
    claim = rig.match()
    attempt = rig.run(claim)
    assert not [each for each in rig.say(claims.Run(attempt, claim, {})) if isinstance(each, actions.Prepare)]
    assert rig.outcome(attempt) is None


def test_whose_variables_win(tmp_path):
    rig = Rig(tmp_path, "STARTER_JOB_ENVIRONMENT = \"SITE='a b' COLOUR=grey\"")
    own = "COLOUR=red OMP_NUM_THREADS=7 TMPDIR=/stale BATCH_SYSTEM=other"
    rig.run(rig.match(RequestCpus=3), Environment=own, Arguments="one 'two words' ''")
    (spawn,) = rig.take(keeper.Spawn)
    assert spawn.argv == [b"/bin/work", b"one", b"two words", b""]
    expected = {"SITE": "a b", "COLOUR": "red", "OMP_NUM_THREADS": "7", "MKL_NUM_THREADS": "3"}
    expected |= {"TMPDIR": "/scratch", "BATCH_SYSTEM": "HTCondor", "_CONDOR_SLOT": "slot1_1"}
    assert expected.items() <= environment(spawn).items()
    assert environment(spawn)["HOME"]


def test_a_job_with_its_own_environment_does_not_get_its_clusters(rig):
    first = rig.run(Environment="A=1")
    second = first._replace(proc=1)
    rig.say(claims.Run(second, rig.match(), {"Environment": "A=2"}))
    rig.prepare(second)
    assert [environment(spawn)["A"] for spawn in rig.take(keeper.Spawn)] == ["1", "2"]


def test_local_jobs_need_no_slot_and_scheduler_jobs_append(tmp_path):
    rig = Rig(tmp_path, "START = false", local=True)
    attempts = [rig.run(JobUniverse=universe) for universe in (12, 7)]
    local, scheduler = rig.take(keeper.Spawn)
    assert (local.append_stdout, scheduler.append_stdout) == (False, True)
    assert environment(scheduler)["CONDOR_ID"] == str(attempts[1].job)
    assert rig.take(claims.Attach)[0].local


def test_what_is_declined(rig):
    busy = rig.match()
    rig.run(busy)
    small = rig.match()
    attempts = [
        rig.order(busy),
        rig.order("gone"),
        rig.order(claims.LOCAL_CLAIM),
        rig.order(small, RequestCpus=2),
    ]
    assert all(isinstance(rig.outcome(attempt), Declined) for attempt in attempts)
    assert list(rig.claims) == [busy]
    rig.say(*map(claims.Release, attempts))
    assert len(rig.sandboxes) == 1 and not rig.take(actions.Record)


@pytest.mark.parametrize("change", ["job", "time", "policy"])
def test_start_is_asked_again_when_what_it_read_has_changed(tmp_path, change):
    rig = Rig(tmp_path, f"START = Short && {'time() < 1800001050' if change == 'time' else 'true'}")
    claim = rig.match(Short=True)
    first = rig.run(claim, Short="=Minutes < 10", Minutes=5)
    rig.exit(first)
    rig.wait(100)
    if change == "policy":
        rig.reconfigure("START = false")
    second = first._replace(proc=1)
    rig.say(claims.Release(first), claims.Run(second, claim, {"Minutes": 50} if change == "job" else {}))
    assert isinstance(rig.outcome(second), Declined)


def test_an_expired_claim_runs_its_first_job_and_closes_before_the_outcome(tmp_path):
    rig = Rig(tmp_path, "CLAIM_WORKLIFE = 0")
    rig.exit(rig.run())
    closed, report = rig.take(claims.ClaimClosed | claims.Report)[-2:]
    assert isinstance(closed, claims.ClaimClosed) and report.outcome == Exited(0)
    assert rig.slots("Cpus") == {"slot1": (4,)}


@pytest.mark.parametrize(
    ("step", "number", "hold_code"),
    [
        (Step.EXEC, errno.ENOEXEC, 6),
        (Step.STDOUT, errno.EACCES, 7),
        (Step.STDIN, errno.ENOENT, 8),
        (Step.CWD, errno.ENOENT, 14),
        (Step.FORK, errno.EAGAIN, None),
        (Step.EXEC, errno.ENOMEM, None),
    ],
)
def test_a_program_that_cannot_start(rig, step, number, hold_code):
    attempt = rig.order()
    rig.prepare(attempt)
    rig.send(events.KeeperSaid([keeper.SpawnFailed(key(attempt), step, number, b"/caf\xe9")]))
    failed = rig.outcome(attempt)
    assert (failed.hold_code, failed.hold_subcode) == (hold_code, number)
    assert failed.reason.startswith("Error from slot1_1@host: ") and "/caf" in failed.reason


def test_arguments_that_make_no_sense_hold_the_job(rig):
    attempt = rig.order(Arguments="'open")
    rig.prepare(attempt)
    assert rig.outcome(attempt).hold_code == 6


def test_deferral(rig):
    now = int(rig.now.wall)
    later, missed, forgiven = (
        rig.order(DeferralTime=now + 100),
        rig.order(DeferralTime=now - 10, DeferralWindow=9),
        rig.order(DeferralTime=now - 10, DeferralWindow=10),
    )
    for attempt in (later, missed, forgiven):
        rig.prepare(attempt)
    rig.wait(99.9)
    assert list(rig.entries) == [key(forgiven)]
    assert (rig.reports[later].phase, rig.outcome(missed).hold_code) == (Phase.DEFERRED, 20)
    rig.wait(0.2)
    assert key(later) in rig.entries


@pytest.mark.parametrize(
    ("job", "signal", "grace_s"),
    [
        ({}, SIGTERM, 600),
        ({"JobMaxVacateTime": 2}, SIGUSR1, 2),
        ({"JobMaxVacateTime": 9999}, SIGTERM, 600),
        ({}, SIGKILL, 0),
    ],
)
def test_a_stop_signals_once_and_keeps_the_claim(rig, job, signal, grace_s):
    attempt = rig.run(**job)
    rig.say(*[claims.Stop("held", attempt, signal, True)] * 2)
    assert rig.take(keeper.Stop) == [keeper.Stop(key(attempt), signal, grace_s)]
    rig.exit(attempt, 0, Cause.STOPPED)
    assert rig.outcome(attempt) == Evicted("held") and rig.claims


@pytest.mark.parametrize(("cause", "kept"), [(Cause.STOPPED, True), (Cause.KILLED, False)])
def test_files_are_kept_only_from_a_job_that_left_in_time(rig, cause, kept):
    attempt = rig.run(transfers=True, KillSig="SIGUSR1")
    rig.send(events.Vacate())
    assert rig.take(keeper.Stop)[0].signal == SIGUSR1
    assert rig.slots("State", "Activity")["slot1_1"] == ("Preempting", "Vacating")
    rig.exit(attempt, 1, cause)
    assert rig.take(actions.SendEviction) == [actions.SendEviction(key(attempt), kept)]
    rig.send(events.OutputSent(key(attempt)))
    assert isinstance(rig.outcome(attempt), Evicted) and not rig.claims


def test_a_job_that_finishes_as_it_is_vacated_has_finished(rig):
    attempt = rig.run()
    rig.send(events.Vacate())
    rig.exit(attempt)
    assert rig.outcome(attempt) == Exited(0)


def test_one_slot_is_vacated(rig):
    rig.run()
    second = rig.run()
    rig.send(events.Vacate(True, "slot1_2"))
    assert rig.take(keeper.Stop) == [keeper.Stop(key(second), SIGKILL, 0)]
    with pytest.raises(Refused, match="no slot slot9"):
        rig.send(events.Vacate(slot="slot9"))


def test_a_stop_interrupts_a_transfer(rig):
    attempt = rig.order()
    rig.say(claims.Stop("removed", attempt, SIGTERM, False))
    assert rig.take(actions.Interrupt) and rig.outcome(attempt) == Evicted("removed")
    rig.prepare(attempt)
    assert not rig.entries


def test_slow_output_is_reported_and_its_failure_carries_the_exit(rig):
    attempt = rig.run(transfers=True)
    rig.exit(attempt, 2)
    rig.wait(1)
    assert rig.reports[attempt].phase is Phase.SENDING_OUTPUT and rig.reports[attempt].ended_at
    rig.send(events.FilesFailed(key(attempt), Failed("no such file", 12, 2)))
    assert rig.outcome(attempt) == Failed("no such file", 12, 2, Exited(2))


def test_a_released_job_holds_its_slot_until_it_is_dead(rig):
    attempt = rig.run()
    rig.say(claims.Release(attempt))
    assert rig.take(keeper.Stop)[0].grace_seconds == 0 and len(rig.slots()) == 2
    rig.exit(attempt, None, Cause.KILLED)
    assert rig.slots("Cpus") == {"slot1": (4,)} and not rig.sandboxes


def test_a_job_suspended_early_starts_when_continued(rig):
    attempt = rig.order()
    rig.say(claims.Suspend(attempt))
    rig.prepare(attempt)
    assert not rig.entries and rig.reports[attempt].phase is Phase.SUSPENDED
    rig.say(claims.Continue(attempt))
    rig.start(attempt)
    assert rig.reports[attempt].phase is Phase.EXECUTING
    rig.say(claims.Suspend(attempt))
    assert rig.entries[key(attempt)].suspended


def test_a_checkpoint_restarts_in_place_and_usage_adds_up(rig):
    attempt = rig.run(transfers=True, SuccessCheckpointExitCode=85)
    started_at = rig.reports[attempt].started_at
    rig.wait(5)
    rig.exit(attempt, 85, cpu_s=2)
    assert rig.reports[attempt].phase is Phase.CHECKPOINTING and rig.take(actions.SendCheckpoint)
    rig.send(events.CheckpointSent(key(attempt), LAUNCH))
    assert [spawn.append_stdout for spawn in rig.take(keeper.Spawn)] == [False, True]
    rig.start(attempt)
    rig.restart()
    rig.exit(attempt, 0, cpu_s=3)
    rig.send(events.OutputSent(key(attempt)))
    report = rig.reports[attempt]
    assert (report.outcome, report.usage.user_cpu_s, report.started_at) == (Exited(0), 5, started_at)


def test_a_checkpoint_made_on_the_way_out_is_kept(rig):
    attempt = rig.run(SuccessCheckpointExitCode=85)
    rig.send(events.Vacate())
    rig.exit(attempt, 85, Cause.STOPPED)
    assert rig.take(actions.SendCheckpoint)
    rig.send(events.CheckpointSent(key(attempt), LAUNCH))
    assert isinstance(rig.outcome(attempt), Evicted) and len(rig.take(keeper.Spawn)) == 1


def test_usage_is_reported_when_it_is_news(rig):
    attempt = rig.run()
    rig.take(claims.Report)
    told = []
    for wait_s, cpu_s, resident in [(3, 1, 1000), (5, 2, 1001), (5, 3, 2000), (60, 4, 2000), (70, 4, 2000)]:
        rig.wait(wait_s)
        assert rig.take(keeper.Measure)
        rig.measure(attempt, user_seconds=cpu_s, peak_resident_kib=resident)
        told.append(len(rig.take(claims.Report)))
    assert told == [1, 0, 1, 1, 0]


def test_only_a_job_that_asked_for_retries_is_stopped_for_its_size(rig):
    plain, memory, disk = rig.run(), rig.run(RetryRequestMemory="={512}"), rig.run(RetryRequestDisk="={9999}")
    for attempt in (plain, memory, disk):
        rig.measure(attempt, peak_resident_kib=200 << 10)
        rig.send(events.DiskMeasured(key(attempt), 2000))
    assert [stop.key for stop in rig.take(keeper.Stop)] == [key(memory), key(disk)]
    for attempt, subcode in [(memory, 102), (disk, 104)]:
        rig.exit(attempt, None, Cause.KILLED)
        assert (rig.outcome(attempt).hold_code, rig.outcome(attempt).hold_subcode) == (34, subcode)
    assert "asked for 100 MB, was given 128 MB and used 200 MB" in rig.outcome(memory).reason


def test_a_lease_is_renewed_before_the_start_and_runs_out_in_silence(rig):
    attempt = rig.order(lease_s=30)
    rig.prepare(attempt)
    assert not rig.entries
    rig.renew()
    assert rig.take(keeper.Renew | keeper.Spawn)[1].lease_seconds == 30
    rig.start(attempt)
    for _ in range(10):
        rig.wait(11)
        rig.renew()
    assert not rig.take(keeper.Stop)
    rig.send(events.Unlinked(AP))
    rig.wait(31)
    assert rig.take(keeper.Stop)
    rig.exit(attempt, None, Cause.LEASE_EXPIRED)
    rig.send(events.Linked(AP))
    assert "lease ran out" in rig.outcome(attempt).reason and not rig.claims


def test_retirement_waits_for_the_last_result_to_be_taken(rig):
    attempt = rig.run()
    rig.send(events.Retire())
    assert rig.slots("State", "Activity") == {
        "slot1": ("Drained", "Idle"),
        "slot1_1": ("Claimed", "Retiring"),
    }
    assert rig.match() is None
    rig.exit(attempt)
    rig.wait(1000)
    assert not rig.take(actions.Finish | keeper.Stop)
    rig.say(claims.Release(attempt))
    assert rig.take(actions.Finish)


def test_a_shutdown_waits_for_jobs_but_not_for_an_access_point_that_is_away(rig):
    attempt = rig.run()
    rig.send(events.Unlinked(AP))
    rig.send(events.Shutdown(False))
    rig.send(events.Shutdown(True))
    assert [stop.signal for stop in rig.take(keeper.Stop)] == [SIGTERM, SIGKILL]
    assert not rig.take(actions.Finish)
    rig.exit(attempt, None, Cause.KILLED)
    assert rig.take(actions.Finish)


def test_a_local_machine_closes_its_claim_before_it_reports_what_its_shutdown_killed(tmp_path):
    rig = Rig(tmp_path, local=True)
    rig.run(JobUniverse=12)
    rig.send(events.Shutdown(fast=True))
    assert rig.take(claims.ClaimClosed) == [claims.ClaimClosed(claims.LOCAL_CLAIM)]
    rig.send(events.Unlinked(AP))
    rig.send(events.Linked(AP))
    assert not rig.take(claims.Attach)[-1].local
