"""Processes that die, stand still, or are told the wrong time."""

import json
import os
import signal
import sys
import time

import pytest
from support import run, wait_until
from support.components import REPOSITORY
from support.faulty import FaultyPool

from kuntur.keeper.processes import is_running

COMMITS = ("the epoch", "the list of files", "the winner", "the completion")
STEPS = [
    *(f"{when} committing {what}" for what in COMMITS for when in ("before", "after")),
    "before reporting the outcome",
    "between renaming the outputs",
    "before forgetting the event",
    "before releasing the sandbox",
]
DAY_S = 24 * 3600


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with FaultyPool(tmp_path_factory.mktemp("crashes")) as pool:
        yield pool


def test_random_kills_under_load_lose_nothing(tmp_path):
    command = [REPOSITORY / "benchmarks/survival.py", "--jobs", 300, "--kills", 10, "--folder", tmp_path]
    figures = json.loads(run(sys.executable, *command, timeout=280).stdout)
    assert figures["jobs"] == 300
    assert figures["kills"] == dict.fromkeys(["ap", "cm", "ep", "keeper", "master"], 2)


@pytest.mark.parametrize("step", STEPS)
def test_a_crash_at_any_step_of_finishing_leaves_one_run_and_one_event(pool, step):
    name = step.replace(" ", "-")
    folder = pool.folder / name
    folder.mkdir()
    pool.script(f"{name}/job", f"echo $$ >>{folder}/starts; echo $$ | tee out.first >out.second")
    crash = pool.inject("crash", step)
    cluster = pool.submit(f"""
        executable = {name}/job
        initialdir = {name}
        should_transfer_files = YES
        transfer_output_files = out.first, out.second
        log = log
        queue
    """)
    wait_until(lambda: not crash.exists())
    pool.becomes("4 0", "condor_history", cluster, "-af", "JobStatus", "ExitCode")
    # Events are written in order, so when this one is there no earlier one is still to come.
    pool.submit(f"executable = /bin/true\nhold = true\nlog = {name}/log\nqueue")
    wait_until(lambda: pool.events(f"{name}/log").count(0) >= 2)
    assert [pool.events(f"{name}/log").count(number) for number in (0, 1, 5)] == [2, 1, 1]
    assert sorted(os.listdir(folder)) == ["job", "log", "out.first", "out.second", "starts"]
    assert len({(folder / each).read_text() for each in ("starts", "out.first", "out.second")}) == 1
    wait_until(lambda: not list(pool.setting("EXECUTE").rglob("out.first")))


def test_a_pool_that_is_frozen_for_longer_than_a_lease_loses_nothing(pool):
    pool.start_gated("frozen", "+JobLeaseDuration = 1")
    pids = pool.pids()
    wakers = [pids.pop("ap")], [*pids.values(), *wait_until(lambda: pool.starts_of("frozen"))]
    for pid in (*wakers[0], *wakers[1]):
        os.kill(pid, signal.SIGSTOP)
    try:
        time.sleep(3.5)  # the lease and its margin
        os.kill(wakers[0][0], signal.SIGCONT)
        assert pool.output("condor_q", "-af", "JobStatus", "-constraint", "JobLeaseDuration == 1") == "2"
    finally:
        for pid in (*wakers[0], *wakers[1]):
            os.kill(pid, signal.SIGCONT)
    pool.ends_once("frozen")
    assert pool.events("frozen.log") == [0, 1, 5]


@pytest.mark.parametrize("jump_s", [400 * DAY_S, -400 * DAY_S])
def test_a_jump_of_the_clock_disturbs_no_job(pool, jump_s):
    name = f"jump{jump_s}"
    cluster = pool.start_gated(name, "job_lease_duration = 20")
    clock = pool.inject("clock", jump_s)
    try:
        pool.start_gated(f"{name}-after")
        pool.kill("ap")
        for each in (name, f"{name}-after"):
            pool.ends_once(each)
    finally:
        clock.unlink()
    durations = ("RemoteWallClockTime", "CommittedTime", "CumulativeSlotTime")
    assert min(map(float, pool.output("condor_history", cluster, "-af", *durations).split())) >= 0


def test_when_every_process_is_gone_the_next_command_brings_all_back(tmp_path):
    with FaultyPool(tmp_path) as pool:
        pool.start_gated("vanilla")
        pool.start_gated("local", "universe = local")
        pool.submit("executable = /bin/true\nhold = true\nqueue 3")
        jobs = wait_until(lambda: pool.starts_of("vanilla") + pool.starts_of("local"))
        everything = [*pool.pids().values(), *jobs]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in filter(is_running, everything):
                os.kill(pid, number)
        wait_until(lambda: not any(map(is_running, everything)))

        assert pool.output("condor_q", "3", "-af", "JobStatus").split() == ["5"] * 3
        for name in ("vanilla", "local"):
            pool.ends_once(name, starts=2)
            assert pool.events(f"{name}.log").count(4) == 1
        assert pool.submit("executable = /bin/true\nqueue") == 4


def test_text_that_is_not_utf_8_crashes_no_role(pool):
    pool.run("kuntur", "pool", "start")
    odd, before = os.fsdecode(b"\xff"), pool.pids()
    policy = f'periodic_hold = NumJobStarts > 0\nperiodic_hold_reason = "why{odd}"'
    held = pool.start_gated("odd", policy)
    pool.becomes("Held", "condor_q", held, "-af", 'ifThenElse(JobStatus == 5, "Held", Phase)')
    waiting = pool.submit(
        f'executable = /bin/true\nrequirements = Name == "{odd}"\naccounting_group = a\nqueue'
    )
    wait_until(lambda: "Requirements" in pool.output("condor_q", waiting, "-af", "PhaseReason"))
    charged = pool.submit(f'executable = /bin/true\n+AccountingGroup = "{odd}"\nqueue')
    lacking = pool.submit(
        f"executable = /bin/true\nshould_transfer_files = YES\ntransfer_output_files = {odd}\nqueue"
    )
    pool.becomes("12", "condor_q", lacking, "-af", "HoldReasonCode")
    pool.becomes("4", "condor_history", charged, "-af", "JobStatus")
    pool.run("condor_rm", "-all")
    assert pool.pids() == before
