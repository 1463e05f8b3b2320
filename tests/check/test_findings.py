"""What `kuntur check` finds, and which of it condor_submit warns of."""

import pytest
from support import run

from kuntur.classad import Ad
from kuntur.cli.check import Checker

FILES = {
    "run.sh": "#!/bin/sh\n",
    "bare.py": "print(1)\n",
    "dos.sh": "#!/bin/sh\r\n",
    "marked.sh": "\ufeff#!/bin/sh\n",
    "lost.sh": "#!/opt/gone/bin/python\n",
    "data.csv": "1\n",
}
SLOT = Ad(
    {
        "MachineResources": "Cpus Memory Disk",
        "Cpus": 8,
        "Memory": 48 * 1024,
        "Disk": 2**30,
        "HasFileTransfer": True,
    }
    | {"Arch": "X86_64", "OpSys": "LINUX", "OpSysMajorVer": 9}
)
SURE = [
    ("executable = bare.py", "the script cannot start without a first line such as #!/usr/bin/env python3"),
    ("executable = marked.sh", "a byte-order mark hides its #! line"),
    ("outptu = out", "Did you mean output?"),
    ("output = out\nqueue 2", "line 2: output = out: several jobs would overwrite out; put $(Process) in"),
    ("error = e.$(Cluster)\nqueue 2", "several jobs would overwrite e.1"),
    ("output = out\nmax_idle = 1\nqueue 5", "several jobs would overwrite out"),
    ("transfer_output_files = r.csv\nqueue 2", "rename it for each job with transfer_output_remaps"),
    ("input = data.csv\noutput = data.csv", "this would overwrite the job's input"),
    ("requirements = Cpus > 1 || Data != UNDEFINED", "!= undefined is never true; write =!= undefined"),
    ("periodic_hold = ExitCode==undefined", "== undefined is never true; write =?= undefined"),
    ("output = ~/out", "write $ENV(HOME)"),
    ("arguments = $(Proces)", "$(Proces) is not defined, and so is empty. Did you mean $(process)?"),
]
LIKELY = [
    ("executable = lost.sh", "its first line names /opt/gone/bin/python"),
    ("arguments = $(HOME)", "write $ENV(HOME)"),
    ("request_memory = 4", "with no unit this is 4 MB. Did you mean 4 GB?"),
    ("request_disk = 500", "with no unit this is 500 KB"),
    ("request_memory = 2000000000", "a request_memory with no unit is in MB"),
    (
        "request_memory = 64GB",
        "line 2: request_memory = 64GB: it asks for 64 GB of memory, and the largest slot has 48",
    ),
    ("request_cpus = $(n)\nqueue n in 1, 16", "it asks for 16 CPUs, and the largest slot has 8 CPUs"),
    ("request_gpus = 1", "it asks for 1 GPU, and no slot has any"),
    ("request_licences = 2", "it asks for 2 licences, and no slot has any"),
    (
        "requirements = OpSysMajorVer == 7",
        "no slot meets its requirement OpSysMajorVer == 7. The slots' OpSysMajorVer is 9",
    ),
    ("requirements = OpSysMajorVr == 9", "perhaps you meant OpSysMajorVer"),
    ("arguments = -m 'two words'", "write \"-m 'two words'\""),
    ("arguments = a > b", "the program gets > as an argument"),
    ("arguments = a # the input", "a comment needs a line of its own"),
    ("arguments = \u201ca b\u201d", "a word processor's quotes"),
    ("environment = A=1 B=2", "B becomes part of the value before it"),
    ("+Project = physics", 'for text, write "physics"'),
    ('+JobBatchNam = "a"', "did you mean JobBatchName?"),
    ("periodic_remove = NumJobStart > 3", "no job has the attribute NumJobStart. Did you mean NumJobStarts?"),
]
RIGHT = [
    "output = out.$(Process)\nerror = out.$(Process)\nlog = log\nqueue 3",
    "output = out\nerror = /dev/null",
    'rank = (Data =!= undefined) + (Data =?= undefined) + (Name == "a != undefined")',
    "output = out.$(Process)\nmax_idle = 1\nqueue 5",
    "output = $(name).out\nqueue name in a, b",
    'transfer_output_files = r.csv\ntransfer_output_remaps = "r.csv = r$(Process).csv"\nqueue 2',
    'arguments = "-m \'a > b # c\'" \nenvironment = "A=1 B=2"',
    "executable = /bin/sh\narguments = \"-c 'sort < a > b'\"",
    "arguments = $(size:10) $$(Name) $(Item)\nrequest_memory = 4 GB\nrequest_disk = 2000000\nqueue in a, b",
    '+Project = "physics"\n+Limit = RequestMemory\nperiodic_hold = MemoryUsage > Limit && NumHolds < 2',
    "executable = bare.py\ncontainer_image = docker://python\nuniverse = local",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONDOR_CONFIG", "ONLY_ENV")
    monkeypatch.setenv("_CONDOR_ARCH", "X86_64")
    for name, text in FILES.items():
        (tmp_path / name).write_bytes(text.encode())
        (tmp_path / name).chmod(0o755)
    return tmp_path


def checked(name, text, **others):
    for path, content in {name: text, **others}.items():
        with open(path, "wb") as file:
            file.write(content.encode())
    checker = Checker(None, is_offline=True)
    checker.slots = [SLOT]
    return checker.check(name, None, [])


def described(lines):
    return checked("job.sub", f"executable = run.sh\n{lines}\n" + "queue\n" * ("queue" not in lines))


@pytest.mark.parametrize(("lines", "expected"), SURE + LIKELY)
def test_warning(lines, expected):
    found = described(lines)
    assert not found.errors
    assert len(found.warnings) == 1
    assert expected in found.warnings[0]


@pytest.mark.parametrize("lines", RIGHT)
def test_nothing_is_said_of_a_right_file(lines):
    assert described(lines)[:2] == ([], [])


def test_all_missing_files_are_listed():
    errors = described("executable = dos.sh\ninput = data.cvs\ntransfer_input_files = a, b").errors
    assert [error.partition(":")[0][-6:] for error in errors] == ["line 2", "line 3", "line 4", "line 4"]
    assert "CRLF" in errors[0]
    assert "did you mean data.csv?" in errors[1]


def test_a_slip_is_named_beside_the_error_that_it_causes():
    found = checked("job.sub", "\ufeffexectuable = run.sh\r\nqueue\r\n")
    assert "the job has no program" in found.errors[0]
    assert found.warnings == ["job.sub, line 1: exectuable is not a command. Did you mean executable?"]


def test_a_dag():
    dag = (
        "JOB a a.sub\nJOB b a.sub\nJOB c c.sub\nPARENT a b CHILD c\n"
        "SCRIPT PRE a no.sh\nSUBDAG EXTERNAL d d.dag\n"
    )
    others = {
        "a.sub": "executable = bare.py\noutput = out\ninput = absent\nqueue\n",
        "c.sub": "executable = run.sh\ninput = made-by-a\narguments = $(JOB)\nqueue\n",
        "d.dag": "JOB x a.sub\nPARENT x CHILD y\n",
    }
    found = checked("flow.dag", dag, **others)
    assert found.errors == ["d.dag, line 2: there is no node 'y'"]
    assert found.summary == "4 nodes"
    expected = ["cannot start", "the nodes a and b would both write it", "absent (node b)", "no.sh of a"]
    assert [part in each for part, each in zip(expected, found.warnings, strict=True)] == [True] * 4


def test_a_configuration():
    lines = "MAX_JOBS_RUNING = 5", "CORES = 2", "NUM_CPUS = $(CORE)", "ENABLE_BACKFILL = true", "MY_OWN = 1"
    found = checked("pool", "\n".join(lines))
    assert not found.errors
    assert [each.partition(": ")[2] for each in found.warnings[:3]] == [
        "MAX_JOBS_RUNING is not a setting. Did you mean MAX_JOBS_RUNNING?",
        "$(CORE) is not defined, and so is empty. Did you mean $(CORES)?",
        "ENABLE_BACKFILL is not supported by Kuntur, and has no effect",
    ]
    errors = checked("pool", "MAX_JOBS_RUNNING = many\nSTART = (Cpus >\n").errors
    assert [each.partition(":")[0] for each in errors] == ["pool, line 1", "pool, line 2"]


def test_the_command(folder):
    (folder / "job").write_text("executable = run.sh\nrequest_memory = $(m)\nqueue 3\n")
    assert run("kuntur", "check", "--offline", "job", "m=1GB").stdout == "job (3 jobs): nothing is wrong.\n"
    (folder / "more").write_text("executable = run.sh\nrequest_memory = 2\nqueue\n")
    assert run("kuntur", "check", "--offline", "more").stdout.endswith("more (1 job): 1 warning.\n")
    run("kuntur", "check", "--offline", "--strict", "more", status=1)
    said = run("kuntur", "check", "--offline", "absent.sub", "/bin/true", status=1).stdout
    assert said.startswith(
        "Error: cannot read absent.sub: No such file or directory\nabsent.sub: 1 error.\nError: "
    )


def test_condor_submit_warns_of_the_sure_ones_after_its_result(folder, monkeypatch, make_pool):
    monkeypatch.delenv("CONDOR_CONFIG")
    monkeypatch.delenv("_CONDOR_ARCH")
    pool = make_pool("MEMORY = 4096")
    (folder / "job.sub").write_text(
        "executable = bare.py\noutput = out\nrequest_disk = 5\nrequest_memory = 8GB\nqueue 2\n"
    )
    lines = pool.output("sh", "-c", "condor_submit job.sub 2>&1").splitlines()
    assert lines[1] == "2 job(s) submitted to cluster 1."
    assert [line.split(":")[:2] for line in lines[2:]] == [
        ["WARNING", f" job.sub, line {n}"] for n in (1, 2, 4)
    ]
    assert "job.sub (2 jobs): 4 warnings." in pool.output("kuntur", "check", "job.sub")


def test_a_sites_rule_that_is_listed_but_not_defined():
    lists = "SUBMIT_REQUIREMENT_NAMES", "JOB_TRANSFORM_NAMES", "SYSTEM_PERIODIC_HOLD_NAMES"
    found = checked("pool", "\n".join(f"{setting} = Typo" for setting in lists))
    assert len(found.warnings) == 3
    assert all("_Typo is not set" in each for each in found.warnings)
