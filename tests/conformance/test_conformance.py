"""Kuntur against what real HTCondor was seen to do: one test per scenario, and one per file of cases."""

import sys

import pytest
from support import require, run
from support.components import REPOSITORY

CONFORMANCE = REPOSITORY / "conformance"
# By what a scenario that needs one mentions.
COMPONENTS = {"/usr/bin/python3": "system-python", "${CLIENTS": "clients", "condor_ssh_to_job": "sshd"}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("cases", sorted(CONFORMANCE.glob("cases/*.jsonl")), ids=lambda path: path.stem)
def test_language(cases):
    done = run(sys.executable, CONFORMANCE / "languages", cases, timeout=880)
    assert done.stdout.endswith(" passed, 0 failed\n")


@pytest.mark.parametrize(
    "scenario",
    sorted(CONFORMANCE.glob("scenarios/*/*.sh")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_scenario(scenario):
    text = "".join(path.read_text() for path in (scenario, *scenario.parent.glob("*.bash")))
    for sign, component in COMPONENTS.items():
        if sign in text:
            require(component)
    if "/apptainer/" in scenario.read_text():
        require("apptainer")
        require("busybox")
    done = run(sys.executable, CONFORMANCE / "run", scenario, timeout=280)
    assert done.stdout.endswith("1 passed, 0 failed\n")
