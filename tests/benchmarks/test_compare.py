"""The benchmarks still run and report their figures. What the figures are is no test's business."""

import sys

from support import run
from support.components import REPOSITORY


def test_each_workload_runs_at_a_small_size():
    sizes = ["turnaround=1", "throughput=5", "sandboxed=5", "bigfile=2", "queue=20", "running=3"]
    done = run(sys.executable, REPOSITORY / "benchmarks/compare.py", "--only", "Kuntur", *sizes)
    assert {line.split()[0] for line in done.stdout.splitlines()} >= {
        "turnaround_s",
        "throughput_jobs_per_s",
        "sandboxed_jobs_per_s",
        "output_speed_of_cp_sync",
        "ap_growth_mb",
        "queue_kb_per_job",
        "kb_per_running_job",
    }
