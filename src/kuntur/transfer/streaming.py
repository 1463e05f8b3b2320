"""Pumping a parcel between a socket, on the event loop, and a file agent."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from typing import Any

from aiohttp import ClientPayloadError, StreamReader
from aiohttp.http import HttpProcessingError

from kuntur.transfer.agents.base import Kept, Lane, Result
from kuntur.transfer.chores.parcels import Consignment, Piece, read_piece, stop_packing, stop_unpacking
from kuntur.transfer.parcel import CHUNK_BYTES
from kuntur.transfer.unpacking import Unpacker


class Outgoing:
    """A parcel that an agent packs."""

    def __init__(self, lane: Lane) -> None:
        self.piece = Piece()
        """The latest that has been read."""
        self._lane, self._parcel = lane, Kept(Consignment)

    async def fill(self, chore: Callable[..., Result], *arguments: Any) -> Result:
        """The chore takes a Consignment first, and its result has the `first` piece."""
        result: Any = await self._lane.run(chore, self._parcel, *arguments)
        self.piece = result.first
        return result  # type: ignore[no-any-return]

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        """Each is read while the one before is being sent."""
        try:
            while not self.piece.is_last:
                following = self._lane.run(read_piece, self._parcel)
                if self.piece.data:
                    yield self.piece.data
                self.piece = await following
            yield self.piece.data
        finally:
            self.close()

    def close(self) -> None:
        if not self.piece.is_last:
            self._lane.then(stop_packing, self._parcel)


async def receive(
    lane: Lane,
    body: StreamReader,
    unpacker: Kept[Unpacker],
    feed: Callable[[Unpacker, list[bytes]], Result | None],
) -> Result:
    """Unpack a body, until `feed` has a result. Raises ConnectionError if it is torn."""
    writing: asyncio.Future[Result | None] | None = None
    result = None
    try:
        while not body.at_eof():
            batch = await _batch(body)
            if writing and (result := await writing):
                return result
            writing = lane.run(feed, unpacker, batch)
        if not (writing and (result := await writing)):
            raise ConnectionResetError("The files broke off")
        return result
    except (ClientPayloadError, HttpProcessingError) as error:
        raise ConnectionResetError(str(error)) from error
    finally:
        if writing and not writing.cancel() and not writing.cancelled():
            writing.exception()  # whatever is being raised says more
        if not result:
            lane.then(stop_unpacking, unpacker)


async def _batch(body: StreamReader) -> list[bytes]:
    pieces, size = [], 0
    while size < CHUNK_BYTES and not body.at_eof():
        piece, _ = await body.readchunk()  # unlike the other ways of reading, this copies nothing
        pieces.append(piece)
        size += len(piece)
    return pieces
