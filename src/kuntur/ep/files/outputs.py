"""Sending a sandbox's output, or a checkpoint of it."""

import os

from kuntur.ep.files.site import Site
from kuntur.ep.files.urls import move_urls
from kuntur.transfer.chores.collecting import collect, pack_collected
from kuntur.transfer.chores.parcels import pack
from kuntur.transfer.faults import TransferError
from kuntur.transfer.folders import drop_file, write_file
from kuntur.transfer.manifest import Manifest
from kuntur.transfer.parcel import Ending, Entry, Source
from kuntur.transfer.plan import MANIFEST, Listed, scheme_of, url_under
from kuntur.transfer.plugins import Errand
from kuntur.transfer.requests import Sending, encode


async def send_output(site: Site, snapshot: list[int], succeeded: bool) -> None:
    wanted = [] if site.plan.when == "ON_SUCCESS" and not succeeded else site.plan.outputs
    streams = [name for name in site.plan.standard_files if name not in site.plan.streamed]
    if not site.plan.sends_to_urls:
        await site.courier.insist(
            lambda: site.courier.send(
                "output", pack_collected, site.plan, site.scratch, snapshot, streams, wanted
            )
        )
        return
    sources, ending = await site.lane.run(collect, site.plan, site.scratch, snapshot, streams, wanted)
    places = [(source, site.plan.destination(source.entry.name)) for source in sources]
    try:
        await _upload(
            site,
            [Errand(url, path) for (path, entry), url in places if scheme_of(url) and not entry.is_folder],
        )
    except TransferError as error:
        ending = ending._replace(fault=ending.fault or error.fault)
    await _send(site, "output", [source for source, place in places if not scheme_of(place)], ending)


async def send_checkpoint(site: Site, snapshot: list[int], wanted: list[Listed] | None) -> None:
    """The access point commits it only if it arrives whole."""
    streams = list(site.plan.standard_files)
    sources, ending = await site.lane.run(collect, site.plan, site.scratch, snapshot, streams, wanted)
    if ending.fault:
        raise TransferError(ending.fault)
    if not site.plan.checkpoint_url:
        await _send(site, "checkpoint", sources, Ending())
        return
    manifest = Manifest(f"{site.attempt.epoch}-{os.urandom(6).hex()}", [entry for _, entry in sources])
    stored = f"{site.plan.checkpoint_url}/{manifest.folder}"
    await _upload(site, [Errand(url_under(stored, e.name), path) for path, e in sources if not e.is_folder])
    try:
        await site.lane.run(write_file, site.scratch, MANIFEST, text := encode(manifest), 0o644)
        source = Source(site.path(MANIFEST), Entry(MANIFEST, 0o100644, len(text)))
        await _send(site, "checkpoint", [source], Ending())
    finally:
        site.lane.then(drop_file, site.scratch, MANIFEST)


async def _upload(site: Site, errands: list[Errand]) -> None:
    if errands:
        body = encode(Sending([errand.url for errand in errands]))
        await site.courier.insist(lambda: site.courier.call("turn", body))
        await move_urls(site, "upload", errands)


async def _send(site: Site, verb: str, sources: list[Source], ending: Ending) -> None:
    await site.courier.insist(lambda: site.courier.send(verb, pack, sources, ending))
