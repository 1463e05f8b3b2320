#!/usr/bin/env python3
"""Run workloads on Kuntur and its peers, each on a fresh pool with the same slots, and compare them."""

import argparse
import json
import os
import platform
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from results import Results, number, rows, table
from workloads import RUNNING_JOBS, WORKLOADS, run

HERE = Path(__file__).resolve().parent
REFERENCE = HERE.parent / "reference"
SLOTS = re.findall(r"(?m)^NUM_CPUS = ([0-9]+)", (HERE / "bench.config").read_text())[0]
LIMIT_S = 1800

POOLS = {"Kuntur": ["kuntur", "pool", "exec"], "HTCondor": [f"{REFERENCE}/htcondor", "pool"]}
# They run `throughput` alone. Each has a command that gives it a Python, and its number of jobs.
PEERS = {
    "Slurm": ([f"{REFERENCE}/slurm", "cluster", "-n", SLOTS, "python3"], 600),
    "HyperQueue": ([f"{REFERENCE}/hyperqueue", "python"], 5000),
    "xargs": (["python3"], 5000),
}
VERSION_COMMANDS = {
    "Kuntur": ["kuntur", "--version"],
    "HTCondor": [*POOLS["HTCondor"], "condor_status", "-af", "CondorVersion"],
    "Slurm": [*PEERS["Slurm"][0][:-1], "sinfo", "--version"],
    "HyperQueue": [
        *PEERS["HyperQueue"][0],
        "-c",
        "import importlib.metadata as m; print(m.version('hyperqueue'))",
    ],
    "xargs": ["xargs", "--version"],
}

USUAL = ("throughput", "sandboxed", "turnaround", "chain", "fan", "running", "empty", "idle", "queue")
# At Kuntur's sizes, and three times each, HTCondor would take half an hour.
HTCONDOR_SIZES = {
    "throughput": 800,
    "sandboxed": 200,
    "turnaround": 5,
    "chain": 6,
    "running": 300,
    "idle": 15,
}
ONCE = {("idle", "Kuntur"), *((workload, "HTCondor") for workload in ("fan", "running", "idle", "queue"))}
# Timers that are turned down would only make an idle pool busier.
UNTUNED = ("empty", "idle")


class Trial(NamedTuple):
    workload: str
    system: str
    size: int | None
    """None for the workload's own."""


def plan(workloads: list[str], systems: list[str], repeats: int, is_full: bool) -> list[Trial]:
    """Round by round, with the systems taking turns, so that a change in the machine's load falls on all."""
    trials = []
    for workload, _, given in (each.partition("=") for each in workloads):
        for system in systems:
            if system in POOLS:
                size = HTCONDOR_SIZES.get(workload) if system == "HTCondor" and not is_full else None
                trials.append(Trial(workload, system, int(given) if given else size))
            elif workload == "throughput":
                trials.append(Trial(workload, system, int(given or PEERS[system][1])))
    return trials + [trial for trial in trials if is_full or trial[:2] not in ONCE] * (repeats - 1)


def measure(trial: Trial) -> dict[str, float]:
    workload, system, size = trial
    with tempfile.TemporaryDirectory(prefix="bench.") as folder:
        # HTCondor and Slurm run it as another user, who may not be able to read the checkout.
        shutil.copytree(HERE, folder, dirs_exist_ok=True)
        subprocess.check_call(["chmod", "-R", "a+rX", folder])
        if workload == "running":
            with open(f"{folder}/bench.config", "a") as config:
                config.write(f"NUM_CPUS = {size or RUNNING_JOBS}\nMEMORY = {256 * (size or RUNNING_JOBS)}\n")
        if system in POOLS:
            tuning = ["-c", f"{REFERENCE}/tuned.config", "-c", f"{folder}/bench.config"]
            command = [*POOLS[system], *([] if workload in UNTUNED else tuning), "python3", "workloads.py"]
            command.append(f"{workload}={size}" if size else workload)
        else:
            command = [*PEERS[system][0], "peers.py", system, SLOTS, str(size)]
        # `timeout` ends a pool with SIGTERM, which lets it clean up.
        lines = subprocess.check_output(["timeout", "--foreground", str(LIMIT_S), *command], cwd=folder)
    reports = [json.loads(line) for line in lines.splitlines() if line.startswith(b'{"figure"')]
    return {each["figure"]: each["value"] for each in reports}


def is_installed(system: str) -> bool:
    """Installs it if it can."""
    script = REFERENCE / system.lower()
    if system in ("Kuntur", "xargs"):
        return True
    if (os.geteuid() == 0 or system == "HyperQueue") and subprocess.call([script, "install"]) == 0:
        return True
    print(f"{system} is left out: see what {script} needs.", file=sys.stderr)
    return False


def describe(systems: list[str]) -> Results:
    versions = {
        system: re.findall(r"[0-9]+\.[0-9][\w.]*", run(*VERSION_COMMANDS[system]))[0] for system in systems
    }
    versions |= {
        "Python": platform.python_version(),
        "SQLite": sqlite3.sqlite_version,
        "Linux": platform.release(),
    }
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    disk = run("findmnt", "--noheadings", "--output=FSTYPE", "--target=/var/tmp").split()[-1]
    hardware = f"{os.cpu_count()} cores ({processor[0]}), {memory_gib:.0f} GiB of memory and {disk}"
    return Results(time.strftime("%Y-%m-%d"), hardware, os.getloadavg()[0], versions, {})


def main() -> int:
    os.environ["_CONDOR_DOCKER"] = ""  # or each pool's self-test would use this machine's own daemon
    listing = "\n".join(f"  {name:<12}{workload.__doc__}" for name, workload in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"workloads:\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", metavar="NAME[=SIZE]", help=f"by default {' '.join(USUAL)}")
    parser.add_argument("--repeats", type=int, default=3, help="how many runs each median is of (default 3)")
    parser.add_argument("--only", action="append", choices=[*POOLS, *PEERS], help="may be repeated")
    parser.add_argument("--full", action="store_true", help="give HTCondor Kuntur's sizes, and repeat all")
    parser.add_argument("--output", type=Path, default=Path("bench.json"), help="for publish.py")
    arguments = parser.parse_args()
    if not shutil.which("kuntur"):
        parser.error("no kuntur on PATH")
    if any(workload.partition("=")[0] not in WORKLOADS for workload in arguments.workloads):
        parser.error(f"the workloads are {', '.join(WORKLOADS)}")

    systems = list(filter(is_installed, arguments.only or [*POOLS, *PEERS]))
    trials = plan(arguments.workloads or list(USUAL), systems, arguments.repeats, arguments.full)
    results, failures, start = describe(systems), 0, time.monotonic()
    for index, trial in enumerate(trials, 1):
        try:
            figures = measure(trial)
        except subprocess.CalledProcessError as error:
            print(
                f"{trial.workload} failed on {trial.system} with exit status {error.returncode}",
                file=sys.stderr,
            )
            failures += 1
            continue
        for figure, value in figures.items():
            results.figures.setdefault(figure, {}).setdefault(trial.system, []).append(value)
            progress = f"{time.monotonic() - start:4.0f} s {index:3}/{len(trials)}"
            print(f"{progress}  {trial.system:<11}{figure:<28}{number(value):>9}", flush=True)
        results.save(arguments.output)  # each time, so that a run may be cut short
    print(f"\n{table(rows(results))}")
    return 0 if trials and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
