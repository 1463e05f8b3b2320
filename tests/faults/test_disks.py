"""Disks that fill up or hang, and folders that vanish."""

import shutil

import pytest
from support import wait_until
from support.faulty import FaultyPool

HELD = "executable = /bin/true\nhold = true\nqueue"
MEGABYTE = bytes(1 << 20)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disks")
    config = f"""
        SPOOL = {folder}/spool
        EXECUTE = {folder}/execute
        LOG = {folder}/logs
        RESERVED_DISK = 0
        JOB_DEFAULT_REQUESTDISK = 1
    """
    with FaultyPool(folder, config, disks=["spool", "execute", "logs", "user"]) as pool:
        pool.inject("hung", 5)
        yield pool


def refusal(pool, *command, input=""):
    done = pool.run(*command, input=input, status=None)
    assert done.returncode
    return done.stderr


def test_with_no_room_for_the_queue_requests_are_told_so_and_nothing_is_lost(pool):
    running = pool.start_gated("full")
    idle = pool.submit(HELD)
    with pool.full("spool"):
        # Larger than what the file has spare, so it fails even if no earlier write has found the disk full.
        said = refusal(pool, "condor_qedit", idle, "Large", f'"{"x" * 100_000}"')
        assert "cannot write its queue" in said and "disk is full" in said
        assert "disk is full" in refusal(pool, "condor_submit", input=HELD)
        pool.let_end("full")
        assert pool.output("condor_q", idle, "-af", "JobStatus") == "5"
        assert 5 not in pool.events("full.log")
        pool.kill("ap")
        assert pool.output("condor_q", idle, "-af", "JobStatus", "Large") == "5 undefined"
    pool.ends_once("full")
    assert pool.output("condor_history", running, "-af", "ExitCode") == "0"
    assert pool.submit(HELD) == idle + 1


def test_a_queue_whose_disk_hangs_says_so_and_carries_on_afterwards(pool):
    pool.start_gated("hung")
    held = pool.submit(HELD)
    with pool.hung("spool"):
        assert "takes effect if" in refusal(pool, "condor_qedit", held, "Edited", "true")
        assert "has not answered" in refusal(pool, "condor_submit", input=HELD)
        pool.let_end("hung")
        assert pool.output("condor_q", held, "-af", "JobStatus") == "5"
    pool.ends_once("hung")
    wait_until(lambda: pool.output("condor_q", held, "-af", "Edited") == "true")


def test_input_that_does_not_fit_in_the_spool_is_refused_and_leaves_nothing(pool):
    (pool.folder / "large").write_bytes(MEGABYTE * 12)
    description = "executable = /bin/true\ntransfer_input_files = large\nqueue"
    assert "No space left" in refusal(pool, "condor_submit", "-spool", input=description)
    wait_until(lambda: not list((pool.folder / "spool/jobs").rglob("large")))
    pool.start_gated("after-spool")
    pool.ends_once("after-spool")


def test_a_job_whose_sandbox_has_no_room_says_why_and_runs_when_there_is(pool):
    (pool.folder / "input").write_bytes(MEGABYTE)
    with pool.full("execute"):
        cluster = pool.submit("""
            executable = /bin/true
            transfer_input_files = input
            should_transfer_files = YES
            request_disk = 1
            log = sandbox.log
            queue
        """)
        wait_until(lambda: "No space left" in (pool.folder / "sandbox.log").read_text())
    pool.run("condor_release", cluster, status=None)
    pool.finish("sandbox.log")
    assert pool.events("sandbox.log").count(5) == 1


def test_output_that_does_not_fit_holds_the_job_and_spares_the_older_file(pool):
    (pool.folder / "user/out").write_text("older")
    with pool.full("user"):
        cluster = pool.submit("""
            executable = /usr/bin/seq
            arguments = 100000
            should_transfer_files = YES
            output = user/out
            log = output.log
            queue
        """)
        pool.becomes("12 28", "condor_q", cluster, "-af", "HoldReasonCode", "HoldReasonSubCode")
    assert (pool.folder / "user/out").read_text() == "older"
    assert not list((pool.folder / "user").glob(".*"))
    pool.run("condor_release", cluster)
    pool.finish("output.log")
    assert len((pool.folder / "user/out").read_text().split()) == 100_000


def test_a_full_event_log_gets_each_event_once_when_there_is_room(pool):
    (pool.folder / "user/full.log").write_text("")
    held = pool.submit("executable = /bin/true\nhold = true\nlog = user/full.log\nqueue 20")
    with pool.full("user"):
        pool.run("condor_release", held)
        pool.becomes("", "condor_q", held, "-af", "ProcId")
        assert pool.events("user/full.log").count(5) < 20
        pool.kill("ap")
    pool.finish("user/full.log")
    assert [pool.events("user/full.log").count(number) for number in (0, 13, 1, 5)] == [20] * 4
    assert (pool.folder / "user/full.log").read_text().count("\n...\n") == len(
        pool.output("grep", "^[0-9][0-9][0-9] (", "user/full.log").splitlines()
    )


def test_roles_with_no_room_for_their_own_logs_still_restart_and_run_jobs(pool):
    pool.start_gated("unlogged")
    with pool.full("logs"):
        for role in ("ap", "ep", "cm"):
            pool.kill(role)
        pool.ends_once("unlogged")


def test_a_hung_folder_holds_up_only_the_jobs_that_use_it(pool):
    stuck = pool.submit("""
        executable = /bin/echo
        should_transfer_files = YES
        output = user/hung.$(Process)
        log = user/hung.$(Process).log
        hold = true
        queue 2
    """)
    logged = pool.submit("executable = /bin/true\nlog = user/only.$(Process).log\nhold = true\nqueue 6")
    with pool.hung("user"):
        pool.run("condor_qedit", stuck, logged, "PeriodicRelease", "true")
        pool.becomes("", "condor_q", logged, "-af", "ProcId")
        pool.run("condor_submit", input="executable = /bin/true\nlog = other.log\nqueue 4", timeout=15)
        pool.finish("other.log")
        assert len(pool.output("condor_q", stuck, "-af", "ProcId").split()) == 2
    for log in ("hung.0", "hung.1", "only.5"):
        pool.finish(f"user/{log}.log")
        assert pool.events(f"user/{log}.log") == [0, 13, 1, 5]


def test_a_log_folder_that_vanishes_or_never_existed_is_made(personal):
    personal.script("gate", f"until [ -e {personal.folder}/go ]; do sleep 0.05; done")
    personal.submit("executable = gate\nlog = deep/er/log\nqueue")
    wait_until(lambda: personal.events("deep/er/log") == [0, 1])
    shutil.rmtree(personal.folder / "deep")
    (personal.folder / "go").touch()
    wait_until(
        lambda: (personal.folder / "deep/er/log").exists() and personal.events("deep/er/log") == [5], 20
    )

    personal.submit(
        "executable = /bin/true\nnoop_job = true\nlog = late/$(Process)/log\nmax_idle = 50\nqueue 210"
    )
    wait_until(lambda: (personal.folder / "late/209/log").exists() and 5 in personal.events("late/209/log"))
