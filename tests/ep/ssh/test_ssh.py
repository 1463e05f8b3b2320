"""condor_ssh_to_job and condor_submit -i, with real OpenSSH."""

import os
import random
import signal
import subprocess
from pathlib import Path

import pytest
from support import Pool, require, wait_until
from support.jobs import Job

WORK = "echo half >progress; until [ -e stop ]; do sleep 0.05; done"
SETTINGS = """
    NUM_CPUS = 8
    ENABLE_SSH_TO_JOB = TARGET.Closed =!= "here"
    SCHEDD_ENABLE_SSH_TO_JOB = Closed =!= "there"
"""


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    require("sshd")
    with Pool(tmp_path_factory.mktemp("pool"), SETTINGS) as pool:
        yield pool


def running(pool, *lines):
    job = Job(pool, WORK, "should_transfer_files = yes", *lines)
    wait_until(lambda: 1 in job.events)
    return job


SETTINGS = """
    NUM_CPUS = 8
    ENABLE_SSH_TO_JOB = TARGET.Closed =!= "here"
    SCHEDD_ENABLE_SSH_TO_JOB = Closed =!= "there"
"""


@pytest.fixture(scope="module")
def job(pool):
    return running(pool, "environment = \"ODD='a `id` b'\"")


def begin(pool, *command):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(map(str, command), cwd=pool.folder, env=pool.environ, text=True, **streams)


def test_a_command_has_the_jobs_environment_its_own_streams_and_leaves_no_key(pool, job, tmp_path):
    (temporary := tmp_path / "odd %h name").mkdir()
    asked = 'echo "$ODD"; cat; tr "\\0" " " </proc/$_CONDOR_JOB_PIDS/cmdline >&2; yes | head -n 1; exit 7'
    done = pool.run(
        "condor_ssh_to_job", job.id, asked, input="in\n", status=7, env={"TMPDIR": str(temporary)}
    )
    assert done.stdout == "a `id` b\nin\ny\n"
    assert done.stderr.endswith(f"{job.name}.sh ")
    assert not list(temporary.iterdir())
    assert pool.output("condor_ssh_to_job", job.id, "ls -d .condor_ssh*") == ".condor_ssh_to_job_1"


def test_a_shell_has_a_terminal_and_is_the_first_that_exists(pool, job):
    words = ["-shells", "/nowhere,/bin/sh", "-ssh", "ssh -tt", job.id]
    said = pool.output("condor_ssh_to_job", *words, input='test -t 0 && echo "$SHELL" $((6 * 7)); exit\n')
    assert "Welcome to slot1_" in said and "running with pid(s) " in said and "/bin/sh 42" in said


def test_scp_sftp_and_rsync_move_files(pool, job):
    require("rsync")
    data = random.Random(0).randbytes(3 << 20)
    (pool.folder / "sent").write_bytes(data)
    pool.run("condor_ssh_to_job", "-ssh", "scp", job.id, "sent", "remote:there")
    pool.run("condor_ssh_to_job", "-ssh", "sftp", job.id, input="get there by-sftp\n")
    pool.run("rsync", "-e", "condor_ssh_to_job", f"{job.id}.0:there", "by-rsync")
    assert (pool.folder / "by-sftp").read_bytes() == (pool.folder / "by-rsync").read_bytes() == data


def test_a_session_is_suspended_with_its_job_and_ends_with_it(pool):
    job = running(pool)
    with begin(pool, "condor_ssh_to_job", job.id, "echo $$; exec sleep 300") as session:
        process = Path("/proc", session.stdout.readline().strip())
        pool.run("condor_suspend", job.id)
        wait_until(lambda: ") T " in (process / "stat").read_text())
        pool.run("condor_continue", job.id)
        wait_until(lambda: ") S " in (process / "stat").read_text())
        job.remove()
        assert session.wait(60) == 255
    wait_until(lambda: not process.exists())


def test_refusals_say_why(pool, job):
    held, idle = Job(pool, WORK, "hold = true"), Job(pool, WORK, "requirements = false")
    closed = [running(pool, f'+Closed = "{where}"') for where in ("here", "there")]
    for words, reason in [
        (["-auto-retry", held.id], "is not running (held: submitted on hold"),
        ([idle.id], "-auto-retry waits for it"),
        ([closed[0].id], "The ENABLE_SSH_TO_JOB of slot1_"),
        ([closed[1].id], "SCHEDD_ENABLE_SSH_TO_JOB"),
        ([999], "is not in the queue"),
        ([f"{job.id}.0.1"], "has no node 1"),
        (["1.0.x"], "is not a job id"),
        (["-keygen-options", "-t nonsense", job.id], "ssh-keygen made no key"),
        (["-ssh", "no-such-client", job.id], "no-such-client: No such file"),
    ]:
        assert reason in pool.run("condor_ssh_to_job", *words, "true", status=1).stderr


def test_retry_waits_for_the_start_and_an_interrupt_can_remove_the_job(pool):
    job = Job(pool, WORK, "requirements = false")
    with begin(
        pool, "condor_ssh_to_job", "-retry", "-remove-on-interrupt", job.id, "echo in; cat"
    ) as session:
        pool.run("condor_qedit", job.id, "Requirements", "true")
        assert session.stdout.readline() == "in\n"
        os.kill(session.pid, signal.SIGHUP)
        assert session.wait(60) == 130
    wait_until(lambda: 9 in job.events)


def test_an_interactive_job_is_one_job_that_ends_as_its_owner_logs_out(pool):
    (pool.folder / "given").write_text("brought\n")
    (pool.folder / "i.sub").write_text(
        "universe = local\nexecutable = absent\narguments = a\ntransfer_input_files = given\n"
        "should_transfer_files = yes\nlog = i.log\nqueue 3\nqueue\n"
    )
    said = pool.output("condor_submit", "-i", "i.sub", input="cp given kept; grep ^Inter .job.ad\n")
    assert "1 job(s) submitted" in said and "Welcome to " in said and "InteractiveJob = true" in said
    pool.finish("i.log")
    assert "(return value 0)" in (pool.folder / "i.log").read_text()
    assert sorted(path.name for path in pool.folder.glob("*kept*")) == ["kept"]
    assert not list(pool.folder.glob(".condor_ssh*"))
    assert pool.output("condor_submit", "-i", input="echo $TMOUT; exit 3\n", status=3).endswith("\n7200")
