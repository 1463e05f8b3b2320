import os
import re
import tempfile
from pathlib import Path

from support import require, run

from kuntur.classad import Ad
from kuntur.classad.formats import read_ads
from kuntur.eventlog.history import EpochFile, HistoryFile, history_files

NOW = 1_700_000_000


def job(proc, **more):
    return Ad({"ClusterId": 4, "ProcId": proc, "Owner": "ana", "CompletionDate": 99, **more})


def procs(path):
    return [ad["ProcId"] for name in history_files(str(path)) for ad in read_ads(Path(name).read_text())]


def test_each_banner_points_at_the_one_before(tmp_path):
    path = tmp_path / "history"
    HistoryFile(str(path), 0, 1).append([job(0), job(1)], NOW)
    HistoryFile(str(path), 0, 1).append([job(2, Note="a\n*** b")], NOW)
    first, second, third = re.finditer(r"(?m)^\*\*\* Offset = (\d+) (.*)", path.read_text())
    assert [int(banner[1]) for banner in (first, second, third)] == [0, first.start(), second.start()]
    assert third[2] == f'ClusterId = 4 ProcId = 2 Owner = "ana" CompletionDate = 99 CurrentTime = {NOW}'


def test_rotation_keeps_the_newest_in_order_and_within_size(tmp_path):
    path = tmp_path / "history"
    (tmp_path / "history.4.0").touch()
    HistoryFile(str(path), 400, 2).append([job(proc) for proc in range(20)], NOW)
    *older, newest = history_files(str(path))
    assert (len(older), newest) == (2, str(path))
    assert all(
        re.search(r"history\.2023111\dT\d{6}$", name) and os.path.getsize(name) <= 400 for name in older
    )
    assert procs(path) == list(range(14, 20))
    assert (tmp_path / "history.4.0").exists()


def test_an_entry_that_a_crash_tore_is_not_merged_into_the_next(tmp_path):
    path = tmp_path / "history"
    history = HistoryFile(str(path), 0, 1)
    history.append([job(0), job(1, Note="x" * 20_000)], NOW)
    os.truncate(path, path.stat().st_size - 200)
    history.append([job(2)], NOW)
    assert [dict(ad) for ad in read_ads(path.read_text())] == [dict(job(0)), dict(job(2))]


def test_epochs(tmp_path):
    EpochFile(str(tmp_path / "epochs"), 0, 1).append([job(1, NumShadowStarts=3)], NOW)
    lines = (tmp_path / "epochs").read_text().splitlines()
    assert f"EpochWriteDate = {NOW}" in lines
    assert lines[-1] == f'*** EPOCH ClusterId=4 ProcId=1 RunInstanceId=2 Owner="ana" CurrentTime={NOW}'


def test_htcondor_reads_the_history_and_its_rotated_parts():
    htcondor = require("htcondor")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        HistoryFile(f"{folder}/history", 400, 5).append([job(proc) for proc in range(5)], NOW)
        done = run(
            htcondor, "tool", "condor_history", "-search", f"{folder}/history", "-af", "ProcId", cwd=folder
        )
    assert done.stdout.split() == ["4", "3", "2", "1", "0"]
