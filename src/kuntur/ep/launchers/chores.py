"""What launchers ask of a file agent. Everything here blocks, and runs as the job's account."""

import contextlib
import glob
import os
import pwd
import time

from kuntur.transfer.parcel import open_regular
from kuntur.transfer.plan import RESERVED

_TEXT_BYTES_MAX = 1000
_HOST_FOLDERS = ("/usr", "/bin", "/lib", "/lib64")
_MOUNT_POINTS = ("/dev", "/proc", "/sys", "/tmp", "/var/tmp", "/etc")


def make_folders(paths: list[str]) -> None:
    for path in paths:
        os.makedirs(path, 0o700, exist_ok=True)


def existing(paths: list[str]) -> list[str]:
    return [path for path in paths if os.path.exists(path)]


def matching(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern))


def read_text(path: str) -> str:
    """The end of a file, on one line. Nothing if it is not there, or is no plain file."""
    with contextlib.suppress(OSError):
        descriptor, status = open_regular(path)
        with open(descriptor, "rb") as file:
            file.seek(max(0, status.st_size - _TEXT_BYTES_MAX))
            return " ".join(file.read(_TEXT_BYTES_MAX).decode(errors="replace").split())
    return ""


def own_variables(starts: list[str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.upper().startswith(tuple(starts))}


def is_nameless() -> bool:
    with contextlib.suppress(KeyError):
        return not pwd.getpwuid(os.getuid())
    return True


def make_empty_image(root: str) -> list[str]:
    """A self-test needs no download: its image borrows the folders of the machine's that this returns."""
    borrowed = existing(list(_HOST_FOLDERS))
    for folder in (*borrowed, *_MOUNT_POINTS):
        os.makedirs(root + folder, 0o755, exist_ok=True)
    return borrowed


def use_cached(path: str, not_before: float) -> bool:
    """Whether the cache has that file, fetched since then. Its access time says when it was last used."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return False
    os.utime(path, (time.time(), status.st_mtime))
    return status.st_mtime >= not_before


def put_in_cache(fetched: str, path: str) -> None:
    with open(fetched, "rb") as file:
        os.fsync(file.fileno())
    os.utime(fetched)
    os.rename(fetched, path)


def overflow(folder: str, ending: str, count_max: int, bytes_max: int, in_use: list[str]) -> list[str]:
    """Those of a cache's files that must go, the least recently used first, for the rest to fit."""
    files = [(entry.stat(), entry.path) for entry in os.scandir(folder) if entry.name.endswith(ending)]
    count, size, doomed = len(files), sum(status.st_size for status, _ in files), []
    for status, path in sorted(files, key=lambda file: file[0].st_atime):
        if (count > count_max or size > bytes_max) and path not in in_use:
            count, size = count - 1, size - status.st_size
            doomed.append(path)
    return doomed


def job_files(scratch: str) -> list[str]:
    return sorted(set(os.listdir(scratch)) - RESERVED)
