"""`kuntur pool backup` and `kuntur pool restore`"""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from kuntur.client import AccessPoint, Selection, personal
from kuntur.client.master import Master
from kuntur.config import Config, load
from kuntur.config.addresses import roles_here
from kuntur.model.errors import KunturError
from kuntur.model.roles import TITLES

_TRIES = 3
_HAS_FILES = Selection(constraint="CheckpointNumber isnt undefined || StageInFinish isnt undefined")

Folder = Annotated[str, typer.Argument(metavar="FOLDER")]


def backup(folder: Folder) -> None:
    """Copy the queue, its history, spooled files and the accounts into a new folder. Jobs keep running."""
    from kuntur.cm import store

    config = load()
    roles, saved = roles_here(config), []
    os.mkdir(folder, 0o700)
    try:
        if "cm" in roles and (accounts := store.read_accounts(config.text("SPOOL"))):
            store.write_accounts(folder, store.encode(accounts))
            saved.append("the accounts")
        if "ap" in roles or "cm" not in roles:
            saved.insert(0, f"{_back_up_queue(config, folder)} jobs")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    print(f"Backed up {' and '.join(saved) or 'nothing, since there are no accounts yet,'} to {folder}")


def _back_up_queue(config: Config, folder: str) -> int:
    from kuntur.ap import backups

    access_point, spool = AccessPoint(config), config.text("SPOOL")

    def files_in_use() -> set[tuple[object, ...]]:
        columns = ['strcat(ClusterId, ".", ProcId)', "CheckpointNumber", "StageInFinish", "NumJobCompletions"]
        return set(map(tuple, access_point.query(_HAS_FILES).rows(columns)))

    backups.copy_jobs(spool, folder)  # the bulk first, so that each try is short
    for _ in range(_TRIES):
        before = files_in_use()
        backups.save_queue(access_point.connection.request("POST", "/v1/snapshot"), folder)
        backups.copy_jobs(spool, folder)
        # Files are deleted only after their job has changed, so an unchanged job's are all there.
        if not (unsettled := sorted({str(row[0]) for row in before - files_in_use()})):
            break
    jobs = backups.seal(folder)
    if unsettled:
        problem = "changed while they were copied, and may be incomplete"
        typer.echo(f"Warning: the spooled files of {', '.join(unsettled)} {problem}", err=True)
    return jobs


def restore(folder: Folder) -> None:
    """Replace the queue and the accounts with a backup. What it replaces is kept, and no id is used again."""
    from kuntur.ap import backups
    from kuntur.cm import store

    config = load()
    roles, spool = roles_here(config), config.text("SPOOL")
    for name in ("SPOOL", "LOCK"):
        os.makedirs(config.text(name), 0o700, exist_ok=True)
    accounts = store.read_accounts(folder) if "cm" in roles else None
    if "ap" in roles or accounts is None:
        backups.stage(folder, spool)
        with _stopped(config, "ap"):
            history_files = [config.text(name) for name in ("HISTORY", "JOB_EPOCH_HISTORY")]
            restored = backups.swap_in(folder, spool, history_files)
        print(f"Restored {restored.jobs} jobs. The next cluster is {restored.next_cluster}")
        print(f"What they replace is in {restored.set_aside}")
    if accounts:
        with _stopped(config, "cm"):
            aside = store.replace_accounts(spool, accounts)
        print("Restored the accounts" + (f". What they replace is in {aside}" if aside else ""))


@contextmanager
def _stopped(config: Config, role: str) -> Iterator[None]:
    master = Master(config)
    if is_live := master.status() is not None:
        master.turn_off(role, "fast")
    try:
        lock = os.open(os.path.join(config.text("LOCK"), f"{role}.lock"), os.O_RDONLY | os.O_NOFOLLOW)
    except FileNotFoundError:
        lock = None  # it has never run here
    try:
        if lock is not None:
            _take(lock, role, may_wait=is_live)
        yield
    finally:
        if lock is not None:
            os.close(lock)
        if is_live:
            master.turn_on(role)
    if is_live:
        personal.ensure_running(config, role)


def _take(lock: int, role: str, may_wait: bool) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX if may_wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        problem = f"The {TITLES[role]} runs without its master"
        raise KunturError(f"{problem}: `kuntur pool start` mends that") from None
