"""A spool as one release left it, which every later release must open. `make stored-pool` records this one's.

It is kept as text, with marks for the folder and the user, so that it can come back anywhere as anybody.
"""

import contextlib
import getpass
import json
import os
import re
import sqlite3
import tempfile
from pathlib import Path

from kuntur import __version__
from support.components import REPOSITORY
from support.personal import PersonalPool
from support.waiting import wait_until

STORED = REPOSITORY / "tests/faults/stored_pools"
CONFIG = """
NETWORK_HOSTNAME = stored
SPOOL = {folder}/spool
NUM_CPUS = 2
"""
USUAL = """
executable = show
output = out.$(Cluster).$(Process)
requirements = Arch != "" && OpSys != "" && Waits =!= true
should_transfer_files = YES
log = log
"""
SCRIPTS = {
    "show": 'cat "$@"',
    "resume": "[ -e state ] || { echo saved >state; exit 85; }\n[ -e $1/go ] || exec sleep 600\ncat state",
}
DONE, HELD, FACTORY, SPOOLED, RUNNING = range(1, 6)
"""The clusters."""


def pool_in(folder):
    pool = PersonalPool(folder)
    pool.configure(CONFIG.format(folder=folder))
    for name, body in SCRIPTS.items():
        pool.script(name, body)
    return pool


def fill(pool):
    """Give a new pool one of each thing that it stores."""

    def submit(text, *options):
        return pool.submit(USUAL + text, *options)

    (pool.folder / "input").write_text("spooled\n")
    pool.run("kuntur", "wallet", "add", "-", "--service", "vault", input="not a real token")
    pool.finish("log", submit('+Note = "in history"\nqueue'))
    submit("hold = true\n+Twice = 2 * ProcId\nqueue 2")
    submit("""
        executable = /bin/echo
        transfer_executable = false
        arguments = $(word)
        hold = $(Process) == 0
        max_materialize = 1
        queue word in a b c
    """)
    submit("arguments = input\ntransfer_input_files = input\n+Waits = true\nqueue", "-spool")
    submit(f"executable = resume\narguments = {pool.folder}\ncheckpoint_exit_code = 85\nqueue")
    pool.becomes("0", "condor_q", RUNNING, "-af", "CheckpointNumber")


def finish(pool):
    """Let the jobs of `fill` end, wherever they have been since."""
    (pool.folder / "go").touch()
    assert pool.output("condor_history", DONE, "-af", "Note", "ExitCode") == "in history 0"
    assert pool.output("condor_q", HELD, "-af", "JobStatus", "Twice") == "5 0\n5 2"
    pool.run("condor_release", HELD, FACTORY)
    pool.run("condor_qedit", SPOOLED, "Waits", "false")
    pool.becomes(f"{SPOOLED} 4", "condor_q", "-af", "ClusterId", "JobStatus")
    pool.run("condor_transfer_data", SPOOLED)
    outputs = {f"{FACTORY}.2": "c\n", f"{SPOOLED}.0": "spooled\n", f"{RUNNING}.0": "saved\n"}
    assert {job: (pool.folder / f"out.{job}").read_text() for job in outputs} == outputs


def record(pool):
    def marked(text):
        text = text.replace(str(pool.folder), "@FOLDER@")
        return re.sub(rf"\b{re.escape(getpass.getuser())}\b", "@USER@", text)

    stored = {}
    for path in sorted(pool.setting("SPOOL").rglob("*")):
        if path.is_file() and not path.name.endswith(("-wal", "-shm", "history")):
            is_database = path.read_bytes().startswith(b"SQLite format")
            lines = _statements(path) if is_database else path.read_text().splitlines(keepends=True)
            entry = {
                "mode": path.stat().st_mode & 0o777,
                "sql" if is_database else "text": [*map(marked, lines)],
            }
            stored[marked(str(path))] = entry
    return stored


def _statements(path):
    def as_text(blob):
        text = bytes.fromhex(blob[1]).decode().replace("'", "''")
        return f"CAST('{text}' AS BLOB)"

    with contextlib.closing(sqlite3.connect(path)) as db:
        statements = [re.sub(r"X'([0-9A-F]*)'", as_text, each) for each in db.iterdump()]
        return [*statements, f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]};"]


def bring_back(file, folder):
    """A pool that has not been started, whose spool is the recorded one."""
    pool = pool_in(folder)
    marks = {"@FOLDER@": folder, "@USER@": getpass.getuser()}
    stored = json.loads(re.sub("|".join(marks), lambda mark: str(marks[mark[0]]), file.read_text()))
    for name, entry in stored.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if "sql" in entry:
            with contextlib.closing(sqlite3.connect(path)) as db:
                db.executescript("\n".join(entry["sql"]))
        else:
            path.write_text("".join(entry["text"]))
        path.chmod(entry["mode"])
    return pool


def main():
    with tempfile.TemporaryDirectory() as folder:
        pool = pool_in(Path(folder))
        try:
            fill(pool)
            access_point = pool.pid("ap")
            pool.run("condor_off", "-schedd")  # which leaves a job running
            wait_until(lambda: not os.path.exists(f"/proc/{access_point}"))
            stored = record(pool)
        finally:
            pool.run("kuntur", "pool", "stop", "--fast")
    STORED.mkdir(exist_ok=True)
    (STORED / f"{__version__}.json").write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
