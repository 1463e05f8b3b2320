import subprocess
import sys
from pathlib import Path

import pytest


def classad_eval(*words):
    command = [Path(sys.executable).with_name("classad_eval"), *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_arguments_take_effect_from_left_to_right():
    done = classad_eval(
        "x = y", "x", "-quiet", "y=7", "x", "x==7", "x =?= 8", '[ x = 6; z = "foo"; ]', "{x}", "z"
    )
    assert done.stdout.splitlines() == ["[ x = y ]", "undefined", "7", "true", "false", "{ x }", '"foo"']


def test_files_give_my_and_target(tmp_path):
    (tmp_path / "job").write_text("Cpus = 2\nRequirements = TARGET.Cpus >= Cpus\n\nCpus = 99\n")
    (tmp_path / "slot").write_text("{\n[ Cpus = 4 ]\n}\n")
    done = classad_eval(
        "-q", "-my-file", tmp_path / "job", "-target-file", tmp_path / "slot", "MY.requirements"
    )
    assert (done.returncode, done.stdout) == (0, "true\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [(["1 +"], "cannot read '1 +'"), (["-file", "/absent", "1"], "/absent"), ([], "give an expression")],
)
def test_mistakes_get_one_line(words, message):
    done = classad_eval(*words)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert message in done.stderr
