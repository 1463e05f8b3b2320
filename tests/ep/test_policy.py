"""The owner's policy, preemption and draining, on the core."""

import pytest
from support.ep_rig import AP, JOB, Rig, key, terms_of, wire

from kuntur.config import ConfigError
from kuntur.ep.core import actions, events
from kuntur.keeper import messages as keeper
from kuntur.model.errors import Refused
from kuntur.model.states import Phase
from kuntur.protocol import claims
from kuntur.protocol.matching import Match, Recall, Slots, Withdrawal

STOPPED = keeper.Cause.STOPPED
RETIRING = "MAXJOBRETIREMENTTIME = 100\nMachineMaxVacateTime = 10\n"


def doing(rig, slot="slot1_1"):
    rig.wait(0.3)
    return " ".join(rig.slots("State", "Activity")[slot])


def stops(rig):
    return [(stop.signal, stop.grace_seconds) for stop in rig.take(keeper.Stop)]


def sense(rig, load=0.0, idle_s=10_000):
    rig.send(events.Sensed(load, 1, 600, idle_s, idle_s))


def preempt(rig, *victims, slot="slot1", number=900, **job):
    match = Match(number, f"{slot}@host", "ap", AP, "bo@lab", wire(JOB | job), preempts=list(victims))
    rig.take(Slots)
    rig.send(events.Matched([match]))
    return answers(rig)


def answers(rig):
    told = rig.take(Slots)
    return [kind for each in told for kind in ("deferred", "granted", "refused") for _ in getattr(each, kind)]


def claimed(rig, **job):
    claim = rig.match(**job)
    return claim, rig.run(claim, **job)


@pytest.mark.parametrize("setting", ["PREEMPT", "SLOT1_KILL", "WANT_HOLD_REASON", "RANK", "SUSPEND_VANILLA"])
def test_a_policy_that_does_not_parse_names_its_line(tmp_path, setting):
    with pytest.raises(ConfigError, match=rf"ep\.config, line 4: {setting} is not"):
        terms_of(tmp_path, f"{setting} = (1 +")


def test_an_idle_machine_with_a_policy_sleeps(tmp_path):
    rig = Rig(tmp_path, "PREEMPT = TotalJobRunTime > 1000")
    claim, attempt = claimed(rig)
    rig.exit(attempt)
    rig.say(claims.Release(attempt), claims.ReleaseClaim(claim))
    rig.wait(100)
    assert rig.core.due == float("inf")


def test_a_desktop_suspends_then_evicts_while_its_owner_stays(tmp_path):
    rig = Rig(tmp_path, "use POLICY : Desktop")
    sense(rig, idle_s=10)
    assert rig.match() is None and doing(rig, "slot1") == "Owner Idle"
    sense(rig)
    attempt = rig.run()
    rig.wait(6)
    assert rig.take(actions.Sense)
    sense(rig, idle_s=0)
    assert doing(rig) == "Claimed Suspended" and rig.reports[attempt].phase is Phase.SUSPENDED
    rig.wait(20)
    sense(rig, idle_s=301)
    assert doing(rig) == "Claimed Busy" and not rig.entries[key(attempt)].suspended
    sense(rig, idle_s=0)
    rig.wait(590)
    assert not stops(rig)
    rig.wait(20)
    assert stops(rig) == [(15, 600)] and doing(rig) == "Preempting Vacating"


def test_the_owners_load_falls_on_free_cores_first(tmp_path):
    rig = Rig(tmp_path, "use POLICY : Desktop\nNUM_CPUS = 2")
    sense(rig)
    rig.run()
    sense(rig, load=1)
    rig.wait(200)
    assert (doing(rig, "slot1"), doing(rig)) == ("Owner Idle", "Claimed Busy")
    sense(rig, load=2)
    rig.wait(110)
    assert doing(rig) == "Claimed Busy"
    rig.wait(20)
    assert doing(rig) == "Claimed Suspended"


def test_user_and_owner_must_both_let_a_job_continue_even_after_a_restart(tmp_path):
    policy = "WANT_SUSPEND = true\nSUSPEND = KeyboardIdle < 60\nCONTINUE = !SUSPEND"
    rig = Rig(tmp_path, policy)
    attempt = rig.run()
    entry = rig.entries[key(attempt)]
    sense(rig, idle_s=0)
    rig.restart()
    rig.say(claims.Continue(attempt))
    assert entry.suspended
    rig.say(claims.Suspend(attempt))
    sense(rig)
    assert entry.suspended
    rig.say(claims.Continue(attempt))
    assert not entry.suspended


def test_retirement_ends_with_the_vacate_time_and_leaves_out_suspension(tmp_path):
    rig = Rig(tmp_path, RETIRING + "PREEMPT = true")
    claim, attempt = claimed(rig)
    rig.wait(20)
    assert doing(rig) == "Claimed Retiring" and claim not in rig.claims
    rig.say(claims.Suspend(attempt))
    rig.wait(500)
    rig.say(claims.Continue(attempt))
    rig.restart()
    rig.wait(68)
    assert not stops(rig)
    rig.wait(3)
    assert stops(rig) == [(15, 10)]
    rig.exit(attempt, cause=STOPPED)
    assert "PREEMPT" in rig.outcome(attempt).reason


