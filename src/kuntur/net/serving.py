"""Reading requests and writing answers."""

import asyncio
import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from kuntur import __version__
from kuntur.model.errors import Refused
from kuntur.model.identity import Identity, Level

REQUEST_BYTES_MAX = 16 << 20
BODY_SILENCE_S = 30
UPGRADE_HINT = f"It runs Kuntur {__version__}: if yours is newer, upgrade it there"

IDENTITY = web.RequestKey("identity", Identity)
USER = web.RequestKey("user", str)
"""The caller's bare name if it is of this machine's UID_DOMAIN, and otherwise USER@DOMAIN."""
OBJECTIONS: web.RequestKey[dict[Level, str]] = web.RequestKey("objections")
"""Why the caller may not use each level that it may not."""
AUDITED = web.RequestKey("audited", str)
"""A handler's words for the audit log, which must hold no secret."""

Body = TypeVar("Body")


async def read(request: web.Request, kind: type[Body], bytes_max: int = REQUEST_BYTES_MAX) -> Body:
    body, content = bytearray(), request.content
    try:
        while max(len(body), request.content_length or 0) <= bytes_max:
            if content.at_eof():
                return msgspec.json.decode(body, type=kind)
            async with asyncio.timeout(BODY_SILENCE_S):
                body += await content.readany()
        raise Refused(f"This request may have at most {bytes_max:,} bytes", 413)
    except TimeoutError:
        raise Refused(f"The request stalled for {BODY_SILENCE_S} seconds", 408) from None
    except (ConnectionError, web.RequestPayloadError, HttpProcessingError):
        raise Refused("The request broke off") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if "unknown field" in str(error):
            raise Refused(f"This role does not understand the request: {error}. {UPGRADE_HINT}") from None
        raise Refused(f"The request is malformed: {error}") from None


def answer(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


async def stream(request: web.Request, slices: AsyncIterable[list[Any]]) -> web.StreamResponse:
    """Answer with one JSON array a line, and let other work in between them. A refusal is a last line."""
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    with contextlib.suppress(ConnectionError):  # a reader may leave when it has seen enough
        await response.prepare(request)
        try:
            async for items in slices:
                if items:
                    await response.write(msgspec.json.encode(items) + b"\n")
                elif request.transport is None:
                    return response
                await asyncio.sleep(0)
        except Refused as refusal:
            await response.write(
                msgspec.json.encode({"error": str(refusal), "status": refusal.status}) + b"\n"
            )
        await response.write_eof()
    return response


async def stream_now(request: web.Request, slices: Iterable[list[Any]]) -> web.StreamResponse:
    """As `stream`, for slices that wait for nothing."""

    async def in_turn() -> AsyncIterator[list[Any]]:
        for items in slices:
            yield items

    return await stream(request, in_turn())
