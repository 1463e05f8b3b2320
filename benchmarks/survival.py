#!/usr/bin/env python3
"""Kill a pool's processes at random while it runs jobs, and then audit what came of each job."""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from kuntur.client import personal
from kuntur.client.master import Master
from kuntur.config import load

VICTIMS = ("ap", "ep", "cm", "keeper", "master")
CLUSTER_JOBS = 50
JOBS_AHEAD = 200
LINES = 2000
PATIENCE_S = 300

# A job's parent is its keeper. Both outputs name the process that wrote them, so a mixture would show.
JOB = f"""#!/bin/sh
echo "$1 $PPID" >>"$2"
echo "$1 $$"
echo "$1 $$" >"data.$1"
sleep "0.0$(($$ % 10))"
exec seq {LINES} >>"data.$1"
"""
DESCRIPTION = """
executable = job.sh
arguments = $(Cluster).$(Process) {folder}/starts
output = out.$(Cluster).$(Process)
should_transfer_files = YES
request_memory = 32
log = log
queue {count}
"""


class Storm:
    def __init__(self, jobs: int, seed: int) -> None:
        self.jobs = jobs
        self.acknowledged: list[str] = []
        self.kills: Counter[str] = Counter()
        self._random = random.Random(seed)
        self._config = load()

    def ended(self) -> int:
        return Path("log").read_bytes().count(b"Job terminated")

    def wait_for(self, ended: int) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while self.ended() < ended:
            assert time.monotonic() < deadline, f"the pool is stuck at {self.ended()} jobs"
            time.sleep(0.02)

    def submit(self) -> None:
        for first in range(0, self.jobs, CLUSTER_JOBS):
            self.wait_for(first - JOBS_AHEAD)
            count = min(CLUSTER_JOBS, self.jobs - first)
            description = DESCRIPTION.format(folder=os.getcwd(), count=count)
            ids = subprocess.check_output(["condor_submit", "-terse"], input=description, text=True)
            self.acknowledged += [f"{ids.partition('.')[0]}.{proc}" for proc in range(count)]

    def rage(self, kills: int) -> None:
        """Kills are spread over the jobs. One in four comes on the heels of the last, during its recovery."""
        victims = [VICTIMS[number % len(VICTIMS)] for number in range(kills)]
        self._random.shuffle(victims)
        moments = sorted(self._random.randrange(self.jobs * 19 // 20) for _ in victims)
        for victim, ended in zip(victims, moments, strict=True):
            if self._random.random() < 0.25:
                time.sleep(self._random.uniform(0, 0.5))
            else:
                personal.start(self._config)
                self.wait_for(ended)
            self._kill(victim)
        personal.start(self._config)

    def _kill(self, name: str) -> None:
        master = Master(self._config)
        while True:
            status = master.status() or personal.start(self._config)
            for pid in (role["pid"] for role in status["roles"] if role["name"] == name):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    self.kills[name] += 1
                    return
            time.sleep(0.02)


def audit(jobs: list[str]) -> tuple[dict[str, list[str]], Counter[str]]:
    """The jobs at fault, by the promise that was broken; and how often each job was run again."""
    events = defaultdict(list)
    for number, cluster, proc in re.findall(r"(?m)^(\d{3}) \((\d+)\.(\d+)\.", Path("log").read_text()):
        events[f"{int(cluster)}.{int(proc)}"].append(int(number))
    keepers = defaultdict(list)
    for job, keeper in map(str.split, Path("starts").read_text().splitlines()):
        keepers[job].append(keeper)
    ask = ["condor_history", "-af:j", "JobStatus", "ExitCode"]
    history = Counter(subprocess.check_output(ask, text=True).splitlines())
    lines = "".join(f"{number}\n" for number in range(1, LINES + 1))

    def is_whole(job: str) -> bool:
        with suppress(FileNotFoundError):
            name = Path(f"out.{job}").read_text()
            return name.startswith(f"{job} ") and Path(f"data.{job}").read_text() == name + lines
        return False

    faults = {
        "lost": [job for job in jobs if 5 not in events[job] or not history[f"{job} 4 0"]],
        "doubled": [
            job for job in jobs if max(events[job].count(0), events[job].count(5), history[f"{job} 4 0"]) > 1
        ],
        "unacknowledged": sorted(events.keys() - jobs),
        "broken_outputs": [job for job in jobs if not is_whole(job)],
        "rerun_under_one_keeper": [job for job in jobs if any(a == b for a, b in pairwise(keepers[job]))],
    }
    return faults, Counter(job for job, starts in keepers.items() for _ in starts[1:])


def trial(jobs: int, kills: int, seed: int) -> bool:
    Path("job.sh").write_text(JOB)
    Path("job.sh").chmod(0o755)
    Path("log").touch()
    storm, began = Storm(jobs, seed), time.monotonic()
    with ThreadPoolExecutor() as threads:
        submitting = threads.submit(storm.submit)
        storm.rage(kills)
        submitting.result()
    storm.wait_for(jobs)
    seconds = round(time.monotonic() - began)
    faults, reruns = audit(storm.acknowledged)
    # An upload that the access point's death cut short stays, if its attempt is then lost too.
    hidden = [path.name for path in Path().glob(".*")]
    strays = [name for name in hidden if any(f"-{job}." in name for job in reruns)]
    faults["leftover_files"] = sorted(set(hidden) - set(strays))
    logs = Path(load().text("LOG")).iterdir()
    faults["logs_with_a_traceback"] = [log.name for log in logs if b"Traceback" in log.read_bytes()]
    figures = {"jobs": len(storm.acknowledged), "kills": storm.kills, "reruns": reruns.total()}
    print(json.dumps(figures | {"stray_uploads": len(strays), "seconds": seconds} | faults))
    return not any(faults.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1, help="chooses the victims and their moments")
    parser.add_argument("--folder", help="work in this new or empty folder, and leave it for a look")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as temporary:
        os.makedirs(folder := arguments.folder or temporary, exist_ok=True)
        os.chdir(folder)
        os.environ.pop("CONDOR_CONFIG", None)
        os.environ["KUNTUR_HOME"] = os.path.abspath("home")
        os.mkdir("home")
        Path("home/condor_config").write_text("NUM_CPUS = 8\nMEMORY = 8192\nMASTER_BACKOFF_CEILING = 1\n")
        try:
            return 0 if trial(arguments.jobs, arguments.kills, arguments.seed) else 1
        finally:
            subprocess.run(["kuntur", "pool", "stop", "--fast"], stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    sys.exit(main())
