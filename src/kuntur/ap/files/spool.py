"""The files that the access point keeps for jobs, and how much of them each user has.

SPOOL/jobs/USER/CLUSTER.PROC/
    input/            a spooled job's input, named as in its sandbox; also the job's Iwd
    output/           its output, named as in its sandbox
    checkpoint.N/     whole checkpoints. The job's CheckpointNumber says which one counts.
    incoming.*/       whatever is still arriving
"""

import contextlib
import errno
import os
from collections import Counter
from collections.abc import Iterator

from kuntur.classad import Scope, evaluate
from kuntur.model.ids import JobId, parse_selector
from kuntur.transfer.agent import Lane
from kuntur.transfer.faults import Fault
from kuntur.transfer.folders import remove_tree, tree_bytes
from kuntur.transfer.staging import make_folders
from kuntur.transfer.unpacking import Limit, sync_folder


class Spool:
    def __init__(self, folder: str, quota_mb: int) -> None:
        self.quota_mb = quota_mb
        self._root = os.path.join(folder, "jobs")
        self._by_folder: dict[str, int] = {}
        self._by_user: Counter[str] = Counter()

    def folder(self, job: JobId, ad: Scope) -> str:
        return os.path.join(self._root, str(evaluate(ad, "Owner")).replace("/", "_"), str(job))

    def folders(self) -> list[tuple[JobId, str]]:
        """Blocks."""
        found = []
        for user in os.listdir(self._root) if os.path.isdir(self._root) else ():
            with contextlib.suppress(NotADirectoryError):
                for name in os.listdir(os.path.join(self._root, user)):
                    cluster, proc = parse_selector(name) or (0, None)
                    if proc is not None:
                        found.append((JobId(cluster, proc), os.path.join(self._root, user, name)))
        return found

    @contextlib.contextmanager
    def reserved(self, folder: str, size: int) -> Iterator[Limit | None]:
        """Set room aside for a transfer, which must keep to the limit. Afterwards, `measure` the folder."""
        if self.quota_mb <= 0:
            yield None
            return
        user = _user_of(folder)
        room = max(0, (self.quota_mb << 20) - self._by_user[user])
        detail = (
            f"{size / 2**20:.1f} MB do not fit in the {room / 2**20:.1f} MB that are left of "
            f"{user}'s spool quota (SPOOL_QUOTA_MB = {self.quota_mb})"
        )
        self._by_user[user] += min(size, room)
        try:
            yield Limit(room, Fault(detail, errno.EDQUOT))
        finally:
            self._by_user[user] -= min(size, room)

    async def measure(self, lane: Lane, folder: str) -> None:
        size = await lane.run(tree_bytes, folder)
        self._by_user[_user_of(folder)] += size - self._by_folder.pop(folder, 0)
        if size:
            self._by_folder[folder] = size


def make_private(folder: str) -> None:
    """Blocks, as do the next two."""
    for changed in make_folders(folder, "", 0o700):
        sync_folder(changed)


def make_incoming(incoming: str) -> None:
    make_private(os.path.dirname(incoming))
    remove_tree(incoming)
    os.mkdir(incoming)


def install(incoming: str, name: str) -> None:
    """Give a whole, synced folder its lasting name."""
    folder = os.path.dirname(incoming)
    remove_tree(os.path.join(folder, name))
    os.rename(incoming, os.path.join(folder, name))
    sync_folder(folder)


def incoming_in(folder: str) -> str:
    return os.path.join(folder, f"incoming.{os.urandom(6).hex()}")


def remove_incoming(folder: str) -> None:
    """Blocks."""
    for name in os.listdir(folder):
        if name.startswith("incoming."):
            remove_tree(os.path.join(folder, name))


def _user_of(folder: str) -> str:
    return os.path.basename(os.path.dirname(folder))
