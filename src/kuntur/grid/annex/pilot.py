"""python -m kuntur.grid.annex.pilot FOLDER JOB BEGAN, as pilot.sh starts it on a borrowed machine.

It runs an execution point until that has been idle for too long, the time is nearly up, or SIGTERM comes.
"""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kuntur.client import Connection
from kuntur.client.master import How, Master
from kuntur.config import Config, load
from kuntur.config.addresses import split_address
from kuntur.config.installation import COMMANDS_RECORD
from kuntur.grid.terms import UNUSED
from kuntur.keeper.processes import signal_when_orphaned
from kuntur.model.errors import KunturError
from kuntur.transfer.folders import remove_tree

LOOK_EVERY_S = 1.0
REACHING_S = 60
_COMMANDS = ("chirp", "gpu_discovery")
"""The condor_* commands that an execution point or its jobs run."""


class Terms(NamedTuple):
    """pilot.json"""

    access_point: str
    settings: list[str]
    """Lines of configuration."""
    lifetime_s: int
    idle_s: int


def closing_s(lifetime_s: int) -> float:
    """For so long before its end a pilot takes no jobs. After half of that, those it has are told to stop."""
    return min(600, lifetime_s / 4)


class Pilot:
    def __init__(self, config: Config, terms: Terms, ends_at: float) -> None:
        self._config, self._terms, self._ends_at = config, terms, ends_at
        self._idle_since = time.time()
        self._history_size = 0
        self._is_told_to_stop = False

    def run(self) -> int:
        signal.signal(signal.SIGTERM, self._on_sigterm)
        master = subprocess.Popen(
            [sys.executable, "-P", "-m", "kuntur.master"],
            env=self._config.environ,
            start_new_session=True,
            preexec_fn=lambda: signal_when_orphaned(signal.SIGQUIT),  # noqa: PLW1509 (there are no threads)
        )
        told: How | None = None
        while master.poll() is None:
            with suppress(KunturError):  # it is still starting, or has just ended
                if (how := self._how_to_stop(told)) and how != told:
                    Master(self._config).turn_off("master", how)
                    told = how
            with suppress(subprocess.TimeoutExpired):
                master.wait(LOOK_EVERY_S)
        if master.returncode > 0:
            return 1
        return 0 if self._jobs_ended() else UNUSED

    def _on_sigterm(self, *_: object) -> None:
        self._is_told_to_stop = True

    def _how_to_stop(self, told: How | None) -> How | None:
        left = (self._ends_at - time.time()) / closing_s(self._terms.lifetime_s)
        if left < 0.1:
            return "fast"
        if left < 0.5 or self._is_told_to_stop:
            return "force-graceful"
        return "peaceful" if told or left < 1 or self._idle_s() > self._terms.idle_s else None

    def _idle_s(self) -> float:
        """A short job may have come and gone since the last look."""
        size_before, self._history_size = self._history_size, self._jobs_ended()
        with suppress(KunturError):
            status = Connection(self._config, "ep", start=False).call("GET", "/v1/status")
            if status["jobs"] or status["claims"] or self._history_size != size_before:
                self._idle_since = time.time()
        return time.time() - self._idle_since

    def _jobs_ended(self) -> int:
        """A number that changes with each."""
        with suppress(OSError):
            return os.path.getsize(self._config.text("STARTD_HISTORY"))
        return 0


def _install_commands(folder: str) -> None:
    """Each finds Kuntur by itself, since a job's environment is not ours."""
    os.mkdir(f"{folder}/bin")
    os.symlink(f"{folder}/bin", f"{folder}/own/{COMMANDS_RECORD}")
    search_path = os.environ["PYTHONPATH"].split(os.pathsep)
    for name in _COMMANDS:
        program = f"import sys; sys.path[:0] = {search_path!a}; sys.argv[0] = 'condor_{name}'"
        program += f"; from kuntur.cli.condor.{name} import main; sys.exit(main())"
        script = Path(folder, "bin", f"condor_{name}")
        script.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-c", program])} "$@"\n')
        script.chmod(0o755)


def _configure(folder: str, job: str, terms: Terms) -> Config:
    memory_mb = os.environ.get("SLURM_MEM_PER_NODE", "")
    lines = [
        f"LOCAL_DIR = {folder}",
        *[f"MEMORY = {memory_mb}"] * (memory_mb.isdigit() and int(memory_mb) > 0),
        f"MachineMaxVacateTime = {max(1, int(closing_s(terms.lifetime_s) / 4))}",
        *terms.settings,
        # Unless the site confines devices, NVML also shows the GPUs of the machine's other jobs.
        "GPU_DISCOVERY_EXTRA = $(GPU_DISCOVERY_EXTRA) -dirty-environment",
        "DAEMON_LIST = MASTER STARTD",
        f"STARTD_NAME = pilot{job}",
        "STARTD_HISTORY = $(LOG)/jobs",
        f"COLLECTOR_HOST = {terms.access_point}",
        f"STARTD_DIRECT_ATTACH_SCHEDD_NAME = {terms.access_point}",
        "USER_CONFIG_FILE =",
    ]
    environ = {name: value for name, value in os.environ.items() if not name.upper().startswith("_CONDOR_")}
    if "SLURM_JOB_ID" in environ:  # Slurm leaves it unset for a job that was given no GPU
        environ.setdefault("CUDA_VISIBLE_DEVICES", "")
    environ["CONDOR_CONFIG"] = f"{folder}/condor_config"
    with open(environ["CONDOR_CONFIG"], "w") as file:
        file.writelines(f"{line}\n" for line in lines)
    return load(environ=environ)


def _await_network(address: str, patience_s: float) -> None:
    """A machine that cannot dial back would sit idle, and nobody would learn why."""
    host, port = split_address(address)
    deadline = time.monotonic() + patience_s
    while True:
        try:
            with socket.create_connection((host, port or 0), patience_s):
                return
        except OSError as error:
            if time.monotonic() > deadline:
                why = error.strerror or error
                raise KunturError(
                    f"{os.uname().nodename} cannot reach the access point at {address}: {why}"
                ) from None
        time.sleep(LOOK_EVERY_S)


def main(folder: str, job: str, began: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        if os.geteuid() == 0:
            raise KunturError("A pilot does not run as root: log in as an ordinary user")
        with open(f"{folder}/pilot.json") as file:
            terms = Terms(**json.load(file))
        _await_network(terms.access_point, min(REACHING_S, terms.idle_s))
        _install_commands(folder)
        return Pilot(_configure(folder, job, terms), terms, int(began) + terms.lifetime_s).run()
    except (KunturError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    finally:
        remove_tree(folder)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
