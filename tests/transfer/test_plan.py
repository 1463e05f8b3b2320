import pytest

from kuntur.classad import Ad
from kuntur.transfer.chirp import is_whole_line, line_of, words_of
from kuntur.transfer.plan import STDERR, STDOUT, Plan
from kuntur.transfer.plugins import shown
from kuntur.transfer.s3 import locate


def plan(**attributes):
    return Plan(Ad({"Iwd": "/iwd", **attributes}))


@pytest.mark.parametrize(
    ("source", "flat", "preserved"),
    [
        ("a/b", "b", "a/b"),
        ("a/b/", "", "a/b"),
        ("./a//b", "b", "a/b"),
        ("/a/b", "b", "b"),
        ("../a/b", "b", "b"),
        ("a/../../b", "b", "b"),
        (".", "", ""),
        ("..", "", ""),
        ("https://host/a/b?token=x/y", "b", "b"),
    ],
)
def test_name_on_arrival(source, flat, preserved):
    assert plan(TransferInput=source).inputs == [(source, flat)]
    assert plan(TransferInput=source, PreserveRelativePaths=True).inputs == [(source, preserved)]


@pytest.mark.parametrize(
    ("attributes", "name", "destination"),
    [
        ({}, "a/b", "/iwd/a/b"),
        ({"TransferOutputRemaps": " a = x/y ; b=/z"}, "a", "/iwd/x/y"),
        ({"TransferOutputRemaps": "a=x"}, "a/b/c", "/iwd/x/b/c"),
        ({"TransferOutputRemaps": "a=x;a/b=y"}, "a/b", "/iwd/y"),
        ({"TransferOutputRemaps": "a=x/"}, "a", "/iwd/x/a"),
        ({"TransferOutputRemaps": "a=x"}, "ab", "/iwd/ab"),
        ({"TransferOutputRemaps": r"a\=1\;=b\;"}, "a=1;", "/iwd/b;"),
        ({"TransferOutputRemaps": "a=https://h/p?k=v"}, "a", "https://h/p?k=v"),
        ({"OutputDirectory": "/results"}, "a", "/results/a"),
        ({"OutputDestination": "https://h/d/"}, "a b#?%", "https://h/d/a%20b%23%3F%25"),
        ({"OutputDestination": "s3://bucket/d"}, "a b", "s3://bucket/d/a b"),
        ({"OutputDestination": "file:///d", "Out": "o/out"}, STDOUT, "/iwd/o/out"),
        (
            {"OutputDestination": "file:///d", "Out": "file:///d", "Err": "file:///d"},
            STDERR,
            f"file:///d/{STDERR}",
        ),
    ],
)
def test_destination(attributes, name, destination):
    assert plan(**attributes).destination(name) == destination


@pytest.mark.parametrize(
    ("attributes", "needed"),
    [
        ({}, False),
        ({"FileSystemDomain": "elsewhere"}, True),
        ({"TransferInput": "a"}, False),
        ({"TransferInput": "a,http://host/b"}, True),
        ({"StageInFinish": 1}, True),
        ({"ShouldTransferFiles": "YES"}, True),
        ({"ShouldTransferFiles": "YES", "JobUniverse": 12}, False),
        ({"ShouldTransferFiles": "NO", "FileSystemDomain": "elsewhere"}, False),
    ],
)
def test_whether_files_cross(attributes, needed):
    usual = {"ShouldTransferFiles": "IF_NEEDED", "FileSystemDomain": "Here"}
    assert plan(**usual | attributes).is_needed("here") is needed


@pytest.mark.parametrize(
    ("url", "location"),
    [
        ("s3://bucket/a/b", (None, None, "bucket/a/b")),
        ("s3://my.bucket.s3.eu-west-1.amazonaws.com/a", (None, "eu-west-1", "my.bucket/a")),
        ("s3://store.example/bucket/a", ("https://store.example", None, "bucket/a")),
        ("s3://127.0.0.1:8333/bucket/a", ("http://127.0.0.1:8333", None, "bucket/a")),
        ("gs://bucket/a", ("https://storage.googleapis.com", None, "bucket/a")),
    ],
)
def test_forms_of_s3_urls(url, location):
    assert locate(url, {}) == location


def test_a_url_is_shown_without_its_secrets():
    assert shown("https://ana:word@host/a@b?signature=1") == "https://host/a@b"


@pytest.mark.parametrize("word", ["plain", "two words", "line\nbreak", "ends\\", "\udcff\t\r"])
def test_chirp_words_survive(word):
    line = line_of(["ulog", word])
    assert is_whole_line(line)
    assert not is_whole_line(line[:-1] + b"\\\n")
    assert words_of(line) == ["ulog", word]
