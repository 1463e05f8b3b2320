import os
import sys

import pytest
from support import run
from support.commands import call

from kuntur.sim.__main__ import main
from kuntur.sim.story import told
from kuntur.sim.trial import Trial, failure_of

SEEDS, SEEDS_PER_TEST = 300, 50


@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_PER_TEST))
def test_every_promise_is_kept(first):
    for seed in range(first, first + SEEDS_PER_TEST):
        failure = failure_of(Trial(seed))
        assert failure is None, f"For its story: python -m kuntur.sim --seed {seed}"


def test_a_seed_tells_the_same_story_in_any_interpreter_whatever_ran_before():
    script = """
import sys
from kuntur.sim.story import told
from kuntur.sim.trial import Trial
stories = {}
for seed in sorted(range(12), reverse=sys.argv[1] == "2"):
    trial = Trial(seed, keeps_story=True)
    trial.run()
    stories[seed] = "\\n".join(map(told, trial.world.story))
print(*(stories[seed] for seed in range(12)))
"""
    one, other = (
        run(sys.executable, "-c", script, number, env=os.environ | {"PYTHONHASHSEED": number}).stdout
        for number in "12"
    )
    assert one.splitlines() == other.splitlines()
    assert " kill " in one and " completed in epoch " in one


def test_a_submission_is_whole_again_for_the_next_trial(monkeypatch):
    monkeypatch.setattr("kuntur.sim.users._KINDS", [("noop_job = $(Process) == 0", "0")])
    trials = [Trial(0, keeps_story=True) for _ in range(2)]
    for trial in trials:
        trial.run()
    first, second = (list(map(told, trial.world.story)) for trial in trials)
    assert first == second


def test_keeping_the_story_does_not_change_it():
    silent, telling = Trial(3), Trial(3, keeps_story=True)
    silent.run()
    telling.run()
    assert silent.world.random.getstate() == telling.world.random.getstate()


def test_the_command_replays_one_seed_or_counts_many():
    story = call(main, "--seed", 1).splitlines()
    assert any("submits cluster 1" in line for line in story)
    assert story[-1].startswith("Seed 1 passed")
    assert call(main, "--seeds", "5:8").startswith("3 of 3 seeds passed")
    assert "invalid seed_range" in run(sys.executable, "-m", "kuntur.sim", "--seeds", "8:5", status=2).stderr
