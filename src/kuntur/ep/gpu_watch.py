"""Keeping the GPUs' monitor running, and telling the core what it reads."""

import asyncio
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE

import msgspec

from kuntur.ep.core import events
from kuntur.ep.core.terms import Terms
from kuntur.gpus import has_driver
from kuntur.gpus.readings import Reading
from kuntur.net.tasks import background

FIRST_READING_S_MAX = 5.0
RESTART_AFTER_S = 30.0
_LINE_BYTES_MAX = 1 << 24


class GpuWatch:
    """NVML is called in a process of its own, since a sick driver can hang or crash its caller."""

    def __init__(self, tell: Callable[[events.Event], None]) -> None:
        self._tell = tell
        self._arguments: list[str] = []
        self._task: asyncio.Task[None] | None = None
        self._has_read = asyncio.Event()

    def reconfigure(self, terms: Terms) -> None:
        ids = dict.fromkeys(terms.devices["GPUs"].ids) if "GPUs" in terms.devices else {}
        arguments = [str(terms.poll_s), str(terms.gpu_patience_s), *ids] if ids and has_driver() else []
        if arguments != self._arguments:
            self.close()
            self._arguments, self._task = arguments, background(self._keep_reading()) if arguments else None

    async def first_reading(self) -> None:
        """Until then it is not known which devices are in use."""
        if self._task:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_read.wait(), FIRST_READING_S_MAX)

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _keep_reading(self) -> None:
        while True:
            try:
                logging.warning("The GPUs' monitor has ended, with status %d", await self._read())
            except OSError as error:
                logging.warning("Cannot run the GPUs' monitor: %s", error)
            self._has_read.set()
            await asyncio.sleep(RESTART_AFTER_S)

    async def _read(self) -> int:
        command = [sys.executable, "-m", "kuntur.gpus.monitor", *self._arguments]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=PIPE, limit=_LINE_BYTES_MAX
        )
        assert process.stdout
        try:
            async for line in process.stdout:
                self._tell(events.GpusRead(msgspec.json.decode(line, type=dict[str, Reading])))
                self._has_read.set()
            return await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
