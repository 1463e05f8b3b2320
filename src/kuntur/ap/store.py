"""The access point's database: the queue, history, and events that are not yet safely in their logs."""

import asyncio
import contextlib
import functools
import itertools
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import msgspec

from kuntur.ap.core.access_point import Saved
from kuntur.ap.core.batch import ClusterRow, JobRow, Writes
from kuntur.ap.core.gang import FIRST_NODE_ROW
from kuntur.ap.core.submissions import Accepted
from kuntur.ap.formats import has_had_a_queue, read_format, write_format
from kuntur.classad import ParseError
from kuntur.model.errors import KunturError
from kuntur.model.formats import refuse_if_newer

Result = TypeVar("Result")

# Version N of the format, which covers the JSON in the rows too, is the first N of these.
# Released ones never change: add another.
MIGRATIONS = (
    """
    CREATE TABLE clusters (
        id INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, submission TEXT, ad BLOB,
        is_open INTEGER NOT NULL DEFAULT 1);
    CREATE UNIQUE INDEX clusters_by_submission ON clusters (submission, owner) WHERE submission IS NOT NULL;
    CREATE INDEX open_clusters ON clusters (id) WHERE is_open;
    CREATE TABLE factories (cluster INTEGER PRIMARY KEY, frozen BLOB NOT NULL);
    CREATE TABLE factory_states (cluster INTEGER PRIMARY KEY, state BLOB NOT NULL);
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY, -- the cluster, shifted left by 32 bits, plus the proc
        status INTEGER NOT NULL, epoch INTEGER NOT NULL, own BLOB NOT NULL, attempt BLOB);
    CREATE TABLE records (
        number INTEGER PRIMARY KEY, kind INTEGER NOT NULL, cluster INTEGER NOT NULL, proc INTEGER NOT NULL,
        owner TEXT NOT NULL, time INTEGER NOT NULL, status INTEGER NOT NULL, own BLOB NOT NULL);
    CREATE INDEX records_by_job ON records (cluster, proc);
    CREATE INDEX records_by_owner ON records (owner);
    CREATE INDEX records_by_time ON records (time);
    CREATE TABLE events (number INTEGER PRIMARY KEY, log BLOB NOT NULL, text BLOB NOT NULL);
    CREATE TABLE marks (name BLOB PRIMARY KEY, inode INTEGER, offset INTEGER, number INTEGER) WITHOUT ROWID;
    CREATE TABLE restores (epoch_floor INTEGER NOT NULL);
    """,
    "CREATE TABLE users (owner TEXT PRIMARY KEY, ad BLOB NOT NULL) WITHOUT ROWID;",
)
DELETE_CLUSTER_IF_UNUSED = """
    DELETE FROM clusters WHERE id = ?1 AND NOT is_open
    AND NOT EXISTS (SELECT 1 FROM records WHERE cluster = ?1)"""
PROC_BITS = 32
_ROWS_AT_ONCE = 128  # before 3.32, a statement may have 999 parameters
# History can be huge, so damage to its table is found only when it is read.
_CHECKED_AT_START = ("sqlite_master", "clusters", "factories", "factory_states", "jobs", "events", "marks")
_SIGNS_OF_DAMAGE = (
    sqlite3.Error,
    OSError,
    msgspec.DecodeError,
    ParseError,
    UnicodeError,
    KeyError,
    TypeError,
)

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class Chunk(NamedTuple):
    """The events of one transaction for one log."""

    number: int
    log: str
    text: bytes


class Mark(NamedTuple):
    """How far a file is known to be on disk: its size then, and the last chunk or record that it held."""

    inode: int
    offset: int
    number: int


@functools.cache
def _with_rows(statement: str, count: int, width: int) -> str:
    return statement.format(rows=", ".join([f"({', '.join('?' * width)})"] * count))


