"""condor_history on files."""

import pytest
from support.commands import call

from kuntur.cli.condor import history
from kuntur.eventlog import Style, events, render
from kuntur.eventlog.history import HistoryFile


def ids(*words):
    return [int(word) for word in call(history.main, *words, "-af", "ClusterId").split()]


def write_history(path, count, max_bytes=0):
    ads = (
        {"ClusterId": n, "ProcId": 0, "Owner": f"u{n % 2}", "CompletionDate": 100 * n, "Text": "é" * n}
        for n in range(1, count + 1)
    )
    HistoryFile(str(path), max_bytes, rotations=100).append(ads, now=10**9)
    return path


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", [5, 4, 3, 2, 1]),
        ("-forwards -match 2", [1, 2]),
        ("u0 1.0", [4, 2, 1]),
        ("u1 -since 2.0", [5, 3]),
        ("-since ClusterId<4", [5, 4]),
        ("-completedsince 300", [5, 4]),
        ("-scanlimit 3 -constraint ClusterId<5", [4, 3]),
    ],
)
def test_scanning(tmp_path, words, expected):
    assert ids("-file", write_history(tmp_path / "history", 5), *words.split()) == expected


def test_many_blocks_and_rotated_files(tmp_path):
    path = write_history(tmp_path / "history", 700, max_bytes=200_000)
    assert ids("-search", path) == list(range(700, 0, -1))
    assert ids("-search", path, "-forwards", "-constraint", "size(Text) == 2 * ClusterId") == [*range(1, 701)]
    assert len(ids("-file", path)) < 700


@pytest.mark.parametrize("direction", ["-forwards", "-backwards"])
def test_damage_loses_no_whole_ad(tmp_path, direction):
    (tmp_path / "history").write_bytes(
        b"\xef\xbb\xbfClusterId = 1\r\n*** Offset = 0\r\n"
        b'ClusterId = 2\nBroken = "a\n*** EPOCH ClusterId=2\n'
        b"ClusterId = 2\n*** INPUT ClusterId=2\n"
        b"ClusterId = 3\nOwn"
    )
    assert sorted(ids("-file", tmp_path / "history", direction)) == [1, 2]


def test_a_missing_file_is_named(tmp_path):
    assert call(history.main, "-file", tmp_path / "nope", status=1).endswith(
        "nope: No such file or directory\n"
    )


def test_an_event_log_tells_how_jobs_ended(tmp_path):
    usage = events.Usage()
    story = [
        *(events.submitted((1, proc), 1000, "<ap>") for proc in range(3)),
        events.executing((1, 0), 1010, "<ep>"),
        events.evicted((1, 0), 1020, usage),
        events.executing((1, 0), 1030, "<ep>"),
        events.terminated((1, 0), 1035, events.Exit(7), usage, usage),
        events.held((1, 1), 1040, "no", 1),
        events.aborted((1, 2), 1050),
    ]
    (tmp_path / "log").write_text("".join(render(event, Style()) for event in story))
    columns = ["JobStatus", "NumJobStarts", "RemoteWallClockTime", "ExitCode", "HoldReason"]
    assert call(history.main, "-userlog", tmp_path / "log", "-af:j", *columns).splitlines() == [
        "1.0 4 2 15.0 7 undefined",
        "1.1 5 0 undefined undefined no",
        "1.2 3 0 undefined undefined undefined",
    ]
