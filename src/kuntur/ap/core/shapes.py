"""Idle jobs, grouped so that matching is done per kind of job and not per job."""

import heapq
import itertools
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Hashable, Iterable
from operator import attrgetter

from kuntur.ap.core.job import DERIVED, Job
from kuntur.classad import Ad, Context, Expr, Scope, Stored
from kuntur.model.pacing import Tab
from kuntur.model.states import Universe
from kuntur.model.wording import as_utf8

LOCAL = ""
"""The submitter of local and scheduler universe jobs, which ask for no slot."""

_REQUESTS = ("requestcpus", "requestmemory", "requestdisk")
_ALWAYS_SIGNIFICANT = frozenset(
    (
        "requirements",
        "rank",
        "jobprio",
        "jobuniverse",
        "user",
        "accountinggroup",
        "concurrencylimits",
        *_REQUESTS,
    )
)
_SIGNIFICANT_IF_PARALLEL = frozenset(("scheduler", "wantparallelschedulinggroups"))
_SUBMITTER_STEPS_MAX = 1000
_place = attrgetter("place")


class Shape:
    """Idle jobs that agree on all that bears on matching, in order of id."""

    __slots__ = (
        "_in_order",
        "_latecomers",
        "_shapes",
        "ad",
        "bar",
        "count",
        "first",
        "id",
        "parts",
        "place",
        "priority",
        "signature",
        "submitter",
        "why",
    )

    def __init__(self, shapes: "Shapes", shape_id: int, signature: Hashable, ad: Ad, submitter: str) -> None:
        self._shapes = shapes
        self.id = shape_id
        self.signature = signature
        self.ad = ad
        self.submitter = submitter
        self.priority = 0
        self.count = 0
        self.place = (0, 0, 0)
        """Where it stands among its submitter's shapes: by priority, then by its first job."""
        self.parts: list[tuple[int, Ad]] = []
        """Of a parallel job: how many nodes each of its jobs has, and what bears on matching them."""
        self.why = ""
        self.bar = ""
        """Why the access point itself asks for no slot for it, if it does not."""
        self.first: Job
        # Most jobs come in order, and need no heap. Both may still hold jobs that have left the shape.
        self._in_order: deque[Job] = deque()
        self._latecomers: list[Job] = []

    def reason(self) -> str:
        obstacle = "" if self.submitter == LOCAL else self._shapes.obstacle
        return self.bar or obstacle or self.why or "the central manager is looking for a slot"

    def jobs(self) -> set[Job]:
        return {job for job in (*self._in_order, *self._latecomers) if job.shape is self}

    def add(self, job: Job) -> None:
        job.shape = self
        self.count += 1
        if not self._in_order or self._in_order[-1] < job:
            self._in_order.append(job)
        else:
            heapq.heappush(self._latecomers, job)
        if self.count == 1 or job < self.first:
            self.first = job

    def remove(self, job: Job) -> None:
        job.shape = None
        self.count -= 1
        in_order, latecomers = self._in_order, self._latecomers
        if len(in_order) + len(latecomers) > 2 * self.count + 64:
            present = dict.fromkeys(each for each in (*in_order, *latecomers) if each.shape is self)
            in_order, latecomers = self._in_order, self._latecomers = deque(sorted(present)), []
        while in_order and in_order[0].shape is not self:
            in_order.popleft()
        while latecomers and latecomers[0].shape is not self:
            heapq.heappop(latecomers)
        if latecomers and not (in_order and in_order[0] < latecomers[0]):
            self.first = latecomers[0]
        elif in_order:
            self.first = in_order[0]


