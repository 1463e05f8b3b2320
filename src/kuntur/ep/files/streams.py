"""Sending stdout and stderr to the access point while the job writes them."""

import asyncio
import contextlib
import functools

from kuntur.ep.files.site import Site
from kuntur.net.tasks import Backoff, background
from kuntur.transfer.agents.base import CHORE_ERRORS
from kuntur.transfer.chores.collecting import read_from
from kuntur.transfer.parcel import CHUNK_BYTES

LOOK_FIRST_S, LOOK_MAX_S = 0.05, 1.0


class Streams:
    """The job writes to its sandbox as usual, and so never waits for an access point that is away."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._sent = dict.fromkeys(site.plan.streamed, 0)
        self._task: asyncio.Task[None] | None = None

    async def open(self) -> None:
        """Make the files at the access point match those of the sandbox, which are mostly empty."""
        await self._catch_up(always=True)

    def follow(self) -> None:
        self._task = self._task or background(self._follow())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None

    async def finish(self) -> None:
        self.stop()
        await self._catch_up(always=True)

    async def _follow(self) -> None:
        backoff = Backoff(LOOK_FIRST_S, LOOK_MAX_S)
        while True:
            await backoff.pause()
            with contextlib.suppress(*CHORE_ERRORS):  # if it lasts, `finish` reports it
                if await self._catch_up(always=False):
                    backoff.reset()

    async def _catch_up(self, always: bool) -> bool:
        """Returns whether anything was sent. With `always`, the files at the access point end up synced."""
        site, sent_any = self._site, False
        for name in self._sent:
            while True:
                offset, data = await site.lane.run(read_from, site.path(name), self._sent[name])
                is_last = len(data) < CHUNK_BYTES
                if data or always:
                    query: dict[str, str | int] = {"name": name, "offset": offset}
                    query |= {"last": 1} if always and is_last else {}
                    await site.courier.insist(functools.partial(site.courier.call, "stream", data, query))
                    self._sent[name], sent_any = offset + len(data), True
                if is_last:
                    break
        return sent_any
