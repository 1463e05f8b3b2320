"""The typed messages between roles, and the bodies of HTTP requests."""

import msgspec

from kuntur import __version__

PROTOCOL_VERSION = 1
OLDEST_PROTOCOL_VERSION = 1
"""Peers work together if their ranges of versions overlap."""


class Message(msgspec.Struct, tag=True, omit_defaults=True, gc=False):
    """A message on a link. Fields travel by name, so a peer ignores those that it does not know."""

    def check(self) -> None:
        """Raise ValueError if it holds something that its types allow, but that no role would send."""


def version_conflict(peer: str, oldest: int, newest: int) -> str | None:
    """Who must be upgraded, if a peer that speaks those versions cannot work with this one."""
    if newest >= OLDEST_PROTOCOL_VERSION and oldest <= PROTOCOL_VERSION:
        return None
    ours = f"Kuntur {__version__}, protocol {OLDEST_PROTOCOL_VERSION} to {PROTOCOL_VERSION}"
    behind = peer if newest < OLDEST_PROTOCOL_VERSION else "the machine that it dialled"
    return f"{peer} speaks protocol {oldest} to {newest}, and dialled {ours}: upgrade Kuntur on {behind}"
