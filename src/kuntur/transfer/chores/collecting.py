"""Finding and reading what leaves a sandbox."""

import errno
import os

from kuntur.transfer.chores.changes import changes_since
from kuntur.transfer.chores.parcels import Consignment, Packed
from kuntur.transfer.chores.tails import last_words_in
from kuntur.transfer.faults import os_error, reading
from kuntur.transfer.listing import Listing
from kuntur.transfer.parcel import CHUNK_BYTES, Ending, Source, open_regular
from kuntur.transfer.plan import CREDENTIALS, STDERR, STDOUT, Listed, Plan, base_name

NAMED_MAX = 3
"""How many of the folders, and of the files, that were left behind get a line in the event log."""


STDERR_END_BYTES = 200


def end_of_stderr(plan: Plan, scratch: str) -> str:
    name = STDERR if STDERR in plan.standard_files or not plan.stderr else STDOUT
    return last_words_in(f"{scratch}/{name}", STDERR_END_BYTES) or ""


def pack_collected(
    parcel: Consignment,
    plan: Plan,
    scratch: str,
    snapshot: list[int],
    streams: list[str],
    wanted: list[Listed] | None,
) -> Packed:
    return parcel.fill(*collect(plan, scratch, snapshot, streams, wanted))


def collect(
    plan: Plan, scratch: str, snapshot: list[int], streams: list[str], wanted: list[Listed] | None
) -> tuple[list[Source], Ending]:
    """Stdout and stderr come first, so that they arrive whatever becomes of the rest."""
    listing, notes = Listing(scratch, confined=True), []
    try:
        if os.path.islink(scratch):
            raise os_error(errno.EPERM, "The sandbox has been replaced by a link")
        listing.add((Listed(name, name) for name in streams), required=False)
        if wanted is None:
            changes = changes_since(snapshot, scratch)
            programs = plan.programs
            listing.add(
                (Listed(name, name) for name in changes.files if name not in programs), required=False
            )
            folders = [name for name in changes.folders if not name.startswith(".")]
            notes += _notes("Folder left behind (transfer_output_files does not list it)", folders)
        else:
            listing.add(wanted)
        if plan.tokens or plan.proxy:
            secrets = (CREDENTIALS, base_name(plan.proxy))
            listing.keep(lambda source: source.entry.name.partition("/")[0] not in secrets)
    except OSError as error:
        return listing.sources, Ending(reading(scratch, error))
    notes += _notes("Left behind (not a file inside the sandbox)", listing.skipped)
    return listing.sources, Ending(listing.fault, notes)


def _notes(what: str, names: list[str]) -> list[str]:
    notes = [f"{what}: {name}" for name in names[:NAMED_MAX]]
    if len(names) > NAMED_MAX:
        notes.append(f"And {len(names) - NAMED_MAX} more: {', '.join(names[NAMED_MAX : NAMED_MAX + 20])}")
    return notes


def read_from(path: str, offset: int) -> tuple[int, bytes]:
    """Starts again from the top if the job has cut the file short."""
    try:
        descriptor, status = open_regular(path, os.O_NOFOLLOW)
        with open(descriptor, "rb") as file:
            offset = file.seek(offset if offset <= status.st_size else 0)
            return offset, file.read(CHUNK_BYTES)
    except OSError:
        return offset, b""
