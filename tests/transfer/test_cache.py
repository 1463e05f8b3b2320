import asyncio
import os

from kuntur.ep.files.cache import InputCache, Shelf
from kuntur.transfer.agents.base import Lane
from kuntur.transfer.agents.threads import ThreadAgent
from kuntur.transfer.folders import Folder
from kuntur.transfer.parcel import Entry


class Rig:
    def __init__(self, folder, capacity):
        self.folder, self.agent, self.fetched = folder, ThreadAgent(), []
        self.cache = InputCache(capacity)
        self.shelf = Shelf("ana", str(folder / "cache"), self.agent)
        self.asked, self.gate = asyncio.Event(), asyncio.Event()

    async def provide(self, version, size=10):
        async def fetch(folder, entry):
            self.fetched.append(version)
            self.asked.set()
            await self.gate.wait()
            Folder(folder).write(entry.name, version.encode() * size)

        entry = Entry(os.urandom(4).hex(), 0o100644, size, version)
        await self.cache.provide(Lane(self.agent), str(self.folder), entry, self.shelf, True, fetch)
        assert (self.folder / entry.name).read_text() == version * size


def test_the_least_recently_used_makes_room(tmp_path):
    async def run():
        rig = Rig(tmp_path, 20)
        rig.gate.set()
        for version in "abacab":
            await rig.provide(version)
        for _ in range(2):
            await rig.provide("x", 21)
        assert "".join(rig.fetched) == "abcbxx"

    asyncio.run(run())


def test_a_job_that_is_removed_while_fetching_leaves_it_to_the_next(tmp_path):
    async def run():
        rig = Rig(tmp_path, 20)
        first, *others = (asyncio.create_task(rig.provide("a")) for _ in range(4))
        await rig.asked.wait()
        first.cancel()
        rig.gate.set()
        await asyncio.gather(*others)
        assert rig.fetched == ["a", "a"]

    asyncio.run(run())
