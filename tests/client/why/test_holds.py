"""Each hold and each ending: on a real pool where that can be done, or else on the access point's core."""

import sys

import pytest
from support.asking import AskedPool, Scenes, said_at
from support.desk import Desk

from kuntur.client.why.holds import HOLDS
from kuntur.model.holds import DISK_SUBCODE, HoldCode
from kuntur.protocol.claims import Failed

CONFIG = """
    NUM_CPUS = 4
    PERIODIC_EXPR_INTERVAL = 1
    POLLING_INTERVAL = 1
    SYSTEM_PERIODIC_HOLD = Banned =?= true
    SYSTEM_PERIODIC_HOLD_REASON = "No mining here"
    PREEMPT = TARGET.Unwanted =?= true
    WANT_HOLD = TARGET.Unwanted =?= true
    WANT_HOLD_REASON = "The lab needs this machine"
"""
TRANSFER = "should_transfer_files = YES"
DOUBLING = [f"+A{level} = A{level + 1} + A{level + 1}" for level in range(30)]
scenes = Scenes()


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with AskedPool(tmp_path_factory.mktemp("holds"), CONFIG) as pool:
        yield pool


def plain(code, expected, *lines, advice_helps=False):
    """A scene that takes only a submit file."""

    @scenes.of(code)
    def scene(pool):
        job = pool.job(*lines)
        assert expected in pool.said(job, code.name)
        if advice_helps:
            pool.follow_advice()
            pool.said(job, "executing")
        pool.run("condor_rm", job)


def lost(code, expected, *lines):
    """One in which the folder `gone`, with a file in it, vanishes after the submission."""

    @scenes.of(code)
    def scene(pool):
        pool.run("sh", "-c", "mkdir gone && echo 1 > gone/file")
        job = pool.job("arguments = 0", "hold = true", *lines)
        pool.run("sh", "-c", f"rm -r gone && condor_release {job}")
        assert expected in pool.said(job, code.name)
        pool.run("sh", "-c", "mkdir -p gone && echo 1 > gone/file")
        pool.follow_advice()
        pool.said(job, "succeeded")
        pool.run("rm", "-r", "gone")


def reported(code, reason, expected):
    """One that takes a container runtime, or that only another version's execution point reports."""

    @scenes.of(code)
    def scene(pool):
        (folder := pool.folder / code.name).mkdir()
        desk = Desk(folder)
        desk.submit()
        desk.offer()
        desk.end(Failed(reason, code))
        assert expected in said_at(desk, code.name)


plain(HoldCode.Unspecified, "is held: cannot expand $$(Nothing): it is undefined", "arguments = $$(Nothing)")
plain(HoldCode.SubmittedOnHold, "it was submitted with hold = true.", "hold = true", advice_helps=True)
plain(
    HoldCode.JobPolicy,
    "its own periodic_hold became true.\n  The rule is: JobStatus == 2",
    "periodic_hold = JobStatus == 2",
    advice_helps=True,
)
plain(HoldCode.JobPolicyUndefined, "Simplify that", *DOUBLING, "+A30 = 1", "periodic_hold = A0 < 0")
plain(HoldCode.CorruptedCredential, "has no credential named cloud", "use_oauth_services = cloud")
plain(
    HoldCode.MissedDeferredExecutionTime,
    "it missed its deferral_time",
    "deferral_time = 1",
    advice_helps=True,
)
plain(HoldCode.InvalidCronSettings, "Mend the cron_ lines", "cron_month = 2", "cron_day_of_month = 31")
plain(HoldCode.SystemPolicy, "the access point's policy stopped it: no mining here.", "+Banned = true")
plain(
    HoldCode.StartdHeldJob, "machine that ran it stopped it: the lab needs this machine.", "+Unwanted = true"
)
plain(
    HoldCode.JobDurationExceeded,
    "longer than its allowed_job_duration of 1 second.\n  To allow twice that:",
    "allowed_job_duration = 1",
)
plain(
    HoldCode.JobExecuteExceeded, "AllowedExecuteDuration 2 && condor_release", "allowed_execute_duration = 1"
)
plain(
    HoldCode.FailedToCheckpoint,
    "transfer_checkpoint_files",
    "arguments = 0",
    TRANSFER,
    "checkpoint_exit_code = 0",
    "transfer_checkpoint_files = state",
)
lost(HoldCode.TransferInputError, "gone/file does not exist.", TRANSFER, "transfer_input_files = gone/file")
lost(HoldCode.UnableToOpenInput, "as standard input", "input = gone/file", "should_transfer_files = NO")
lost(HoldCode.UnableToOpenOutput, "as standard output", "output = gone/out", "should_transfer_files = NO")
lost(HoldCode.IwdError, "Make that folder again", "initialdir = gone")
reported(HoldCode.InvalidDockerImage, "Cannot pull the image a/b: unknown", "Check the image's name and tag")
reported(
    HoldCode.SingularityTestFailed, "The image a.sif cannot be run", "is held: the image a.sif cannot be run."
)
reported(HoldCode.UnableToInitUserLog, "Cannot open the log", "See that you may write its log")


