"""Who is asking, and the levels of things that may be asked."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

from kuntur.model.errors import Refused

MACHINE_USER = "condor"
"""A machine of the pool is condor@ITS-NAME, which is what sites' ALLOW_DAEMON lines expect."""
ANNEX_PREFIX = "for+"
"""With its owner, the name in an annex's certificate. No machine's name, and no user's, can hold a plus."""


def annex_owner(peer: str) -> str:
    """Whose annex a link comes from. Empty if it is no annex's."""
    last = peer.rpartition("@")[2]
    return last.removeprefix(ANNEX_PREFIX) if last.startswith(ANNEX_PREFIX) else ""


class Level(enum.StrEnum):
    READ = "READ"
    WRITE = "WRITE"
    ADMINISTRATOR = "ADMINISTRATOR"
    DAEMON = "DAEMON"
    ADVERTISE_MASTER = "ADVERTISE_MASTER"
    ADVERTISE_STARTD = "ADVERTISE_STARTD"
    ADVERTISE_SCHEDD = "ADVERTISE_SCHEDD"
    VOUCH = "VOUCH"


MACHINE_LEVELS = frozenset(
    [Level.ADVERTISE_MASTER, Level.ADVERTISE_STARTD, Level.ADVERTISE_SCHEDD, Level.VOUCH]
)

# What each level brings with it, besides itself and READ.
_IMPLIED = {Level.ADMINISTRATOR: {Level.WRITE}, Level.DAEMON: {Level.WRITE, *MACHINE_LEVELS}}

# What an invitation to each role grants.
ROLE_LEVELS = {
    "ep": (Level.ADVERTISE_MASTER, Level.ADVERTISE_STARTD),
    "ap": (Level.ADVERTISE_MASTER, Level.ADVERTISE_SCHEDD, Level.VOUCH),
    "login": (Level.ADVERTISE_MASTER, Level.VOUCH),
    "flock": (Level.ADVERTISE_SCHEDD,),
    "user": (Level.WRITE,),
}


def implied(levels: Iterable[Level]) -> frozenset[Level]:
    return frozenset(each for level in levels for each in (level, Level.READ, *_IMPLIED.get(level, ())))


def level_named(name: str) -> Level:
    if name.upper() not in Level.__members__:
        raise Refused(f"{name:.40} is not a level: name one of {', '.join(Level)}")
    return Level[name.upper()]


class Identity(NamedTuple):
    name: str
    """USER@DOMAIN"""
    method: str
    """FS, IDTOKENS, SCITOKENS, SSL or, for a certificate of the pool's own, HOST."""
    scopes: frozenset[Level] | None = None
    """The most that its credential may be used for, if that is limited."""
    ids: tuple[str, ...] = ()
    """Of its credential, and of those that this was got with. Revoking any of them revokes it."""
    expires_at: float | None = None
    """No credential that is got with this one may outlast this."""
    is_own: bool = False
    """Root or the role's own account, on its socket: who could change the rules anyway."""
    guest_of: str = ""
    """For a machine of a pool that we flock to, that pool's id. For an annex's, the annex's name."""

    @property
    def machine(self) -> str:
        return self.name.partition("@")[2] if self.method == "HOST" else ""
