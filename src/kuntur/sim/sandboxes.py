"""An execution point's sandboxes, and the transfers that fill and empty them."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kuntur.classad import Ad
from kuntur.ep.core import actions, events
from kuntur.ep.core.launch import Launch
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import AttemptId
from kuntur.model.states import Phase
from kuntur.protocol.claims import Failed
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.world import Sleep, Task

if TYPE_CHECKING:
    from kuntur.sim.access_point import AccessPoint
    from kuntur.sim.execution_point import ExecutionPoint

REFUSED_MAX_S = 60.0


@dataclass(eq=False)
class Sandbox:
    machine: ExecutionPoint
    access_point: AccessPoint
    attempt: AttemptId
    job: Ad
    secret: str
    slot: Ad

    @property
    def transfers(self) -> bool:
        return self.job.lookup("shouldtransferfiles") == "YES"

    @property
    def run(self) -> AttemptId:
        """The attempt of the whole job, which the nodes of a parallel job share."""
        return self.attempt._replace(epoch=self.attempt.epoch + self.job.integer("Node"))

    @property
    def launch(self) -> Launch:
        return Launch(self.job.text("Cmd"), "/scratch", "/dev/null", "/dev/null", "/dev/null", False, {})


class Sandboxes:
    def __init__(
        self, machine: ExecutionPoint, network: Network, observer: Observer, doors: dict[str, AccessPoint]
    ) -> None:
        """`doors` has the pool's access points, by address."""
        self._machine, self._world = machine, machine.world
        self._network, self._observer, self._doors = network, observer, doors
        self.on_disk: dict[str, Sandbox] = {}

    def boot(self) -> None:
        self._open: dict[str, Sandbox] = {}
        self._moving: dict[str, Task] = {}

    def clear_leftovers(self) -> None:
        for key in self.on_disk.keys() - self._open.keys():
            del self.on_disk[key]

    def carry_out(self, order: actions.SandboxOrder) -> None:
        key, machine = order.key, self._machine
        if isinstance(order, actions.OpenSandbox):
            assert key not in self._open, f"{key} has two sandboxes"
            sandbox = Sandbox(
                machine, self._doors[order.address], order.attempt, order.job, order.secret, order.slot
            )
            self._open[key] = self.on_disk.get(key, sandbox)
            if isinstance(order, actions.Prepare):
                self.on_disk[key] = sandbox
                self._observer.opened(sandbox)
                self._moving[key] = machine.begin(self._move(order))
        elif isinstance(order, actions.MeasureDisk):
            assert key in self._open
            machine.after(0.01, lambda: machine.handle(events.DiskMeasured(key, 1)))
        elif isinstance(order, actions.Interrupt | actions.RemoveSandbox):
            if task := self._moving.pop(key, None):
                task.cancel()
            if isinstance(order, actions.RemoveSandbox):
                del self._open[key]
                self.on_disk.pop(key, None)
        else:
            assert key not in self._moving, f"{key} has two transfers at once"
            self._moving[key] = machine.begin(self._move(order))

    async def _move(self, order: actions.SandboxOrder) -> None:
        key, sandbox = order.key, self._open[order.key]
        files, ended = sandbox.access_point.files, self._moving[key].ended
        done: events.Event = events.OutputSent(key)
        serve: Callable[[AttemptId, str], Awaitable[None]] | None = files.take_checkpoint
        if isinstance(order, actions.Prepare):
            serve = files.send_input
            done = events.Prepared(key, sandbox.launch, "/scratch", sandbox.transfers, b"")
        elif isinstance(order, actions.SendOutput) or (
            isinstance(order, actions.SendEviction) and order.wants_output
        ):
            serve = functools.partial(files.take_output, is_sending=lambda: not ended.is_set)
        elif isinstance(order, actions.SendCheckpoint):
            done = events.CheckpointSent(key, sandbox.launch)
        elif isinstance(order, actions.SendEviction):
            keeps_files = sandbox.job.lookup("whentotransferoutput") == "ON_EXIT_OR_EVICT"
            serve = serve if order.will_rerun and keeps_files else None
        await Sleep(self._world.between(0.0001, 0.01))
        if isinstance(order, actions.Prepare) and order.attempt.proc % 2:
            self._machine.handle(events.Preparing(key, Phase.PULLING_IMAGE))
        if serve and sandbox.transfers and (failed := await self._transfer(sandbox, serve)):
            done = events.FilesFailed(key, failed)
        del self._moving[key]
        self._machine.handle(done)

    async def _transfer(
        self, sandbox: Sandbox, serve: Callable[[AttemptId, str], Awaitable[None]]
    ) -> Failed | None:
        address = sandbox.access_point.address
        try:
            await self._network.insist(self._machine, address, lambda: serve(sandbox.attempt, sandbox.secret))
        except Refused as refusal:
            await Sleep(REFUSED_MAX_S)  # a real courier spends it asking again, and gets the same answer
            return Failed(str(refusal))
        if not self._world.chance(self._machine.host.file_failure_rate):
            return None
        self._observer.spoiled(sandbox)
        return Failed(
            "a file was unreadable", self._world.random.choice([None, HoldCode.TransferOutputError])
        )