@pytest.mark.parametrize(
    ("config", "job", "at_s", "stop"),
    [
        ("", {"MaxJobRetirementTime": 40}, 30, (15, 10)),
        ("", {"MaxJobRetirementTime": 5000}, 90, (15, 10)),
        ("", {"JobMaxVacateTime": 60, "KillSig": "SIGUSR1"}, 40, (10, pytest.approx(60, abs=1))),
        ("WANT_VACATE = false", {}, 100, (9, 0)),
        ("WANT_VACATE_VANILLA = false", {"JobUniverse": 10}, 90, (15, 10)),
        ("MAXJOBRETIREMENTTIME = 10 * TARGET.RequestCpus + 50", {}, 50, (15, 10)),
    ],
)
def test_when_and_how_a_retiring_job_is_stopped(tmp_path, config, job, at_s, stop):
    rig = Rig(tmp_path, RETIRING + config)
    rig.run(**job)
    rig.send(events.Vacate())
    rig.wait(at_s - 1)
    assert not stops(rig)
    rig.wait(2.5)
    assert stops(rig) == [stop]


def test_kill_cuts_the_vacate_time_short(tmp_path):
    rig = Rig(tmp_path, "PREEMPT = true\nKILL = $(ActivityTimer) > 20")
    rig.run()
    rig.wait(22)
    assert stops(rig) == [(15, 600)]
    rig.wait(10)
    assert stops(rig) == [(9, 0)] and doing(rig) == "Preempting Killing"


def test_the_activity_timer_starts_afresh_for_each_job_of_a_claim(tmp_path):
    rig = Rig(tmp_path, "PREEMPT = $(ActivityTimer) > 60")
    claim = rig.match()
    for _ in range(3):
        attempt = rig.run(claim)
        rig.wait(50)
        rig.exit(attempt)
        rig.say(claims.Release(attempt))
    assert not stops(rig)


@pytest.mark.parametrize(
    ("template", "offend", "subcode"),
    [
        ("Hold_If_Memory_Exceeded", lambda rig, job: rig.measure(job, peak_resident_kib=200 << 10), 102),
        ("Hold_If_Disk_Exceeded", lambda rig, job: rig.send(events.DiskMeasured(key(job), 5000)), 104),
        ("Hold_If_Cpus_Exceeded", lambda rig, job: rig.measure(job, user_seconds=90), 101),
        ("Hold_If_Runtime_Exceeds(60)", lambda rig, job: rig.wait(31), 103),
    ],
)
def test_the_templates_that_hold_do_so_despite_retirement(tmp_path, template, offend, subcode):
    rig = Rig(tmp_path, f"MAXJOBRETIREMENTTIME = 9000\nuse POLICY : {template}")
    attempt = rig.run(JobCurrentStartDate=int(rig.now.wall), MemoryUsage=99_000)  # of an earlier attempt
    rig.wait(30)
    assert not stops(rig)
    offend(rig, attempt)
    rig.wait(6)
    rig.exit(attempt, cause=STOPPED)
    assert (rig.outcome(attempt).hold_code, rig.outcome(attempt).hold_subcode) == (21, subcode)


def test_want_hold_does_not_hold_a_job_that_leaves_for_another_reason(tmp_path):
    rig = Rig(tmp_path, "WANT_HOLD = true")
    attempt = rig.run()
    rig.send(events.Vacate())
    rig.exit(attempt, cause=STOPPED)
    assert isinstance(rig.outcome(attempt), claims.Evicted)


def test_slots_see_each_other(tmp_path):
    rig = Rig(tmp_path, 'NUM_SLOTS = 2\nSTARTD_SLOT_ATTRS = State\nSLOT2_PREEMPT = slot1_State == "Claimed"')
    rig.run(rig.match("slot2"))
    rig.wait(30)
    assert not stops(rig)
    rig.match("slot1")
    assert stops(rig)


# Recalls and preemption


@pytest.mark.parametrize(
    ("config", "overrides", "closes"),
    [("", False, True), ("CLAIM_WORKLIFE = 99", False, False), ("CLAIM_WORKLIFE = 99", True, True)],
)
def test_a_recalled_claim_closes_when_its_job_ends(tmp_path, config, overrides, closes):
    rig = Rig(tmp_path, config)
    claim, attempt = claimed(rig)
    rig.send(events.Matched([Recall([claim, "unknown"], overrides)]))
    assert claim in rig.claims and not stops(rig)
    rig.exit(attempt)
    assert (claim not in rig.claims) == closes


