import subprocess

import pytest
from support import run
from support.sample_events import HOST, NOW, RUN

from kuntur.eventlog import Style, events, render


def submitted(*job):
    return events.submitted(job, NOW, HOST)


def ended(*job):
    return events.terminated(job, NOW, events.Exit(1), RUN, RUN)


def factory(cluster):
    return events.cluster_submitted(cluster, NOW, HOST)


def factory_done(cluster):
    return events.cluster_removed(cluster, NOW, 1, 1, events.Completion.COMPLETE)


def append(path, *some_events, options=""):
    with open(path, "a") as file:
        file.writelines(render(event, Style.parse(options)) for event in some_events)


DONE, EXPIRED = (0, "All jobs done.\n"), (1, "Time expired.\n")
ONE_OF_TWO = [submitted(1, 0), submitted(1, 1), ended(1, 1)]
LATE = [factory(1), submitted(1, 0), ended(1, 0)]


@pytest.mark.parametrize(
    ("logged", "words", "expected"),
    [
        (ONE_OF_TWO, "", EXPIRED),
        (ONE_OF_TWO, "1.1", DONE),
        (ONE_OF_TWO, "1.0", EXPIRED),
        (ONE_OF_TWO, "-num 1", (0, "Specifed number of jobs (1) done.\n")),
        ([*ONE_OF_TWO, ended(1, 1)], "-num 2", EXPIRED),
        ([*ONE_OF_TWO, events.aborted((1, 0), NOW), submitted(2, 0)], "1", DONE),
        ([submitted(1, 0), ended(1, 0), submitted(1, 0)], "", EXPIRED),
        (ONE_OF_TWO, "-event-id:2 0", (0, "Got 2 events of id 0\n")),
        (ONE_OF_TWO, "-allevents -status 1.1", (0, "1.1.0 submitted\n1.1.0 completed\n")),
        (LATE, "", EXPIRED),
        (LATE, "1.0", DONE),
        (LATE, "1.1", EXPIRED),
        ([*LATE, factory_done(1)], "", DONE),
        ([factory(1), factory_done(1)], "1", DONE),
        ([*LATE, factory(2), factory_done(1)], "1", DONE),
    ],
)
def test_when_the_wait_is_over(tmp_path, logged, words, expected):
    append(tmp_path / "log", *logged)
    done = run("condor_wait", "-wait", 0, tmp_path / "log", *words.split(), status=None)
    assert (done.returncode, done.stdout) == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent", "Couldn't open absent: No such file or directory"),
        (".", "Couldn't open .: Is a directory"),
        ("log 1.1", "This log does not mention that job!"),
        ("log one", "Couldn't understand job number: one"),
        ("log -num 0", "-num must be greater than zero"),
        ("log -echo:YAML", "-echo: 'YAML' is not one of"),
        ("", "condor_wait takes one log"),
    ],
)
def test_mistakes_get_one_line(tmp_path, words, message):
    append(tmp_path / "log", *LATE, factory_done(1))
    done = run("condor_wait", *words.split(), cwd=tmp_path, status=1)
    assert done.stderr.startswith(message)
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("options", ["", "JSON", "XML"])
def test_it_follows_a_growing_log(tmp_path, options):
    log = tmp_path / "log"
    append(log, submitted(1, 0), options=options)
    with subprocess.Popen(
        ["condor_wait", "-status", "-wait", "60", log], stdout=subprocess.PIPE, text=True
    ) as wait:
        assert wait.stdout.readline() == "1.0.0 submitted\n"
        append(log, events.executing((1, 0), NOW, HOST), options=options)
        assert wait.stdout.readline() == f"1.0.0 executing on host {HOST}\n"
        append(log, ended(1, 0), options=options)
        assert wait.stdout.read() == "1.0.0 completed\nAll jobs done.\n"
    assert wait.returncode == 0


def test_echo_transcribes_a_log_into_another_format(tmp_path):
    append(tmp_path / "text", *ONE_OF_TWO)
    append(tmp_path / "json", *ONE_OF_TWO, options="JSON")
    assert run("condor_wait", "-all", "-echo", tmp_path / "json").stdout == (tmp_path / "text").read_text()
