"""The JSON bodies of requests for credentials."""

from typing import Annotated, Literal

import msgspec

from kuntur.protocol.requests import Body

Seconds = Annotated[int, msgspec.Meta(ge=1, le=100 * 365 * 86400)]


class Invite(Body, kw_only=True):
    role: Literal["ep", "ap", "login", "flock", "user"]
    lifetime: Seconds
    user: str | None = None
    trust: bool = False


class Enrol(Body, kw_only=True):
    """A machine asks for a certificate."""

    key: str
    name: str
    hosts: Annotated[list[str], msgspec.Meta(max_length=16)] = []


class Annex(Body, kw_only=True):
    """A user asks for the certificate that their pilots will share."""

    key: str


class Join(Body, kw_only=True):
    invitation: str
    user: str
    """The account that is joining."""
    machine: Enrol | None = None


class TokenRequest(Body, kw_only=True):
    identity: str | None = None
    """The caller's own, if None."""
    scopes: list[str] = []
    """With none, all that the caller's own credential has."""
    lifetime: Seconds | None = None


class Vouch(Body, kw_only=True):
    user: str


class Revoke(Body, kw_only=True):
    what: str
