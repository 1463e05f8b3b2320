"""Outputs off the usual path: of a removed job, of one that need not run, and of a lost attempt."""

import os
import signal

from support import wait_until

from kuntur.classad import Ad
from kuntur.transfer.chores.freshness import is_up_to_date
from kuntur.transfer.chores.strays import drop_strays
from kuntur.transfer.plan import Plan

FILES = "should_transfer_files = yes\nlog = log"


def test_removal_with_transfer_and_skipping(pool):
    folder = pool.folder
    pool.script("work", f"echo said; echo half >part$1; touch {folder}/began$1; exec sleep 600")
    listed = "arguments = $(Process)\noutput = out$(Process)\ntransfer_output_files = absent, part$(Process)"
    pool.submit(f"executable = work\n{listed}\n{FILES}\nqueue 2")
    for proc, options in enumerate((["-transfer"], [])):
        wait_until((folder / f"began{proc}").exists)
        assert pool.output("condor_rm", *options, f"1.{proc}") == f"Job 1.{proc} marked for removal"
    pool.finish("log")
    assert sorted(path.name for path in folder.glob("[op.]*")) in (
        ["out0", "part0"],
        ["out0", "out1", "part0"],
    )
    assert (folder / "out0").read_text() + (folder / "part0").read_text() == "said\nhalf\n"
    assert pool.output("condor_history", "-af", "JobStatus") == "3\n3"

    pool.script("copy", "cp part0 made")
    dataflow = f"executable = copy\ntransfer_input_files = part0\ntransfer_output_files = made\n{FILES}"
    for expected in ([0, 1, 5], [0, 46, 5]):
        (folder / "log").unlink()
        pool.submit(f"{dataflow}\nskip_if_dataflow = true\nqueue")
        pool.finish("log")
        assert pool.events("log") == expected
    assert pool.output("condor_history", "-limit", 2, "-af", "DataflowJobSkipped") == "true\nfalse"


def test_only_outputs_newer_than_all_inputs_are_up_to_date(tmp_path):
    (tmp_path / "folder").mkdir()
    for age, name in enumerate(("old", "program", "out", "folder/new", "newest")):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (age, age))

    def skips(**attributes):
        usual = {"Iwd": str(tmp_path), "Cmd": "program", "In": "/dev/null", "TransferOutput": "out"}
        return is_up_to_date(Plan(Ad(usual | attributes)))

    assert skips(TransferInput="old") and skips(TransferInput="folder", TransferOutputRemaps="out=newest")
    for inputs in ("old, newest", "folder", "absent", "https://example.org/old"):
        assert not skips(TransferInput=inputs)
    assert not any(skips(TransferOutput=outputs) for outputs in ("", "out, old", "out, absent"))
    assert not skips(In="newest") and not skips(Cmd="newest", TransferExecutable=False)


def test_common_input_files_are_inputs():
    plan = Plan(Ad({"CommonInputFiles": "data/big.db", "TransferInput": "own"}))
    assert [item.name for item in plan.inputs] == ["big.db", "own"]


def test_strays_are_found_wherever_an_output_could_go(tmp_path):
    folders = [tmp_path / name for name in ("iwd", "iwd/logs", "iwd/tree/deep", "remapped", "linked")]
    for folder in folders:
        folder.mkdir(parents=True)
        for attempt in ("1.0.1", "1.0.11"):
            (folder / f".kuntur-staged-ap-{attempt}-1").touch()
    (tmp_path / "iwd/link").symlink_to("../linked/file")
    ad = {"Iwd": f"{tmp_path}/iwd", "Out": "logs/out", "TransferOutput": "tree, a, link"}
    drop_strays(Plan(Ad(ad | {"TransferOutputRemaps": "a=../remapped/b"})), "ap-1.0.1")
    assert [path.name for path in tmp_path.rglob(".kuntur*")] == [".kuntur-staged-ap-1.0.11-1"] * len(folders)


def test_an_upload_that_a_crash_cut_short_leaves_nothing_when_its_attempt_is_lost(pool):
    folder = pool.folder
    pool.script("work", "mkdir tree; truncate -s 8G tree/hollow")  # far more than arrives
    machine = pool.pid("ep")
    pool.submit(f"executable = work\ntransfer_output_files = tree\n{FILES}\nqueue")
    wait_until(lambda: list(folder.rglob(".kuntur-staged-*")))
    os.kill(machine, signal.SIGSTOP)
    try:
        pool.kill("ap")
        assert list(folder.rglob(".kuntur-staged-*"))
        pool.run("condor_rm", 1)
        pool.run("condor_rm", "-forcex", 1)
    finally:
        os.kill(machine, signal.SIGCONT)
    wait_until(lambda: not list(folder.rglob(".kuntur-staged-*")))
