"""Inputs and outputs of real jobs."""

import os
from pathlib import Path

from support import wait_until


def names(folder):
    return sorted(os.listdir(folder))


def test_a_failed_program_leads_the_reason_and_its_words_come_back(pool, start, held, tmp_path):
    job = start(pool, "echo said; echo no such genome >&2; touch b; exit 7", "transfer_output_files = a, b")
    code, subcode, reason = held(pool, job)
    assert (code, subcode) == (12, 2)
    assert reason.startswith('The job exited with code 7; its stderr ends: "no such genome". Transfer output')
    assert "failure at execution point slot1" in reason
    wait_until(lambda: names(tmp_path) == ["b", "err", "log", "out", "work"])
    assert (tmp_path / "out").read_text() == "said\n"


def test_a_fault_at_the_access_point_says_so(pool, start, held, tmp_path):
    (tmp_path / "result").mkdir()
    code, subcode, reason = held(pool, start(pool, "echo 1 >result"))
    assert (code, subcode) == (12, 21)
    assert reason.startswith("Transfer output files failure at access point")
    assert f"writing to file {tmp_path}/result: (errno 21)" in reason


def test_a_large_output_past_its_limit_is_cut_short(pool, start, held, tmp_path):
    job = start(pool, "echo said; head -c 30M /dev/zero >big", "max_transfer_output_mb = 1")
    assert held(pool, job)[0] == 33
    wait_until(lambda: names(tmp_path) == ["err", "log", "out", "work"])
    assert (tmp_path / "out").read_text() == "said\n"


def test_what_is_left_behind_is_named_and_no_link_leads_out(pool, start, tmp_path):
    (tmp_path / "given").mkdir()
    script = f"mkdir plots; echo 1 >real; ln -s real inside; ln -s {tmp_path}/work outside; mkfifo pipe"
    start(pool, script, "transfer_input_files = given")
    pool.finish("log")
    assert names(tmp_path) == ["err", "given", "inside", "log", "out", "real", "work"]
    notes = [line for line in (tmp_path / "log").read_text().splitlines() if line.startswith("008")]
    assert [note.rpartition(": ")[2] for note in notes] == ["plots", "outside", "pipe"]


def test_stdin_a_merged_stderr_and_odd_names(pool, start, tmp_path):
    (tmp_path / "in").write_text("in\n")
    script = "cat; echo complaint >&2; echo IN >in; echo odd >\"$(printf 'a\\377')\"; echo 1 >noise"
    lines = (
        "input = in",
        "output = new/both",
        "error = new/both",
        'transfer_output_remaps = "noise=/dev/null"',
    )
    start(pool, script, *lines)
    pool.finish("log")
    assert (tmp_path / "new/both").read_text() == "in\ncomplaint\n"
    assert (tmp_path / "in").read_text() == "IN\n"
    assert names(tmp_path) == ["a\udcff", "in", "log", "new", "work"]


def test_a_shared_input_crosses_once_and_is_never_stale(pool, start, tmp_path):
    def run(letter):
        (tmp_path / "data").write_text(letter * 3_000_000)
        os.utime(tmp_path / "data", (1, 1))  # as rsync -t or tar would
        lines = "transfer_input_files = data", "output = out.$(Process)", 'transfer_output_files = ""'
        job = start(pool, "head -c 3 data; echo spoilt 1<>data", *lines, queue="queue 6")
        pool.finish("log")
        assert [(tmp_path / f"out.{proc}").read_text() for proc in range(6)] == [letter * 3] * 6
        wait_until(lambda: not pool.output("condor_q", job, "-af", "ProcId"))
        return sum(map(float, pool.output("condor_history", job, "-af", "BytesRecvd").split()))

    assert 3e6 < run("a") < 4e6
    assert 3e6 < run("b") < 4e6


def test_a_deleted_cache_is_no_harm(pool, start, tmp_path):
    (tmp_path / "data").write_text("x" * 500_000)
    for _ in range(2):
        pool.finish("log", start(pool, "wc -c <data", "transfer_input_files = data"))
        assert (tmp_path / "out").read_text() == "500000\n"
        for path in Path(pool.output("condor_config_val", "INPUT_CACHE")).iterdir():
            path.unlink()


def test_a_spooled_job_is_fetched_by_its_remaps_and_then_deleted(pool, start, tmp_path):
    (tmp_path / "in").write_text("in\n")
    lines = "transfer_input_files = in", 'transfer_output_remaps = "copy = new/copy"', "queue"
    job = start(
        pool,
        "cp in copy; echo said",
        *lines,
        "universe = local",
        queue="output = local\nqueue",
        options=["-spool"],
    )
    pool.becomes("4\n4", "condor_q", "-af", "JobStatus")
    spool = Path(pool.output("condor_q", f"{job}.0", "-af", "Iwd")).parent
    assert names(tmp_path) == ["in", "log", "work"]
    pool.run("condor_transfer_data", "-all")
    assert names(tmp_path) == ["err", "in", "local", "log", "new", "out", "work"]
    assert [(tmp_path / name).read_text() for name in ("new/copy", "out", "local")] == [
        "in\n",
        "said\n",
        "said\n",
    ]
    pool.run("condor_rm", "-all", status=None)
    wait_until(lambda: not spool.exists())
    assert "No such job" in pool.run("condor_transfer_data", job, status=1).stderr


def test_a_spool_quota_refuses_and_frees(make_pool, start, tmp_path):
    pool = make_pool("SPOOL_QUOTA_MB = 1")
    (tmp_path / "data").write_bytes(bytes(700_000))
    lines = "transfer_input_files = data", "requirements = false"
    first = start(pool, "true", *lines, options=["-spool"])
    description = "\n".join(["executable = work", *lines, "queue"])
    assert "spool quota" in pool.run("condor_submit", "-spool", input=description, status=1).stderr
    pool.run("condor_rm", first)
    wait_until(lambda: pool.run("condor_submit", "-spool", input=description, status=None).returncode == 0)


def test_streams_and_changes_outlive_restarts_of_both_roles(pool, start, tmp_path):
    (tmp_path / "in").write_text("in")
    script = (
        f"echo 1; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo 2; condor_chirp ulog hi; touch made"
    )
    lines = "stream_output = true", "transfer_input_files = in", "want_io_proxy = true", "getenv = PATH"
    start(pool, script, *lines)
    pool.becomes("1", "cat", "out")
    untouched = (tmp_path / "in").stat().st_ino
    pool.kill("ep")
    pool.kill("ap")
    (tmp_path / "go").touch()
    pool.finish("log")
    assert (tmp_path / "out").read_text() == "1\n2\n"
    assert (tmp_path / "made").exists()
    assert (tmp_path / "in").stat().st_ino == untouched
    assert [event for event in pool.events("log") if event in (1, 4, 5, 8)] == [1, 8, 5]
    wait_until(lambda: not os.listdir(pool.output("condor_config_val", "EXECUTE")))


def test_a_transfer_that_the_access_point_dies_in_is_repeated(pool, start, tmp_path):
    start(
        pool,
        "mkdir many; cd many; seq 1500 | xargs touch; head -c 40M /dev/zero >z",
        "transfer_output_files = many/",
    )
    wait_until(lambda: len(os.listdir(tmp_path)) > 10)
    pool.kill("ap")
    pool.finish("log")
    assert len(os.listdir(tmp_path)) == 1505
    assert (tmp_path / "z").stat().st_size == 40 << 20
    assert pool.events("log").count(1) == 1
