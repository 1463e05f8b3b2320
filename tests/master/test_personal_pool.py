"""The pool that starts by itself, and its master."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from support import require, wait_until

from kuntur.client import personal as personal_module
from kuntur.config import load
from kuntur.keeper.processes import is_running
from kuntur.model.errors import Unreachable


def test_racing_commands_start_one_pool_that_holds_nothing_of_theirs(personal):
    assert json.loads(personal.output("kuntur", "pool", "status", "--json", status=3))["roles"] == []
    held, given = os.pipe()
    options = {"env": personal.environ, "cwd": personal.folder, "pass_fds": [given]}
    racers = [subprocess.Popen(["condor_q"], stdout=subprocess.PIPE, **options) for _ in range(5)]
    os.close(given)
    for racer in racers:
        assert b"0 jobs" in racer.communicate(timeout=120)[0]
    os.set_blocking(held, False)
    assert os.read(held, 1) == b""
    os.close(held)

    pids = personal.pids()
    assert sorted(pids) == ["ap", "cm", "ep", "keeper", "master"]
    assert {os.readlink(f"/proc/{pid}/cwd") for pid in pids.values()} == {"/"}
    assert (personal.setting("LOG") / "master.log").read_text().count("starting master") == 1
    sockets = personal.setting("DAEMON_SOCKET_DIR")
    assert sockets.stat().st_mode & 0o777 == 0o700

    assert personal.output("kuntur", "pool", "stop") == "The pool has stopped"
    assert not any(map(is_running, pids.values()))
    assert not sockets.exists()
    assert personal.output("kuntur", "pool", "stop") == "The pool is not running"
    assert personal.output("condor_status", "-af", "Name").startswith("slot1@")


@pytest.mark.parametrize(
    "line", ["this is no setting", "START = 1 +* 2", "SHUTDOWN_FAST_TIMEOUT = soon", "LOG = /dev/null/log"]
)
def test_whoever_starts_a_badly_configured_pool_is_told_the_line(personal, line):
    personal.configure(f"# a comment\n{line}")
    assert f"{personal.home}/condor_config, line 2" in personal.run("condor_q", status=1).stderr
    assert personal.run("kuntur", "pool", "status", status=None).returncode != 0


def test_no_pool_starts_by_itself_where_it_is_not_the_personal_one(personal):
    assert (
        "CONDOR_CONFIG is set"
        in personal.run("condor_q", env={"CONDOR_CONFIG": "/dev/null"}, status=1).stderr
    )
    assert "this is a job" in personal.run("condor_q", env={"_CONDOR_JOB_AD": "ad"}, status=1).stderr
    config = load(environ=personal.environ)
    config.source = "system"
    with pytest.raises(Unreachable, match="Kuntur or HTCondor"):
        personal_module.ensure_running(config, "ap")
    assert not personal.home.exists()


def test_another_system_is_told_in_one_line(personal, monkeypatch):
    config = load(environ=personal.environ)
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(
        Unreachable, match=r"^Kuntur cannot run a pool here: it needs Linux, and this is darwin$"
    ):
        personal_module.ensure_running(config, "ap")


def test_a_socket_folder_that_others_can_enter_is_refused(personal):
    sockets = personal.setting("DAEMON_SOCKET_DIR")
    sockets.parent.mkdir(0o700, exist_ok=True)
    sockets.mkdir()
    sockets.chmod(0o755)
    try:
        assert "mode 0700" in personal.run("condor_q", status=1).stderr
    finally:
        sockets.rmdir()


def test_a_new_master_adopts_the_roles_and_no_job_notices(personal):
    job = personal.start_job()
    personal.run("condor_off", "-collector")
    before = wait_until(lambda: (pids := personal.pids()) and "cm" not in pids and pids)
    os.kill(before["master"], signal.SIGKILL)
    os.kill(before["ap"], signal.SIGKILL)
    personal.becomes("2", "condor_q", "-af", "JobStatus")
    after = personal.pids()
    assert {name for name in before if after[name] == before[name]} == {"ep", "keeper"}
    assert "turned off" in personal.run("condor_status", status=1).stderr

    personal.kill("ep")
    personal.finish_job()
    assert personal.starts() == [job]
    personal.run("kuntur", "pool", "start")
    assert "cm" in personal.pids()


def test_an_adopted_role_is_watched_where_there_is_no_pidfd(personal):
    personal.configure("DAEMON_LIST = SCHEDD")
    (personal.folder / "sitecustomize.py").write_text("import os\nvars(os).pop('pidfd_open', None)\n")
    personal.environ["PYTHONPATH"] = str(personal.folder)
    personal.run("kuntur", "pool", "start")
    adopted = personal.pid("ap")
    personal.kill("master")
    assert personal.pid("ap") == adopted
    personal.kill("ap")


def test_stop_ends_roles_that_have_lost_their_master(personal):
    job = personal.start_job()
    pids = personal.pids()
    os.kill(pids["master"], signal.SIGKILL)
    wait_until(lambda: not is_running(pids["master"]))
    personal.run("kuntur", "pool", "stop")
    assert not any(map(is_running, [job, *pids.values()]))
    personal.becomes("2", "condor_q", "-af", "NumJobStarts")


def test_the_job_of_a_killed_keeper_ends_and_runs_again(personal):
    first = personal.start_job()
    personal.kill("keeper")
    assert not is_running(first)
    wait_until(lambda: len(personal.starts()) == 2)
    personal.finish_job()


def test_the_sockets_come_back_after_tmp_is_cleaned(personal):
    job = personal.start_job()
    shutil.rmtree(personal.setting("DAEMON_SOCKET_DIR"))
    assert personal.output("condor_q", "-af", "JobStatus") == "2"
    personal.finish_job()
    assert personal.starts() == [job]


def test_a_pool_whose_state_is_removed_stops(personal):
    personal.configure("DAEMON_LIST = COLLECTOR NEGOTIATOR")
    personal.run("kuntur", "pool", "start")
    pids = personal.pids()
    shutil.rmtree(personal.home)
    wait_until(lambda: not any(map(is_running, pids.values())))


def test_kuntur_env_lets_another_python_start_the_pool(personal):
    personal.configure("DAEMON_LIST = SCHEDD")
    program = (
        "import classad2, importlib.util, kuntur.client, kuntur.config;"
        "print(classad2.ExprTree('1 + 2').eval(), importlib.util.find_spec('uvloop'),"
        "list(kuntur.client.AccessPoint(kuntur.config.load()).query().ads()))"
    )
    line = (
        'eval "$(kuntur env)"; before=$PATH; eval "$(kuntur env)"; [ "$PATH" = "$before" ] && "$0" -Sc "$1"'
    )
    assert personal.output("sh", "-c", line, require("system-python"), program) == "3 None []"
