"""What a role and an agent's process say to each other.

A frame is two lengths, some JSON, and the bytes that the JSON refers to by offset. A value is only ever read
as the type that its chore is annotated with.
"""

import asyncio
import errno
import functools
import json
import re
import struct
import typing
from collections.abc import Callable
from typing import Any

import msgspec

from kuntur.classad import Ad, ad_from_wire, ad_to_wire
from kuntur.model.errors import Refused
from kuntur.transfer.faults import Fault, TransferError, os_error
from kuntur.transfer.plan import Plan

ANSWER_BYTES_MAX = 64 << 20
_LENGTHS = struct.Struct("!II")
_BYTES = "\0bytes"
_LONE_SURROGATE = re.compile(rb"(?<!\\)(?:\\\\)*\\u[dD]")


class Call(msgspec.Struct, array_like=True):
    module: str
    name: str
    arguments: list[Any]
    kept: dict[str, int]
    """The numbers of the kept objects among the arguments, by position."""


class Request(msgspec.Struct, array_like=True):
    number: int
    call: Call
    to_keep: list[tuple[int, Call]]
    to_drop: list[int]


class Failure(msgspec.Struct, omit_defaults=True):
    text: str = ""
    number: int = errno.EIO
    path: str | None = None
    fault: Fault | None = None
    at_access_point: bool = False
    is_refusal: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, TransferError):
            return cls(fault=error.fault, at_access_point=error.at_access_point)
        if isinstance(error, OSError):
            path = error.filename if isinstance(error.filename, str) else None
            return cls(error.strerror or str(error), error.errno or errno.EIO, path)
        return cls(str(error), is_refusal=True) if isinstance(error, Refused) else cls(repr(error))

    def error(self) -> Exception:
        if self.fault:
            return TransferError(self.fault, self.at_access_point)
        return Refused(self.text) if self.is_refusal else OSError(self.number, self.text, self.path)


class Answer(msgspec.Struct, array_like=True):
    number: int
    value: Any = None
    failure: Failure | None = None


Message = typing.TypeVar("Message", Request, Answer)


def frame(message: Request | Answer) -> list[bytes]:
    """Raises OSError for an answer that is too large."""
    pieces: list[bytes] = []
    size = 0

    def set_aside(piece: bytes) -> dict[str, list[int]]:
        nonlocal size
        pieces.append(piece)
        size += len(piece)
        return {_BYTES: [size - len(piece), size]}

    plain = msgspec.to_builtins(message, builtin_types=(bytes,), enc_hook=_to_plain)
    text = json.dumps(plain, default=set_aside, ensure_ascii=False).encode(errors="surrogateescape")
    if isinstance(message, Answer) and len(text) + size > ANSWER_BYTES_MAX:
        raise os_error(errno.E2BIG, f"The list of files takes more than {ANSWER_BYTES_MAX >> 20} MB")
    return [_LENGTHS.pack(len(text), size) + text, *pieces]


async def read_frame(reader: asyncio.StreamReader, kind: type[Message]) -> Message:
    """Raises EOFError, or ValueError for whatever a role could not safely store or pass on."""
    text_size, size = _LENGTHS.unpack(await reader.readexactly(_LENGTHS.size))
    if kind is Answer and text_size + size > ANSWER_BYTES_MAX:
        raise ValueError("a frame is too long")
    text, rest = await reader.readexactly(text_size), await reader.readexactly(size)
    if b"\\u" in text and _LONE_SURROGATE.search(text):
        raise ValueError("a name is malformed")

    def take_up(found: dict[str, Any]) -> Any:
        return rest[slice(*found[_BYTES])] if _BYTES in found else found

    try:
        number = _bounded if kind is Answer else int
        plain = json.loads(text.decode(errors="surrogateescape"), object_hook=take_up, parse_int=number)
        return msgspec.convert(plain, kind)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None


def convert(plain: Any, kind: Any) -> Any:
    """Raises ValueError unless it is of that type."""
    return msgspec.convert(plain, kind, builtin_types=(bytes,), dec_hook=_from_plain)


@functools.cache
def annotations(chore: Callable[..., Any]) -> dict[str, Any]:
    return typing.get_type_hints(chore)


def _bounded(text: str) -> int:
    if abs(number := int(text)) >> 63:
        raise ValueError("a number is too large")
    return number


def _to_plain(value: Ad | Plan) -> Any:
    return ad_to_wire(value.ad if isinstance(value, Plan) else value)


def _from_plain(kind: type, plain: Any) -> Ad | Plan:
    return Plan(ad_from_wire(plain)) if kind is Plan else ad_from_wire(plain)
