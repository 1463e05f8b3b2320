"""The tokens that a user keeps at an access point for their jobs. They go in, and never come back out."""

from typing import NamedTuple

from kuntur.client.access_point import AccessPoint
from kuntur.model.credentials import checked_content_size, checked_name


class Entry(NamedTuple):
    name: str
    updated: int
    """Seconds since 1970."""


def name_of(service: str, handle: str | None = None) -> str:
    """As a job finds it, in $_CONDOR_CREDS/NAME.use."""
    return checked_name(f"{service}_{handle}" if handle else service)


class Wallet:
    def __init__(self, access_point: AccessPoint) -> None:
        self._connection = access_point.connection

    def add(self, name: str, content: bytes) -> None:
        """Store a token, in place of any of that name. Running jobs soon get it."""
        checked_content_size(len(content))
        b"".join(
            self._connection.request("PUT", f"/v1/wallet/{checked_name(name)}", content, repeatable=True)
        )

    def list(self) -> list[Entry]:
        stored = self._connection.call("GET", "/v1/wallet")["credentials"]
        return [Entry(each["name"], each["updated"]) for each in stored]

    def remove(self, name: str) -> None:
        """Raises Refused, with status 404, if there is none of that name."""
        self._connection.call("DELETE", f"/v1/wallet/{checked_name(name)}", repeatable=False)
