"""`kuntur run`"""

import signal
import subprocess

import pytest
from support import wait_until
from support.asking import AskedPool

from kuntur.cli.run import items_of
from kuntur.model.errors import KunturError


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with AskedPool(tmp_path_factory.mktemp("run"), "NUM_CPUS = 4\nMEMORY = 4096") as pool:
        yield pool


def kept(pool):
    return sorted(pool.folder.glob("kuntur-run-*"))


def test_a_command_runs_here_with_its_arguments_as_they_are(pool):
    words = [
        "two words",
        "it's",
        '"q"',
        "$(Process)",
        "$$(Name)",
        "$HOME",
        "",
        "a\nb",
        "{}",
        "--cpus",
        "\udcff",
    ]
    script = 'pwd; echo "$MARK $OMP_NUM_THREADS" >&2; printf "[%s]" "$@"'
    done = pool.run("kuntur", "run", "--cpus", 2, "sh", "-c", script, "sh", *words, env={"MARK": "mine"})
    assert done.stdout == f"{pool.folder}\n" + "".join(f"[{word}]" for word in words)
    assert done.stderr == "mine 2\n"
    assert not kept(pool)


def test_a_sweep_prints_in_order(pool):
    done = pool.run("kuntur", "run", "--each", "3,1..2", "--", "sh", "-c", "sleep 0.{}; echo {}")
    assert done.stdout == "3\n1\n2\n"
    assert done.stderr.startswith("3 of 3 jobs succeeded, in ")
    assert (
        pool.output("kuntur", "run", "--each", "@-", "echo", "item", input="a, b\r\n\nc\n")
        == "item a, b\nitem c"
    )


def test_failures_are_explained_and_can_be_retried(pool):
    done = pool.run("kuntur", "run", "--each", "0,7,5", "sh", "-c", "test -e mended || exit {}", status=7)
    assert "failed: it exited with 7" in done.stderr
    assert "Its item was 5." in done.stderr
    assert "1 of 3 jobs succeeded" in done.stderr
    [folder] = kept(pool)
    pool.run("sh", "-c", "touch mended && kuntur job retry")
    pool.finish(folder / "log")
    assert "succeeded" in pool.output("kuntur", "job", "why")
    pool.run("kuntur", "run", "sh", "-c", "kill -9 $$", status=137)
    pool.run("rm", "-r", *kept(pool))


def test_a_request_that_can_never_be_met_ends_it(pool):
    done = pool.run("kuntur", "run", "--memory", "64GB", "true", status=125)
    assert "it asks for 64 GB of memory, and the largest slot has 4 GB" in done.stderr
    assert not kept(pool)
    assert pool.output("condor_q", "-af", "ProcId") == ""


def test_an_interrupt_removes_the_jobs(pool):
    command = ["kuntur", "run", "--each", "1..6", "sh", "-c", "echo began; sleep 600"]
    with subprocess.Popen(command, cwd=pool.folder, env=pool.environ, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"began\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not kept(pool)
    wait_until(lambda: pool.output("condor_q", "-af", "ProcId") == "")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["no-such-program"], "it is not on PATH"),
        (["ls | wc"], "kuntur run sh -c"),
        (["--memory", "2", "true"], "a size with its unit"),
    ],
)
def test_mistakes(pool, arguments, complaint):
    assert complaint in pool.run("kuntur", "run", *arguments, status=1).stderr


def test_items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.csv", "a.csv"):
        (tmp_path / name).touch()
    assert items_of("x, 08..10,*.csv,-1..0") == ["x", "08", "09", "10", "a.csv", "b.csv", "-1", "0"]
    for wrong in ("*.txt", "5..1", "1..999999999"):
        with pytest.raises(KunturError):
            items_of(wrong)


def test_items_from_a_pipe_are_read_as_a_file_is(pool):
    assert pool.output("kuntur", "run", "--each", "@-", "echo", input="\ufeffa\r\n\r\nb\r\n") == "a\nb"
