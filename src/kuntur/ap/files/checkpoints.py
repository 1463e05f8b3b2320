"""Numbering a job's checkpoints in its spool, and deleting those that are of no more use."""

import json
import logging
import os
import re

from kuntur.ap.files.settings import Settings
from kuntur.ap.files.spool import install, make_private
from kuntur.classad import Ad, Scope, ad_from_wire, ad_to_wire, evaluate
from kuntur.classad.formats import to_long
from kuntur.config.lines import read_text
from kuntur.model.errors import KunturError
from kuntur.transfer.agent import Lane
from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.folders import Folder, remove_tree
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

DESTINATION_FILE = "destination.json"
"""Holds those of the job's attributes that deleting its checkpoints takes, since the job may go first."""
_KEPT = (
    "CheckpointDestination", "GlobalJobId", "Owner", "Iwd", "SUBMIT_Iwd",
    "AWSRegion", "Environment", *KEY_FILES,
)  # fmt: skip


def checkpoint_folder(folder: str, number: int) -> str:
    return os.path.join(folder, f"checkpoint.{number}")


def install_checkpoint(incoming: str, latest: int) -> int:
    """Number a whole checkpoint. It replaces none, since any may be the committed one. Blocks."""
    number = max([latest, *_numbers(os.path.dirname(incoming))]) + 1
    install(incoming, checkpoint_folder("", number))
    return number


def note_destination(folder: str, job: Scope) -> None:
    """Blocks."""
    kept = {name: value for name in _KEPT if isinstance(value := evaluate(job, name), str)}
    make_private(folder)
    Folder(folder).write(f"{DESTINATION_FILE}.new", json.dumps(ad_to_wire(kept)).encode(), 0o600)
    os.rename(f"{folder}/{DESTINATION_FILE}.new", f"{folder}/{DESTINATION_FILE}")


async def delete_checkpoints(lane: Lane, folder: str, settings: Settings, before: int | None = None) -> bool:
    """Delete those with lower numbers, or all. False if some must be tried again later."""
    try:
        job = await lane.run(_read_destination, folder)
        for number in await lane.run(_numbers, folder):
            if before is None or number < before:
                checkpoint = checkpoint_folder(folder, number)
                if job and (manifest := await lane.run(read_manifest, f"{checkpoint}/{MANIFEST}")):
                    names = [entry.name for entry in manifest.entries if not entry.is_folder]
                    await _delete_stored(lane, folder, settings, job, f"{manifest.folder}/", names)
                await lane.run(remove_tree, checkpoint)
        if job and before is None:
            await _delete_stored(lane, folder, settings, job, "", [])
    except (OSError, ValueError, KunturError) as error:
        logging.warning("Could not delete the checkpoints of job %s: %s", os.path.basename(folder), error)
        return False
    return True


async def _delete_stored(
    lane: Lane, folder: str, settings: Settings, job: Ad, under: str, names: list[str]
) -> None:
    url = f"{Plan(job).checkpoint_url}/{under}"
    environment = environment_for(job) | await lane.run(read_keys, job)
    around = Surroundings(lane, folder, environment, settings.plugin_lifetime_s)
    if cleaner := await lane.run(_find_cleaner, settings.cleaners_file, url):
        await lane.run(Folder(folder).write, "job.ad", os.fsencode(to_long(job)), 0o600)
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


def _read_destination(folder: str) -> Ad | None:
    try:
        with open(f"{folder}/{DESTINATION_FILE}", "rb") as file:
            job = ad_from_wire(json.load(file))
    except FileNotFoundError:
        return None
    return job if Plan(job).checkpoint_url else None


def _numbers(folder: str) -> list[int]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [int(found[1]) for name in names if (found := re.fullmatch(r"checkpoint\.([0-9]+)", name))]
