"""Carrying out the core's orders on sandboxes, and telling it how they went."""

import asyncio
from collections.abc import Callable

from kuntur.ep.core import actions, events
from kuntur.ep.files import Sandbox, SandboxError, Sandboxes
from kuntur.net.tasks import background


class Errands:
    def __init__(self, sandboxes: Sandboxes, tell: Callable[[events.Event], None]) -> None:
        self.ready = asyncio.Event()
        """Set once what an earlier run left behind has been cleared away."""
        self._sandboxes = sandboxes
        self._tell = tell
        self._open: dict[str, Sandbox] = {}
        self._moving: dict[str, asyncio.Task[None]] = {}

    async def clear_leftovers(self) -> None:
        await self._sandboxes.start(list(self._open.values()))

    def carry_out(self, order: actions.SandboxOrder) -> None:
        key = order.key
        if isinstance(order, actions.RemoveSandbox):
            self._interrupt(key)
            self._open.pop(key).remove()
        elif isinstance(order, actions.AdoptSandbox):
            self._open[key] = self._sandboxes.adopt(
                order.state, order.attempt, order.job, order.slot, order.address, order.secret
            )
        elif isinstance(order, actions.Interrupt):
            self._interrupt(key)
        elif isinstance(order, actions.MeasureDisk):
            background(self._measure(key, self._open[key]))
        else:
            if isinstance(order, actions.Prepare):
                self._open[key] = self._sandboxes.create(
                    order.attempt, order.job, order.slot, order.address, order.secret
                )
            self._moving[key] = background(self._move(order, self._open[key]))

    def prepared(self, key: str) -> Sandbox | None:
        sandbox = self._open.get(key)
        return sandbox if hasattr(sandbox, "launch") else None

    def interrupt_all(self) -> None:
        for key in list(self._moving):
            self._interrupt(key)

    def _interrupt(self, key: str) -> None:
        if task := self._moving.pop(key, None):
            task.cancel()

    async def _move(self, order: actions.SandboxOrder, sandbox: Sandbox) -> None:
        key = order.key
        done: events.Event
        await self.ready.wait()
        try:
            if isinstance(order, actions.Prepare):
                launch = await sandbox.prepare(lambda phase: self._tell(events.Preparing(key, phase)))
                work = sandbox.has_work_at_exit
                done = events.Prepared(key, launch, sandbox.scratch, work, sandbox.state())
            elif isinstance(order, actions.SendOutput):
                await sandbox.send_output(order.exited)
                done = events.OutputSent(key)
            elif isinstance(order, actions.SendEviction):
                await sandbox.send_eviction(order.will_rerun, order.wants_output)
                done = events.OutputSent(key)
            else:
                await sandbox.send_checkpoint()
                done = events.CheckpointSent(key, sandbox.launch)
        except SandboxError as error:
            done = events.FilesFailed(key, error.failed)
        if self._moving.pop(key, None):
            self._tell(done)

    async def _measure(self, key: str, sandbox: Sandbox) -> None:
        self._tell(events.DiskMeasured(key, await sandbox.disk_kb()))
