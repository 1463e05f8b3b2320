"""How much memory and CPU the pool that CONDOR_CONFIG names is using, whichever system runs it."""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def kilobytes(pid: int, file: str, field: str) -> int:
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/{file}").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return int(line.split()[1])
    return 0


def roles() -> dict[int, str]:
    """The pool's own processes, without its jobs, by process id."""
    if shutil.which("kuntur"):
        status = json.loads(subprocess.check_output(["kuntur", "pool", "status", "--json"]))
        return {role["pid"]: role["name"] for role in status["roles"]}
    # Real HTCondor's pool has a PID namespace to itself.
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            name = os.path.basename((process / "cmdline").read_text().partition("\0")[0])
            if name.startswith("condor_") and name not in ("condor_submit", "condor_wait"):
                found[int(process.name)] = name.removeprefix("condor_")
    return found


def memory_mb() -> float:
    """The proportional set size of all the pool's own processes."""
    return sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in roles()) / 1024


def cpu_seconds(pids: Iterable[int]) -> float:
    """Of these processes' living threads, to the nanosecond."""
    threads = [thread for pid in pids for thread in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


class RoleGrowth:
    """How far each role's resident memory rises, at its peak, above where it stood at the start."""

    def __enter__(self) -> "RoleGrowth":
        self._roles = roles()
        self._before = {pid: kilobytes(pid, "status", "VmRSS") for pid in self._roles}
        self._peak = dict(self._before)
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def _sample(self) -> None:
        # Only HTCondor starts processes for a job, and asking Kuntur for its own would slow it down.
        fixed_roles = bool(shutil.which("kuntur"))
        while not self._done.wait(0.05):
            if not fixed_roles:
                self._roles |= roles()
            for pid in self._roles:
                self._peak[pid] = max(self._peak.get(pid, 0), kilobytes(pid, "status", "VmRSS"))

    def megabytes(self) -> dict[str, float]:
        growth: dict[str, float] = {}
        for pid, name in self._roles.items():
            growth[name] = growth.get(name, 0) + (self._peak[pid] - self._before.get(pid, 0)) / 1024
        return {"largest_role": max(growth.values()), **growth}
