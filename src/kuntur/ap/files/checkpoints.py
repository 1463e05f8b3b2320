"""Deleting those of a job's checkpoints that are of no more use."""

import json
import logging
import os

from kuntur.ap.files.exchange import Exchange
from kuntur.classad import Ad, Context, Scope, ad_to_wire, evaluate
from kuntur.classad.formats import to_long
from kuntur.config.lines import read_text
from kuntur.model.errors import KunturError
from kuntur.transfer.agents.base import Lane
from kuntur.transfer.chores.spool import checkpoint_folder, checkpoint_numbers, read_destination
from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.folders import remove_tree, write_file
from kuntur.transfer.manifest import read_manifest
from kuntur.transfer.plan import MANIFEST, Plan, scheme_of, url_under
from kuntur.transfer.plugins import (
    Errand,
    Surroundings,
    built_in_plugins,
    environment_for,
    run_plugin,
    run_program,
    shown,
)
from kuntur.transfer.s3 import KEY_FILES, read_keys

_KEPT = (
    "CheckpointDestination", "GlobalJobId", "Owner", "Iwd", "SUBMIT_Iwd",
    "AWSRegion", "Environment", *KEY_FILES,
)  # fmt: skip


def destination_note(job: Scope) -> bytes:
    values = {name: evaluate(job, name, None, Context.brief()) for name in _KEPT}
    kept = {name: value for name, value in values.items() if isinstance(value, str)}
    return json.dumps(ad_to_wire(kept)).encode()


async def delete_checkpoints(lane: Lane, folder: str, exchange: Exchange, before: int | None = None) -> bool:
    """Delete those with lower numbers, or all. False if some must be tried again later."""
    try:
        job = await lane.run(read_destination, folder)
        for number in await lane.run(checkpoint_numbers, folder):
            if before is None or number < before:
                checkpoint = checkpoint_folder(folder, number)
                if job and (manifest := await lane.run(read_manifest, f"{checkpoint}/{MANIFEST}")):
                    names = [entry.name for entry in manifest.entries if not entry.is_folder]
                    await _delete_stored(lane, folder, exchange, job, f"{manifest.folder}/", names)
                await lane.run(remove_tree, checkpoint)
        if job and before is None:
            await _delete_stored(lane, folder, exchange, job, "", [])
    except (OSError, ValueError, KunturError) as error:
        logging.warning(
            "Could not delete the checkpoints of job %s: %r", os.path.basename(folder), str(error)
        )
        return False
    return True


async def _delete_stored(
    lane: Lane, folder: str, exchange: Exchange, job: Ad, under: str, names: list[str]
) -> None:
    url = f"{Plan(job).checkpoint_url}/{under}"
    environment = environment_for(job) | await lane.run(read_keys, job)
    around = Surroundings(lane, folder, environment, exchange.settings.plugin_lifetime_s)
    if cleaner := await exchange.agents.own.run(_find_cleaner, exchange.settings.cleaners_file, url):
        await lane.run(write_file, folder, "job.ad", os.fsencode(to_long(job)), 0o600)
        for name in names:
            arguments = ["-from", url.rstrip("/"), "-delete", name, "-jobad", f"{folder}/job.ad"]
            status, complaint = await run_program([*cleaner, *arguments], around)
            if status:
                raise TransferError(Fault(f"{cleaner[0]} exited with status {status}: {complaint}"))
    elif plugin := built_in_plugins().get(scheme_of(url)):
        errands = [Errand(url_under(url, name)) for name in names if scheme_of(url).startswith("http")]
        await run_plugin(plugin, "delete", [*errands, Errand(url)], around)
    else:
        logging.warning(
            "Leaving %s: CHECKPOINT_DESTINATION_MAPFILE names nothing that deletes it", shown(url)
        )


def _find_cleaner(mapfile: str, url: str) -> list[str]:
    for line in read_text(mapfile).splitlines() if mapfile else ():
        words = line.split(None, 2)
        if len(words) == 3 and words[0] == "*" and url.startswith(words[1].strip('"')):
            return [word.strip() for word in words[2].strip().strip('"').split(",")]
    return []
