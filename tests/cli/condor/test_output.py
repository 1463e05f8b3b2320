"""The output options. Expected texts are HTCondor 25.7's, less blanks at the ends of lines."""

import json

import pytest
from support.commands import call, rows, write_ads

from kuntur.cli.condor import q


@pytest.fixture
def show(tmp_path):
    common = {"ClusterId": 3, "Colour": '"deep red"', "Next": "ProcId + 1", "Ratio": 2.5, "L": '{1, "a"}'}
    jobs = write_ads(tmp_path / "jobs", *(common | {"ProcId": proc, "JobStatus": 5} for proc in (0, 1)))
    return lambda *words, **options: call(q.main, "-jobads", jobs, *words, **options)


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("", "deep red 2 undefined\n"),
        ("j", "3.1 deep red 2 undefined\n"),
        ("jl", "ID = 3.1 Colour = deep red Next = 2 Nope = undefined\n"),
        ("V", '"deep red" 2 undefined\n'),
        ("jr", '3.1 "deep red" ProcId + 1 undefined\n'),
        ("t", "deep red\t2\tundefined\n"),
        (",t", "deep red,\t2,\tundefined\n"),
        ("n", "deep red\n 2\n undefined\n"),
        ("lrng", '\nColour = "deep red"\nNext = ProcId + 1\nNope = undefined\n'),
        ("T", "deep red   0+00:00:02 undefined\n"),
        ("jh", " ID      Colour   Next Nope\n   3.1   deep red 2    undefined\n"),
    ],
)
def test_autoformat_letters(show, letters, expected):
    assert show("3.1", f"-af:{letters}", "Colour", "Next", "Nope") == expected


def test_autoformat_prints_every_type(show):
    values = ["L", "1/0", "3.0", "true", "ProcId % 2", '"100%s"']
    assert show("3.1", "-af", *values) == '{ 1,"a" } error 3.0 true 1 100%s\n'
    assert show("3.1", "-af:lj", "ProcId % 2") == "ID = 3.1 ProcId % 2 = 1\n"


@pytest.mark.parametrize(
    ("conversion", "expected"),
    [
        ("%s", "<deep red><ProcId + 1><2.5>"),
        ("%ld", "<1><2>"),
        ("%5.1f", "<  1.0><  2.5>"),
        ("%-4v", "<deep red><1   ><2.5 ><undefined>"),
        ("%V", '<"deep red"><1><2.5><undefined>'),
        ("%r", '<"deep red"><ProcId + 1><2.5><undefined>'),
        ("%03d%%\\t", "<001%\t><002%\t>"),
        ("x", "<x><x><x><x>"),
    ],
)
def test_format_conversions(show, conversion, expected):
    words = [word for name in ("Colour", "Next", "Ratio", "Nope") for word in ("-f", f"<{conversion}>", name)]
    assert show("3.0", *words) == expected


def test_whole_ads(show):
    assert show("-long", "-attributes", "next, Nope") == "Next = ProcId + 1\n\n" * 2
    expected = [{"L": [1, "a"], "Next": "/Expr(ProcId + 1)/"}] * 2
    assert json.loads(show("-json", "-attributes", "L,Next")) == expected
    assert list(map(json.loads, show("-jsonl", "-attributes", "L,Next").splitlines())) == expected
    assert show("-xml").count("<c>") == 2
    assert show("99", "-json") == ""


@pytest.mark.parametrize("form", ["long", "new", "json", "xml"])
def test_whole_ads_can_be_read_back(show, tmp_path, form):
    (tmp_path / "saved").write_text(show(f"-long:{form}"))
    assert call(q.main, "-jobads", tmp_path / "saved", "-long") == show("-long")


def test_print_format(show, tmp_path):
    (tmp_path / "mine.cpf").write_text(
        "\ufeff# mine\r\nSELECT NOTITLE\r\n"
        "  ClusterId AS ID NOSUFFIX WIDTH AUTO\n"
        "  ProcId AS ' ' NOPREFIX PRINTF '.%-3d'\n"
        "  Colour WIDTH -4 TRUNCATE\n"
        "  Next * 2048 AS 'THE SIZE' PRINTAS READABLE_MB\n"
        "  Nope OR ?\n"
        "  JobStatus AS ST PRINTAS JOB_STATUS\n"
        "WHERE Ratio > 1\nGROUP BY ProcId DESCENDING\nSUMMARY NONE\n"
    )
    assert rows(show("-pr", tmp_path / "mine.cpf", "-aaf", "Ratio")) == [
        "ID Colour THE SIZE Nope ST Ratio",
        "3.1 deep 4.0 GB ? H 2.5",
        "3.0 deep 2.0 GB ? H 2.5",
    ]


def test_a_mistake_in_a_print_format_has_its_line(show, tmp_path):
    (tmp_path / "bad.cpf").write_text("SELECT\n\nOwner WIDTH wide\n")
    assert "bad.cpf, line 3: WIDTH needs a number" in show("-pr", tmp_path / "bad.cpf", status=1)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-af:z", "A"], "no letter 'z'"),
        (["-af", "a =="], "cannot parse 'a =='"),
        (["-format", "%d %d", "A"], "at most one conversion"),
        (["-long:yaml"], "no form 'yaml'"),
        (["-wide:x"], "number of columns"),
        (["-hold", "-run"], "cannot be used together"),
    ],
)
def test_mistakes(show, words, complaint):
    assert complaint in show(*words, status=1)
