"""Pumping a parcel between a socket, on the event loop, and the disk, off it."""

import asyncio
from collections.abc import AsyncGenerator

from aiohttp import ClientPayloadError, StreamReader
from aiohttp.http import HttpProcessingError

from kuntur.transfer.agent import Lane
from kuntur.transfer.parcel import CHUNK_BYTES, Packer
from kuntur.transfer.unpacking import Unpacker


async def chunks(lane: Lane, packer: Packer, first: bytes = b"") -> AsyncGenerator[bytes, None]:
    """The rest of a parcel. Each chunk is read while the one before is being sent."""
    chunk = first
    try:
        while not packer.done:
            following = lane.run(packer.read)
            if chunk:
                yield chunk
            chunk = await following
        yield chunk
    finally:
        if not packer.done:
            lane.then(packer.close)


async def receive(lane: Lane, body: StreamReader, unpacker: Unpacker) -> None:
    """Unpack a body. Raises ConnectionError if it is torn."""
    writing: asyncio.Future[None] | None = None
    try:
        while not (body.at_eof() or unpacker.ending):
            batch = await _batch(body)
            if writing:
                await writing
            writing = lane.run(unpacker.feed, batch)
        if writing:
            await writing
        if not unpacker.ending:
            raise ConnectionResetError("The files broke off")
    except (ClientPayloadError, HttpProcessingError) as error:
        raise ConnectionResetError(str(error)) from error
    finally:
        if writing and not writing.cancel() and not writing.cancelled():
            writing.exception()  # whatever is being raised says more
        if not unpacker.ending:
            lane.then(unpacker.close)


async def _batch(body: StreamReader) -> list[bytes]:
    pieces, size = [], 0
    while size < CHUNK_BYTES and not body.at_eof():
        piece, _ = await body.readchunk()  # unlike the other ways of reading, this copies nothing
        pieces.append(piece)
        size += len(piece)
    return pieces
