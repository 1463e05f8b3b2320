"""Finding the files that a transfer list stands for. Everything here blocks."""

import errno
import os
import stat
from collections.abc import Callable, Iterable

from kuntur.transfer.faults import Fault, os_error, reading
from kuntur.transfer.parcel import Entry, Source
from kuntur.transfer.plan import Listed, Plan, scheme_of

ENTRIES_MAX = 1_000_000
STAGED_PREFIX = ".kuntur-staged-"


def is_plain_name(name: str) -> bool:
    """Whether it is a relative path that can only lead downwards."""
    return "\0" not in name and {"", ".", ".."}.isdisjoint(name.split("/"))


class Listing:
    """Links are followed. The first fault is remembered, and the listing goes on."""

    def __init__(self, root: str, confined: bool = False) -> None:
        """Items start from `root`. If `confined`, that is a real path, and nothing may lead out of it."""
        self.fault: Fault | None = None
        self.skipped: list[str] = []
        """What was not asked for by name and cannot travel: pipes, and links that lead nowhere or out."""
        self._root, self._confined = root, confined
        self._sources: dict[str, Source] = {}

    @property
    def sources(self) -> list[Source]:
        return list(self._sources.values())

    def keep(self, wanted: Callable[[Source], bool]) -> None:
        self._sources = {name: source for name, source in self._sources.items() if wanted(source)}

    def make_runnable(self, names: Iterable[str]) -> None:
        for name in self._sources.keys() & names:
            path, entry = self._sources[name]
            self._sources[name] = Source(path, entry._replace(mode=entry.mode | 0o755))

    def add(self, items: Iterable[Listed], required: bool = True) -> None:
        for source, name in items:
            path = os.path.join(self._root, source)
            try:
                # An absolute path is the submitter's own wish, so it is confined only to itself.
                bound = self._root if self._confined else None
                if bound and os.path.isabs(source) and not _lies_in(source, bound):
                    bound = os.path.join(
                        os.path.realpath(os.path.dirname(source)), os.path.basename(source)
                    ).rstrip("/")
                    path = bound
                found, status = _follow(path, bound, is_direct=bound == path or "/" not in source)
                if not name and not stat.S_ISDIR(status.st_mode):
                    raise os_error(errno.ENOTDIR)
            except ValueError:
                self._fail(path.replace("\0", "\\0"), os_error(errno.EINVAL))
            except OSError as error:
                if required:
                    self._fail(path, error)
                else:
                    self.skipped.append(name)
            else:
                self._add_tree(found, name, status, bound)

    def _add_tree(self, path: str, name: str, status: os.stat_result, bound: str | None) -> None:
        pending: list[tuple[str, str, os.stat_result, frozenset[tuple[int, int]]]]
        pending = [(path, name, status, frozenset())]
        while pending:
            path, name, status, ancestors = pending.pop()
            if len(self._sources) + len(pending) >= ENTRIES_MAX:
                self._fail(path, os_error(errno.E2BIG, f"A transfer may have at most {ENTRIES_MAX:,} files"))
                return
            identity = status.st_dev, status.st_ino
            if not stat.S_ISDIR(status.st_mode):
                self._sources[name] = Source(path, Entry(name, status.st_mode, status.st_size))
            elif identity in ancestors:
                self.skipped.append(name)
            else:
                if name:
                    self._sources[name] = Source(path, Entry(name, status.st_mode))
                ancestors |= {identity}
                pending += [(*child, ancestors) for child in self._children(path, name, bound)]

    def _children(self, folder: str, name: str, bound: str | None) -> list[tuple[str, str, os.stat_result]]:
        children = []
        try:
            for child in sorted(os.listdir(folder), reverse=True):
                if child.startswith(STAGED_PREFIX):  # another job's output, on its way in
                    continue
                try:
                    path, status = _follow(os.path.join(folder, child), bound, is_direct=True)
                    children.append((path, os.path.join(name, child), status))
                except OSError as error:
                    if error.errno not in _CANNOT_TRAVEL:
                        raise
                    self.skipped.append(os.path.join(name, child))
        except OSError as error:
            self._fail(error.filename or folder, error)
        return children

    def _fail(self, path: str, error: OSError) -> None:
        self.fault = self.fault or reading(path, error)


_CANNOT_TRAVEL = (errno.ENOENT, errno.ELOOP, errno.EINVAL, errno.EPERM)


def list_inputs(plan: Plan) -> Listing:
    """What a job needs from the machine that submitted it."""
    listing = Listing(plan.iwd)
    listing.add(item for item in plan.inputs if not scheme_of(item.source))
    return listing


def list_outgoing(plan: Plan) -> Listing:
    """What an access point sends for a job, whether or not that was spooled."""
    listing = list_folder(plan.iwd) if plan.spooled else list_inputs(plan)
    listing.make_runnable(plan.programs)
    return listing


def list_folder(folder: str) -> Listing:
    listing = Listing(folder)
    listing.add([Listed(".", "")])
    return listing


def _follow(path: str, bound: str | None, is_direct: bool) -> tuple[str, os.stat_result]:
    """`is_direct` says that only the path's last part can be a link."""
    if bound is None:
        status = os.stat(path)
    else:
        status = os.lstat(path)
        if not is_direct or stat.S_ISLNK(status.st_mode) or path.endswith(".."):
            path = os.path.realpath(path)
            if not _lies_in(path, bound):
                raise os_error(errno.EPERM, "It leads outside the job's sandbox")
            status = os.stat(path)
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise os_error(errno.EINVAL, "Neither a file nor a folder")
    return path, status


def _lies_in(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")
