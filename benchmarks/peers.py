#!/usr/bin/env python3
"""The workload `throughput` on systems that have no condor_* commands.

peers.py xargs|Slurm|HyperQueue SLOTS JOBS        prints one JSON line
"""

import os
import sys
import tempfile
import time

from workloads import report, run, timed


def xargs(slots: int, jobs: int) -> float:
    """The cost of only starting the processes."""
    return timed("sh", "-c", f"seq {jobs} | xargs -n1 -P{slots} /bin/true")


def slurm(_: int, jobs: int) -> float:
    """One job array, inside `reference/slurm cluster`. `sbatch --wait` would add two seconds."""
    start = time.perf_counter()
    run("sbatch", f"--array=1-{jobs}", "--chdir=/", "--output=/dev/null", "--wrap=exec /bin/true")
    while run("squeue", "--noheader"):
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    assert len(run("squeue", "--noheader", "--array", "--states=COMPLETED").splitlines()) == jobs
    return seconds


def hyperqueue(slots: int, jobs: int) -> float:
    """With the server in its Python package, which has no journal and so survives no crash."""
    os.environ["TQDM_DISABLE"] = "1"
    from hyperqueue import Job
    from hyperqueue.cluster import LocalCluster, WorkerConfig

    with tempfile.TemporaryDirectory() as folder, LocalCluster(folder, WorkerConfig(cores=slots)) as cluster:
        client, job = cluster.client(), Job()
        tasks = [job.program(["/bin/true"], stdout=None, stderr=None) for _ in range(jobs - 1)]
        # The wait looks only once a second, so the last task notes the time.
        job.program(["touch", f"{folder}/end"], stdout=None, stderr=None, deps=tasks)
        start = time.time()
        assert client.wait_for_jobs([client.submit(job)])
        return os.stat(f"{folder}/end").st_mtime - start


if __name__ == "__main__":
    systems = {"xargs": xargs, "Slurm": slurm, "HyperQueue": hyperqueue}
    if len(sys.argv) != 4 or sys.argv[1] not in systems:
        sys.exit(__doc__)
    slots, jobs = map(int, sys.argv[2:])
    report("throughput_jobs_per_s", jobs / systems[sys.argv[1]](slots, jobs))