class Store:
    """One connection on one thread does everything: before 3.51.3, SQLite can lose a commit when two race."""

    def __init__(self, path: str) -> None:
        self.path, spool = path, os.path.dirname(path)
        self._thread = ThreadPoolExecutor(1, "store")
        with self.reporting_damage():
            try:
                is_new = read_format(spool) is None
            except ValueError as error:
                raise sqlite3.DatabaseError(error) from None
            # Before SQLite has a look: it would make a new queue, and delete the old one's log.
            if has_had_a_queue(spool) and not os.path.getsize(path):
                raise sqlite3.DatabaseError("the file is empty")
            os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
            self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(is_new)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self.db.close()

    @contextlib.contextmanager
    def reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except _SIGNS_OF_DAMAGE as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise KunturError(
                f"The queue in {self.path} cannot be read ({cause}), and no empty one takes its place."
                " `kuntur pool restore` brings back a backup; to start afresh, move the whole folder away"
            ) from None

    def check(self, pragma: str) -> None:
        if (finding := self.db.execute(f"PRAGMA {pragma}").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(finding.split())[:200])

    async def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run something that uses the database, on its thread."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    def load(self) -> Saved:
        db = self.db
        next_cluster, epoch_floor = self.counters()
        clusters = db.execute("SELECT id, owner, submission, ad FROM clusters WHERE is_open ORDER BY id")
        factories = db.execute(
            "SELECT cluster, frozen, state FROM factories JOIN factory_states USING (cluster)"
        )
        jobs = db.execute("SELECT id, status, epoch, own, attempt FROM jobs ORDER BY id")
        return Saved(
            next_cluster=next_cluster,
            epoch_floor=epoch_floor,
            users=[(owner, _decode(ad)) for owner, ad in db.execute("SELECT owner, ad FROM users")],
            clusters=(
                ClusterRow(key, owner, made_by, ad and _decode(ad)) for key, owner, made_by, ad in clusters
            ),
            factories={cluster: (_decode(frozen), state) for cluster, frozen, state in factories},
            jobs=(
                JobRow(key >> PROC_BITS, key % (1 << PROC_BITS), status, epoch, _decode(own), attempt)
                for key, status, epoch, own, attempt in jobs
            ),
        )

    def counters(self) -> tuple[int, int]:
        """The next cluster's id, and what new epochs must exceed."""
        last = self.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'clusters'").fetchone()
        floor = self.db.execute("SELECT coalesce(max(epoch_floor), 0) FROM restores").fetchone()[0]
        return last[0] + 1 if last else 1, floor

    def skip_to(self, next_cluster: int, epoch_floor: int, files: list[str]) -> None:
        """Allow for what has happened since this copy was made, as to `files`, which have grown."""
        with self.transaction():
            self.db.execute("DELETE FROM sqlite_sequence WHERE name = 'clusters'")
            self.db.execute("INSERT INTO sqlite_sequence VALUES ('clusters', ?)", [next_cluster - 1])
            self.db.execute("INSERT INTO restores VALUES (?)", [epoch_floor])
            self.db.executemany("DELETE FROM marks WHERE name = ?", [(os.fsencode(name),) for name in files])

    def count_jobs(self) -> int:
        return int(
            self.db.execute("SELECT count(*) FROM jobs WHERE NOT id & ?", [FIRST_NODE_ROW]).fetchone()[0]
        )

    def unwritten_events(self) -> list[Chunk]:
        rows = self.db.execute("SELECT number, log, text FROM events ORDER BY number")
        return [Chunk(number, os.fsdecode(log), text) for number, log, text in rows]

    def mark(self, name: str) -> Mark | None:
        row = self.db.execute(
            "SELECT inode, offset, number FROM marks WHERE name = ?", [os.fsencode(name)]
        ).fetchone()
        return Mark(*row) if row else None

    def find_submissions(self, ids: list[str], owner: str) -> dict[str, Accepted]:
        """What became of those that are known."""
        query = _with_rows(
            "SELECT submission, id, ad FROM clusters WHERE owner = ? AND submission IN (VALUES {rows})",
            len(ids),
            1,
        )
        rows = self.db.execute(query, [owner, *ids])
        return {name: Accepted(cluster, _decode(ad)["TotalSubmitProcs"], []) for name, cluster, ad in rows}

    def commit(self, writes: Writes, marks: dict[str, Mark | None], written: list[int]) -> list[Chunk]:
        """One synced transaction, which also forgets the chunks safely `written`. Returns the new ones."""
        chunks = [
            Chunk(number, log, "".join(texts).encode())
            for number, (log, texts) in enumerate(writes.events.items(), self._last_chunk + 1)
        ]
        closed = [(cluster,) for cluster in writes.closed_clusters]
        states, users = writes.factory_states.items(), writes.users.items()
        statements: dict[str, Iterable[tuple[Any, ...]]] = {
            "REPLACE INTO clusters (id, owner, submission, ad) VALUES (?, ?, ?, ?)": [
                (*row[:3], row.ad and _encode(row.ad)) for row in writes.clusters
            ],
            "INSERT INTO factories VALUES (?, ?)": [
                (key, _encode(frozen)) for key, frozen in writes.factories.items()
            ],
            "REPLACE INTO factory_states VALUES (?, ?)": [
                (cluster, state) for cluster, state in states if state
            ],
            "DELETE FROM factories WHERE cluster = ?": [(cluster,) for cluster, state in states if not state],
            "DELETE FROM factory_states WHERE cluster = ?": [
                (cluster,) for cluster, state in states if not state
            ],
            "REPLACE INTO jobs VALUES {rows}": (
                (cluster << PROC_BITS | proc, status, epoch, _encode(own), attempt)
                for cluster, proc, status, epoch, own, attempt in writes.jobs
            ),
            "DELETE FROM jobs WHERE id IN (VALUES {rows})": [
                (cluster << PROC_BITS | proc,) for cluster, proc in writes.departed
            ],
            "INSERT INTO records (kind, cluster, proc, owner, time, status, own) VALUES {rows}": [
                (*record[:-1], _encode(record.own)) for record in writes.records
            ],
            "UPDATE clusters SET is_open = 0 WHERE id = ?": closed,
            DELETE_CLUSTER_IF_UNUSED: closed,
            "REPLACE INTO users VALUES (?, ?)": [
                (owner, _encode(ad)) for owner, ad in users if ad is not None
            ],
            "DELETE FROM users WHERE owner = ?": [(owner,) for owner, ad in users if ad is None],
            "INSERT INTO events VALUES {rows}": [
                (number, os.fsencode(log), text) for number, log, text in chunks
            ],
            "DELETE FROM events WHERE number IN (VALUES {rows})": [(number,) for number in written],
            "REPLACE INTO marks VALUES {rows}": [
                (os.fsencode(name), *mark) for name, mark in marks.items() if mark
            ],
            "DELETE FROM marks WHERE name = ?": [
                (os.fsencode(name),) for name, mark in marks.items() if not mark
            ],
        }
        with self.transaction():
            for statement, rows in statements.items():
                if rows and "{rows}" in statement:
                    self._execute_in_lots(statement, iter(rows))
                elif rows:
                    self.db.executemany(statement, rows)
        self._last_chunk += len(chunks)
        return chunks

    def _execute_in_lots(self, statement: str, rows: Iterator[tuple[Any, ...]]) -> None:
        """After each statement this thread waits for the interpreter's lock, long if the role is busy."""
        lot: list[tuple[Any, ...]] = []
        while lot := [*lot, *itertools.islice(rows, _ROWS_AT_ONCE - len(lot))]:
            count = 1 << len(lot).bit_length() - 1  # a power of two, so that few statements are prepared
            values = [*itertools.chain.from_iterable(lot[:count])]
            self.db.execute(_with_rows(statement, count, len(lot[0])), values)
            del lot[:count]

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def _prepare(self, is_new: bool) -> None:
        # WAL then needs no shared memory, which is unsafe over a network and takes room on a full disk.
        self.db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if self._version():
            for table in _CHECKED_AT_START:
                self.check(f"quick_check({table})")
        elif not is_new:
            raise sqlite3.DatabaseError("it has no tables")
        self._migrate()
        self._last_chunk: int = self.db.execute("SELECT coalesce(max(number), 0) FROM events").fetchone()[0]
        if is_new:
            write_format(os.path.dirname(self.path))

    def _version(self) -> int:
        version: int = self.db.execute("PRAGMA user_version").fetchone()[0]
        refuse_if_newer(f"The queue in {self.path}", version, len(MIGRATIONS))
        return version

    def _migrate(self) -> None:
        version = self._version()
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute("PRAGMA synchronous = FULL")
        self.db.execute("PRAGMA journal_size_limit = 67108864")
        for reached, script in enumerate(MIGRATIONS[version:], version + 1):
            self.db.executescript(f"BEGIN; {script} PRAGMA user_version = {reached}; COMMIT;")
