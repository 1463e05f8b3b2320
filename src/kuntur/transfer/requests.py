"""What an execution point asks of an access point about an attempt's files.

Each request is a POST to ATTEMPT_FILES plus a verb, with the claim's secret, and is safe to repeat. Bodies
that are not files are JSON, written by the standard library, which can carry names that are not UTF-8.

    input            Wanted -> a parcel. It may leave out large files' bytes.
    shared           ?version -> the parcel of one file that was left out
    restore          -> the parcel of the latest checkpoint
    turn             Sending -> Answer, when the attempt may send output to URLs
    output           ?size, and a parcel -> Answer
    checkpoint       ?size, and a parcel -> Answer
    done             ?size -> Answer. Ends an input that took more than one request.
    stream           ?name&offset&last, and bytes of stdout or stderr -> Answer
    keys             -> Answer, with the job's S3 keys
    credentials      -> Answer, with the job's Credentials
    chirp            Chirp on a line, then any bytes to write -> Answer on a line, then any bytes read
"""

import json
from typing import Any, TypeVar

import msgspec

from kuntur.model.errors import Refused
from kuntur.transfer.faults import Fault

ATTEMPT_FILES = "/v1/attempts/{attempt}/files/"
SECRET_HEADER = "Kuntur-Claim"
MORE_HEADER = "Kuntur-More"
"""On an input's answer: the attempt keeps its turn until it says `done`."""

Body = TypeVar("Body")


class Wanted(msgspec.Struct, omit_defaults=True):
    cached: list[str] = []
    """Versions of files that will not have to cross, so that they do not count in the transfer queue."""
    share: bool = True
    """Whether large files may be left out."""


class Sending(msgspec.Struct):
    urls: list[str]


class Chirp(msgspec.Struct):
    command: str
    paths: list[str] = []
    """Relative to the job's Iwd."""
    arguments: list[str | int | None] = []


class Credentials(msgspec.Struct):
    files: dict[str, str]
    """By their names in the sandbox."""
    fault: Fault | None = None
    """Why one is missing."""


class Answer(msgspec.Struct, omit_defaults=True):
    fault: Fault | None = None
    value: Any = None


def encode(body: object) -> bytes:
    return json.dumps(msgspec.to_builtins(body)).encode()


def decode(text: bytes, kind: type[Body]) -> Body:
    try:
        return msgspec.convert(json.loads(text), kind)
    except (ValueError, RecursionError) as error:
        raise Refused(f"The request is malformed: {error}") from None
