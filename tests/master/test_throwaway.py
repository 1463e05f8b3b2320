"""kuntur pool exec"""

import json
import os
import signal
import subprocess
import tempfile

import pytest
from support import run, wait_until
from support.components import REPOSITORY

from kuntur.keeper import processes

EXEC = ("kuntur", "pool", "exec")


@pytest.fixture
def scratch(monkeypatch):
    """The folder in which pools are made, which they must leave empty."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield folder
        wait_until(lambda: os.listdir(folder) == [])


@pytest.fixture
def no_roles(tmp_path):
    (tmp_path / "no-roles").write_text("DAEMON_LIST = MASTER\n")
    return ("-c", tmp_path / "no-roles")


def test_slots_and_queue_answer_at_once_under_the_given_files(scratch, tmp_path, monkeypatch):
    monkeypatch.setenv("CORES", "3")
    (tmp_path / "first").write_text("NUM_CPUS = 7\nA = first\nB = first")
    line = """
        kuntur pool exec -c first -c <(echo 'NUM_CPUS = $ENV(CORES)') bash -c '
            condor_status -af Cpus; condor_q -af ProcId; cat
            echo "B = appended" >>$CONDOR_CONFIG; condor_config_val A B; exit 7'
    """
    done = run("bash", "-c", line, cwd=tmp_path, input="typed\n", status=7)
    assert (done.stdout.split(), done.stderr) == (["3", "typed", "first", "appended"], "")
    assert os.listdir(scratch) == []


def test_a_file_includes_its_neighbour_from_any_folder(scratch, no_roles):
    given = REPOSITORY / "examples/month/no-draining.conf"
    done = run("kuntur", "pool", "exec", "-c", given, *no_roles, "condor_config_val", "GROUP_NAMES", cwd="/")
    assert done.stdout.startswith("optics")


def test_the_status_is_the_one_that_a_shell_would_give(scratch, no_roles):
    run(*EXEC, *no_roles, "sh", "-c", "kill -9 $$", status=137)
    assert "cannot run no-such-program" in run(*EXEC, *no_roles, "no-such-program", status=127).stderr
    assert run(*EXEC, *no_roles, "sh", "-c", "yes | head -1").stderr == ""
    assert run(*EXEC, *no_roles, "echo", "-c", "--help").stdout == "-c --help\n"


@pytest.mark.parametrize("line", ["what is this", "START = 1 +* 2"])
def test_a_bad_configuration_runs_nothing_and_names_its_line(scratch, tmp_path, line):
    (tmp_path / "bad").write_text(f"\n{line}\n")
    done = run(*EXEC, "-c", tmp_path / "bad", "echo", "ran", status=None)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert f"{tmp_path}/bad, line 2" in done.stderr


def test_a_long_tmpdir_still_has_room_for_sockets(tmp_path, no_roles, monkeypatch):
    folder = tmp_path / ("long" * 30)
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    sockets = run(*EXEC, *no_roles, "condor_config_val", "DAEMON_SOCKET_DIR").stdout.strip()
    assert (os.path.exists(sockets), os.listdir(folder)) == (False, [])


def test_the_callers_own_children_are_spared(scratch, tmp_path, no_roles):
    line = 'exec kuntur pool exec "$@" echo said > >(cat; echo and more)'
    assert run("bash", "-c", line, "-", *no_roles).stdout == "said\nand more\n"


@pytest.mark.parametrize(
    ("victim", "number"),
    [
        ("kuntur", signal.SIGTERM),
        ("kuntur", signal.SIGKILL),
        ("group", signal.SIGKILL),
        ("guard", signal.SIGKILL),
    ],
)
def test_nothing_is_left_however_it_ends(scratch, tmp_path, victim, number):
    line = """
        set -e
        (setsid sleep 600 &)
        condor_submit /dev/null executable=/bin/sleep arguments=600 -queue 1 >&2
        timeout 60 sh -c 'until [ "$(condor_q -af NumJobStarts)" = 1 ]; do sleep 0.05; done'
        echo $PPID; exec sleep 600
    """
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([*EXEC, "sh", "-c", line], **options) as kuntur:
        guard = int(kuntur.stdout.readline())
        family = list(processes.family([kuntur.pid]))
        assert len(family) >= 10
        os.kill({"kuntur": kuntur.pid, "group": -kuntur.pid, "guard": guard}[victim], number)
        assert kuntur.wait(60) in (128 + number, -number)
    wait_until(lambda: not any(map(processes.is_running, family)))


def test_sigterm_during_start_up_runs_nothing_and_leaves_nothing(scratch, tmp_path):
    with subprocess.Popen([*EXEC, "sleep", "600"]) as kuntur:
        wait_until(lambda: os.listdir(scratch))
        kuntur.terminate()
        assert kuntur.wait(60) == 128 + signal.SIGTERM
    assert os.listdir(scratch) == []


def test_pools_at_once_are_apart(scratch, no_roles):
    line = 'kuntur pool status --json >&2; kuntur pool exec "$@" kuntur pool status --json'
    done = run(*EXEC, *no_roles, "sh", "-c", line, "-", *no_roles)
    inner, outer = json.loads(done.stdout), json.loads(done.stderr)
    assert inner["folder"] != outer["folder"]
    assert inner["roles"][0]["pid"] != outer["roles"][0]["pid"]
