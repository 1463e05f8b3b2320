#!/usr/bin/env python3
"""Keep a pool full of short jobs, and see whether any of its processes grows.

    kuntur pool exec -c benchmarks/bench.config benchmarks/endurance.py [MINUTES]

Each round is a new cluster of trivial jobs, one of jobs with files, and some queries. Two rounds are under
way at a time, so the slots never wait. The first quarter of the time is for caches to fill.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from memory import kilobytes, roles
from workloads import TRUE, expect_successes

TRIVIAL_JOBS, SANDBOXED_JOBS = 400, 100
SANDBOXED = "executable = job.sh\noutput = out.$(Process)\nshould_transfer_files = YES\nrequest_memory = 32"
SAMPLE_EVERY_S = 1.0
# What the allocator, and the jobs that happen to be in flight, add and take from one moment to the next.
NOISE = {"megabytes": 2.0, "descriptors": 8.0}


def keep_busy(until: float) -> int:
    jobs = 0
    while time.monotonic() < until:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:

            def run(*command: str, text: str = "", folder: str = folder) -> None:
                subprocess.run(command, input=text.encode(), cwd=folder, check=True, stdout=subprocess.PIPE)

            Path(folder, "job.sh").write_text('#!/bin/sh\necho "$$"\necho made >"made.$$"\n')
            Path(folder, "job.sh").chmod(0o755)
            for description, count in ((TRUE, TRIVIAL_JOBS), (SANDBOXED, SANDBOXED_JOBS)):
                run("condor_submit", text=f"{description}\nlog = log\nqueue {count}\n")
            run("condor_q", "-constraint", f"QDate != {time.time()}")
            run("condor_status")
            run("condor_history", "-limit", "10")
            run("condor_wait", "log")
            expect_successes(f"{folder}/log", TRIVIAL_JOBS + SANDBOXED_JOBS)
            jobs += TRIVIAL_JOBS + SANDBOXED_JOBS
    return jobs


def measure(pid: int) -> dict[str, float]:
    descriptors = len(os.listdir(f"/proc/{pid}/fd"))  # fails if the process has died
    return {"megabytes": kilobytes(pid, "status", "VmRSS") / 1024, "descriptors": descriptors}


def main(minutes: float = 20) -> int:
    processes, until = roles(), time.monotonic() + minutes * 60
    samples = []
    with ThreadPoolExecutor() as threads:
        rounds = [threads.submit(keep_busy, until) for _ in range(2)]
        while time.monotonic() < until:
            samples.append({pid: measure(pid) for pid in processes})
            time.sleep(SAMPLE_EVERY_S)
        print(json.dumps({"minutes": minutes, "jobs": sum(each.result() for each in rounds)}))
    quarters = [samples[len(samples) * n // 4 : len(samples) * (n + 1) // 4] for n in range(4)]
    has_grown = False
    for pid, name in processes.items():
        medians = {
            unit: [round(statistics.median(each[pid][unit] for each in quarter), 1) for quarter in quarters]
            for unit in NOISE
        }
        print(json.dumps({"process": name} | medians))
        has_grown |= any(values[3] > values[1] + NOISE[unit] for unit, values in medians.items())
    return int(has_grown)


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
