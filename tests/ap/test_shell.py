"""The access point in a real pool."""

import json
from pathlib import Path

import pytest
from support import wait_until

from kuntur.classad import parse
from kuntur.client import AccessPoint, Selection
from kuntur.client.access_point import NewCluster
from kuntur.config import load
from kuntur.model.errors import Refused


def test_acknowledged_jobs_survive_the_death_of_each_role(make_pool):
    pool = make_pool("NUM_CPUS = 2")
    pool.script("work", f"echo $1 >>{pool.folder}/starts; until [ -e {pool.folder}/go ]; do sleep 0.1; done")
    pool.submit("executable = work\narguments = $(Process)\nlog = log\nqueue 5")
    wait_until(lambda: pool.events("log").count(1) == 2)
    for role in ("ap", "cm", "ep"):
        pool.kill(role)
    (pool.folder / "go").touch()
    pool.finish("log")
    assert sorted((pool.folder / "starts").read_text().split()) == list("01234")
    assert [pool.events("log").count(number) for number in (0, 1, 4, 5)] == [5, 5, 0, 5]


def test_late_materialization_goes_on_across_restarts(make_pool):
    pool = make_pool("NUM_CPUS = 2")
    cluster = pool.submit("""
        executable = /bin/echo
        arguments = $(word)
        output = out.$(Process)
        requirements = MY.Go =?= true
        max_idle = 2
        log = log
        queue word in (a b c d e f g)
    """)
    pool.becomes("7", "condor_q", "-limit", "1", "-af", "TotalSubmitProcs")
    pool.becomes("5", "condor_status", "-schedd", "-af", "JobsUnmaterialized")
    pool.run("condor_hold", cluster)
    pool.run("condor_qedit", cluster, "Go", "true")
    pool.kill("ap")
    assert pool.output("condor_q", "-af", "JobStatus").split() == ["5", "5"]
    pool.run("condor_release", cluster)
    pool.finish("log")
    assert "".join((pool.folder / f"out.{proc}").read_text() for proc in range(7)).split() == list("abcdefg")
    assert [number for number in pool.events("log") if number > 30] == [35, 37, 38, 36]

    endless = pool.submit("executable = /bin/true\nhold = true\nmax_idle = 3\nlog = log2\nqueue 100000000")
    pool.run("condor_rm", endless)
    pool.finish("log2")
    assert pool.output("condor_q", "-af", "ProcId") == ""


def test_history_is_bounded_and_copied_to_files_with_mail_and_a_rotating_log(make_pool, tmp_path):
    (tmp_path / "each").mkdir()
    (tmp_path / "mail").write_text(f'#!/bin/sh\n(echo "$@"; cat) >>{tmp_path}/mails\n')
    (tmp_path / "mail").chmod(0o755)
    pool = make_pool(f"""
        MAX_HISTORY_RECORDS = 5
        PER_JOB_HISTORY_DIR = {tmp_path}/each
        JOB_EPOCH_HISTORY = {tmp_path}/epochs
        EVENT_LOG = {tmp_path}/all
        EVENT_LOG_MAX_SIZE = 2000
        EVENT_LOG_MAX_ROTATIONS = 100
        MAIL = {tmp_path}/mail
    """)
    pool.submit("executable = /bin/true\nlog = log\nqueue 11")
    pool.finish("log")
    pool.submit("executable = /bin/false\nlog = log\nnotification = error\nnotify_user = pat@lab\nqueue")
    pool.finish("log")

    wait_until(lambda: len(pool.output("condor_history", "-af", "ProcId").split()) == 5)
    wait_until(lambda: len(list((tmp_path / "each").glob("history.*"))) == 12)
    assert "ExitCode = 1\n" in (tmp_path / "each/history.2.0").read_text()
    history = pool.output("condor_config_val", "HISTORY")
    assert len(pool.output("condor_history", "-file", history, "-af", "ProcId").split()) == 12
    assert (tmp_path / "epochs").read_text().count("*** EPOCH") == 12
    wait_until(lambda: sum(pool.events(part.name).count(5) for part in tmp_path.glob("all*")) == 12)
    assert (tmp_path / "all.2").exists()
    wait_until(lambda: (tmp_path / "mails").exists() and "exited with 1" in (tmp_path / "mails").read_text())
    assert (tmp_path / "mails").read_text().startswith("-s [Kuntur] Job 2.0 pat@lab\n")


def test_each_submission_of_a_lot_is_queued_or_refused_by_itself_and_once(pool):
    access_point = AccessPoint(load(environ=pool.environ))
    ad = {"JobUniverse": 5, "Cmd": "/bin/true", "Requirements": parse("false")}
    assert access_point.reserve_clusters(3) == [1, 2, 3]
    access_point.submit(1, ad, [{}], submission_id="known")
    lot = {"known": 2, "unreserved": 9, "new": 3}
    known, unreserved, new = access_point.submit_each({name: NewCluster(lot[name], ad, [{}]) for name in lot})
    assert (known.cluster, unreserved.status, new.cluster) == (1, 409, 3)
    assert list(access_point.query().rows(["ClusterId"])) == [[1], [3]]
    with pytest.raises(Refused, match="<= 100"):
        access_point.reserve_clusters(101)


def test_the_api_takes_a_submission_once_and_refuses_bad_requests(pool):
    access_point = AccessPoint(load(environ=pool.environ))
    ad = {"JobUniverse": 5, "Cmd": "/bin/true", "RequestMemory": 10**9, "Requirements": parse("true")}
    first = access_point.submit(access_point.reserve_cluster(), ad, [{}, {}], submission_id="once")
    pool.kill("ap")
    assert access_point.submit(access_point.reserve_cluster(), ad, [{}, {}], submission_id="once") == first
    assert list(access_point.query().rows(["ClusterId", "ProcId"])) == [[1, 0], [1, 1]]
    wait_until(lambda: "request_memory is 1000000000 MB" in pool.output("condor_q", "-af", "PhaseReason"))

    with pytest.raises(Refused, match="not reserved"):
        access_point.submit(first.cluster, ad, [{}])
    for selection in (Selection(ids=["one"]), Selection(constraint="1 +")):
        for query in (access_point.query, access_point.history):
            with pytest.raises(Refused):
                list(query(selection).ads())
    for body in (b"{", json.dumps({"limit": -1}).encode(), b"[" * 100_000):
        with pytest.raises(Refused, match="malformed"):
            access_point.connection.request("POST", "/v1/jobs/query", body)
    assert "Traceback" not in (Path(pool.output("condor_config_val", "LOG")) / "ap.log").read_text()
