"""The list of a checkpoint's files at a checkpoint_destination.

The access point keeps it in the files' stead, so a checkpoint counts only once all of it is stored.
"""

import errno

import msgspec

from kuntur.model.errors import Refused
from kuntur.transfer.faults import os_error
from kuntur.transfer.listing import is_plain_name
from kuntur.transfer.parcel import Entry
from kuntur.transfer.requests import decode


class Manifest(msgspec.Struct):
    folder: str
    """Under the job's own at the destination, and never used twice."""
    entries: list[Entry]


def read_manifest(path: str) -> Manifest | None:
    try:
        with open(path, "rb") as file:
            manifest = decode(file.read(), Manifest)
    except FileNotFoundError:
        return None
    except Refused:
        raise os_error(errno.EINVAL, "The checkpoint's manifest is damaged") from None
    if not all(map(is_plain_name, [manifest.folder, *(entry.name for entry in manifest.entries)])):
        raise os_error(errno.EINVAL, "The checkpoint's manifest names a file outside it")
    return manifest
