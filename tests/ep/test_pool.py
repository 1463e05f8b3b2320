"""The execution point in a real pool."""

import os
import signal
from pathlib import Path

import pytest
from support import wait_until

GATED = """
    echo started >>{folder}/starts.$1
    until [ -e {folder}/go.$1 ]; do sleep 0.1; done
    echo $1 >result.$1
    touch {folder}/done.$1
"""


def submit_gated(pool, name, commands=""):
    pool.script(f"gated.{name}", GATED.format(folder=pool.folder))
    pool.submit(f"executable = gated.{name}\narguments = {name}\nlog = {name}.log\n{commands}\nqueue")
    wait_until(lambda: 1 in pool.events(f"{name}.log") and starts(pool, name))


def starts(pool, name):
    path = pool.folder / f"starts.{name}"
    return len(path.read_text().split()) if path.exists() else 0


def finish(pool, name):
    (pool.folder / f"go.{name}").touch()
    pool.finish(f"{name}.log")
    assert (pool.folder / f"result.{name}").read_text() == f"{name}\n"


def scratch_folders(pool):
    return list(Path(pool.output("condor_config_val", "EXECUTE")).glob("*/.job.ad"))


def test_a_wrapper_that_fails_sends_the_job_back_and_a_drain_outlasts_a_crash(make_pool):
    pool = make_pool("NUM_CPUS = 1")
    wrapper = pool.script(
        "wrapper",
        f"""
        [ -e {pool.folder}/mounted ] && exec "$@"
        touch {pool.folder}/mounted
        echo no CVMFS here >"$_CONDOR_WRAPPER_ERROR_FILE"
        exit 1
        """,
    )
    pool.reconfigure(f"USER_JOB_WRAPPER = {wrapper}")
    pool.submit("executable = /bin/false\nlog = log\nqueue")
    pool.finish("log")
    assert pool.events("log") == [0, 1, 4, 1, 5]
    assert "failed: no CVMFS here" in (pool.folder / "log").read_text()

    machine = pool.output("condor_status", "-af", "Machine").split()[0]
    pool.run("condor_drain", "-reason", "new kernel", machine)
    pool.kill("ep")
    assert "already draining: new kernel" in pool.run("condor_drain", machine, status=1).stderr
    pool.becomes("Drained new kernel", "condor_status", "-af", "State", "DrainReason")
    pool.run("condor_drain", "-cancel", machine)
    before = pool.pid("ep")
    pool.run("condor_drain", "-restart-on-completion", machine)
    wait_until(lambda: pool.pid("ep") != before)
    pool.becomes("Unclaimed", "condor_status", "-af", "State")


def test_killing_the_execution_point_reruns_nothing(make_pool):
    pool = make_pool("NUM_CPUS = 3")
    submit_gated(pool, "shared")
    submit_gated(pool, "carried", "should_transfer_files = YES")
    submit_gated(pool, "unseen", "should_transfer_files = YES")
    old = pool.pid("ep")
    os.kill(old, signal.SIGSTOP)
    (pool.folder / "go.unseen").touch()
    wait_until((pool.folder / "done.unseen").exists)
    pool.kill("ep")
    finish(pool, "unseen")
    pool.becomes("1", "condor_status", "-constraint", "PartitionableSlot", "-af", "Cpus")
    for name in ("shared", "carried"):
        finish(pool, name)
    assert [starts(pool, name) for name in ("shared", "carried", "unseen")] == [1, 1, 1]
    assert pool.events("carried.log") == [0, 1, 22, 23, 5]
    wait_until(lambda: not scratch_folders(pool))


@pytest.mark.parametrize("roles", [["keeper"], ["ep", "keeper"]])
def test_killing_the_keeper_evicts_and_reruns(pool, roles):
    submit_gated(pool, "job")
    for pid in [pool.pid(role) for role in roles]:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: starts(pool, "job") == 2)
    finish(pool, "job")
    assert [event for event in pool.events("job.log") if event not in (22, 23)] == [0, 1, 4, 1, 5]
    wait_until(lambda: not scratch_folders(pool))


def test_killing_the_local_execution_point_reruns_nothing(pool):
    submit_gated(pool, "job", "universe = scheduler")
    pool.kill("local")
    finish(pool, "job")
    assert starts(pool, "job") == 1


def test_a_graceful_stop_warns_the_job_and_tells_the_access_point(pool):
    pool.script(
        "work", "trap 'echo warned >>story; exit' TERM; echo started >>story; while sleep 0.1; do :; done"
    )
    pool.submit("executable = work\nshould_transfer_files = NO\nlog = log\nqueue")
    pool.becomes("started", "cat", "story")
    pool.run("condor_off", "-startd")
    pool.becomes("started\nwarned", "cat", "story")
    pool.becomes("1", "condor_q", "-af", "JobStatus")
    pool.becomes("", "condor_status", "-af", "Name")
    assert "was shut down" in pool.output("condor_q", "-af", "VacateReason")
    assert not scratch_folders(pool)


def test_a_job_that_outgrows_its_memory_is_retried_with_more(pool):
    pool.script(
        "work",
        """
        grep -q '^Memory = 512' $_CONDOR_MACHINE_AD && exit
        head -c 200M /dev/zero | tail -c 200M | sleep 600
        """,
    )
    pool.submit("executable = work\nrequest_memory = 64\nretry_request_memory = 512\nlog = log\nqueue")
    pool.finish("log")
    assert pool.events("log") == [0, 1, 4, 1, 5]
    assert "it asked for 64 MB" in (pool.folder / "log").read_text()


def test_a_script_saved_on_windows_is_held_with_the_likely_cause(pool):
    (pool.folder / "work").write_bytes(b"#!/bin/sh\r\n")
    (pool.folder / "work").chmod(0o755)
    pool.submit(f"executable = {pool.folder}/work\ntransfer_executable = false\nqueue")
    pool.becomes("6 2", "condor_q", "-af", "HoldReasonCode", "HoldReasonSubCode")
    assert "carriage return" in pool.output("condor_q", "-af", "HoldReason")


def test_a_jobs_limits_and_niceness(make_pool):
    pool = make_pool("JOB_RENICE_INCREMENT = Meek ? 3 : 0")
    pool.script("work", "ulimit -s; ulimit -c; nice")
    pool.submit("executable = work\nstack_size = 4194304\nMY.Meek = true\noutput = out\nlog = log\nqueue")
    pool.finish("log")
    assert (pool.folder / "out").read_text().split() == ["4096", "0", str(min(19, os.nice(0) + 3))]


def test_a_refused_reconfig_leaves_the_old_policy_in_force(pool):
    with open(pool.environ["CONDOR_CONFIG"], "a") as file:
        file.write("\nSTART = (false\n")
    refusal = pool.run("condor_reconfig", status=1)
    assert "START is not a ClassAd expression" in refusal.stderr
    pool.submit("executable = /bin/true\nlog = log\nqueue")
    pool.finish("log")


def test_every_machine_counts_its_gpus_even_if_it_has_none(make_pool):
    pool = make_pool("NUM_CPUS = 1")
    assert pool.output("condor_status", "-af", "GPUs == TotalSlotGPUs && TotalGPUs >= 0") == "true"


@pytest.mark.parametrize(("sshd", "advertised"), [("/bin/true", "true"), ("/absent", "false")])
def test_a_slot_says_whether_it_has_an_sshd(make_pool, sshd, advertised):
    make_pool(f"SSH_TO_JOB_SSHD = {sshd}").becomes(advertised, "condor_status", "-af", "HasSshd")
