"""The benchmarks still run and report their figures. What the figures are is no test's business."""

import json
import sys

from support import run
from support.components import REPOSITORY


def test_each_workload_runs_at_a_small_size(tmp_path):
    sizes = ["turnaround=1", "throughput=5", "sandboxed=5", "bigfile=2", "queue=20", "running=3"]
    options = ["--only=Kuntur", "--repeats=1", f"--output={tmp_path}/bench.json"]
    run(sys.executable, REPOSITORY / "benchmarks/compare.py", *options, *sizes, timeout=280)
    assert json.loads((tmp_path / "bench.json").read_text())["figures"].keys() >= {
        "turnaround_s",
        "throughput_jobs_per_s",
        "sandboxed_jobs_per_s",
        "output_speed_of_cp_sync",
        "ap_growth_mb",
        "queue_kb_per_job",
        "kb_per_running_job",
    }
