"""Fetching each image once into a bounded cache, and sparing a registry that asks for it."""

import asyncio
import hashlib
import logging
import re
import time
import weakref
from collections import Counter
from collections.abc import Awaitable, Callable

from kuntur.ep.launchers import chores
from kuntur.ep.launchers.base import LaunchError, Ran, Task
from kuntur.ep.launchers.images import is_in_registry, registry_of
from kuntur.model.holds import HoldCode
from kuntur.model.states import Phase
from kuntur.transfer.chores.scratch import remove_all

PULL_S = 3 * 3600.0
TRIES_MAX = 6
BACK_OFF_FIRST_S, BACK_OFF_MAX_S = 1.0, 600.0

_PASSING = re.compile(
    r"(?i)too ?many ?requests|rate limit|((status|code)\D{0,8}|HTTP )(429|50[0234])\b|service unavailable"
    r"|bad gateway|timeout|timed out|connection (refused|reset)|unreachable|unexpected EOF"
    r"|temporary failure|no space left|server misbehaving|no route to host|deadline exceeded|: EOF\b"
)


def entry_of(task: Task, image: str, ending: str) -> str:
    return f"{task.image_cache}/{hashlib.sha256(image.encode(errors='replace')).hexdigest()[:32]}{ending}"


def fresh_since(task: Task, image: str) -> float:
    """A file at a URL may have been replaced, so a copy serves only jobs that were submitted before it."""
    if is_in_registry(image) and task.job.text("DockerPullPolicy").lower() != "always":
        return 0.0
    return min(task.job.integer("QDate"), time.time())


class ImageCache:
    """The files say what is cached. This knows only what is in use, and so outlives a reconfiguration."""

    def __init__(self) -> None:
        self._users: Counter[str] = Counter()
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        self._back_off: dict[str, tuple[float, float]] = {}
        """By registry: until when, and for how long that was."""

    def hold(self, path: str) -> None:
        self._users[path] += 1

    def let_go(self, path: str) -> None:
        self._users -= Counter([path])

    async def provide(
        self, task: Task, path: str, not_before: float, fetch: Callable[[str], Awaitable[None]]
    ) -> None:
        """See that the cache has that file, fetched since that time."""
        lane = task.site.lane
        lock = self._locks.setdefault(path, asyncio.Lock())
        if lock.locked():
            task.announce(Phase.PULLING_IMAGE)
        async with lock:
            if not await lane.run(chores.use_cached, path, not_before):
                task.announce(Phase.PULLING_IMAGE)
                work = f"{path}.part"
                try:
                    await lane.run(remove_all, [work])
                    await lane.run(chores.make_folders, [work])
                    await fetch(f"{work}/image")
                    await lane.run(chores.put_in_cache, f"{work}/image", path)
                finally:
                    lane.then(remove_all, [work])

    async def overflow(self, task: Task, kept: str, count_max: int, bytes_max: int) -> list[str]:
        """The files of the same kind as `kept` that must go."""
        ending, in_use = kept[kept.rindex(".") :], [kept, *self._users]
        return await task.site.lane.run(
            chores.overflow, task.image_cache, ending, count_max, bytes_max, in_use
        )

    async def pull(self, image: str, attempt: Callable[[], Awaitable[Ran]]) -> None:
        """While a registry is throttling, every pull from it waits."""
        registry = registry_of(image)
        for _ in range(TRIES_MAX):
            while (left_s := self._back_off.get(registry, (0.0, 0.0))[0] - time.monotonic()) > 0:
                await asyncio.sleep(left_s)
            ran = await attempt()
            if not ran.status or not _PASSING.search(ran.said):
                self._back_off.pop(registry, None)
                ran.check(f"Cannot pull the image {image}", HoldCode.InvalidDockerImage)
                return
            until, last_s = self._back_off.get(registry, (0.0, BACK_OFF_FIRST_S / 2))
            if until <= time.monotonic():
                delay_s = min(2 * last_s, BACK_OFF_MAX_S)
                self._back_off[registry] = time.monotonic() + delay_s, delay_s
                logging.warning("Leaving %s alone for %g s: %s", registry, delay_s, ran.said)
        raise LaunchError(f"Cannot pull the image {image} for now: {ran.said}")


CACHE = ImageCache()
