"""The access point as the site's expressions see it."""

from collections import Counter
from collections.abc import Callable

from kuntur.ap.core.job import HELD, IDLE, RUNNING, SUSPENDED
from kuntur.ap.core.queue import Queue
from kuntur.classad import Stored, parse

_COUNTED = {IDLE: "idle", RUNNING: "running", SUSPENDED: "running", HELD: "held"}
_SCOPES = {"job": "TARGET", "schedd": "MY"}
_FROM_QUEUE: dict[str, Callable[[Queue], Stored]] = {
    "mytype": lambda _: "Scheduler",
    "name": lambda queue: queue.settings.name,
    "machine": lambda queue: queue.settings.host,
    "maxjobsrunning": lambda queue: queue.settings.running_max,
    "totaljobads": lambda queue: queue.jobs_by_owner.total(),
}


class OwnAd:
    """Jobs are counted only if an expression asks, and then once for each state of the queue."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self.extras: dict[str, Stored] = {}
        """By lower-case name. They go over the rest."""
        self._counts = Counter[tuple[str | None, str]]()
        self._counted_at = -1

    def lookup(self, key: str, /) -> Stored | None:
        if key in self.extras:
            return self.extras[key]
        if key in _SCOPES:
            return parse(_SCOPES[key])
        if key in ("totalidlejobs", "totalrunningjobs", "totalheldjobs"):
            return self.count(None, key.removeprefix("total").removesuffix("jobs"))
        queue = self._queue
        return _FROM_QUEUE[key](queue) if key in _FROM_QUEUE else queue.settings.attributes.lookup(key)

    def count(self, owner: str | None, what: str) -> int:
        """How many jobs of an owner's, or of anybody's, are idle, running or held."""
        if self._counted_at != self._queue.changes:
            self._counted_at, self._counts = self._queue.changes, Counter()
            for cluster in self._queue.clusters.values():
                for status, name in _COUNTED.items():
                    if count := cluster.counts[status]:
                        self._counts[cluster.owner, name] += count
                        self._counts[None, name] += count
        return self._counts[owner, what]
