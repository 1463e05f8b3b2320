"""A backup is a folder laid out as a spool: the queue, the jobs' files, and last of all the format."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Iterable
from typing import NamedTuple

from kuntur.ap.formats import FORMAT_FILE, JOBS_FOLDER, QUEUE_FILE, read_format, write_format
from kuntur.ap.store import Store
from kuntur.model.errors import KunturError

# More cluster ids, or attempts of one job, than a pool can have used since a backup was made.
GAP, GAP_PER_SECOND = 1_000_000, 10
_STAGING = "restoring"


class Restored(NamedTuple):
    jobs: int
    next_cluster: int
    set_aside: str


def save_queue(pieces: Iterable[bytes], backup: str) -> None:
    with open(os.path.join(backup, QUEUE_FILE), "wb") as file:
        file.writelines(pieces)


def copy_jobs(source: str, target: str) -> None:
    """Bring the jobs' files up to date, with their owners. Files may vanish meanwhile."""
    if not os.path.isdir(jobs := os.path.join(source, JOBS_FOLDER)):
        return
    command = ["cp", "--archive", "--update", "--reflink=auto", "--", jobs, target]
    done = subprocess.run(command, env=os.environ | {"LC_ALL": "C"}, capture_output=True, errors="replace")
    complaints = [line for line in done.stderr.splitlines() if not line.endswith("No such file or directory")]
    if complaints or done.returncode < 0:
        raise KunturError(f"Cannot copy {jobs}: {complaints[0] if complaints else 'cp was killed'}")


def seal(backup: str) -> int:
    """Check every page of the queue, and mark the backup as whole. Returns how many jobs it has."""
    _sync(backup)
    with contextlib.closing(Store(os.path.join(backup, QUEUE_FILE))) as store:  # which writes the format
        jobs = _check_and_count(store)
    _sync(backup)
    return jobs


def stage(backup: str, spool: str) -> None:
    """Copy a backup into the spool, and check it there. The access point may still be running."""
    try:
        if read_format(backup) is None:
            raise ValueError(f"it has no file named {FORMAT_FILE}")
    except ValueError as error:
        raise KunturError(f"{backup} is not a whole backup: {error}") from None
    staging = os.path.join(spool, _STAGING)
    shutil.rmtree(staging, ignore_errors=True)
    os.mkdir(staging, 0o700)
    try:
        shutil.copy2(os.path.join(backup, QUEUE_FILE), staging)
        copy_jobs(backup, staging)
        write_format(staging)
        with contextlib.closing(Store(os.path.join(staging, QUEUE_FILE))) as store:
            _check_and_count(store)
    except (KunturError, OSError) as error:
        shutil.rmtree(staging)
        raise KunturError(f"Nothing was restored: {str(error).replace(staging, backup)}") from None


def swap_in(backup: str, spool: str, history_files: list[str]) -> Restored:
    """Put what was staged in the queue's place. The access point must not be running.

    The queue goes first and comes last, so the access point refuses a spool that was left half way.
    """
    staging = os.path.join(spool, _STAGING)
    aside = os.path.join(spool, time.strftime("replaced.%Y%m%dT%H%M%S.") + os.urandom(2).hex())
    os.mkdir(aside, 0o700)
    for name in (QUEUE_FILE, f"{QUEUE_FILE}-wal", JOBS_FOLDER):
        with contextlib.suppress(FileNotFoundError):
            os.rename(os.path.join(spool, name), os.path.join(aside, name))
    age_s = max(0, int(time.time() - os.path.getmtime(os.path.join(backup, FORMAT_FILE))))
    gap = GAP + GAP_PER_SECOND * age_s
    with contextlib.closing(Store(os.path.join(staging, QUEUE_FILE))) as store:
        next_cluster, floor = store.counters()
        later = _counters_of(os.path.join(aside, QUEUE_FILE))
        next_cluster = max(next_cluster, later[0]) if later else next_cluster + gap
        # The time of day tells two restores of one backup apart, even if all else was lost between them.
        floor = max(floor + gap, later[1] + gap if later else 0, int(time.time()))
        store.skip_to(next_cluster, floor, history_files)
        jobs = store.count_jobs()
    _sync(staging)
    owner = os.stat(spool)
    for name in (FORMAT_FILE, JOBS_FOLDER, QUEUE_FILE):
        if os.path.exists(staged := os.path.join(staging, name)):
            if name != JOBS_FOLDER:
                os.chown(staged, owner.st_uid, -1)
            os.rename(staged, os.path.join(spool, name))
    os.rmdir(staging)
    _sync(spool)
    return Restored(jobs, next_cluster, aside)


def _check_and_count(store: Store) -> int:
    with store.reporting_damage():
        store.check("integrity_check")
        return store.count_jobs()


def _counters_of(path: str) -> tuple[int, int] | None:
    """From a copy, since opening a damaged queue might change it. None if it cannot be trusted."""
    scratch = os.path.join(os.path.dirname(path), "reading")
    os.mkdir(scratch)
    try:
        for name in filter(os.path.exists, (path, f"{path}-wal")):
            shutil.copy(name, scratch)
        write_format(scratch)
        with contextlib.closing(Store(os.path.join(scratch, QUEUE_FILE))) as store:
            return store.counters()
    except (KunturError, OSError, sqlite3.Error):
        return None
    finally:
        shutil.rmtree(scratch)


def _sync(folder: str) -> None:
    if subprocess.run(["sync", "--file-system", "--", folder]).returncode:
        raise KunturError(f"Cannot be sure that {folder} has reached its disk")
