"""Late materialization: a cluster that makes its jobs as room for them comes free."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kuntur.ap.core.intake import check_job, make_job
from kuntur.ap.core.job import HELD, IDLE, Cluster, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.screening import Screening
from kuntur.classad import ParseError
from kuntur.eventlog import Event, events
from kuntur.model.changes import changes_from_wire, changes_to_wire
from kuntur.model.errors import KunturError
from kuntur.model.pacing import SLICE_STEPS, Tab
from kuntur.model.wording import as_utf8
from kuntur.protocol.requests import Changes, Selection
from kuntur.submit.factory import Factory as Source

_BY_USER, _BY_ERROR = 1, -1  # pause codes


class FactoryState(msgspec.Struct):
    next_proc: int = 0
    edits: Changes = {}
    """What condor_qedit has set for the whole cluster, which jobs to come get too."""
    pause_code: int = 0
    pause_reason: str = ""
    removed: bool = False


def stored_form(frozen: dict[str, Any], untransformed: Changes) -> dict[str, Any]:
    """What is written once: the client's description, and what transforms replaced in the cluster's ad."""
    return frozen | {"untransformed": untransformed}


class Factory:
    def __init__(self, stored: dict[str, Any], state: FactoryState) -> None:
        self.source = Source.thaw(stored)
        self.untransformed: Changes = stored.get("untransformed", {})
        self.state = state

    @property
    def unmaterialized(self) -> int:
        return 0 if self.state.removed else self.source.count - self.state.next_proc


class Factories:
    def __init__(self, queue: Queue, journal: Journal) -> None:
        self._queue, self._journal = queue, journal

    def materialize(self, cluster: Cluster, at_most: int) -> int:
        """Make jobs up to the cluster's limits. Returns how much of `at_most` that used."""
        queue, factory = self._queue, cluster.factory
        assert factory
        state, template = factory.state, self.template(cluster)
        room = min(
            at_most,
            0 if state.pause_code else factory.unmaterialized,
            template.integer("JobMaterializeLimit", queue.context, 2**31) - len(cluster.jobs),
            template.integer("JobMaterializeMaxIdle", queue.context, 2**31)
            - cluster.counts[IDLE]
            - cluster.counts[HELD],
        )
        allowed = min(
            queue.settings.jobs_per_owner_max - queue.jobs_by_owner[cluster.owner],
            queue.settings.jobs_max - queue.jobs_by_owner.total(),
        )
        if allowed < room:
            room, queue.crowded_out[cluster] = allowed, None
        spent = 0
        for made in range(room):
            try:
                with Tab(factory.source.context) as making, Tab(queue.context) as logging:
                    self._make_next(cluster, factory)
            except (KunturError, ParseError) as error:
                self.pause(cluster, f"Job {cluster.id}.{state.next_proc} cannot be made: {error}", _BY_ERROR)
                return made
            spent += making.spent + logging.spent
            if spent > SLICE_STEPS:
                return at_most
        return max(room, 0)

    def _make_next(self, cluster: Cluster, factory: Factory) -> None:
        queue, state = self._queue, factory.state
        own = changes_to_wire(factory.source.job(state.next_proc))
        job = make_job(cluster, state.next_proc, own, queue.context)
        warnings = self._screen(job, factory)
        if state.edits:
            job.update(changes_from_wire(state.edits))
            check_job(job, queue.context)
        state.next_proc += 1
        self.save(cluster)
        job.update({"EnteredCurrentStatus": int(queue.now.wall)})
        queue.add_job(job)
        self._journal.submitted(job, warnings)

    def _screen(self, job: Job, factory: Factory) -> tuple[str, ...]:
        if not Screening.is_needed(self._queue, factory.untransformed):
            return ()
        screening: Screening | None = job.cluster.memo.get("screening")
        if screening is None:
            screening = Screening(self._queue, job.cluster, factory.untransformed)
            job.cluster.memo["screening"] = screening
        return screening.screen(job)

    def select(self, selection: Selection) -> Iterator[Job]:
        """The jobs that ids and owners name. A factory's template comes before its jobs."""
        for cluster, procs in self._queue.select(selection):
            if procs is None and cluster.factory:
                yield self.template(cluster)
            yield from filter(self._queue.holds, cluster.listed(procs))

    def template(self, cluster: Cluster) -> Job:
        """Stands for the jobs to come, in constraints and in events about the whole cluster."""
        assert cluster.factory
        return Job(cluster, -1, IDLE, cluster.factory.state.edits)

    def pause(self, cluster: Cluster, reason: str, code: int = _BY_USER) -> bool:
        assert cluster.factory
        state = cluster.factory.state
        if state.pause_code:
            return False
        state.pause_code, state.pause_reason = code, as_utf8(reason)
        self.save(cluster, events.factory_paused(cluster.id, self._queue.now.wall, reason, code))
        return True

    def resume(self, cluster: Cluster, reason: str) -> bool:
        assert cluster.factory
        state = cluster.factory.state
        if not state.pause_code:
            return False
        state.pause_code, state.pause_reason = 0, ""
        self.save(cluster, events.factory_resumed(cluster.id, self._queue.now.wall, reason))
        return True

    def remove(self, cluster: Cluster) -> None:
        assert cluster.factory
        cluster.factory.state.removed = True
        self.save(cluster)

    def edit(self, cluster: Cluster, changes: Changes) -> None:
        assert cluster.factory
        replaced = {name.lower() for name in changes}
        state = cluster.factory.state
        state.edits = {
            name: value for name, value in state.edits.items() if name.lower() not in replaced
        } | changes
        self.save(cluster)

    def retire(self, cluster: Cluster) -> None:
        """Log the end of a cluster whose last job has ended, and make it an ordinary one."""
        factory = cluster.factory
        assert factory
        made = factory.state.next_proc
        completion = (
            events.Completion.COMPLETE if made == factory.source.count else events.Completion.INCOMPLETE
        )
        event = events.cluster_removed(cluster.id, self._queue.now.wall, made, made, completion)
        self._journal.write(self.template(cluster), event)
        cluster.factory = None
        self._queue.batch.writes.factory_states[cluster.id] = None

    def save(self, cluster: Cluster, event: Event | None = None) -> None:
        assert cluster.factory
        self._queue.batch.writes.factory_states[cluster.id] = msgspec.json.encode(cluster.factory.state)
        self._queue.stale_clusters[cluster] = None
        if event:
            self._journal.write(self.template(cluster), event)
