import random
from signal import SIGKILL, SIGTERM

import pytest
from support.ep_rig import AP, LAUNCH, Rig, key, terms_of

from kuntur.ep.core import actions, events
from kuntur.keeper import messages as keeper
from kuntur.keeper.messages import Cause
from kuntur.model.states import Phase
from kuntur.protocol import claims
from kuntur.protocol.claims import Evicted, Exited, Failed
from kuntur.protocol.matching import Summons


def test_a_restart_reruns_nothing(rig):
    running, suspended, finished, sending = rig.run(), rig.run(), rig.run(), rig.run(transfers=True)
    rig.say(claims.Suspend(suspended))
    secrets = {claim.id: claim.secret for claim in rig.claims.values()}
    rig.exit(finished, 4, heard=False)
    rig.exit(sending, 5)
    rig.actions.clear()
    rig.restart()
    assert not rig.take(keeper.Spawn | keeper.Stop | keeper.Forget)
    assert {claim.id: claim.secret for claim in rig.claims.values()} == secrets
    assert [rig.reports[each].phase for each in (running, suspended)] == [Phase.EXECUTING, Phase.SUSPENDED]
    assert rig.outcome(finished) == Exited(4)
    assert rig.take(actions.SendOutput) == [actions.SendOutput(key(sending), Exited(5))]
    assert rig.slots("Cpus")["slot1"] == (0,)


def test_a_result_that_was_taken_before_a_restart_leaves_its_claim_to_the_next_job(rig):
    claim = rig.match()
    attempt = rig.run(claim, transfers=True)
    rig.exit(attempt)
    rig.send(events.OutputSent(key(attempt)))
    rig.restart()
    rig.say(claims.Release(attempt))
    assert rig.take(actions.Record)[0].ad["JobStatus"] == 4
    assert rig.outcome(rig.run(claim)) is None


def test_an_eviction_is_still_one_after_a_restart(rig):
    attempt = rig.run()
    rig.say(claims.Stop("held", attempt, SIGTERM, True))
    rig.restart()
    assert len(rig.take(keeper.Stop)) == 1
    rig.exit(attempt, 0, Cause.STOPPED, heard=False)
    rig.restart()
    assert rig.outcome(attempt) == Evicted("held")


def test_a_result_survives_when_its_slot_has_gone_to_another(rig):
    claim = rig.match(RequestCpus=4)
    old = rig.run(claim, transfers=True)
    rig.exit(old)
    rig.send(events.OutputSent(key(old)))
    rig.say(claims.ReleaseClaim(claim))
    new = rig.run(rig.match(RequestCpus=4))
    rig.restart()
    rig.send(events.OutputSent(key(old)))
    assert (rig.outcome(old), rig.outcome(new)) == (Exited(0), None)
    assert not rig.take(keeper.Stop)


def test_jobs_that_no_longer_fit_the_machine_are_evicted(rig):
    rig.run(rig.match(RequestCpus=2))
    rig.run(rig.match(RequestCpus=2))
    rig.terms = terms_of(rig.folder, "NUM_CPUS = 3\nDISK = 100")
    rig.restart()
    assert len(rig.take(keeper.Stop)) == len(rig.claims) == 1


def test_a_note_that_cannot_be_read_is_given_up(rig):
    rig.entries["odd"] = keeper.Entry("odd", b"\xc1", None, None, False, False)
    rig.restart()
    assert not rig.entries


def test_a_dead_keeper_evicts_what_ran_and_delays_what_did_not(rig):
    running, early = rig.run(), rig.order()
    rig.send(events.KeeperLost())
    rig.entries.clear()
    rig.prepare(early)
    assert not rig.entries
    rig.list_keeper()
    assert "keeper" in rig.outcome(running).reason
    assert list(rig.entries) == [key(early)]


class Storm:
    """Everything at random, in any order that the world allows."""

    def __init__(self, rig, seed):
        self.rig, self.random = rig, random.Random(seed)
        self.attempts, self.linked = [rig.order()], True

    def step(self):
        self.random.choice(
            [
                self.files,
                self.files,
                self.keeper,
                self.keeper,
                self.access_point,
                self.access_point,
                self.fault,
            ]
        )()

    def pick(self, *choices):
        return self.random.choice(choices)

    def files(self):
        for order in self.rig.take(actions.SandboxOrder):
            answer = {
                actions.Prepare: events.Prepared(order.key, LAUNCH, "/scratch", self.pick(True, False), b""),
                actions.SendCheckpoint: events.CheckpointSent(order.key, LAUNCH),
                actions.SendOutput: events.OutputSent(order.key),
                actions.SendEviction: events.OutputSent(order.key),
            }.get(type(order))
            if answer:
                self.rig.send(self.pick(*[answer] * 9, events.FilesFailed(order.key, Failed("broken", 12))))

    def keeper(self):
        attempt = self.pick(*self.attempts[-4:])
        entry = self.rig.entries.get(key(attempt))
        if entry and not entry.started:
            self.rig.start(attempt)
        elif entry and not entry.ended:
            cause = self.pick(*Cause) if entry.stopping else Cause.OWN
            self.rig.exit(attempt, self.pick(0, 85), cause)

    def access_point(self):
        rig, attempt = self.rig, self.pick(*self.attempts[-4:])
        if not self.linked:
            self.linked = True
            rig.send(events.Linked(AP))
        rig.renew()
        claim = self.pick(*rig.claims, rig.match(RequestCpus=self.pick(1, 2)) or "gone")
        if self.pick(True, False):
            wishes = self.pick({}, {"SuccessCheckpointExitCode": 85}, {"DeferralTime": rig.now.wall + 5})
            self.attempts.append(rig.order(claim, self.pick(None, 20), **wishes))
        else:
            stop = claims.Stop("stop", attempt, self.pick(SIGTERM, SIGKILL), self.pick(True, False))
            others = claims.Suspend(attempt), claims.Continue(attempt), claims.ReleaseClaim(claim)
            rig.say(self.pick(stop, claims.Release(attempt), *others))

    def fault(self):
        rig, fault = self.rig, self.random.randrange(8)
        if fault == 0:
            rig.actions.clear()
            rig.restart(self.linked)
        elif fault == 1:
            rig.send(events.KeeperLost())
            if self.pick(True, False):
                rig.entries.clear()
            rig.list_keeper()
        elif fault == 2 and self.linked:
            self.linked = False
            rig.send(events.Unlinked(AP))
        elif fault == 3:
            rig.send(events.Vacate(self.pick(True, False)))
        else:
            rig.wait(self.pick(0.1, 3, 15))


@pytest.mark.parametrize("seed", range(30))
def test_after_any_storm_the_machine_comes_back_whole(rig, seed):
    storm = Storm(rig, seed)
    for _ in range(400):
        storm.step()
    if not storm.linked:
        rig.send(events.Linked(AP))
    rig.say(*map(claims.Release, storm.attempts), *map(claims.ReleaseClaim, rig.claims))
    for attempt in storm.attempts:
        if entry := rig.entries.get(key(attempt)):
            assert entry.stopping
            rig.exit(attempt, None, Cause.KILLED)
    assert rig.slots("Cpus", "Memory", "State") == {"slot1": (4, 4096, "Unclaimed")}
    assert not rig.entries and not rig.sandboxes


def test_an_access_point_that_was_forgotten_in_a_restart_is_dialled_when_it_asks(tmp_path):
    assert actions.Dial("/far") in Rig(tmp_path).send(events.Matched([Summons("/far")]))
