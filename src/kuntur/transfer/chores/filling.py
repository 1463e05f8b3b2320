"""Putting input, checkpoints and credentials into a sandbox."""

import errno
import os
import shutil

from kuntur.transfer.chores.changes import take_snapshot
from kuntur.transfer.chores.parcels import Unpacked, feed
from kuntur.transfer.chores.scratch import make_scratch
from kuntur.transfer.faults import TransferError, fault_of, os_error, reading, writing
from kuntur.transfer.folders import Folder
from kuntur.transfer.listing import is_plain_name
from kuntur.transfer.manifest import Manifest, read_manifest
from kuntur.transfer.parcel import Entry
from kuntur.transfer.plan import CREDENTIALS, MANIFEST
from kuntur.transfer.unpacking import Unpacker

SPARE_ROOM = 4
"""The disk must have this many times a file's size free."""


def into_scratch(scratch: str, files: dict[str, bytes]) -> Unpacker:
    """The folder is made, with these files, in the same turn as the first input is written."""

    def make() -> None:
        try:
            make_scratch(scratch, files, None)
        except OSError as error:  # the machine's fault, so the job is not held
            fault = fault_of("making the scratch folder", scratch, error)
            raise TransferError(fault._replace(passing=True)) from None

    return Unpacker(Folder(scratch), before=make)


def feed_scratch(unpacker: Unpacker, chunks: list[bytes]) -> tuple[Unpacked, list[int]] | None:
    """Ends with a snapshot."""
    assert isinstance(unpacker.target, Folder)
    unpacked = feed(unpacker, chunks)
    return unpacked and (unpacked, take_snapshot(unpacker.target.root))


def into_file(root: str, entry: Entry) -> Unpacker:
    return Unpacker(_Renamed(root, entry))


def make_runnable(path: str) -> None:
    os.chmod(path, 0o755)


def put_credentials(scratch: str, files: dict[str, str]) -> None:
    """Each replaces the last in one step, so that the job never reads half of one."""
    folder, new = Folder(scratch), f"{CREDENTIALS}/.new"
    folder.make_folder(Entry(CREDENTIALS, 0o700))
    for name, text in files.items():
        if not is_plain_name(name):
            raise os_error(errno.EINVAL, "A credential's name leads outside the sandbox")
        folder.write(new, os.fsencode(text), 0o600)
        os.rename(folder.path(new), folder.path(name))


class _Renamed(Folder):
    """Takes whatever file comes as one given entry."""

    def __init__(self, root: str, entry: Entry) -> None:
        super().__init__(root)
        self._entry = entry

    def create(self, entry: Entry) -> int:
        return super().create(self._entry)

    def drop(self, name: str) -> None:
        super().drop(self._entry.name)


def take_manifest(scratch: str) -> Manifest | None:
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


def check_restored(scratch: str, files: list[Entry]) -> None:
    for entry in files:
        path = os.path.join(scratch, entry.name)
        if os.path.getsize(path) != entry.size:
            raise TransferError(reading(path, OSError(errno.EIO, "The stored checkpoint is damaged")))
        os.chmod(path, entry.mode & 0o777)


def has_room(folder: str, size: int) -> bool:
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        return shutil.disk_usage(folder).free >= SPARE_ROOM * size
    except OSError:
        return False


def copy_out(path: str, scratch: str, entry: Entry) -> bool:
    """False if somebody has deleted the cache's file."""
    sandbox = Folder(scratch)
    try:
        source = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        with open(sandbox.create(entry), "wb") as target:
            while os.sendfile(target.fileno(), source, None, 1 << 30):
                pass
    except OSError as error:
        raise TransferError(writing(sandbox.path(entry.name), error)) from None
    finally:
        os.close(source)
    return True
