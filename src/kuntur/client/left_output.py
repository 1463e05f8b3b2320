"""Reading the files that a job has left on this machine."""

import os
import re
import stat

from kuntur.classad import Ad

STDERR_BYTES, LINE_CHARS_MAX = 8192, 300
_CLOCKS_DIFFER_S = 60


def path_of(ad: Ad, name: str) -> str:
    """Where the job's owner finds a file that it names. A spooled job's Iwd is the spool."""
    return os.path.join(ad.text("SUBMIT_Iwd") or ad.text("Iwd"), name)


def end_of(path: str, bytes_max: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - bytes_max))
        return file.read(bytes_max)


def stderr_end(ad: Ad, lines_max: int = 6) -> list[str]:
    """The last lines of a job's standard error, if that is a file here which its last run wrote."""
    path = path_of(ad, ad.text("Err"))
    try:
        status = os.stat(path)
        is_current = status.st_mtime >= ad.integer("JobCurrentStartDate") - _CLOCKS_DIFFER_S
        if not (stat.S_ISREG(status.st_mode) and is_current):
            return []
        text = end_of(path, STDERR_BYTES).decode(errors="replace")
    except (OSError, ValueError):
        return []
    text = re.sub("\x1b\\[[0-9;]*m", "", text)  # colours
    return [line.rstrip()[:LINE_CHARS_MAX] for line in text.splitlines() if line.strip()][-lines_max:]
