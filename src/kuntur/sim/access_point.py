"""The access point's shell: commit, then tell."""

import functools
import sqlite3
from collections.abc import Callable, Generator
from random import Random
from typing import TypeVar

from msgspec.structs import replace

from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.batch import Batch
from kuntur.ap.core.demand import HOME
from kuntur.ap.core.grid_sites import Errand
from kuntur.ap.core.settings import Settings
from kuntur.ap.store import Chunk, Mark, Store
from kuntur.model.errors import Refused
from kuntur.protocol import claims, matching
from kuntur.protocol.requests import Submission
from kuntur.sim.event_logs import EventLogs
from kuntur.sim.job_files import JobFiles
from kuntur.sim.network import End, Network
from kuntur.sim.observer import Observer
from kuntur.sim.world import Host, Process, Signal, Sleep

Result = TypeVar("Result")


class MemoryStore(Store):
    """The real schema and statements. It outlives its process, as a file would."""

    def __init__(self) -> None:
        self.path = ":memory:"
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self._migrate()
        self._last_chunk = 0


class AccessPoint(Process):
    def __init__(
        self, host: Host, network: Network, observer: Observer, settings: Settings, manager: str
    ) -> None:
        super().__init__(host, "ap")
        self.settings, self.address, self.observer = settings, settings.address, observer
        self.store = MemoryStore()
        self.logs = EventLogs(self)
        self.files = JobFiles(self)
        self.commit_max_s = 0.002
        self.local_machine: list[Process] = []
        """What the master starts when it is asked for somewhere to run local jobs."""
        self.flocks_to: list[str] = []
        self.on_errand: Callable[[Errand], object] = lambda _: None
        """Without another batch system to see to these, grid jobs wait."""
        self._network, self._manager = network, manager

    def boot(self) -> None:
        random = Random(self.world.random.random())
        self.core = AccessPointCore(self.settings, self.store.load(), self.host.now(), random)
        self._links: dict[int, End] = {}
        self._marks: dict[str, Mark | None] = {}
        self._written: list[int] = []
        self._next: Signal | None = None
        self._current: Signal | None = None
        self.observer.restored(self)
        self.logs.recover()
        self.files.recover()
        self._network.listen(self, self.address, self._accept_machine)
        self._network.listen(self, self.address + matching.DIRECT_LINK, self._accept_direct_machine)
        for manager in (self._manager, *self.flocks_to):
            is_flock = manager != self._manager
            linked = functools.partial(self._linked_to_manager, manager if is_flock else HOME, is_flock)
            address = manager + matching.DEMAND_LINK
            self.begin(self._network.keep_dialling(self, self.settings.name, address, linked))
        self.ring()

    def lose_power(self) -> None:
        self.logs.lose_unsynced()

    def ring(self) -> None:
        if self._next is None:
            self._next = Signal()
            if self._current is None:
                self.begin(self._keep_committing())

    def ready(self) -> AccessPointCore:
        """The core, ready for an event. What follows from the event will be committed and carried out."""
        self.ring()
        return self.core.at(self.host.now())

    async def committed(self) -> None:
        if last := self._next or self._current:
            await last

    def mark(self, log: str, mark: Mark | None, written: list[int]) -> None:
        self._marks[log] = mark
        self._written += written
        self.ring()

    async def reserve(self, user: str) -> int:
        cluster = self.ready().submissions.reserve(user)
        await self.committed()
        return cluster

    async def submit(self, submission: Submission, user: str) -> int:
        """Returns the number of jobs."""
        earlier = self.store.find_submissions([submission.id], user)
        received = replace(submission, jobs=list(submission.jobs))  # the core uses them up
        [fate] = await self.change(self.core.submissions.submit_each([received], user, earlier))
        if isinstance(fate, Refused):
            raise fate
        return fate.jobs

    async def change(self, slices: Generator[None, None, Result]) -> Result:
        while True:
            self.ready()
            try:
                next(slices)
            except StopIteration as done:
                result: Result = done.value
                break
            await Sleep(0)
        await self.committed()
        return result

    def _accept_machine(self, end: End) -> None:
        def hear(messages: list[claims.FromExecutionPoint]) -> None:
            attempts = self.ready().attempts
            for message in messages:
                attempts.receive(end.number, end.peer, message)

        self._links[end.number] = end
        end.read(
            claims.FromExecutionPoint,
            hear,
            lambda: self.ready().attempts.unlink(self._links.pop(end.number).number),
        )

    def _accept_direct_machine(self, end: End) -> None:
        self._linked_to_manager(f"direct {end.number}", False, end)

    def _linked_to_manager(self, manager: str, is_flock: bool, end: End) -> None:
        def hear(messages: list[matching.ToAccessPoint]) -> None:
            demand = self.ready().demand
            for message in messages:
                demand.receive(message, manager)

        def lose() -> None:
            del self._links[end.number]
            self.ready().demand.set_link(None, manager)

        self._links[end.number] = end
        end.read(matching.ToAccessPoint, hear, lose)
        self.ready().demand.set_link(end.number, manager, is_flock)

    async def _keep_committing(self) -> None:
        while self._next:
            self._current, self._next = self._next, None
            batch = self.core.at(self.host.now()).take_batch()
            if self.observer.checks_cores and batch.writes:
                self.core.check()
            await self._commit_and_tell(batch)
            self._current.set()
            self._current = None
            self.set_alarm(self.core.next_batch_at())

    async def _commit_and_tell(self, batch: Batch) -> None:
        chunks = await self._commit(batch)
        self._tell(batch)
        self.logs.append(chunks)
        self.files.carry_out(batch)
        for job in batch.datings:
            self.ready().outcomes.dated(job, job.proc == 0)

    async def _commit(self, batch: Batch) -> list[Chunk]:
        marks, written, self._marks, self._written = self._marks, self._written, {}, []
        if not batch.writes and not marks:
            return []
        on_commit = self.observer.decided(self, batch) if batch.writes else None
        await Sleep(self.world.between(0.0002, self.commit_max_s))
        self.step("commit")
        chunks = self.store.commit(batch.writes, marks, written)
        if on_commit:
            on_commit()
        self.step("act on a commit")
        return chunks

    def _tell(self, batch: Batch) -> None:
        for number, message in batch.sends:
            if end := self._links.get(number):
                self.step("send")
                end.send(message)
        for errand in batch.errands:
            self.on_errand(errand)
        if batch.wants_local_machine:
            for process in self.local_machine:
                process.start()
