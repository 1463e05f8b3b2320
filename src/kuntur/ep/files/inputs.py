"""Filling a sandbox."""

import errno
import os
from collections.abc import Callable

from kuntur.ep.files.changes import take_snapshot
from kuntur.ep.files.site import Site
from kuntur.ep.files.urls import move_urls
from kuntur.transfer.faults import Fault, TransferError, reading
from kuntur.transfer.folders import Folder
from kuntur.transfer.listing import is_plain_name
from kuntur.transfer.manifest import Manifest, read_manifest
from kuntur.transfer.parcel import Entry
from kuntur.transfer.plan import MANIFEST, STDERR, STDOUT, url_under
from kuntur.transfer.plugins import Errand, shown
from kuntur.transfer.requests import Wanted, encode
from kuntur.transfer.unpacking import Unpacker


class Renamed(Folder):
    """Takes whatever file comes as one given entry."""

    def __init__(self, folder: Folder, entry: Entry) -> None:
        super().__init__(folder.root)
        self._entry = entry

    def create(self, entry: Entry) -> int:
        return super().create(self._entry)

    def drop(self, name: str) -> None:
        super().drop(self._entry.name)


class Input:
    def __init__(self, site: Site, make_scratch: Callable[[], None]) -> None:
        self._site = site
        self._make_scratch = make_scratch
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
        site, owner = self._site, self._site.plan.ad.text("Owner")
        share = share and site.cache.capacity > 0
        folder = Folder(site.scratch)
        unpacker = Unpacker(folder, before=self._make_scratch, after=self._take_snapshot)
        more = await site.courier.fetch("input", unpacker, encode(Wanted(site.cache.versions(owner), share)))
        self._size = unpacker.size
        has_siblings = site.plan.ad.integer("TotalSubmitProcs") > 1 or site.attempt.proc > 0
        for entry in unpacker.left_out:
            await site.cache.provide(site.lane, folder, entry, owner, has_siblings, self._fetch_shared)
        return more

    def _take_snapshot(self) -> None:
        self._snapshot = take_snapshot(self._site.scratch)

    async def _fetch_shared(self, folder: Folder, entry: Entry) -> None:
        unpacker = Unpacker(Renamed(folder, entry))
        await self._site.courier.fetch("shared", unpacker, query={"version": entry.version})
        self._size += unpacker.size

    async def _download(self) -> None:
        site = self._site
        for url, name in site.plan.url_inputs:
            if not is_plain_name(name):
                raise TransferError(Fault(f"{shown(url)} does not end in a file's name", errno.EINVAL))
        await move_urls(
            site, "download", [Errand(url, site.path(name)) for url, name in site.plan.url_inputs]
        )
        for name in site.plan.programs & {item.name for item in site.plan.url_inputs}:
            await site.lane.run(os.chmod, site.path(name), 0o755)

    async def _restore(self) -> None:
        site = self._site

        async def fetch() -> int:
            unpacker = Unpacker(Folder(site.scratch))
            await site.courier.fetch("restore", unpacker)
            return unpacker.size

        self._size += await site.courier.insist(fetch)
        if manifest := await site.lane.run(_take_manifest, site.scratch):
            stored = f"{site.plan.checkpoint_url}/{manifest.folder}"
            files = [entry for entry in manifest.entries if not entry.is_folder]
            await move_urls(
                site, "download", [Errand(url_under(stored, e.name), site.path(e.name)) for e in files]
            )
            await site.lane.run(_check_restored, site.scratch, files)
        if site.plan.erases_streams:
            for name in (STDOUT, STDERR):
                await site.lane.run(Folder(site.scratch).drop, name)


def _take_manifest(scratch: str) -> Manifest | None:
    """Make way for the files that it lists."""
    folder = Folder(scratch)
    manifest = read_manifest(folder.path(MANIFEST))
    folder.drop(MANIFEST)
    for entry in manifest.entries if manifest else ():
        if entry.is_folder:
            folder.make_folder(entry)
        else:
            os.close(folder.create(entry._replace(mode=0o600)))
    return manifest


def _check_restored(scratch: str, files: list[Entry]) -> None:
    for entry in files:
        path = os.path.join(scratch, entry.name)
        if os.path.getsize(path) != entry.size:
            raise TransferError(reading(path, OSError(errno.EIO, "The stored checkpoint is damaged")))
        os.chmod(path, entry.mode & 0o777)
