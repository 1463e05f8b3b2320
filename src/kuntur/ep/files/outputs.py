"""Sending a sandbox's output, or a checkpoint of it."""

import contextlib
import errno
import os
from collections.abc import Awaitable
from typing import NamedTuple

from kuntur.ep.files.changes import changes_since
from kuntur.ep.files.site import Site
from kuntur.ep.files.urls import move_urls
from kuntur.transfer.faults import TransferError, os_error, reading
from kuntur.transfer.folders import Folder
from kuntur.transfer.listing import Listing
from kuntur.transfer.manifest import Manifest
from kuntur.transfer.parcel import CHUNK_BYTES, Ending, Entry, Packer, Source, open_regular, size_of
from kuntur.transfer.plan import MANIFEST, STDERR, STDOUT, Listed, scheme_of, url_under
from kuntur.transfer.plugins import Errand
from kuntur.transfer.requests import Sending, encode

NAMED_MAX = 3
"""How many of the folders, and of the files, that were left behind get a line in the event log."""
STDERR_END_BYTES = 200


class Packed(NamedTuple):
    """Files for the access point, which have been read already if they are small."""

    sources: list[Source]
    ending: Ending
    whole: tuple[Packer, bytes] | None = None


async def send_output(site: Site, snapshot: list[int], succeeded: bool) -> None:
    wanted = [] if site.plan.when == "ON_SUCCESS" and not succeeded else site.plan.outputs
    streams = [name for name in site.plan.standard_files if name not in site.plan.streamed]
    if not site.plan.sends_to_urls:
        await _send(site, "output", await site.lane.run(_collect_and_read, site, snapshot, streams, wanted))
        return
    sources, ending, _ = await site.lane.run(_collect, site, snapshot, streams, wanted)
    places = [(source, site.plan.destination(source.entry.name)) for source in sources]
    try:
        await _upload(
            site,
            [Errand(url, path) for (path, entry), url in places if scheme_of(url) and not entry.is_folder],
        )
    except TransferError as error:
        ending = ending._replace(fault=ending.fault or error.fault)
    await _send(site, "output", Packed([source for source, place in places if not scheme_of(place)], ending))


async def send_checkpoint(site: Site, snapshot: list[int], wanted: list[Listed] | None) -> None:
    """The access point commits it only if it arrives whole."""
    streams = list(site.plan.standard_files)
    sources, ending, _ = await site.lane.run(_collect, site, snapshot, streams, wanted)
    if ending.fault:
        raise TransferError(ending.fault)
    if not site.plan.checkpoint_url:
        await _send(site, "checkpoint", Packed(sources, Ending()))
        return
    manifest = Manifest(f"{site.attempt.epoch}-{os.urandom(6).hex()}", [entry for _, entry in sources])
    stored = f"{site.plan.checkpoint_url}/{manifest.folder}"
    await _upload(site, [Errand(url_under(stored, e.name), path) for path, e in sources if not e.is_folder])
    folder = Folder(site.scratch)
    try:
        await site.lane.run(folder.write, MANIFEST, text := encode(manifest))
        source = Source(site.path(MANIFEST), Entry(MANIFEST, 0o100644, len(text)))
        await _send(site, "checkpoint", Packed([source], Ending()))
    finally:
        site.lane.then(folder.drop, MANIFEST)


def end_of_stderr(site: Site) -> str:
    """Blocks."""
    name = STDERR if STDERR in site.plan.standard_files or not site.plan.stderr else STDOUT
    with contextlib.suppress(OSError):
        descriptor, status = open_regular(site.path(name), os.O_NOFOLLOW)
        with open(descriptor, "rb") as file:
            file.seek(max(0, status.st_size - STDERR_END_BYTES))
            return " ".join(file.read(STDERR_END_BYTES).decode(errors="replace").replace("\0", " ").split())
    return ""


async def _upload(site: Site, errands: list[Errand]) -> None:
    if errands:
        body = encode(Sending([errand.url for errand in errands]))
        await site.courier.insist(lambda: site.courier.call("turn", body))
        await move_urls(site, "upload", errands)


async def _send(site: Site, verb: str, packed: Packed) -> None:
    def send() -> Awaitable[None]:
        packer, first = packed.whole or (Packer(packed.sources, packed.ending), b"")
        return site.courier.send(verb, packer, size_of(packed.sources), first)

    await site.courier.insist(send)


def _collect_and_read(
    site: Site, snapshot: list[int], streams: list[str], wanted: list[Listed] | None
) -> Packed:
    packed = _collect(site, snapshot, streams, wanted)
    if size_of(packed.sources) < CHUNK_BYTES // 2 and len(packed.sources) < 100:
        packer = Packer(packed.sources, packed.ending)
        first = packer.read()
        if packer.done:
            return packed._replace(whole=(packer, first))
        packer.close()
    return packed


def _collect(site: Site, snapshot: list[int], streams: list[str], wanted: list[Listed] | None) -> Packed:
    """Stdout and stderr come first, so that they arrive whatever becomes of the rest."""
    listing, notes = Listing(site.scratch, confined=True), []
    try:
        if os.path.islink(site.scratch):
            raise os_error(errno.EPERM, "The sandbox has been replaced by a link")
        listing.add((Listed(name, name) for name in streams), required=False)
        if wanted is None:
            changes = changes_since(snapshot, site.scratch)
            programs = site.plan.programs
            listing.add(
                (Listed(name, name) for name in changes.files if name not in programs), required=False
            )
            folders = [name for name in changes.folders if not name.startswith(".")]
            notes += _notes("Folder left behind (transfer_output_files does not list it)", folders)
        else:
            listing.add(wanted)
    except OSError as error:
        return Packed(listing.sources, Ending(reading(site.scratch, error)))
    notes += _notes("Left behind (not a file inside the sandbox)", listing.skipped)
    return Packed(listing.sources, Ending(listing.fault, notes))


def _notes(what: str, names: list[str]) -> list[str]:
    notes = [f"{what}: {name}" for name in names[:NAMED_MAX]]
    if len(names) > NAMED_MAX:
        notes.append(f"And {len(names) - NAMED_MAX} more: {', '.join(names[NAMED_MAX : NAMED_MAX + 20])}")
    return notes
