#!/usr/bin/env python3
"""Run workloads on Kuntur and on real HTCondor, each on a fresh pool, and print how they compare."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import RUNNING_JOBS, WORKLOADS

HERE = Path(__file__).resolve().parent
REFERENCE = HERE.parent / "reference"
POOLS = {"Kuntur": ["kuntur", "pool", "exec"], "HTCondor": [str(REFERENCE / "htcondor"), "pool"]}
# These time the machine, not a pool, or are ratios to the machine already.
WITHOUT_RATIO = ("xargs_per_s", "cp_sync_mb_per_s", "_speed_of_cp_sync")
LIMIT_S = 1800

Figures = dict[str, list[float]]


def measure(system: str, workload: str) -> dict[str, float]:
    name, _, size = workload.partition("=")
    with tempfile.TemporaryDirectory(prefix="bench.") as folder:
        # HTCondor's pool runs as another user, who may not be able to read the checkout.
        shutil.copytree(HERE, folder, dirs_exist_ok=True)
        subprocess.check_call(["chmod", "-R", "a+rX", folder])
        if name == "running":
            with open(f"{folder}/bench.config", "a") as config:
                config.write(
                    f"NUM_CPUS = {size or RUNNING_JOBS}\nMEMORY = {256 * int(size or RUNNING_JOBS)}\n"
                )
        pool = [*POOLS[system], "-c", str(REFERENCE / "tuned.config"), "-c", f"{folder}/bench.config"]
        # `timeout` ends a pool with SIGTERM, which lets it clean up.
        command = ["timeout", "--foreground", str(LIMIT_S), *pool, "python3", "workloads.py", workload]
        lines = subprocess.check_output(command, cwd=folder)
    return {each["figure"]: each["value"] for each in map(json.loads, lines.splitlines())}


def advantage(figure: str, kuntur: float, htcondor: float) -> str:
    """How many times better Kuntur's figure is."""
    if figure.endswith(WITHOUT_RATIO) or min(kuntur, htcondor) <= 0:
        return ""
    more_is_better = figure.endswith("_per_s")
    return f"{kuntur / htcondor if more_is_better else htcondor / kuntur:.1f}x"


def cell(values: list[float]) -> str:
    if not values:
        return "-"
    spread = f" ({min(values):.4g}-{max(values):.4g})" if len(values) > 1 else ""
    return f"{statistics.median(values):.4g}{spread}"


def print_row(figure: str, kuntur: str, htcondor: str, ratio: str) -> None:
    print(f"{figure:<28}{kuntur:>26}{htcondor:>26}{ratio:>11}".rstrip(), flush=True)


def compare(workload: str, systems: list[str], repeats: int) -> bool:
    """Print a workload's figures. Returns whether every run worked."""
    results: dict[str, Figures] = {system: {} for system in POOLS}
    worked = True
    # The systems take turns, so that a change in the machine's load falls on both.
    for system in systems * repeats:
        try:
            for figure, value in measure(system, workload).items():
                results[system].setdefault(figure, []).append(value)
        except subprocess.CalledProcessError as error:
            print(f"{workload} failed on {system} with exit status {error.returncode}", file=sys.stderr)
            worked = False
    for figure in results["Kuntur"] | results["HTCondor"]:
        ours, theirs = (results[system].get(figure, []) for system in POOLS)
        ratio = (
            advantage(figure, statistics.median(ours), statistics.median(theirs)) if ours and theirs else ""
        )
        print_row(figure, cell(ours), cell(theirs), ratio)
    return worked


def main() -> int:
    listing = "\n".join(f"  {name:<12}{workload.__doc__}" for name, workload in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"workloads:\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", metavar="NAME[=SIZE]", help="all, by default")
    parser.add_argument("--repeats", type=int, default=1, help="print the median and range of this many runs")
    parser.add_argument("--only", choices=POOLS, help="run on one system")
    arguments = parser.parse_args()
    if not shutil.which("kuntur"):
        parser.error("no kuntur on PATH")
    if any(workload.partition("=")[0] not in WORKLOADS for workload in arguments.workloads):
        parser.error(f"the workloads are {', '.join(WORKLOADS)}")

    workloads = arguments.workloads or list(WORKLOADS)
    systems = [arguments.only] if arguments.only else list(POOLS)
    if "HTCondor" in systems and (os.geteuid() != 0 or subprocess.call([REFERENCE / "htcondor", "install"])):
        print("Real HTCondor is left out: it needs root, Debian and micromamba.", file=sys.stderr)
        systems.remove("HTCondor")

    print_row("", *POOLS, "advantage")
    outcomes = [compare(workload, systems, arguments.repeats) for workload in workloads]
    return 0 if systems and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
