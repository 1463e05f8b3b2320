"""Filling a sandbox."""

import errno

from kuntur.ep.files.site import Site
from kuntur.ep.files.urls import move_urls
from kuntur.transfer.agents.base import Kept
from kuntur.transfer.chores.changes import take_snapshot
from kuntur.transfer.chores.filling import (
    check_restored,
    feed_scratch,
    into_file,
    into_scratch,
    make_runnable,
    take_manifest,
)
from kuntur.transfer.chores.parcels import feed, into_folder
from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.folders import drop_file
from kuntur.transfer.listing import is_plain_name
from kuntur.transfer.parcel import Entry
from kuntur.transfer.plan import STDERR, STDOUT, url_under
from kuntur.transfer.plugins import Errand, shown
from kuntur.transfer.requests import Wanted, encode
from kuntur.transfer.unpacking import Unpacker


class Input:
    def __init__(self, site: Site, files: dict[str, bytes]) -> None:
        """`files` are those that a new scratch folder starts with."""
        self._site = site
        self._files = files
        self._snapshot: list[int] = []
        self._size = 0

    async def receive(self) -> list[int]:
        """Returns a snapshot from before the checkpoint was restored, since that is the job's own work."""
        site = self._site
        if not await site.courier.insist(self._fetch):
            return self._snapshot
        if site.plan.url_inputs:
            await self._download()
        self._snapshot = await site.lane.run(take_snapshot, site.scratch)
        if site.plan.ad.integer("CheckpointNumber", -1) >= 0:
            await self._restore()
        await site.courier.insist(lambda: site.courier.call("done", query={"size": self._size}))
        return self._snapshot

    async def _fetch(self) -> bool:
        """Returns whether there is more to do."""
        try:
            return await self._fetch_files(share=True)
        except TransferError as error:
            if not error.fault.passing:
                raise
        return await self._fetch_files(share=False)  # which cannot be upset by a file that keeps changing

    async def _fetch_files(self, share: bool) -> bool:
        site = self._site
        shelf = site.shelf if share and site.cache.capacity > 0 else None
        wanted = encode(Wanted(site.cache.versions(shelf) if shelf else [], shelf is not None))
        unpacker = Kept(into_scratch, site.scratch, self._files)
        (unpacked, self._snapshot), more = await site.courier.fetch("input", unpacker, feed_scratch, wanted)
        unpacked.check(here_is_access_point=False)
        self._size = unpacked.size
        has_siblings = site.plan.ad.integer("TotalSubmitProcs") > 1 or site.attempt.proc > 0
        for entry in unpacked.left_out:
            if shelf:
                await site.cache.provide(
                    site.lane, site.scratch, entry, shelf, has_siblings, self._fetch_shared
                )
        return more

    async def _fetch_shared(self, folder: str, entry: Entry) -> None:
        await self._unpack("shared", Kept(into_file, folder, entry), {"version": entry.version})

    async def _unpack(self, verb: str, unpacker: Kept[Unpacker], query: dict[str, str] | None = None) -> None:
        unpacked, _ = await self._site.courier.fetch(verb, unpacker, feed, query=query)
        unpacked.check(here_is_access_point=False)
        self._size += unpacked.size

    async def _download(self) -> None:
        site = self._site
        for url, name in site.plan.url_inputs:
            if not is_plain_name(name):
                raise TransferError(Fault(f"{shown(url)} does not end in a file's name", errno.EINVAL))
        await move_urls(
            site, "download", [Errand(url, site.path(name)) for url, name in site.plan.url_inputs]
        )
        for name in site.plan.programs & {item.name for item in site.plan.url_inputs}:
            await site.lane.run(make_runnable, site.path(name))

    async def _restore(self) -> None:
        site = self._site
        await site.courier.insist(
            lambda: self._unpack("restore", Kept(into_folder, site.scratch, False, None))
        )
        if manifest := await site.lane.run(take_manifest, site.scratch):
            stored = f"{site.plan.checkpoint_url}/{manifest.folder}"
            files = [entry for entry in manifest.entries if not entry.is_folder]
            await move_urls(
                site, "download", [Errand(url_under(stored, e.name), site.path(e.name)) for e in files]
            )
            await site.lane.run(check_restored, site.scratch, files)
        if site.plan.erases_streams:
            for name in (STDOUT, STDERR):
                await site.lane.run(drop_file, site.scratch, name)