@scenes.of(HoldCode.UnableToOpenOutputStream)
def stream(pool):
    job = pool.job("hold = true", "output = streamed", "stream_output = true", TRANSFER)
    pool.run("sh", "-c", f"mkdir streamed && condor_release {job}")
    assert "streamed could not be written on the access point (Is a directory)" in pool.said(
        job, "UnableToOpenOutputStream"
    )


@scenes.of(HoldCode.UserRequest)
def by_a_user(pool):
    job = pool.job()
    pool.run("condor_hold", job, "-reason", "until Monday")
    assert 'put it on hold, saying "until Monday".' in pool.said(job, "UserRequest")
    pool.follow_advice()
    pool.said(job, "executing")
    pool.run("condor_rm", job)


@scenes.of(HoldCode.SpoolingInput)
def spooling(pool):
    job = pool.job("+JobStatus = 5", "+HoldReasonCode = 16")
    assert "its input is still being copied" in pool.said(job, "SpoolingInput")
    pool.follow_advice()
    assert "was removed by" in pool.said(job, "removed")


@scenes.of(HoldCode.FailedToCreateProcess)
def no_first_line(pool):
    pool.script("bare", "").write_text("echo hello\n")
    said = pool.said(pool.job("executable = bare"), "FailedToCreateProcess")
    assert "give it a first line such as #!/bin/sh" in said
    pool.script("bare", "true")
    pool.follow_advice()
    pool.said(pool.last.cluster, "succeeded")


@scenes.of(HoldCode.TransferOutputError)
def missing_output(pool):
    job = pool.shell("echo no data >&2; exit 3", TRANSFER, "transfer_output_files = result.csv")
    assert pool.said(job, "TransferOutputError").splitlines() == [
        f"Job {job}.0 is held: it exited with 3 without making result.csv,"
        " which transfer_output_files lists.",
        "  Its stderr ends:",
        "    no data",
        f"  The program failed first. Once that is mended:  kuntur job retry {job}.0",
    ]


@scenes.of(HoldCode.MaxTransferInputSizeExceeded, HoldCode.MaxTransferOutputSizeExceeded)
def too_much_to_transfer(pool):
    (pool.folder / "big").write_bytes(bytes(3 << 20))
    limits = "max_transfer_input_mb = 1", "max_transfer_output_mb = 1"
    job = pool.shell("cp big copy", TRANSFER, "transfer_input_files = big", *limits)
    for side in ("Input", "Output"):
        assert f"MaxTransfer{side}MB -1" in pool.said(job, f"MaxTransfer{side}SizeExceeded")
        pool.follow_advice()
    pool.said(job, "succeeded")


@scenes.of(HoldCode.JobOutOfResources)
def out_of_memory(pool):
    pool.script("hog", f"exec {sys.executable} -c 'import time; x = b\"1\" * (150 << 20); time.sleep(600)'")
    job = pool.job("executable = hog", "request_memory = 128MB")
    said = pool.said(job, "JobOutOfResources")
    assert "it needed more memory than the 128 MB that it asked for." in said
    assert f"kuntur job retry {job}.0 --memory 256MB" in said
    assert "request_memory = 256 MB" in pool.output("kuntur", "job", "usage", job)
    pool.follow_advice()
    assert pool.output("condor_q", job, "-af", "RequestMemory", "JobStatus < 3") == "256 true"
    pool.run("condor_rm", job)


def test_every_hold_has_an_explanation_and_a_scene():
    assert set(HoldCode) == set(HOLDS) == set(scenes)


@pytest.mark.parametrize(
    "code", {scene: code for code, scene in scenes.items()}.values(), ids=lambda code: code.name
)
def test_hold(pool, code):
    scenes[code](pool)


