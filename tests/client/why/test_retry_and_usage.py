"""`kuntur job retry` and `kuntur job usage`"""

import json
import os
import re
import sys
import time

import pytest
from support.asking import AskedPool

from kuntur.client import AccessPoint, Selection
from kuntur.client.usage import _use, roomier


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with AskedPool(tmp_path_factory.mktemp("retry"), "NUM_CPUS = 4") as pool:
        yield pool


def retry(pool, *arguments):
    return pool.output("kuntur", "job", "retry", *arguments)


def test_only_what_failed_or_is_held_runs_again_and_never_twice(pool):
    script = "echo $(Process) >> ran; test -e ok$(Process)"
    pool.run("touch", "ok0", "ok3", "ok4")
    lines = "log = log", "should_transfer_files = NO", "request_memory = 200", "hold = $(held)"
    job = pool.shell(script, *lines, queue="queue held in false, false, false, true, false")
    pool.becomes("4", "sh", "-c", f"condor_history {job} -af ProcId | wc -l")
    assert retry(pool, job, "--dry-run").splitlines() == [
        f"Would release 1 held job: {job}.3",
        f"Would submit 2 failed jobs again: {job}.1-2",
    ]
    pool.run("touch", "ok2")
    assert f"Submitted 2 failed jobs again, as cluster {job + 1}" in retry(pool, "--memory", "1.5x")
    pool.finish("log")
    assert pool.output("sort", "ran").split() == list("0112234")
    shown = pool.output("condor_history", job + 1, f"{job}.3", "-af", "RetryOf", "RequestMemory", "ExitCode")
    assert sorted(shown.splitlines()) == [f"{job}.1 300 1", f"{job}.2 300 0", "undefined 300 0"]

    pool.run("touch", "ok1")
    assert retry(pool, job).splitlines() == [
        f"Submitted 1 failed job again, as cluster {job + 2}: {job + 1}.0",
        f"Left {job + 1}.1 alone: an earlier retry has succeeded.",
    ]
    pool.finish("log")
    assert json.loads(retry(pool, job, "--json"))["resubmitted"] == []
    assert retry(pool, job + 2).startswith("Nothing to retry")
    assert pool.output("sort", "ran").split() == list("01112234")


def test_a_retry_says_that_it_does_not_read_an_edited_submit_file(pool):
    file = pool.folder / "edited.sub"
    file.write_text("executable = /bin/false\nlog = edited.log\nqueue")
    pool.run("condor_submit", file.name)
    pool.finish("edited.log")
    assert pool.run("kuntur", "job", "retry", "--dry-run").stderr == ""
    os.utime(file, (time.time() + 2,) * 2)
    assert "edited.sub has changed" in pool.run("kuntur", "job", "retry", "--dry-run").stderr


def test_a_retry_is_the_job_as_it_was_submitted(pool):
    """This fails when a run leaves an attribute that model/run_attributes.py does not list."""
    lines = "log = whole.log", "should_transfer_files = YES", "max_retries = 1", "job_machine_attrs = Name"
    job = pool.shell(
        "echo $$(Name) > made; sleep 1; false",
        *lines,
        "hold = true",
        "+Gate = true",
        "requirements = MY.Gate",
    )
    access_point = AccessPoint(pool.config)
    [submitted] = access_point.query(Selection([str(job)])).ads()
    pool.run("condor_release", job)
    pool.finish("whole.log")
    pool.reconfigure("JOB_TRANSFORM_NAMES = Shut\nJOB_TRANSFORM_Shut = SET Gate false")
    retry(pool, job)
    [again] = access_point.query(Selection([str(job + 1)])).ads()
    changed = {name for name in (*submitted, *again) if submitted.get(name) != again.get(name)}
    new = {"ClusterId", "GlobalJobId", "QDate", "EnteredCurrentStatus", "RetryOf", "Gate"}
    unheld = {"JobStatus", "HoldReason", "HoldReasonCode", "Phase", "PhaseReason"}
    assert changed - {"DiskUsage", "ImageSize", "ServerTime"} == new | unheld
    assert retry(pool, job) == f"Left {job + 1}.0 alone: an earlier retry is still in the queue."
    pool.run("condor_rm", job + 1)
    assert f"again, as cluster {job + 2}: {job}.0" in retry(pool, job)
    assert retry(pool, job) == f"Left {job + 2}.0 alone: an earlier retry is still in the queue."
    pool.reconfigure("JOB_TRANSFORM_NAMES =")


def test_a_node_is_left_to_its_dag(pool):
    job = pool.shell("false", "+DAGManJobId = 1")
    pool.said(job, "exit_code")
    assert "condor_submit_dag runs again what is left of a DAG" in retry(pool, job)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["retry", "999"], "There is no job 999"),
        (["retry", "1", "--memory", "lots"], "takes a size such as 4GB"),
    ],
)
def test_mistakes(pool, arguments, complaint):
    assert complaint in pool.run("kuntur", "job", *arguments, status=1).stderr


def test_usage(pool):
    pool.script("eat", f"exec {sys.executable} -c 'x = b\"1\" * (150 << 20)'")
    job = pool.job(
        "executable = eat", "request_memory = 2GB", "request_disk = 10MB", "log = eat.log", queue="queue 2"
    )
    pool.finish("eat.log")
    said = pool.output("kuntur", "job", "usage", job)
    assert said.startswith("Of 2 jobs that started:")
    assert re.search(r"Memory +2 GB +1\d\d(\.\d)? MB +1\d\d(\.\d)? MB", said)
    assert re.search(r"Better requests:\n  request_memory = (192|256) MB$", said)
    assert "has started" in pool.run("kuntur", "job", "usage", pool.job("hold = true"), status=1).stderr


@pytest.mark.parametrize(
    ("resource", "requested", "used", "suggested"),
    [
        ("Memory", 8192, [900, 1200], 1536),
        ("Memory", 2048, [1200], None),
        ("Memory", 128, [3000], 4096),
        ("Memory", 128, [2], None),
        ("Cpus", 8, [0.9, 1.1], 1),
        ("Cpus", 1, [3.8], 4),
        ("Cpus", 1, [1.1], None),
        ("Cpus", 8, [], None),
    ],
)
def test_suggestion(resource, requested, used, suggested):
    assert _use(resource, requested, used, 0).suggested == suggested


def test_round_sizes():
    assert [roomier("Memory", mb) for mb in (1, 129, 1024, 1025, 1600)] == [128, 192, 1024, 1536, 2048]
