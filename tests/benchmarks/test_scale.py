"""The load generator still speaks the pool's protocol. What its figures are is no test's business."""

import json
import sys

import pytest
from support import run
from support.components import REPOSITORY


@pytest.mark.parametrize(
    ("workload", "last_figure"),
    [
        ("queued=100", "queued_restarted_ap_peak_mb"),
        ("running=100", "pretend_reruns"),
        ("matching=200", "pretend_new_job_match_ms"),
        ("history=300", "history_time_constraint_s"),
    ],
)
def test_a_workload_runs_at_a_small_size(workload, last_figure):
    done = run(sys.executable, REPOSITORY / "benchmarks/scale.py", workload)
    figures = {each["figure"]: each["value"] for each in map(json.loads, done.stdout.splitlines())}
    assert list(figures)[-1] == last_figure
    assert not figures.get("pretend_reruns")
