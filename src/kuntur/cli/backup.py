"""`kuntur pool backup` and `kuntur pool restore`"""

import fcntl
import os
import shutil
from typing import Annotated

import typer

from kuntur.client import AccessPoint, Selection, personal
from kuntur.client.master import Master
from kuntur.config import load
from kuntur.model.errors import KunturError

_TRIES = 3
_HAS_FILES = Selection(constraint="CheckpointNumber isnt undefined || StageInFinish isnt undefined")

Folder = Annotated[str, typer.Argument(metavar="FOLDER")]


def backup(folder: Folder) -> None:
    """Copy the queue, its history and its jobs' spooled files into a new folder. Jobs keep running."""
    from kuntur.ap import backups

    config = load()
    access_point, spool = AccessPoint(config), config.text("SPOOL")

    def files_in_use() -> set[tuple[object, ...]]:
        columns = ['strcat(ClusterId, ".", ProcId)', "CheckpointNumber", "StageInFinish", "NumJobCompletions"]
        return set(map(tuple, access_point.query(_HAS_FILES).rows(columns)))

    os.mkdir(folder, 0o700)
    try:
        backups.copy_jobs(spool, folder)  # the bulk first, so that each try is short
        for _ in range(_TRIES):
            before = files_in_use()
            backups.save_queue(access_point.connection.request("POST", "/v1/snapshot"), folder)
            backups.copy_jobs(spool, folder)
            # Files are deleted only after their job has changed, so an unchanged job's are all there.
            if not (unsettled := sorted({str(row[0]) for row in before - files_in_use()})):
                break
        jobs = backups.seal(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if unsettled:
        problem = "changed while they were copied, and may be incomplete"
        typer.echo(f"Warning: the spooled files of {', '.join(unsettled)} {problem}", err=True)
    print(f"Backed up {jobs} jobs to {folder}")


def restore(folder: Folder) -> None:
    """Replace the queue with a backup. What it replaces is kept, and no cluster id is used again."""
    from kuntur.ap import backups

    config = load()
    master, spool = Master(config), config.text("SPOOL")
    for name in ("SPOOL", "LOCK"):
        os.makedirs(config.text(name), 0o700, exist_ok=True)
    backups.stage(folder, spool)
    if is_live := master.status() is not None:
        master.turn_off("ap", "fast")
    try:
        lock = os.open(os.path.join(config.text("LOCK"), "ap.lock"), os.O_RDONLY | os.O_NOFOLLOW)
    except FileNotFoundError:
        lock = None  # no access point has ever run here
    try:
        if lock is not None:
            _take(lock, may_wait=is_live)
        history_files = [config.text(name) for name in ("HISTORY", "JOB_EPOCH_HISTORY")]
        restored = backups.swap_in(folder, spool, history_files)
    finally:
        if lock is not None:
            os.close(lock)
        if is_live:
            master.turn_on("ap")
    if is_live:
        personal.ensure_running(config, "ap")
    print(f"Restored {restored.jobs} jobs. The next cluster is {restored.next_cluster}")
    print(f"What they replace is in {restored.set_aside}")


def _take(lock: int, may_wait: bool) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX if may_wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise KunturError("An access point runs without its master: `kuntur pool start` mends that") from None
