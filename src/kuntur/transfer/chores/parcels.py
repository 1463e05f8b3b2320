"""Packing and unpacking parcels, a piece at a time. Open files stay with the agent, in kept objects."""

from collections.abc import Callable
from typing import NamedTuple

from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.folders import Folder
from kuntur.transfer.listing import list_folder
from kuntur.transfer.parcel import CHUNK_BYTES, WHOLE, Ending, Entry, Packer, Source, size_of
from kuntur.transfer.unpacking import Limit, Unpacker

SMALL_BYTES, SMALL_FILES = CHUNK_BYTES // 2, 1000


class Piece(NamedTuple):
    data: bytes = b""
    is_last: bool = False
    fault: Fault | None = None
    """The parcel's first so far."""


class Packed(NamedTuple):
    size: int
    first: Piece
    """All of a small parcel, which saves a turn."""


class Consignment:
    """A parcel that one chore fills, and `read_piece` reads."""

    def __init__(self) -> None:
        self.packer = Packer([])

    def fill(
        self,
        sources: list[Source],
        ending: Ending = WHOLE,
        last_check: Callable[[], Fault | None] = lambda: None,
    ) -> Packed:
        self.packer = Packer(sources, ending, last_check)
        is_small = (
            len(sources) < SMALL_FILES and sum(e.size for _, e in sources if not e.version) < SMALL_BYTES
        )
        return Packed(size_of(sources), read_piece(self) if is_small else Piece())


class Unpacked(NamedTuple):
    ending: Ending
    fault: Fault | None
    """The first on this side."""
    size: int
    left_out: list[Entry]

    def check(self, here_is_access_point: bool) -> None:
        """Raise the fault of either side."""
        if self.ending.fault:
            raise TransferError(self.ending.fault, not here_is_access_point)
        if self.fault:
            raise TransferError(self.fault, here_is_access_point)


def pack(parcel: Consignment, sources: list[Source], ending: Ending) -> Packed:
    return parcel.fill(sources, ending)


def pack_folder(parcel: Consignment, folder: str) -> Packed:
    listing = list_folder(folder)
    return parcel.fill(listing.sources, Ending(listing.fault))


def read_piece(parcel: Consignment) -> Piece:
    return Piece(parcel.packer.read(), parcel.packer.done, parcel.packer.fault)


def stop_packing(parcel: Consignment) -> None:
    parcel.packer.close()


def into_folder(root: str, durable: bool, limit: Limit | None) -> Unpacker:
    return Unpacker(Folder(root), durable, limit)


def feed(unpacker: Unpacker, chunks: list[bytes]) -> Unpacked | None:
    """None until the parcel has ended."""
    unpacker.feed(chunks)
    return unpacker.ending and Unpacked(unpacker.ending, unpacker.fault, unpacker.size, unpacker.left_out)


def stop_unpacking(unpacker: Unpacker) -> None:
    unpacker.close()
