"""Logging in, bad input and odd jobs, over plain HTTP."""

import os
import pty
import re
import socket
import subprocess
import sys

import pytest
from support import run
from support.dashboard import COMMAND, Dashboard

from kuntur.client import AccessPoint
from kuntur.config import load

NEVER = "executable = /bin/true\nrequest_memory = 1TB\n"


@pytest.fixture(scope="module")
def dashboard(pool):
    with Dashboard(pool) as dashboard:
        yield dashboard.log_in()


def test_the_link_works_once(dashboard):
    for key in (dashboard.link.partition("key=")[2], "", "None", "%C3%A9"):
        answer = dashboard.ask(f"/login?key={key}", Cookie="")
        assert (answer.status, answer.headers["Set-Cookie"]) == (403, None)


def test_a_stranger_learns_nothing(dashboard):
    for path in ("/", f"{dashboard.root}/", f"{dashboard.root}/jobs", "/nothing"):
        for cookie in ("", "kuntur=", "kuntur=guess"):
            answer = dashboard.ask(path, Cookie=cookie)
            assert answer.status == 403 and dashboard.root not in answer.body


def test_only_its_own_names_and_pages_are_served(dashboard):
    page, form = f"{dashboard.root}/jobs", {"action": "hold", "job": "99.0"}
    assert dashboard.ask(page, Host="localhost:1234").status == 200
    assert dashboard.ask(page, Host="localhost.example:1234").status == 403
    for origin in ("", "null", "http://127.0.0.1:1", "https://site.example"):
        assert dashboard.ask(page, form, Origin=origin).status == 403
    assert "default-src 'none'" in dashboard.ask(page).headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "fields", "status", "words"),
    [
        ("/", {"period": "1y"}, 400, "must be one of 15m"),
        ("/jobs", {"start": "-1"}, 400, "whole number"),
        ("/jobs", {"q": "a " * 21}, 400, "at most 20 words"),
        ("/jobs", {"start": "999999", "tab": "held"}, 200, "No jobs here"),
        ("/jobs/99.0", {}, 404, "neither in the queue nor in the history"),
        ("/jobs/%3Cb%3E", {}, 404, "Job <b> is neither"),
        ("/dags/99", {}, 400, "No DAG found"),
        ("/machines/%22%FF%00", {}, 404, "no machine"),
        ("/nothing", {}, 404, "no such page"),
    ],
)
def test_a_bad_address_is_explained(dashboard, path, fields, status, words):
    answer = dashboard.get(path, **fields)
    assert answer.status == status and words in answer.text


@pytest.mark.parametrize(
    ("path", "form", "status", "words"),
    [
        ("/jobs", {"action": "vacate", "job": "1"}, 400, "must be one of hold"),
        ("/jobs", {"action": "hold"}, 200, "No job was selected"),
        ("/jobs", {"action": "hold", "job": "99.0"}, 200, "1 no longer in the queue"),
        ("/jobs", {"action": "hold", "job": "1", "back": "/\r\nA: b"}, 400, "path of a page"),
        ("/jobs", {"action": "remove", "all": "1", "q": "word"}, 400, "search by id"),
        ("/jobs", {"action": "remove", "all": "1", "q": "false) || (true"}, 400, ""),
        ("/submit", {"folder": "/nowhere"}, 422, "There is no folder"),
        ("/submit", {"folder": ".", "from": "file", "file": "-help"}, 422, "-help: No such file"),
        ("/submit", {"folder": ".", "from": "file", "file": "a\0"}, 422, "could not be run"),
        ("/submit", {"description": "#" * 400_000}, 413, "at most 1,048,576 bytes"),
    ],
)
def test_a_bad_form_is_explained(dashboard, path, form, status, words):
    answer = dashboard.post(path, **form)
    assert answer.status == status and words in answer.text


def test_a_dag_is_submitted_by_its_file(dashboard, pool):
    (pool.folder / "one.sub").write_text("executable = /bin/true\nqueue")
    (pool.folder / "one.dag").write_text("JOB only one.sub")
    answer = dashboard.post("/submit", folder=pool.folder, file="one.dag", **{"from": "file"})
    cluster = re.search(r"submitted to cluster (\d+)\. DAG \1", answer.text)[1]
    pool.becomes("0", "condor_history", cluster, "-af", "ExitCode")
    assert "one.dag 1 done" in dashboard.get("/dags", tab="finished").text
    (pool.folder / "one.dag").unlink()
    assert "Its files cannot be read here" in dashboard.get(f"/dags/{cluster}").text


