"""Reading requests and writing answers."""

import asyncio
import contextlib
import functools
import os
import pwd
import socket
import struct
from collections.abc import AsyncIterable
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from kuntur.classad import ParseError
from kuntur.model.errors import Refused

REQUEST_BYTES_MAX = 512 << 20
USER = web.RequestKey("user", str)

Body = TypeVar("Body")


@functools.cache
def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:  # as in a container that is run under a bare number
        return str(uid)


@web.middleware
async def door(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Let in only the pool's owner and root, as the kernel names them, and turn refusals into answers."""
    try:
        peer = request.get_extra_info("socket")
        if peer is None:
            raise Refused("The connection has closed")
        _, uid, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if uid not in (0, os.geteuid()):
            raise Refused(f"This pool serves only {user_name(os.geteuid())}", 403)
        request[USER] = user_name(uid)
        return await handler(request)
    except Refused as refusal:
        return answer({"error": str(refusal)}, refusal.status)
    except ParseError as error:
        return answer({"error": str(error)}, 400)


async def read(request: web.Request, kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await request.read(), type=kind)
    except web.HTTPRequestEntityTooLarge:
        raise Refused(f"A request may have at most {REQUEST_BYTES_MAX >> 20} MB", 413) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refused(f"The request is malformed: {error}") from None


def answer(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


async def stream(request: web.Request, slices: AsyncIterable[list[Any]]) -> web.StreamResponse:
    """Answer with one JSON array a line, and let other work in between them."""
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    with contextlib.suppress(ConnectionError):  # a reader may leave when it has seen enough
        await response.prepare(request)
        async for items in slices:
            if items:
                await response.write(msgspec.json.encode(items) + b"\n")
            await asyncio.sleep(0)
        await response.write_eof()
    return response