class Shapes:
    def __init__(self) -> None:
        self.by_id: dict[int, Shape] = {}
        self.by_submitter: dict[str, list[Shape]] = {}
        """Each in order of `place`."""
        self.changed: set[int] = set()
        """Those whose count the central manager may want to hear of."""
        self.obstacle = ""
        """What keeps all jobs from being matched just now, if anything."""
        self.significant = _ALWAYS_SIGNIFICANT
        self._by_signature: dict[Hashable, Shape] = {}
        self._ids = itertools.count(1)

    def add(self, job: Job, context: Context, uid_domain: str) -> None:
        signature = self._signature(job)
        shape = self._by_signature.get(signature)
        if shape is None:
            ad = Ad((job.spelling(key), value) for key, _, value in signature)
            local = job.integer("JobUniverse", context) in (Universe.LOCAL, Universe.SCHEDULER)
            submitter = LOCAL if local else submitter_of(job, context, uid_domain)
            shape = Shape(self, next(self._ids), signature, ad, submitter)
            shape.priority = job.integer("JobPrio", context)
            self._by_signature[signature] = self.by_id[shape.id] = shape
        shape.add(job)
        self.changed.add(shape.id)
        if shape.first is job:
            self._reorder(shape, listed=shape.count > 1)

    def keys_of_part(self, job: Job) -> set[str]:
        """What bears on matching the nodes of one job of a parallel job."""
        return _closure(job, self.significant | _SIGNIFICANT_IF_PARALLEL)

    def add_parallel(self, parts: list[tuple[Job, int]], context: Context, uid_domain: str) -> None:
        """Its leader is a shape by itself, which no claim is offered to: it is not in `by_submitter`."""
        leader, ads = parts[0][0], []
        for job, _ in parts:
            signature = Signature.of(job, self.keys_of_part(job))
            ads.append(Ad((job.spelling(key), value) for key, _, value in signature))
        shape = Shape(self, next(self._ids), leader, ads[0], submitter_of(leader, context, uid_domain))
        shape.priority = leader.integer("JobPrio", context)
        shape.parts = [(count, ad) for (_, count), ad in zip(parts, ads, strict=True)]
        self._by_signature[leader] = self.by_id[shape.id] = shape
        shape.add(leader)
        self.changed.add(shape.id)

    def remove(self, job: Job) -> None:
        shape = job.shape
        assert shape is not None
        was_first = shape.first is job
        shape.remove(job)
        self.changed.add(shape.id)
        if was_first and not shape.parts:
            self._reorder(shape, listed=True)
        if not shape.count:
            del self._by_signature[shape.signature], self.by_id[shape.id]

    def _reorder(self, shape: Shape, listed: bool) -> None:
        order = self.by_submitter.setdefault(shape.submitter, [])
        if listed:
            del order[bisect_left(order, shape.place, key=_place)]
        if shape.count:
            shape.place = (-shape.priority, shape.first.cluster.id, shape.first.proc)
            insort(order, shape, key=_place)
        elif not order:
            del self.by_submitter[shape.submitter]

    def _signature(self, job: Job) -> "Signature":
        memo = job.cluster.memo
        if "signature" not in memo:
            keys = _closure(job.cluster.ad, self.significant)
            memo["signature"] = (
                keys,
                Signature.of(job.cluster.ad, keys) if keys.isdisjoint(DERIVED) else None,
            )
        keys, shared = memo["signature"]
        if shared is not None and keys.isdisjoint(job.own):
            return shared  # type: ignore[no-any-return]
        return Signature.of(job, _closure(job, self.significant))


class Signature(frozenset[tuple[str, type, Stored]]):
    """Values with their types, since Python takes 1, 1.0 and True for equal. A frozenset keeps its hash."""

    @classmethod
    def of(cls, ad: Scope, keys: Iterable[str]) -> "Signature":
        values = ((key, ad.lookup(key)) for key in keys)
        return cls((key, type(value), value) for key, value in values if value is not None)


def _closure(ad: Job | Ad, keys: Iterable[str]) -> set[str]:
    """These attributes, and all that they refer to in the same ad."""
    found, pending = set(), list(keys)
    while pending:
        key = pending.pop()
        if key not in found:
            found.add(key)
            if isinstance(value := ad.lookup(key), Expr):
                references = value.references
                pending += references.my | references.bare
                if references.dynamic:  # eval() could read anything
                    pending += (name.lower() for name, _ in ad.items())
    return found - {"phase", "phasereason", "servertime"}


def submitter_of(job: Job, context: Context, uid_domain: str) -> str:
    """Who is charged for a job."""
    with Tab(context, _SUBMITTER_STEPS_MAX):  # it is asked of held jobs too, for every advertisement
        name = job.text("AccountingGroup", context) or job.cluster.owner
    return f"{as_utf8(name)}@{uid_domain}"
