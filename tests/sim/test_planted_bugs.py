"""Each bug is patched in, and the simulator must catch it for the right reason."""

import re

import pytest

from kuntur.ap.core import attempts
from kuntur.ap.core.grid import Grid
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.router import Router
from kuntur.ap.store import Store
from kuntur.ep.core.custody import Custody
from kuntur.ep.core.slots import SlotTable
from kuntur.protocol.claims import Exited
from kuntur.sim import event_logs
from kuntur.sim.__main__ import replay
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.trial import ELSEWHERE_EVERY, Trial, failure_of

SEEDS_MAX = 300


def tell_before_committing(patch):
    async def hasty(self, batch):
        self._tell(batch)
        self.logs.append(await self._commit(batch))
        self.files.carry_out(batch)

    patch.setattr(AccessPoint, "_commit_and_tell", hasty)


def ignore_the_epoch(patch):
    def find_attempt(self, attempt):
        job = self.find(attempt.job)
        return job if job and job.attempt else None

    patch.setattr(Queue, "find_attempt", find_attempt)


def start_an_epoch_before_the_lease_is_over(patch):
    patch.setattr(attempts, "LEASE_MARGIN", -0.5)
    patch.setattr(attempts, "LEASE_MARGIN_MIN_S", -10)


def rewrite_events_without_looking(patch):
    patch.setattr(event_logs, "missing", lambda content, start, texts: texts)


def cut_slots_without_counting_memory(patch):
    real = SlotTable.take

    def take(self, root, stock, number=0):
        return real(self, root, stock._replace(amounts=stock.amounts | {"Memory": 0}), number)

    patch.setattr(SlotTable, "take", take)
    patch.setattr("kuntur.ep.core.claims.Claims.objection", lambda *_: None)
    patch.setattr("kuntur.ap.core.dispatch.Dispatch._fits", lambda *_: True)


def forget_running_jobs_in_a_restart(patch):
    real = Custody._recover
    patch.setattr(Custody, "_recover", lambda self, entries: real(self, []))


def complete_before_outputs_are_in_place(patch):
    patch.setattr(Outcomes, "accept", Outcomes.conclude)


def lose_the_jobs_of_a_commit(patch):
    real = Store.commit

    def commit(self, writes, *rest):
        writes.jobs = [row for row in writes.jobs if row.epoch]
        return real(self, writes, *rest)

    patch.setattr(Store, "commit", commit)


def submit_again_what_was_not_recorded(patch):
    real = Grid._judge

    def judge(self, site, task, seen):
        real(self, site, task, seen if task.job.lookup("gridjobid") else None)

    patch.setattr(Grid, "_judge", judge)


def leave_ended_tasks_in_the_batch_system(patch):
    real = Grid._orders
    patch.setattr(Grid, "_orders", lambda self, site: real(self, site)._replace(forget=[]))


def ignore_the_exit_code_of_a_routed_copy(patch):
    patch.setattr(Router, "_exit_of", lambda self, copy: Exited(7))


BUGS = {
    tell_before_committing: "sent out before it was committed",
    ignore_the_epoch: "a result was accepted that",
    start_an_epoch_before_the_lease_is_over: "running at once|nothing was wrong with",
    rewrite_events_without_looking: "each committed event exactly once",
    cut_slots_without_counting_memory: "overcommitted",
    forget_running_jobs_in_a_restart: "nothing was wrong with",
    complete_before_outputs_are_in_place: "accepted without output",
    lose_the_jobs_of_a_commit: "came back as",
}
BUGS_ELSEWHERE = {
    submit_again_what_was_not_recorded: "was submitted twice",
    leave_ended_tasks_in_the_batch_system: "the batch system is left with",
    ignore_the_exit_code_of_a_routed_copy: "a result was accepted that",
}
BUGS |= BUGS_ELSEWHERE


def first_seed_that_fails_with(complaint, step):
    for seed in range(0, SEEDS_MAX * step, step):
        if re.search(complaint, str(failure_of(Trial(seed)))):
            return seed
    return None


@pytest.mark.parametrize("plant", BUGS, ids=lambda plant: plant.__name__)
def test_a_planted_bug_is_caught_and_its_seed_replays(plant, monkeypatch, capsys):
    plant(monkeypatch)
    seed = first_seed_that_fails_with(BUGS[plant], ELSEWHERE_EVERY if plant in BUGS_ELSEWHERE else 1)
    assert seed is not None
    assert replay(seed) == 1
    assert re.search(f"AssertionError: .*({BUGS[plant]})", capsys.readouterr().out)
