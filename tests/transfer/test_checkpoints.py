import os
from pathlib import Path

import pytest
from support import wait_until

STEPS = """
    mkdir -p state
    step=$(cat 'state/a step' 2>/dev/null || echo 0)
    echo $step | tee -a {folder}/steps
    echo $((step + 1)) >'state/a step'
    [ $step -lt 2 ] && exit 85
    until [ -e {folder}/go ]; do sleep 0.05; done
"""
CHECKPOINTS = "checkpoint_exit_code = 85", "transfer_checkpoint_files = state"


def spooled(pool, pattern):
    return list(Path(pool.output("condor_config_val", "SPOOL")).glob(f"jobs/*/{pattern}"))


@pytest.mark.parametrize("place", ["spool", "file", "http"])
def test_a_job_resumes_and_its_checkpoints_are_deleted(pool, start, web, tmp_path, place):
    urls = {"spool": "", "file": f"file://{tmp_path}/store", "http": f"{web.url}/store"}

    def stored():
        on_disk = [name for _, _, names in os.walk(tmp_path / "store") for name in names]
        return [name for name in (*web.files, *on_disk) if name.endswith("step")]

    job = start(pool, STEPS.format(folder=tmp_path), *CHECKPOINTS, f"checkpoint_destination = {urls[place]}")
    pool.becomes("0\n1\n2", "cat", "steps")
    wait_until(lambda: [path.name for path in spooled(pool, f"{job}.0/checkpoint.*")] == ["checkpoint.1"])
    assert len(stored()) == (place != "spool")
    pool.run("condor_vacate_job", job)
    pool.becomes("0\n1\n2\n2", "cat", "steps")
    (tmp_path / "go").touch()
    pool.finish("log")
    assert (tmp_path / "out").read_text() == "0\n1\n2\n"
    wait_until(lambda: not spooled(pool, f"{job}.0"))
    assert not stored()


def test_a_torn_checkpoint_does_not_replace_a_good_one(pool, start, held, tmp_path):
    script = f"""
        [ -e {tmp_path}/go ] && exec cat state big
        if [ -e state ]; then echo torn >state; head -c 2M /dev/zero >big; else echo good | tee state >big; fi
        exit 85
    """
    lines = "checkpoint_exit_code = 85", "max_transfer_output_mb = 1"
    job = start(pool, script, *lines)
    assert held(pool, job)[0] == 33
    (tmp_path / "go").touch()
    pool.run("condor_release", job)
    pool.finish("log")
    assert (tmp_path / "out").read_text() == "good\ngood\n"
    assert (tmp_path / "state").read_text() == "good\n"


def test_a_missing_checkpoint_file_holds(pool, start, held):
    code, subcode, reason = held(pool, start(pool, "exit 85", *CHECKPOINTS))
    assert (code, subcode) == (36, 2)
    assert "/state: (errno 2)" in reason


@pytest.mark.parametrize(("erase", "said"), [("true", "run\n"), ("false", "run\nrun\n")])
def test_stdout_after_an_eviction(pool, start, tmp_path, erase, said):
    script = f"echo run; [ -e kept ] && exit; touch kept {tmp_path}/ready; exec sleep 100"
    lines = "when_to_transfer_output = ON_EXIT_OR_EVICT", f"erase_output_and_error_on_restart = {erase}"
    job = start(pool, script, *lines)
    wait_until((tmp_path / "ready").exists)
    pool.run("condor_vacate_job", job)
    pool.finish("log")
    assert (tmp_path / "out").read_text() == said
