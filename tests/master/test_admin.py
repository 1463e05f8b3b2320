"""condor_on, condor_off, condor_restart and condor_reconfig, and what the master does when roles die."""

import json
import os
import signal
import socket

from support import wait_until

from kuntur.keeper.processes import is_running


def pids(pool):
    return {role["name"]: role["pid"] for role in pool.roles() if role["state"] == "running"}


def start_job(pool, *lines):
    pool.script(
        "gate",
        f"""
        cd {pool.folder}
        trap 'echo warned >>story; exit 1' TERM
        echo started >>story
        until [ -e go ]; do sleep 0.05; done
        """,
    )
    pool.submit("\n".join(["executable = gate", "log = log", *lines, "queue"]))
    wait_until(lambda: story(pool) == "started")


def story(pool):
    path = pool.folder / "story"
    return " ".join(path.read_text().split()) if path.exists() else ""


def finish_job(pool):
    (pool.folder / "go").touch()
    pool.finish("log")


def append_to_config(pool, line):
    with open(pool.environ["CONDOR_CONFIG"], "a") as file:
        file.write(f"{line}\n")


def test_a_job_outlasts_the_death_of_every_role_and_the_master(pool):
    start_job(pool)
    for name in ("ap", "ep", "cm"):
        pool.kill(name)
    os.kill(pool.pid("ap"), signal.SIGKILL)
    pool.becomes("2", "condor_q", "-af", "JobStatus")
    pool.kill("master")
    finish_job(pool)
    assert story(pool) == "started"


def test_a_role_that_is_off_stays_off_and_its_jobs_run_on(pool):
    start_job(pool)
    said = pool.output("condor_off", "-fast", "-schedd")
    assert said == 'Sent "Kill-Daemon-Fast" command for "schedd" to local master'
    wait_until(lambda: "turned off" in pool.run("condor_q", status=None).stderr)
    assert "turned off" in pool.run("condor_restart", "-schedd", status=1).stderr
    pool.run("condor_on", "-daemon", "SCHEDD")
    assert pool.output("condor_q", "-af", "JobStatus") == "2"
    finish_job(pool)
    assert story(pool) == "started"


def test_restart_renews_every_role_and_warns_the_jobs(pool):
    start_job(pool)
    before = pids(pool)
    pool.run("condor_restart")
    wait_until(lambda: story(pool) == "started warned started")
    assert {name for name, pid in pids(pool).items() if pid == before[name]} == {"master"}
    pool.run("condor_restart", "-fast", "-startd")
    wait_until(lambda: story(pool) == "started warned started started")


def test_a_peaceful_stop_waits_for_the_job_even_through_crashes(pool):
    start_job(pool)
    pool.run("condor_off", "-peaceful")
    pool.run("condor_off", "-graceful")
    pool.kill("ep")
    pool.kill("ap")
    finish_job(pool)
    assert story(pool) == "started"
    wait_until(lambda: [role["name"] for role in pool.roles()] == ["master"])


def test_a_role_that_will_not_stop_is_killed(make_pool):
    pool = make_pool("DAEMON_LIST = SCHEDD\nSHUTDOWN_GRACEFUL_TIMEOUT = 0\nSHUTDOWN_FAST_TIMEOUT = 0")
    frozen = pool.pid("ap")
    os.kill(frozen, signal.SIGSTOP)
    pool.run("condor_off")
    wait_until(lambda: not is_running(frozen))


def test_reconfig_returns_once_taken_or_says_who_refused(pool):
    pool.reconfigure("Greeting = hello")
    assert pool.output("condor_config_val", "-schedd", "Greeting") == "hello"
    before = pids(pool)
    append_to_config(pool, "START = 1 +* 2")
    said = pool.run("condor_reconfig", status=1).stderr
    assert "execution point keeps its old configuration" in said
    assert "condor_config, line " in said
    assert pids(pool) == before

    os.kill(before["ep"], signal.SIGKILL)
    wait_until(lambda: "execution point cannot start" in pool.output("kuntur", "pool", "status"))
    pool.reconfigure("START = true")
    assert "ep" in pids(pool)

    pool.reconfigure("DAEMON_LIST = MASTER, SCHEDD, GANGLIAD")
    wait_until(lambda: [role["name"] for role in pool.roles()] == ["master", "ap"])
    assert "GANGLIAD, which is not supported" in pool.output("kuntur", "pool", "status")


def test_the_local_pair_starts_only_when_a_job_needs_it(pool):
    assert sorted(pids(pool)) == ["ap", "cm", "ep", "keeper", "master"]
    start_job(pool, "universe = local")
    assert {"local", "local-keeper"} < pids(pool).keys()
    pool.kill("local")
    finish_job(pool)
    assert story(pool) == "started"


def test_mistaken_commands_and_requests_are_refused(make_pool):
    pool = make_pool("DAEMON_LIST = MASTER")
    for words, complaint in [
        (["condor_off", "-daemon", "nothing"], "there is no daemon nothing"),
        (["condor_off", "-schedd", "-startd"], "name one daemon"),
        (["condor_off", "elsewhere"], "Can't find address for elsewhere"),
        (["condor_off", "-drain"], "-drain is not supported"),
        (["condor_off", "-peaceful", "-schedd"], "not supported"),
        (["condor_on", "-startd"], "not in DAEMON_LIST"),
        (["condor_vacate"], "not in DAEMON_LIST"),
    ]:
        assert complaint in pool.run(*words, status=1).stderr

    path = os.path.join(pool.output("condor_config_val", "DAEMON_SOCKET_DIR"), "master")
    post = b"POST /v1/off HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b"
    with socket.socket(socket.AF_UNIX) as stalled:
        stalled.connect(path)
        for request, status in [
            (b"\xff\r\n\r\n", 400),
            (b"GET /nothing HTTP/1.1\r\n\r\n", 404),
            (post % (10**9, b""), 413),
            (post % (2, b"[]"), 400),
            (post % (11, b'{"how": []}'), 400),
            (post % (12, b'{"role": {}}'), 400),
        ]:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(path)
                connection.sendall(request)
                head, _, body = connection.recv(4096).partition(b"\r\n\r\n")
            assert (int(head.split()[1]), list(json.loads(body))) == (status, ["error"])
