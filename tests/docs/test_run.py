"""The examples marked `run`, as a reader would type them: a page's in order, on a real pool of its own."""

import re
from typing import NamedTuple

import pytest
from support import manual, require

from kuntur.client import Connection
from kuntur.config import load

MACHINE = """
NUM_CPUS = 32
MEMORY = 49152
NETWORK_HOSTNAME = node7
UID_DOMAIN = lab.example
# Their self-tests would cost more than the examples.
JAVA =
PODMAN =
"""
FIRST_CLUSTER = 12
READERS_FOLDER = "/home/ada"
PROGRAM = "#!/bin/sh\n"
JOBS = "executable = /bin/true\nlog = sweep.log\nqueue 5\n"


class Stage(NamedTuple):
    """What a page takes its reader to have, and what must have come of its examples."""

    files: dict[str, str] = {}
    config: str = ""
    variables: dict[str, str] = {}
    before: str = ""
    components: tuple[str, ...] = ()
    prints: str = ""
    successes: int = 0


STAGES = {
    "docs/run.md": Stage(
        {"simulate": PROGRAM, "fit.py": "import sys; print(sys.argv[2])", "data/a.csv": "2\n1\n"},
        successes=102,
    ),
    "docs/submitting.md": Stage(
        {
            "analyse.sh": PROGRAM,
            "scan": PROGRAM,
            "data/north.csv": "",
            "data/south.csv": "",
            "plot.sub": "executable = scan\narguments = $(x)\nqueue",
        },
        successes=10,
    ),
    "docs/jobs.md": Stage({"sweep.sub": JOBS}, before="condor_submit sweep.sub", prints="All jobs done"),
    "docs/personal-pool.md": Stage(
        {
            "four-cores.config": "NUM_CPUS = 4",
            "sweep.sub": JOBS,
            "flow.dag": "JOB align align.sub",
            "align.sub": "executable = /bin/true\nrequest_cpus = 64\nrequest_gpus = 2\n"
            "requirements = OpSysMajorVer == 7\nqueue",
        },
        variables={"_CONDOR_NUM_CPUS": "8", "_CONDOR_STARTD_DETECT_GPUS": "false"},
    ),
    "docs/troubleshooting.md": Stage(
        {
            "analyse.sh": PROGRAM,
            "data.csv": "",
            "fit.sub": "executable = analyse.sh\narguments = $(Process)\ntransfer_input_files = data.cvs\n"
            "output = fit.out\nlog = fit.log\nrequest_memory = 4\nqueue 10\n",
            "many.sub": "executable = /bin/false\nlog = log\nrequirements = ProcId < 3\nqueue 300",
        },
        before="condor_submit many.sub && condor_wait -num 3 log",
        prints=r"(?s)Cluster 12 has 300 jobs: 3 failed.*Submitted 3 failed jobs again.*REQUESTED",
    ),
    "docs/credentials.md": Stage({"tokens/storage.json": "secret"}, prints="storage"),
    "docs/gpus.md": Stage({"train.sh": PROGRAM}, "use FEATURE : GPUs(-simulate:4,2)", successes=1),
    "docs/parallel.md": Stage({"work": PROGRAM}, successes=1),
    "docs/workflows.md": Stage(
        dict.fromkeys(("split.sub", "work.sub", "merge.sub"), "executable = /bin/true\nqueue"), successes=5
    ),
    "docs/python.md": Stage(
        {"my_program.py": "import htcondor2; print(htcondor2.__name__)"},
        prints=r"^([01] exited with 0\n){2}kuntur.htcondor2\nTrue\n$",
    ),
    "docs/http-api.md": Stage(
        components=("curl", "jq"), prints=r"(?s)^SubmitEvent\nExecuteEvent\n.*JobTerminatedEvent\nhello\n$"
    ),
    "docs/machine-policy.md": Stage(prints="Drained Idle new kernel"),
    "docs/site-policy.md": Stage({"big.sub": "executable = /bin/true\nrequest_memory = 16 GB\nqueue"}),
    "docs/torque.md": Stage({"simulate.sh": PROGRAM, "gather.sh": PROGRAM}, successes=102),
    "docs/reference/classads.md": Stage({"job.ad": "Requirements = Memory > 1", "slot.ad": "Memory = 2"}),
}
COMMANDS = {
    "sh": "bash -euo pipefail",
    "python": "python -W error",
    "submit": "condor_submit",
    "dag": "condor_submit_dag",
    "jobset": "kuntur jobset submit",
}


def shell(pool, line, status=0):
    done = pool.run("bash", "-c", f"exec 2>&1\n{line}", status=status)
    return done.stdout.replace(str(pool.folder), READERS_FOLDER)


def converse(pool, example):
    for command, shown in example.dialogue():
        is_refused = any(line.lower().startswith("error") for line in shown)
        printed = shell(pool, command, status=int(is_refused))
        if "varies" not in example.marks:
            assert set(shown) <= set(printed.splitlines()), printed
        yield printed


def carry_out(pool, example):
    """What it printed."""
    if example.language == "console":
        return "".join(converse(pool, example))
    if example.language == "config":
        pool.reconfigure(example.text)
        return ""
    return shell(pool, f"{COMMANDS[example.language]} {example.file_name}")


def set_stage(make_pool, stage):
    for component in stage.components:
        require(component)
    pool = make_pool(MACHINE + stage.config)
    for name, text in stage.files.items():
        (pool.folder / name).parent.mkdir(exist_ok=True)
        (pool.folder / name).write_text(text)
        (pool.folder / name).chmod(0o755)
    access_point = Connection(load(environ=pool.environ), "ap", start=False)
    for _ in range(1, FIRST_CLUSTER):
        access_point.call("POST", "/v1/clusters")
    pool.environ |= {"HOME": str(pool.folder), **stage.variables}
    shell(pool, stage.before)
    return pool


RUN = [page for page in manual.PAGES if any("run" in each.marks for each in manual.examples_of(page))]


@pytest.mark.parametrize("page", dict.fromkeys([*STAGES, *RUN]))
def test_a_page(page, make_pool):
    assert page in RUN, "it has a stage, but nothing to run"
    stage = STAGES.get(page, Stage())
    pool, printed = set_stage(make_pool, stage), ""
    for example in manual.examples_of(page):
        (pool.folder / example.file_name).write_text(example.text)
        if "run" in example.marks:
            printed += carry_out(pool, example)
    assert re.search(stage.prints, printed), printed
    if stage.successes:
        pool.becomes("\n".join("0" * stage.successes), "condor_history", "-af", "ExitCode")
