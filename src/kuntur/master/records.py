"""What a master leaves in the RUN folder for its successor. A record counts only until the next boot."""

import json
import os
from contextlib import suppress
from functools import cache
from typing import Any

from kuntur.keeper import processes
from kuntur.model.files import replace_file


def write(run: str, name: str, value: object) -> None:
    """A full disk must not keep the pool from running, so a record may be missing."""
    with suppress(OSError):
        record = json.dumps({"boot": _boot(), "value": value})
        replace_file(_path(run, name), record.encode(), is_durable=False)


def read(run: str, name: str) -> Any:
    try:
        with open(_path(run, name)) as file:
            record = json.load(file)
    except (OSError, ValueError):
        return None
    return record["value"] if record["boot"] == _boot() else None


def remove(run: str, name: str) -> None:
    with suppress(OSError):
        os.unlink(_path(run, name))


def write_own_pid(run: str, name: str) -> None:
    write(run, name, [os.getpid(), processes.start_ticks(os.getpid())])


def living_pid(run: str, name: str) -> int | None:
    pid, began = read(run, name) or (None, None)
    return pid if pid and processes.start_ticks(pid) == began and processes.is_running(pid) else None


def _path(run: str, name: str) -> str:
    return os.path.join(run, f"{name}.json")


@cache
def _boot() -> str:
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()
