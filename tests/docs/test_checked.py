"""Every example, whether or not it can be run, is accepted by the code that would read it."""

import json
import re
import shlex
from itertools import groupby

import pytest
from support import manual, run
from support.commands import call
from support.parsers import ENTRY_POINTS, parser_call, verbs
from typer.core import TyperGroup

from kuntur.cli.check import Checker, Kind
from kuntur.cli.condor import adstash, chirp, options, transform_ads
from kuntur.simulate.workload import read_workload

# The files that examples name are not here, and their slots are larger than this machine may be.
ABSENT = r"there is no (folder )?/|cannot (be )?read|does not exist"
LARGE_MACHINE = "NUM_CPUS = 64\nMEMORY = 256000\n"


def check_command(name, words):
    if name in ("kuntur", "htcondor"):
        check_verb(words)
    elif name == "condor_adstash":
        adstash._parser().parse_args(words)
    elif name == "condor_chirp" and words and words[0] in chirp.COMMANDS:
        options.parse(chirp.OPTIONS.get(words[0], ()), words[1:])
    else:
        assert name != "condor_chirp" or words in ([], ["-help"])
        options.parse(*parser_call(name, *words))


def check_verb(words):
    path = max((path for path in verbs() if tuple(words[: len(path)]) == path), key=len)
    command, rest = verbs()[path], words[len(path) :]
    if isinstance(command, TyperGroup):
        assert not rest or not rest[0].islower() or rest[0].startswith("-"), f"there is no verb {rest[0]}"
    context = command.context_class(command, **command.context_settings)
    command.make_parser(context).parse_args(rest)


def commands_in(script):
    """Each of our commands in a shell script, as its name and its words."""
    reader = shlex.shlex(script.replace("\\\n", " ").replace("\n", "\n;"), posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    for _, run_of_words in groupby(reader, key=lambda word: not word.strip(reader.punctuation_chars)):
        name, *words = run_of_words
        if name in ENTRY_POINTS:
            yield name, words
        for word in words:
            for quoted in re.findall(r"(?:^|\$\()(condor_\w+ [^)]*)", word):
                yield from commands_in(quoted)


def check_shell(script):
    run("bash", "-n", input=script)
    for name, words in commands_in(script):
        check_command(name, words)


def check_file(path, kind, *definitions):
    found = Checker(None, is_offline=True).check(str(path), kind, definitions)
    assert [each for each in found.errors + found.warnings if not re.search(ABSENT, each)] == []


def check_submit(path):
    """An example may be only the lines that matter."""
    text = path.read_text()
    path.write_text(f"executable = /bin/true\n{text}" + "queue\n" * ("queue" not in text.split()))
    check_file(path, Kind.SUBMIT)


def check_config(path):
    path.write_text(LARGE_MACHINE + path.read_text())
    check_file(path, Kind.CONFIG)


def check_transform(path):
    (path.parent / "ad").write_text("RequestCpus = 16\nRequirements = true\n")
    assert call(transform_ads.main, "-rules", path, "-in", "ad").count("\n") > 3


FILE_CHECKS = {
    "sh": lambda path: check_shell(path.read_text()),
    "python": lambda path: compile(path.read_text(), path, "exec"),
    "submit": check_submit,
    "config": check_config,
    "dag": lambda path: check_file(path, Kind.DAG),
    "transform": check_transform,
    "toml": lambda path: read_workload(str(path), 0),
    "json": lambda path: json.loads(path.read_text()),
}
# test_run.py submits the job set, and tests/net/test_metrics.py gives the YAML to Prometheus.
NOT_CHECKED = ("text", "jobset", "yaml")
EXAMPLES = [
    each for page in manual.PAGES for each in manual.examples_of(page) if each.language not in NOT_CHECKED
]


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_an_example_is_accepted(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("_CONDOR_CRIU", "criu")  # as the standard universe's page tells its reader to
    if example.language == "console":
        assert example.dialogue(), "each command needs a prompt"
        check_shell("\n".join(command for command, _ in example.dialogue()))
    else:
        assert example.language in FILE_CHECKS, "name the block's language, as CONTRIBUTING.md says"
        (tmp_path / example.file_name).write_text(example.text)
        FILE_CHECKS[example.language](tmp_path / example.file_name)


@pytest.mark.parametrize("page", [page for page in manual.PAGES if page != "docs/compatibility.md"])
def test_commands_in_the_prose_exist(page):
    """They may be synopses, which lack values. The page that is left out names what Kuntur does not have."""
    for span in manual.spans_of(page):
        if span.type == "code_inline" and span.content.partition(" ")[0] in ENTRY_POINTS:
            for name, words in commands_in(re.sub(r"[][]|\.\.\.", "", span.content)):
                try:
                    check_command(name, words)
                except Exception as error:
                    assert re.search(r"^-\S+ needs |requires an argument", str(error)), span.content


@pytest.mark.parametrize(
    "line",
    [
        "condor_q -no-such-option",
        "id=$(condor_submit -terse job.sub) && condor_rm -long $id",
        "sh -c 'condor_wait -soon log'",
        "kuntur job wonder 12",
        "kuntur pool stop --slow",
        "condor_chirp put -colour red a b",
    ],
)
def test_a_wrong_command_would_be_noticed(line):
    with pytest.raises(Exception, match=r"unknown option|not supported|no verb|No such option"):
        check_shell(line)
