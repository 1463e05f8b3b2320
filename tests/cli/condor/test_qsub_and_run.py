"""condor_qsub and condor_run."""

import signal
import subprocess

import pytest
from support.commands import call

from kuntur.cli.condor import qsub


@pytest.fixture
def translate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def translated(script, *words, status=0):
        (tmp_path / "job.sh").write_bytes(script.encode())
        return call(qsub.main, "-test", "-print", *words, "job.sh", status=status)

    return translated


def test_directives_become_commands_and_the_command_line_wins(translate):
    script = "#PBS -N fit -j oe # why\n"
    script += "#PBS -l nodes=1:ppn=4,mem=2gb,walltime=1:30:00\n#$ -p 3\n#PBS -t 1-5:2,9%2\n"
    assert set(translate(script, "-p", 7).splitlines()) >= {
        "request_cpus = 4",
        "request_memory = 2GB",
        "allowed_execute_duration = 5400",
        "priority = 7",
        "error = fit.o$(Cluster).$(task)",
        "max_materialize = 2",
        "queue task in (1 3 5 9)",
    }


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("\n#PBS -l nodes=2", "job.sh, line 2: -l nodes=2: a job runs on one machine"),
        ("#PBS -l nodes=1:fast", "line 1: -l fast is not supported"),
        ("#PBS -l mem=lots", "line 1: 'lots' is not a size"),
        ("#PBS -x", "line 1: unknown option -x"),
        ("#PBS -N 'a", "line 1: No closing quotation"),
        ("#PBS -t 5-1", "line 1: -t needs ranges"),
        ("#PBS -t 1-999999999", "at most 1,000,000 jobs"),
        ("#PBS -a 2561", "line 1: -a needs a time"),
        ("#PBS -W depend=before:1", "depend=before is not supported"),
        ("#!/bin/sh\r\necho\r\n", "Windows line ends"),
    ],
)
def test_mistakes_are_located(translate, script, complaint):
    assert complaint in translate(script, status=1)


def test_arrays_variables_and_dependencies(pool):
    pool.script("task", 'echo "$PBS_ARRAYID $WORD $1"; exit $CODE')
    first = pool.output(
        "condor_qsub", "-terse", "-h", "-t", "4-5", "-v", "WORD=$(x)'\",CODE=0", "task", "-a $$(b)"
    )
    good = pool.output("condor_qsub", "-terse", "-W", f"depend=afterok:{first}", "task")
    bad = pool.output("condor_qsub", "-terse", "-W", f"depend=afternotok:{first}", "task")
    assert pool.output("condor_q", good, bad, "-af", "JobStatus") == "5\n5"
    assert "no job 99" in pool.run("condor_qsub", "-hold_jid", 99, "task", status=1).stderr
    pool.run("condor_release", first)
    pool.becomes("", "condor_q", "-af", "ClusterId")
    assert [pool.output("condor_history", job, "-af", "JobStatus") for job in (good, bad)] == ["4", "3"]
    assert (pool.folder / f"task.o{first}.5").read_text() == "5 $(x)'\" -a $$(b)\n"


def test_condor_run_leaves_neither_job_nor_files_however_it_ends(pool):
    assert pool.output("condor_run", "echo", "-n", "$WORD", env={"WORD": "$(x)"}) == "$(x)"
    assert pool.output("condor_run", "echo '$$(x)'") == "$$(x)"
    assert "signal 9" in pool.run("condor_run", "kill -9 $$", status=137).stderr
    assert "on hold" in pool.run("condor_run", "-a", "hold = true", "true", status=1).stderr
    assert "OnExitHold" in pool.run("condor_run", "-a", "on_exit_hold = true", "true", status=1).stderr
    with subprocess.Popen(["condor_run", "sleep 300"], env=pool.environ, cwd=pool.folder) as waiting:
        pool.becomes("2", "condor_q", "-af", "JobStatus")
        waiting.send_signal(signal.SIGTERM)
    assert (waiting.returncode, list(pool.folder.iterdir())) == (143, [])
    pool.becomes("", "condor_q", "-af", "ClusterId")
