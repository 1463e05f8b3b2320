"""Reading a job's input at its access point."""

import errno
import hashlib
import os
import time
from typing import NamedTuple

from kuntur.model.credentials import CREDENTIAL_BYTES_MAX
from kuntur.model.holds import HoldCode
from kuntur.transfer.chores.changes import tick_ns
from kuntur.transfer.chores.parcels import Consignment, Packed, Piece
from kuntur.transfer.faults import Fault, TransferError, fault_of, os_error
from kuntur.transfer.folders import tree_bytes
from kuntur.transfer.listing import list_outgoing
from kuntur.transfer.parcel import Source, open_regular
from kuntur.transfer.plan import Plan

SHARED_BYTES_MIN = 128 << 10
"""Smaller files cost less to send again than to look up."""


class Inventory(NamedTuple):
    size: int
    first: Piece
    left_out: list[Source]
    skipped: list[str]
    checkpoint_bytes: int


def take_stock(parcel: Consignment, plan: Plan, checkpoint: str, share: bool) -> Inventory:
    try:
        os.stat(os.path.join(plan.iwd or os.devnull, "."))
    except OSError as error:
        fault = fault_of("entering the initial working directory", plan.iwd, error)
        raise TransferError(fault._replace(hold_code=HoldCode.IwdError)) from None
    listing = list_outgoing(plan)
    if listing.fault:
        raise TransferError(listing.fault)
    owner, sources = plan.owner, []
    for path, entry in listing.sources:
        if share and entry.size >= SHARED_BYTES_MIN:
            entry = entry._replace(version=_version(path, owner))
        sources.append(Source(path, entry))
    size, first = parcel.fill(sources)
    left_out = [source for source in sources if source.entry.version]
    return Inventory(size, first, left_out, listing.skipped[:20], tree_bytes(checkpoint) if checkpoint else 0)


def pack_version(parcel: Consignment, source: Source, owner: str) -> Packed:
    """Ends with a passing fault unless the bytes are those of the source's version."""

    def recheck() -> Fault | None:
        if _version(source.path, owner) == source.entry.version:
            return None
        return Fault(f"{source.path} changed while it was being sent", errno.ESTALE, passing=True)

    return parcel.fill([Source(source.path, source.entry._replace(version=""))], last_check=recheck)


def read_proxy(path: str) -> bytes:
    with open(open_regular(path)[0], "rb") as file:
        content = file.read(CREDENTIAL_BYTES_MAX + 1)
    if len(content) > CREDENTIAL_BYTES_MAX:
        raise os_error(errno.EFBIG)
    if not content:
        raise os_error(errno.ENODATA, "The file is empty")
    return content


def _version(path: str, owner: str) -> str:
    """Names a file's present content, for one user. Empty if a change might go unnoticed."""
    try:
        descriptor, status = open_regular(path)  # unlike stat, this makes NFS ask its server
    except OSError:
        return ""
    os.close(descriptor)
    # A file that changed within the last tick of its file system's clock could change again unseen.
    if time.time_ns() - status.st_ctime_ns < tick_ns(status.st_ctime_ns):
        return ""
    identity = owner, os.uname().nodename, status.st_dev, status.st_ino
    facts = ascii((*identity, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.blake2b(facts.encode(), digest_size=16).hexdigest()
