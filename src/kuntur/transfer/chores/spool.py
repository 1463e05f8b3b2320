"""What is done in a job's folder in the spool."""

import json
import os
import re

from kuntur.classad import Ad, ad_from_wire
from kuntur.model.files import replace_file, sync_folder
from kuntur.model.ids import JobId, parse_selector
from kuntur.transfer.chores.parcels import Consignment, Packed
from kuntur.transfer.folders import Folder, remove_tree
from kuntur.transfer.listing import Listing, list_folder
from kuntur.transfer.parcel import Ending
from kuntur.transfer.plan import Plan
from kuntur.transfer.staging import make_folders

STAMP = "spooled"
"""An empty file, whose time tells a job's input from what it wrote beside it."""
DESTINATION_FILE = "destination.json"
"""Holds those of the job's attributes that deleting its checkpoints takes, since the job may go first."""


def jobs_in(folder: str) -> list[JobId]:
    """Those that have something in a user's spool."""
    found = (parse_selector(name) for name in (os.listdir(folder) if os.path.isdir(folder) else ()))
    return [JobId(each[0], each[1]) for each in found if each and each[1] is not None]


def make_private(folder: str) -> None:
    for changed in make_folders(folder, "", 0o700):
        sync_folder(changed)


def make_incoming(incoming: str) -> None:
    make_private(os.path.dirname(incoming))
    remove_tree(incoming)
    os.mkdir(incoming)


def install(incoming: str, name: str) -> None:
    """Give a whole, synced folder its lasting name."""
    folder = os.path.dirname(incoming)
    remove_tree(os.path.join(folder, name))
    os.rename(incoming, os.path.join(folder, name))
    sync_folder(folder)


def remove_incoming(folder: str, spared: str) -> None:
    for name in os.listdir(folder):
        if name.startswith("incoming.") and not name.startswith(spared):
            remove_tree(os.path.join(folder, name))


def install_input(incoming: str, plan: Plan) -> None:
    for name in plan.programs:
        if os.path.isfile(path := f"{incoming}/{name}"):
            os.chmod(path, 0o755)
    Folder(os.path.dirname(incoming)).write(STAMP, b"")
    install(incoming, "input")


def _list_output(folder: str, plan: Plan) -> Listing:
    if not plan.runs_on_access_point:
        return list_folder(f"{folder}/output") if os.path.isdir(f"{folder}/output") else Listing(folder)
    # Such a job runs in its spooled input.
    listing = list_folder(f"{folder}/input")
    spooled_ns = os.stat(f"{folder}/{STAMP}").st_mtime_ns
    listing.keep(lambda source: os.stat(source.path).st_mtime_ns > spooled_ns)
    return listing


def pack_output(parcel: Consignment, folder: str, plan: Plan) -> Packed:
    listing = _list_output(folder, plan)
    return parcel.fill(listing.sources, Ending(listing.fault))


def checkpoint_folder(folder: str, number: int) -> str:
    return os.path.join(folder, f"checkpoint.{number}")


def install_checkpoint(incoming: str, latest: int) -> int:
    """Number a whole checkpoint. It replaces none, since any may be the committed one."""
    number = max([latest, *checkpoint_numbers(os.path.dirname(incoming))]) + 1
    install(incoming, checkpoint_folder("", number))
    return number


def read_destination(folder: str) -> Ad | None:
    try:
        with open(f"{folder}/{DESTINATION_FILE}", "rb") as file:
            job = ad_from_wire(json.load(file))
    except FileNotFoundError:
        return None
    return job if Plan(job).checkpoint_url else None


def checkpoint_numbers(folder: str) -> list[int]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [int(found[1]) for name in names if (found := re.fullmatch(r"checkpoint\.([0-9]+)", name))]


def write_destination(folder: str, text: bytes) -> None:
    make_private(folder)
    replace_file(f"{folder}/{DESTINATION_FILE}", text, 0o600)
