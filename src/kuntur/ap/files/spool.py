"""The files that the access point keeps for jobs, and how much of them each user has.

SPOOL/jobs/USER/CLUSTER.PROC/    in a shared pool, USER/ is that user's own
    input/            a spooled job's input, named as in its sandbox; also the job's Iwd
    output/           its output, named as in its sandbox
    checkpoint.N/     whole checkpoints. The job's CheckpointNumber says which one counts.
    incoming.*/       whatever is still arriving
"""

import contextlib
import errno
import logging
import os
from collections import Counter
from collections.abc import Iterator

from kuntur.ap.agents import Agents
from kuntur.model.ids import JobId
from kuntur.transfer.agents.base import CHORE_ERRORS, Lane
from kuntur.transfer.faults import Fault
from kuntur.transfer.folders import tree_bytes
from kuntur.transfer.unpacking import Limit


class Spool:
    def __init__(self, agents: Agents, quota_mb: int) -> None:
        self.quota_mb = quota_mb
        self.incoming = f"incoming.{os.urandom(3).hex()}"
        """How the names start of what arrives in this run of the access point."""
        self._agents = agents
        self._by_folder: dict[str, int] = {}
        self._by_user: Counter[str] = Counter()

    def folder(self, job: JobId, owner: str) -> str:
        return os.path.join(self._agents.spool_of(owner), str(job))

    def incoming_in(self, folder: str) -> str:
        return os.path.join(folder, self.incoming + os.urandom(6).hex())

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
        try:
            size = max(0, await lane.run(tree_bytes, folder))
        except CHORE_ERRORS as error:
            logging.warning("Could not measure %s: %r", folder, str(error))
            return
        self._by_user[_user_of(folder)] += size - self._by_folder.pop(folder, 0)
        if size:
            self._by_folder[folder] = size


def _user_of(folder: str) -> str:
    return os.path.basename(os.path.dirname(folder))
