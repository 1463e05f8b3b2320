import importlib.metadata
import subprocess

import pytest
from support import run

from kuntur.cli.condor.options import Given, Option, UsageError, parse, unsupported

TABLE = (
    Option("auto|format af", "ATTR...", suffix="jh"),
    Option("f|ormat", "FORMAT ATTR"),
    Option("f|ast"),
    Option("lim|it", "COUNT"),
    Option("w|ait", "[SECONDS]"),
    *unsupported("g|lobal"),
)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-af:jh a b -fa", [Given("autoformat", ("a", "b"), "jh"), Given("fast")]),
        ("--autof a", [Given("autoformat", ("a",))]),
        ("-f -x y z", [Given("format", ("-x", "y")), Given("", ("z",))]),
        ("-w -wait 3", [Given("wait"), Given("wait", ("3",))]),
        ("- -5", [Given("", ("-",)), Given("", ("-5",))]),
    ],
)
def test_words_are_parsed_in_order(line, expected):
    assert list(parse(TABLE, line.split())) == expected


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("-li 3", "unknown option -li"),
        ("-limits 3", "unknown option -limits"),
        ("-fast:x", "unknown option -fast:x"),
        ("--", "unknown option --"),
        ("-format %d", "-format needs FORMAT ATTR"),
        ("-af -fast", "-autoformat needs ATTR"),
        ("-g", "-global is not supported"),
        ("-limit many", "-limit needs a whole number"),
    ],
)
def test_mistakes_are_named(line, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse(TABLE, line.split()).integer("limit")


@pytest.mark.parametrize(
    "name", ["q", "status", "history", "rm", "prio", "qedit", "run", "tail", "userlog", "watch_q", "who"]
)
def test_commands_explain_themselves_and_refuse_in_one_line(name):
    assert run(f"condor_{name}", "-h").stdout.startswith(f"Usage: condor_{name} ")
    refused = run(f"condor_{name}", "-no-such-option", status=1)
    assert (refused.stdout, refused.stderr.count("\n")) == ("", 1)


def test_version_is_in_htcondors_form():
    assert run("condor_q", "-version").stdout.startswith("$CondorVersion: ")


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "jobs").write_text(f'Text = "{"x" * 1000}"\n\n' * 1000)
    command = ["condor_q", "-jobads", tmp_path / "jobs", "-af", "Text"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 141)


def test_undecodable_bytes_pass_through(tmp_path):
    (tmp_path / "jobs").write_bytes(b'Cmd = "caf\xe9"\n')
    assert run("condor_q", "-jobads", tmp_path / "jobs", "-af", "Cmd").stdout == "caf\udce9\n"


def test_a_commands_own_options_are_left_to_it():
    arguments = parse(TABLE, ["-limit", "3", "ls", "-limit", "x"], takes_command=True)
    assert (arguments.integer("limit"), arguments.positionals) == (3, ["ls", "-limit", "x"])


def test_a_list_with_commas_is_one_word():
    assert parse([Option("attributes", "A,B,...")], ["-attributes", "A,B", "12"]).positionals == ["12"]


def test_every_installed_command_has_its_code():
    points = importlib.metadata.distribution("kuntur").entry_points
    assert all(callable(point.load()) for point in points)
