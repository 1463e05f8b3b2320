"""Looking at the files that a job names, without creating or changing any.

A check returns what is wrong, in words for the user, or "".
"""

import os
import re
import stat

from kuntur.model.spelling import closest

PATH_CHARS_MAX = 4095
NAME_CHARS_MAX = 255


def is_url(name: str) -> bool:
    return "://" in name and re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", name) is not None


def is_local(name: str) -> bool:
    """Whether it is a file here, and its name is known before the job is matched."""
    return name != os.devnull and "$$(" not in name and not is_url(name)


def absolute(folder: str, name: str) -> str:
    path = name if name.startswith("/") else f"{folder}/{name}"
    return re.sub("//+", "/", path) if "//" in path else path


class UnseenFiles:
    """For the AP, which may not look at a user's files: all is well, and all is empty."""

    are_seen = False

    def folder(self, path: str) -> str:
        return ""

    def program(self, path: str) -> str:
        return ""

    def has_dos_first_line(self, path: str) -> bool:
        return False

    def readable(self, path: str) -> str:
        return ""

    def writable(self, path: str) -> str:
        return ""

    def size_kib(self, path: str) -> int:
        return 0


class Files(UnseenFiles):
    """Remembers its answers, as the jobs of a cluster mostly name the same files."""

    are_seen = True

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}
        self._writable_folders: set[str] = set()

    def folder(self, path: str) -> str:
        if not os.path.isdir(path):
            return f"there is no folder {path}; create it first"
        return "" if os.access(path, os.X_OK) else f"you may not enter {path}"

    def program(self, path: str) -> str:
        if not os.path.exists(path):
            return _missing(path)
        if not os.path.isfile(path):
            return f"{path} is not a file"
        return "" if os.path.getsize(path) else f"{path} is empty"

    def has_dos_first_line(self, path: str) -> bool:
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            return False
        with open(path, "rb") as file:
            line = file.readline(4096)
        return line.startswith(b"#!") and line.endswith(b"\r\n")

    def readable(self, path: str) -> str:
        if path in self._sizes or os.access(path, os.R_OK):
            return ""
        return f"you may not read {path}" if os.path.exists(path) else _missing(path)

    def writable(self, path: str) -> str:
        if os.access(path, os.F_OK):
            if os.path.isdir(path):
                return f"{path} is a folder; name a file in it"
            return "" if os.access(path, os.W_OK) else f"you may not write to {path}"
        folder, _, name = path.rpartition("/")
        if not name:
            return f"{path} is a folder's name; name a file in it"
        if len(path) > PATH_CHARS_MAX or len(name) > NAME_CHARS_MAX:
            return f"a path may have {PATH_CHARS_MAX} characters, and a file's name {NAME_CHARS_MAX}"
        if folder not in self._writable_folders:
            nearest = (
                os.path.dirname(missing[0]) if (missing := missing_folders(folder or "/")) else folder or "/"
            )
            if not os.path.isdir(nearest):
                return f"{nearest} is not a folder"
            if not os.access(nearest, os.W_OK | os.X_OK):
                return f"you may not create files in {nearest}"
            self._writable_folders.add(folder)
        return ""

    def size_kib(self, path: str) -> int:
        if path not in self._sizes:
            try:
                self._sizes[path] = -(-_size_bytes(path) // 1024)
            except OSError:
                return 0
        return self._sizes[path]


def missing_folders(folder: str) -> list[str]:
    """A folder and those above it, as far as they do not exist, outermost first."""
    missing: list[str] = []
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        missing.insert(0, folder)
        folder = os.path.dirname(folder)
    return missing


def _size_bytes(path: str) -> int:
    status = os.stat(path)
    if not stat.S_ISDIR(status.st_mode):
        return status.st_size
    return sum(os.lstat(f"{folder}/{name}").st_size for folder, _, names in os.walk(path) for name in names)


def _missing(path: str) -> str:
    if len(path) > PATH_CHARS_MAX:
        return f"a path may have {PATH_CHARS_MAX} characters"
    folder, name = os.path.split(path)
    if '"' in name:
        return f"there is no {path}; write the name without quotes"
    if " #" in path:
        return f"there is no {path}; a comment needs a line of its own"
    if "*" in name:
        return f"there is no {path}; wildcards work only in `queue ... matching`"
    neighbours = os.listdir(folder)[:5000] if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    spellings = {neighbour.lower(): neighbour for neighbour in neighbours if neighbour != name}
    near = closest(name, spellings)
    return f"there is no {path}" + (f"; did you mean {spellings[near]}?" if near else "")