def test_a_large_match_keeps_what_is_free_and_what_each_victim_gives_up(tmp_path):
    rig = Rig(tmp_path, "RANK = TARGET.RequestCpus")
    (first, one), (second, two), _ = (claimed(rig) for _ in range(3))
    assert preempt(rig, first, RequestCpus=3) == ["refused"]
    assert preempt(rig, first, second, RequestCpus=3) == ["deferred"]
    assert rig.slots("PreemptingUser", "PreemptingRank")["slot1_1"] == ("bo@lab", 3)
    assert preempt(rig, second, number=901, RequestCpus=1) == ["refused"]
    rig.exit(one, cause=STOPPED)
    assert rig.slots("Cpus")["slot1"] == (0,) and rig.match() is None
    rig.take(Slots)
    rig.exit(two, cause=STOPPED)
    assert answers(rig) == ["granted"]
    assert sorted(rig.slots("Cpus", "CurrentRank", "JobRankPreemptions").values()) == [
        (0, 0, 2),
        (1, 1, 2),
        (3, 3, 2),
    ]
    assert "RANK prefers" in rig.outcome(one).reason


def test_a_job_that_the_machine_wants_less_preempts_nobody(tmp_path):
    rig = Rig(tmp_path, "NUM_SLOTS = 1\nRANK = TARGET.Dear ?: 0")
    claim, _ = claimed(rig, Dear=True)
    assert preempt(rig, claim) == ["refused"] and not stops(rig)


def test_an_idle_claim_makes_way_at_once(tmp_path):
    rig = Rig(tmp_path, "NUM_SLOTS = 1")
    assert preempt(rig, rig.match()) == ["granted"]
    assert rig.slots("RemoteUser") == {"slot1": ("bo@lab",)}


@pytest.mark.parametrize("event", [events.Matched([Withdrawal(900)]), events.ManagerLost()])
def test_a_job_comes_out_of_retirement_when_the_match_goes_away(tmp_path, event):
    rig = Rig(tmp_path, RETIRING + "NUM_SLOTS = 1")
    claim, _ = claimed(rig)
    assert preempt(rig, claim) == ["deferred"] and doing(rig, "slot1") == "Claimed Retiring"
    rig.send(event)
    rig.send(events.ManagerLinked())
    rig.wait(200)
    assert doing(rig, "slot1") == "Claimed Busy" and not stops(rig)


# Draining


def test_a_graceful_drain_gives_every_job_the_longest_retirement(tmp_path):
    rig = Rig(tmp_path, RETIRING)
    attempts = [rig.run(MaxJobRetirementTime=0), rig.run()]
    idle = rig.match()
    rig.send(events.Drain(then="resume", check="ExpectedMachineGracefulDrainingBadput == 200"))
    assert idle not in rig.claims and rig.match() is None and doing(rig, "slot1") == "Drained Retiring"
    rig.wait(88)
    assert not stops(rig)
    rig.wait(3)
    assert stops(rig) == [(15, 10)] * 2
    for attempt in attempts:
        rig.exit(attempt, cause=STOPPED)
    assert rig.take(actions.DrainEnded) == [actions.DrainEnded("resume")] and rig.match()


@pytest.mark.parametrize(("how", "stop"), [("quick", (15, 10)), ("fast", (9, 0))])
def test_the_other_drains_do_not_wait(tmp_path, how, stop):
    rig = Rig(tmp_path, RETIRING)
    attempt = rig.run()
    rig.send(events.Drain(how, reason="new kernel"))
    assert stops(rig) == [stop]
    rig.exit(attempt, cause=STOPPED)
    assert doing(rig, "slot1") == "Drained Idle" and "new kernel" in rig.outcome(attempt).reason


def test_jobs_that_fill_the_gaps_of_a_drain_leave_with_the_last_of_the_others(tmp_path):
    rig = Rig(tmp_path, RETIRING)
    old = rig.run()
    rig.send(events.Drain(start="TARGET.Filler"))
    assert rig.match() is None
    _, filler = claimed(rig, Filler=True)
    rig.wait(50)
    assert not stops(rig)
    rig.exit(old)
    assert [stop.key for stop in rig.take(keeper.Stop)] == [key(filler)]
    assert rig.match(Filler=True) is None


def test_a_cancelled_drain_evicts_nobody(tmp_path):
    rig = Rig(tmp_path, RETIRING)
    rig.run()
    rig.send(events.Drain(id="7"))
    for wrong in (events.Drain(), events.CancelDrain("8")):
        with pytest.raises(Refused):
            rig.send(wrong)
    rig.send(events.CancelDrain("7"))
    rig.wait(200)
    assert doing(rig) == "Claimed Busy" and rig.match()


@pytest.mark.parametrize(
    "drain", [events.Drain(check="Cpus > 9"), events.Drain(check="("), events.Drain("fast", start="true")]
)
def test_a_refused_drain_changes_nothing(tmp_path, drain):
    rig = Rig(tmp_path)
    with pytest.raises(Refused):
        rig.send(drain)
    assert rig.match()