def test_too_much_disk(tmp_path):
    desk = Desk(tmp_path)
    desk.submit(RequestDisk=2**20)
    desk.offer()
    desk.end(Failed("it used 3000000 KB", HoldCode.JobOutOfResources, DISK_SUBCODE))
    said = said_at(desk, "JobOutOfResources")
    assert "more disk than the 1 GB that it asked for.\n  It had reached 2.9 GB" in said
    assert said.endswith("--disk 3GB")


def test_on_exit_hold_shows_how_the_job_ended(pool):
    said = pool.said(pool.shell("echo bad >&2; exit 2", "on_exit_hold = ExitCode != 0"), "JobPolicy")
    assert "The rule is: ExitCode != 0\n  It exited with 2.\n  Its stderr ends:\n    bad" in said


@pytest.mark.parametrize(
    ("script", "cause", "expected"),
    [
        ("seq 9 >&2; exit 1", "exit_code", "Its stderr ends:\n    4\n    5\n    6\n    7\n    8\n    9\n"),
        ("no-such-program", "exit_code", "A shell exits so when a command is not found."),
        ("exit 137", "exit_code", "killed by signal 9 (SIGKILL). That often means"),
        ("kill -SEGV $(DOLLAR)$(DOLLAR)", "signal", "failed: it was killed by signal 11 (SIGSEGV)"),
        (r"printf '\033[31mred\033]0;x\007\377' >&2; false", "exit_code", "    red\\x1b]0;x\\x07\ufffd\n"),
    ],
)
def test_failure(pool, script, cause, expected):
    assert expected in pool.said(pool.shell(script), cause)


@pytest.mark.parametrize(
    ("script", "line", "hint"),
    [
        ("no-such-program", "", "getenv = PATH"),
        ("no-such-program", "getenv = PATH", None),
        (f"{sys.executable} -c 'import absent'", "", "getenv = PATH"),
        ("cat absent", TRANSFER, "transfer_input_files"),
        ("cat absent", "should_transfer_files = NO", None),
    ],
)
def test_a_failure_names_what_the_job_left_behind(pool, script, line, hint):
    said = pool.said(pool.shell(script, line), "exit_code")
    assert [each for each in ("getenv = PATH", "transfer_input_files") if each in said] == [hint] * bool(hint)


def test_success_is_what_the_job_calls_so(pool):
    said = pool.said(pool.shell("exit 4", "success_exit_code = 4", "max_retries = 1"), "succeeded")
    assert "succeeded: it exited with 4" in said
    said = pool.said(pool.shell("exit 4", "max_retries = 1", "error ="), "exit_code")
    assert "That was the last of 2 tries.\n  Its stderr was not kept" in said


def test_a_cluster_is_grouped_by_cause(pool):
    lines = "hold = $(held)", "request_cpus = $(cpus)"
    rows = (
        ["0 false 1"] * 2 + ["1 false 1", "0 true 1", "1 false 1"] + [f"0 false {n}" for n in range(90, 99)]
    )
    job = pool.shell(
        "exit $(code)", *lines, queue="queue code, held, cpus from (\n" + "\n".join(rows) + "\n)"
    )
    pool.becomes("4", "sh", "-c", f"condor_history {job} -af ProcId | wc -l")
    pool.said(job, "too_large")
    pool.becomes("9", "sh", "-c", f"condor_q {job} -af PhaseReason | grep -c largest")
    said = pool.output("kuntur", "job", "why")
    assert said.startswith(
        f"Cluster {job} has 14 jobs: 2 failed, 1 held, 9 stuck, 2 succeeded.\n\nJob {job}.2 failed"
    )
    assert f"The same goes for 8 more: {job}.6-13\n" in said
    assert f"condor_qedit -constraint 'ClusterId == {job} && RequestCpus > 4' RequestCpus 4" in said
    assert '"procs":[[2,2],[4,4]],"state":"failed"' in "".join(
        pool.output("kuntur", "job", "why", job, "--json").split()
    )
    for wrong, complaint in (("9999", "There is no job 9999"), ("me", "'me' is not the id of a job")):
        assert complaint in pool.run("kuntur", "job", "why", wrong, status=1).stderr


def test_jobs_that_are_not_made_yet(pool):
    job = pool.job("max_idle = 2", "hold = true", queue="queue 1000")
    assert "max_idle allows 2 idle or held jobs at a time.\n  The same goes for 997 more" in pool.said(
        job, "unmade"
    )
    pool.run("condor_hold", job, status=None)
    assert f"Job {job}.500 has not been made, since its cluster is paused" in pool.said(
        f"{job}.500", "paused"
    )
    pool.run("condor_rm", job)
