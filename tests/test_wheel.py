"""What users install: the wheel, built by way of the source archive and used far from the checkout."""

import os
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from support import run
from support.components import REPOSITORY
from support.dashboard import Dashboard

PACKAGE = REPOSITORY / "src/kuntur"

LOAD_EVERY_COMMAND = """
import importlib.metadata, kuntur
print(kuntur.__file__)
for entry in importlib.metadata.distribution("kuntur").entry_points:
    assert callable(entry.load())
    print(entry.name)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = sys.executable, "-m", "hatchling", "build", "--directory", folder, "--target"
    run(*build, "sdist", cwd=REPOSITORY)
    [archive] = folder.glob("*.tar.gz")
    run("tar", "-xf", archive, cwd=folder)
    run(*build, "wheel", cwd=folder / archive.name.removesuffix(".tar.gz"))
    [built] = folder.glob("*-py3-none-any.whl")
    return built


@pytest.fixture
def installed(wheel, tmp_path_factory):
    """The commands' folder in a new environment, which borrows our dependencies but not our Kuntur."""
    folder = tmp_path_factory.mktemp("env")
    venv.create(folder, symlinks=True)
    pip = sys.executable, "-m", "pip", "--python", folder / "bin/python"
    run(*pip, "install", "--no-index", "--no-deps", wheel, timeout=240)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path for path in PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert held == {str(path.relative_to(PACKAGE.parent)) for path in files}


def test_installed_it_has_its_commands_and_runs_jobs_dags_and_the_dashboard(installed, personal):
    personal.environ |= {"PATH": f"{installed}:{os.defpath}", "PYTHONPATH": ""}
    personal.environ["PYTHONWARNINGS"] = "error::DeprecationWarning"  # as in many a project's CI
    place, *commands = personal.output("python", "-c", LOAD_EVERY_COMMAND).splitlines()
    assert Path(place).is_relative_to(installed.parent)
    assert "condor_submit" in commands and all((installed / name).exists() for name in commands)

    assert personal.output("kuntur", "run", "--each", "1..2", "echo") == "1\n2"
    assert personal.output("condor_config_val", "BIN") == str(installed)
    (personal.folder / "one.dag").write_text("JOB only {\nshell = echo ran\noutput = out\n}\n")
    personal.run("condor_submit_dag", "one.dag")
    personal.run("kuntur", "dag", "status", "--follow")
    assert (personal.folder / "out").read_text() == "ran\n"
    with Dashboard(personal) as dashboard:
        assert "one.dag" in dashboard.log_in().get("/dags", tab="finished").text
        assert dashboard.ask("/static/style.css").status == 200
