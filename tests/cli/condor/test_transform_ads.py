import json

import pytest
from support.commands import call

from kuntur.cli.condor.transform_ads import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "ads").write_text("A = 1\n\nA = 2\n")
    (tmp_path / "rules").write_text("EVALSET B A * $(k:10)\n")
    monkeypatch.chdir(tmp_path)


def test_macros_come_from_the_command_line():
    assert call(main, "-rules", "rules", "k=3", "ads") == "A = 1\nB = 3\n\nA = 2\nB = 6\n\n"


@pytest.mark.parametrize("form", ["long", "new", "json", "xml"])
def test_what_is_written_can_be_read(form):
    call(main, "-rules", "rules", "-in", "ads", f"-out:{form}", "out")
    output = call(main, "-rules", "/dev/null", f"-in:{form}", "out", "-json")
    assert json.loads(output) == [{"A": 1, "B": 10}, {"A": 2, "B": 20}]


def test_a_file_can_be_rewritten_in_place_and_survives_a_mistake(tmp_path):
    (tmp_path / "bad").write_text("EVALMACRO two A == 2\nif $(two)\nerror : no\nendif\n")
    assert "bad, line 3: no" in call(main, "-rules", "bad", "-in", "ads", "-out", "ads", status=1)
    call(main, "-rules", "rules", "-in", "ads", "-out", "ads")
    assert (tmp_path / "ads").read_text() == "A = 1\nB = 10\n\nA = 2\nB = 20\n\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ads", "name a transform"),
        ("-rules rules", "name a file of ads"),
        ("-rules lost ads", "lost: No such file"),
        ("-jobtransforms Lost ads", "JOB_TRANSFORM_Lost is not set"),
        ("-rules rules rules", "rules: line 1"),
        ("-rules rules -out:csv - ads", "csv"),
    ],
)
def test_refusals(words, message):
    assert message in call(main, *words.split(), status=1)
