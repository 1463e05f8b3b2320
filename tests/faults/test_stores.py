"""Stores that are older, newer or damaged, and backups."""

import contextlib
import os
import re
import sqlite3

import pytest
from support import stored_pool
from support.desk import Desk

from kuntur import __version__
from kuntur.ap import backups, store
from kuntur.ap.shell import AccessPoint
from kuntur.ap.store import Store
from kuntur.config import load
from kuntur.identity.authority import _read_register
from kuntur.model.errors import KunturError

RELEASES = sorted(path.stem for path in stored_pool.STORED.glob("*.json"))


@contextlib.contextmanager
def stopped_afterwards(pool):
    try:
        yield pool
    finally:
        pool.run("kuntur", "pool", "stop", "--fast", status=None)


@pytest.fixture
def queue(tmp_path):
    """The file of a queue with 500 jobs, which nobody has open."""
    (tmp_path / "spool").mkdir()
    desk = Desk(tmp_path / "spool")
    desk.submit(500)
    desk.store.close()
    return tmp_path / "spool/queue.db"


def alter(queue, statement):
    with contextlib.closing(sqlite3.connect(queue, isolation_level=None)) as db:
        return db.execute(statement).fetchone()


def overwrite_a_page_of_jobs(queue):
    (page,) = alter(queue, "SELECT rootpage FROM sqlite_master WHERE name = 'jobs'")
    with open(queue, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 100)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_this_release_has_a_stored_pool():
    assert __version__ in RELEASES, "make stored-pool"


@pytest.mark.parametrize("release", RELEASES)
def test_the_pool_that_a_release_stored_finishes_its_jobs(tmp_path, release):
    with stopped_afterwards(stored_pool.bring_back(stored_pool.STORED / f"{release}.json", tmp_path)) as pool:
        stored_pool.finish(pool)
        assert "vault" in pool.output("kuntur", "wallet", "list")
        assert pool.submit("executable = /bin/true\nqueue") == stored_pool.RUNNING + 1


def test_a_migration_happens_once_and_wholly_or_not_at_all(queue, monkeypatch):
    today, step = store.MIGRATIONS, "ALTER TABLE jobs ADD COLUMN colour;"
    with monkeypatch.context() as patch, pytest.raises(KunturError):
        patch.setattr(store, "MIGRATIONS", (*today, f"{step} DROP TABLE absent;"))
        Store(str(queue))
    assert alter(queue, "PRAGMA user_version") == (len(today),)

    monkeypatch.setattr(store, "MIGRATIONS", (*today, step))
    for _ in range(2):
        Store(str(queue)).close()
    assert alter(queue, "SELECT count(*) FROM jobs WHERE colour IS NULL") == (500,)


@pytest.mark.parametrize(
    "renew",
    [
        lambda queue: alter(queue, "PRAGMA user_version = 99"),
        lambda queue: queue.with_name("format").write_text("99"),
    ],
    ids=["queue", "spool"],
)
def test_a_newer_store_is_refused_and_left_alone(queue, renew):
    renew(queue)
    before = contents(queue.parent)
    with pytest.raises(KunturError, match=r"has format 99.*Upgrade Kuntur"):
        Store(str(queue))
    assert contents(queue.parent) == before


@pytest.mark.parametrize(
    ("text", "complaint"), [('{"format": 99, "machines": []}', "has format 99"), ('{"mach', "is damaged")]
)
def test_a_newer_or_damaged_register_of_members_is_refused(tmp_path, text, complaint):
    (tmp_path / "register.json").write_text(text)
    with pytest.raises(KunturError, match=complaint):
        _read_register(str(tmp_path / "register.json"))


DAMAGE = {
    "deleted": os.unlink,
    "emptied": lambda queue: os.truncate(queue, 0),
    "halved": lambda queue: os.truncate(queue, queue.stat().st_size // 2),
    "zeroed": lambda queue: queue.write_bytes(bytes(queue.stat().st_size)),
    "one page": overwrite_a_page_of_jobs,
    "a table": lambda queue: alter(queue, "DROP TABLE jobs"),
    "a row": lambda queue: alter(queue, "UPDATE jobs SET own = x'7b' WHERE id % 500 = 7"),
    "a row's shape": lambda queue: alter(queue, "UPDATE jobs SET own = x'37' WHERE id % 500 = 7"),
    "a row's type": lambda queue: alter(queue, "UPDATE jobs SET own = 7 WHERE id % 500 = 7"),
    "a cluster": lambda queue: alter(queue, "DELETE FROM clusters"),
    "the format": lambda queue: queue.with_name("format").write_bytes(b"\0\0"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_queue_is_reported_and_left_alone(queue, damage):
    DAMAGE[damage](queue)
    before = contents(queue.parent)
    with pytest.raises(KunturError, match=r"cannot be read.*no empty one takes its place"):
        AccessPoint(
            load("SCHEDD", environ={"CONDOR_CONFIG": "/dev/null", "_CONDOR_SPOOL": str(queue.parent)})
        )
    assert before.items() <= contents(queue.parent).items()
    assert queue.exists() == (damage != "deleted")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (overwrite_a_page_of_jobs, "Nothing was restored"),
        (os.unlink, "Nothing was restored"),
        (lambda queue: queue.with_name("format").unlink(), "is not a whole backup"),
        (lambda queue: alter(queue, "PRAGMA user_version = 99"), "Upgrade Kuntur"),
    ],
    ids=["damaged", "lacking", "unfinished", "newer"],
)
def test_a_bad_backup_is_refused_before_anything_changes(queue, tmp_path, spoil, complaint):
    spoil(queue)
    (tmp_path / "live").mkdir()
    with pytest.raises(KunturError, match=complaint):
        backups.stage(str(queue.parent), str(tmp_path / "live"))
    assert not contents(tmp_path / "live")


def test_a_live_pool_is_backed_up_and_restored_and_so_is_one_whose_queue_is_damaged(tmp_path):
    def next_cluster(said):
        return int(re.search(r"Restored 5 jobs. The next cluster is (\d+)", said)[1])

    with stopped_afterwards(stored_pool.pool_in(tmp_path)) as pool:
        stored_pool.fill(pool)
        pids = pool.pids()
        assert pool.output("kuntur", "pool", "backup", "copy").startswith("Backed up 5 jobs ")
        assert pool.pids() == pids
        assert "exists" in pool.run("kuntur", "pool", "backup", "copy", status=1).stderr

        later = pool.submit("executable = /bin/sleep\narguments = 600\nqueue")
        pool.becomes("1", "condor_q", later, "-af", "NumJobStarts")
        pool.run("condor_rm", stored_pool.HELD, stored_pool.SPOOLED)
        assert next_cluster(pool.output("kuntur", "pool", "restore", "copy")) == later + 1
        assert pool.output("condor_q", "-af", "ClusterId").split() == ["2", "2", "3", "4", "5"]
        pool.becomes("5.0", "condor_status", "-constraint", "JobId isnt undefined", "-af", "JobId")

        pool.run("kuntur", "pool", "stop", "--fast")
        (tmp_path / "spool/queue.db").write_text("spoilt")
        assert "kuntur pool restore" in pool.run("condor_q", status=1).stderr
        assert next_cluster(pool.output("kuntur", "pool", "restore", "copy")) > backups.GAP
        assert len(list(tmp_path.glob("spool/replaced.*/queue.db"))) == 2
        stored_pool.finish(pool)
