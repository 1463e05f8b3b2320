"""A tunnel: bytes both ways between a job's owner and a named service beside the running job.

The access point sends `Knock` down the claims link, and the execution point dials TUNNEL_LINK, so it needs no
port and no stream holds up the link. On that WebSocket each binary frame is the next bytes, and an empty one
ends its sender's. Before those, the execution point sends an empty frame if the service accepts, and
otherwise text: a `Refusal`. The access point closes the socket once it has read the end, or the refusal.
"""

from typing import Annotated

import msgspec

from kuntur.model.ids import AttemptId
from kuntur.protocol import Message

TUNNEL_LINK = "/v1/links/tunnel/{ticket}"


class Knock(Message):
    attempt: AttemptId
    service: str
    ticket: str
    """A secret that opens this one tunnel."""


class Refusal(msgspec.Struct):
    error: str
    status: int


class Login(msgspec.Struct, forbid_unknown_fields=True):
    """The owner's first line to the service `ssh`. One line of JSON answers it, with the `user` to log in
    as and the `host_key`, and then sshd speaks."""

    key: Annotated[str, msgspec.Meta(pattern=r"\A[!-~]+ [!-~]+\Z")]
    """The public one, as OpenSSH writes it, with no comment."""
    shells: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z")] = ""


class Read(msgspec.Struct, forbid_unknown_fields=True):
    """What the owner sends to the service `read`, which answers with the file's bytes."""

    file: str = "stdout"
    """`stdout`, `stderr`, or a name in the job's working folder."""
    offset: int = 0
    """A negative one counts from the end."""
    follow: bool = False
    """Go on until the attempt ends."""
