"""The version of what an access point stores, and telling a new spool from one that has lost its queue."""

import os

from kuntur.model.files import replace_file
from kuntur.model.formats import refuse_if_newer

QUEUE_FILE = "queue.db"
JOBS_FOLDER = "jobs"
FORMAT_FILE = "format"
"""It is written once the queue exists, and so also shows that there must be one."""
SPOOL_FORMAT = 1
"""Of the folders beside the queue: spooled files, checkpoints and their manifests, and users' wallets."""


def read_format(spool: str) -> int | None:
    """None if the folder has never had a queue. Raises ValueError if the file is damaged."""
    try:
        with open(os.path.join(spool, FORMAT_FILE), "rb") as file:
            text = file.read(100).strip()
    except FileNotFoundError:
        return None
    if not text.isdigit():
        raise ValueError(f"{file.name} should hold only a number")
    refuse_if_newer(f"The spool in {spool}", int(text), SPOOL_FORMAT)
    return int(text)


def write_format(spool: str) -> None:
    replace_file(os.path.join(spool, FORMAT_FILE), b"%d\n" % SPOOL_FORMAT)


def has_had_a_queue(spool: str) -> bool:
    signs = (FORMAT_FILE, JOBS_FOLDER, f"{QUEUE_FILE}-wal")
    return any(os.path.lexists(os.path.join(spool, name)) for name in signs)
