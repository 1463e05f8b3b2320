"""Writing a job's output at its access point."""

import os

from kuntur.model.files import sync_descriptor
from kuntur.model.transfers import Move
from kuntur.transfer.chores.parcels import Unpacked, feed
from kuntur.transfer.plan import Plan
from kuntur.transfer.staging import Staging, make_folders
from kuntur.transfer.unpacking import Limit, Unpacker


def staging_for(plan: Plan, spool: str, tag: str) -> Staging:
    """`spool` is the job's folder there, if it was spooled."""
    if spool:
        return Staging(lambda name: f"{spool}/output/{name}", spool, tag)
    return Staging(plan.destination, plan.iwd, tag)


def into_staging(plan: Plan, spool: str, tag: str, limit: Limit | None) -> Unpacker:
    return Unpacker(staging_for(plan, spool, tag), True, limit)


def feed_staging(unpacker: Unpacker, chunks: list[bytes]) -> tuple[Unpacked, list[Move]] | None:
    assert isinstance(unpacker.target, Staging)
    unpacked = feed(unpacker, chunks)
    return unpacked and (unpacked, unpacker.target.moves)


def drop_staged(unpacker: Unpacker) -> None:
    assert isinstance(unpacker.target, Staging)
    unpacker.target.drop_all()


def write_at(path: str, iwd: str, offset: int, data: bytes, last: bool) -> None:
    """Make the file end with `data`, so that repeating it changes nothing."""
    if not offset:
        make_folders(os.path.dirname(path), iwd)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o644), "wb") as file:
        if os.path.isfile(path):
            file.seek(offset)
            file.write(data)
            file.truncate()
        else:
            file.write(data)
        if last:
            file.flush()
            sync_descriptor(file.fileno())
