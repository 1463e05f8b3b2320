"""Live output, and the tunnel that carries it."""

import subprocess

import pytest

TALK = """
echo first; echo trouble >&2; echo noted >notes; ln -s {folder}/talk outside
until [ -e {folder}/go ]; do sleep 0.05; done
echo last
"""


@pytest.mark.parametrize(
    "line", ["should_transfer_files = YES", "should_transfer_files = NO", "universe = local"]
)
def test_a_follower_sees_all_that_a_job_writes(pool, line):
    pool.script("talk", TALK.format(folder=pool.folder))
    pool.submit(f"executable = talk\n{line}\noutput = out\nerror = err\nhold = true\nqueue")
    assert pool.run("condor_tail", 1, status=1).stderr == "Error: Job 1.0 is not running\n"
    command = ["condor_tail", "-f", "-auto-retry", "1.0"]
    with subprocess.Popen(command, env=pool.environ, stdout=subprocess.PIPE, text=True) as follower:
        pool.run("condor_release", 1)
        assert follower.stdout.readline() == "first\n"
        pool.becomes("trouble\nnoted", "condor_tail", "-stderr", "1.0", "notes")
        assert "No such file" in pool.run("condor_tail", "1.0", "absent", status=1).stderr
        assert "leads outside" in pool.run("condor_tail", "1.0", "../" * 20 + "bin/sh", status=1).stderr
        if "YES" in line:
            assert "leads outside" in pool.run("condor_tail", "1.0", "outside", status=1).stderr
        (pool.folder / "go").touch()
        assert (follower.stdout.read(), follower.wait()) == ("last\n", 0)
    assert "Traceback" not in pool.logs()
