"""`kuntur pool exec --fit`"""

from support import run

from kuntur.classad import Ad, parse
from kuntur.client.fitting import fit

BIG = """\
executable = /bin/true
request_cpus = 64
request_memory = 500GB
request_disk = 900TB
request_gpus = 2
gpus_minimum_capability = 8.0
requirements = OpSysMajorVer == 99 && (HAS_CVMFS || GLIDEIN_Site == "X") && Memory > 100000 && KFlops =!= -1
max_idle = 2
queue 5
"""


def test_a_workflow_for_a_large_pool_runs_and_what_changed_is_said(tmp_path):
    (tmp_path / "big.sub").write_text(BIG)
    (tmp_path / "part.sub").write_text("executable = /bin/true\nrequirements = Memory > 2000\nqueue\n")
    (tmp_path / "flow.dag").write_text("JOB big big.sub\nJOB part part.sub\nPARENT big CHILD part\n")
    (tmp_path / "config").write_text("NUM_CPUS = 2\nMEMORY = 4000\n")
    script = """
        condor_submit_dag flow.dag >/dev/null; condor_wait -wait 100 flow.dag.dagman.log >/dev/null
        condor_history 1 -af ExitCode; condor_history 2.4 -af RequestCpus RequestMemory RequestGPUs
        condor_history 2.4 -af:r Requirements
    """
    done = run("kuntur", "pool", "exec", "--fit", "-c", "config", "sh", "-c", script, cwd=tmp_path)
    status, requests, requirements = done.stdout.splitlines()
    assert (status, requests) == ("0", "2 3968 0")
    assert "KFlops" in requirements
    notes = [line.removeprefix("--fit: cluster 2 (node big): ") for line in done.stderr.splitlines()]
    assert [note for note in notes if not note.startswith("request_disk cut from 900 TB to")] == [
        "request_gpus cut from 2 GPUs to 0 GPUs",
        "request_cpus cut from 64 CPUs to 2 CPUs",
        "request_memory cut from 500 GB to 3.9 GB",
        "requirement set aside: OpSysMajorVer == 99",
        'requirement set aside: HAS_CVMFS || GLIDEIN_Site == "X"',
        "requirement set aside: Memory > 100000",
        "--fit: cluster 3 (node part): requirement set aside: Memory > 2000",
    ]


def test_a_missing_runtime_is_not_set_aside():
    job = Ad({"JobUniverse": 5, "WantDocker": True, "Requirements": parse("TARGET.HasDocker")})
    assert fit(job, [Ad({"Memory": 1})]) == (
        {},
        ["cannot run here, since it needs TARGET.HasDocker in order to start"],
    )
