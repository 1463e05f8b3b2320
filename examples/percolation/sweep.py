#!/usr/bin/env python3
"""Run percolation.sub in a temporary folder on the current pool, follow it, and plot what it found."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

KNOWN_THRESHOLD = 0.5927


def submit(folder: Path) -> int:
    """Returns the number of jobs."""
    ids = subprocess.check_output(["condor_submit", "-terse", "percolation.sub"], cwd=folder, text=True)
    return int(ids.rpartition(".")[2]) + 1


def follow(folder: Path, jobs: int) -> None:
    command = ["condor_wait", "-status", "-wait", "600", "percolation.log"]
    with (
        Progress(*Progress.get_default_columns(), MofNCompleteColumn()) as progress,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as wait,
    ):
        task = progress.add_task("Jobs", total=jobs)
        for line in wait.stdout or ():
            if line.endswith(" completed\n"):
                progress.advance(task)
    if wait.returncode:
        sys.exit("The jobs did not finish.")


def collect(folder: Path, jobs: int) -> dict[float, float]:
    """For each probability, the share of grids that water crossed."""
    shares = defaultdict(list)
    for job in range(jobs):
        result = (folder / f"result.{job}.out").read_text()
        if not result:
            sys.exit(f"Job {job} failed: {(folder / f'result.{job}.err').read_text()}")
        p, share = map(float, result.split())
        shares[p].append(share)
    return {p: statistics.mean(shares[p]) for p in sorted(shares)}


def threshold(curve: dict[float, float]) -> float:
    """Where the curve passes one half."""
    (p0, share0), (p1, share1) = next(pair for pair in pairwise(curve.items()) if pair[1][1] >= 0.5)
    return p0 + (p1 - p0) * (0.5 - share0) / (share1 - share0)


def main() -> None:
    print("How many cells of a grid must be open for water to cross it?")
    with tempfile.TemporaryDirectory(prefix="percolation.") as name:
        folder = Path(name)
        for file in ("percolate.py", "percolation.sub"):
            shutil.copy(Path(__file__).with_name(file), folder)
        start = time.monotonic()
        jobs = submit(folder)
        follow(folder, jobs)
        seconds = time.monotonic() - start
        curve = collect(folder, jobs)
    print("\n  open  crossed")
    for p, share in curve.items():
        print(f"  {p:4.0%}  {share:7.0%}  {'#' * round(50 * share)}".rstrip())
    print(f"\n{jobs} jobs in {seconds:.1f} s put the threshold at {threshold(curve):.3f}.", end=" ")
    print(f"For an endless grid it is {KNOWN_THRESHOLD}.")


if __name__ == "__main__":
    main()