def test_a_job_is_judged_by_its_own_code_of_success(dashboard, pool):
    job = pool.submit("shell = exit 3\nsuccess_exit_code = 3\nqueue")
    pool.becomes("3", "condor_history", job, "-af", "ExitCode")
    assert f"Job {job}.0 succeeded" in dashboard.get(f"/jobs/{job}.0").text
    assert "succeeded" in dashboard.get("/jobs", tab="finished", q=job).text
    runs = AccessPoint(load(environ=pool.environ)).connection.call("POST", "/v1/history/runs", {})
    assert runs["rows"][0][3] == "succeeded"


def test_a_dagman_with_bad_arguments_breaks_no_page(dashboard, pool):
    job = "universe = scheduler\nexecutable = /bin/true\nhold = true\n"
    unclosed = pool.submit(f"""{job}+Arguments = "-dag 'a.dag"\nqueue""")
    unknown = pool.submit(f"{job}arguments = -dag a.dag -nonsense\nqueue")
    assert "a.dag" in dashboard.get("/dags").text
    assert "is not a DAG" in dashboard.get(f"/dags/{unclosed}").text
    assert "cannot be read here" in dashboard.get(f"/dags/{unknown}").text


def test_history_is_paged_without_gap_or_double(dashboard, pool):
    cluster = pool.submit(f"{NEVER}queue 101")
    pool.run("condor_rm", cluster)
    pool.becomes("", "condor_q", cluster, "-af", "ProcId")
    pages, start = [], [0]
    while start:
        body = dashboard.get("/jobs", tab="finished", q=cluster, start=start[0]).body
        pages.append(re.findall(r'id="job-\d+\.(\d+)"', body))
        start = re.findall(r'start=(\d+)">Older', body)
    assert list(map(len, pages)) == [50, 50, 1]
    assert sorted(int(proc) for page in pages for proc in page) == list(range(101))


@pytest.mark.parametrize("value", ['real("NaN")', 'real("-INF")', "9223372036854775807", '"\\377"', "{1}"])
def test_one_odd_job_breaks_no_page(dashboard, pool, value):
    names = """JobBatchName DAG_NodesTotal DAG_NodesDone RequestGPUs RequestMemory RequestDisk MemoryUsage
        RemoteWallClockTime CommittedTime RemoteUserCpu JobCurrentStartDate CpusProvisioned ExitCode"""
    odd = "".join(f"+{name} = {value}\n" for name in names.split())
    cluster = pool.submit(f"executable = /bin/true\nhold = true\n{odd}queue 2")
    pool.run("condor_rm", f"{cluster}.1")
    for path in ("/", "/jobs", f"/jobs/{cluster}.0", f"/jobs/{cluster}.1"):
        assert dashboard.get(path).status == 200
    assert dashboard.get("/jobs", tab="finished").status == 200
    pool.run("condor_rm", cluster)


def test_a_terminal_is_given_another_link_once_the_first_is_used(pool):
    screen, terminal = pty.openpty()
    with subprocess.Popen(COMMAND, env=pool.environ, stdout=terminal) as process, open(screen) as lines:
        try:
            links = (line.split()[-1] for line in lines if "http://" in line)
            first = next(links)
            port = int(re.search(r":(\d+)/", first)[1])
            with socket.create_connection(("127.0.0.1", port)) as client:
                path = first.partition(f":{port}")[2]
                client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
                assert b" 303 " in client.recv(100)
            assert next(links) != first
            assert "is in use" in pool.run(*COMMAND, "--port", port, status=1).stderr
        finally:
            process.terminate()
            process.wait(60)
            os.close(terminal)


def test_it_starts_a_personal_pool_but_does_not_restart_it(personal):
    with Dashboard(personal) as dashboard:
        assert "The queue is empty" in dashboard.log_in().get("/").text
        personal.run("kuntur", "pool", "stop")
        answer = dashboard.get("/")
        assert answer.status == 503 and "does not answer" in answer.text


def test_neither_a_role_nor_the_help_loads_it():
    roles = "kuntur.ap.shell, kuntur.cm.shell, kuntur.cli.dashboard, kuntur.cli.simulate"
    loaded = run(sys.executable, "-c", f"import sys, {roles}; print(*sys.modules)").stdout.split()
    assert not {"jinja2", "kuntur.web"} & set(loaded)
