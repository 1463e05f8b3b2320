"""The time, as a core is handed it."""

from typing import NamedTuple


class Now(NamedTuple):
    wall: float
    """Seconds since 1970, for ads, events and users' expressions. It can jump."""
    steady: float
    """CLOCK_BOOTTIME, for leases and delays. It means nothing on another machine or after a reboot."""


def earliest(*times: float | None) -> float | None:
    """Of those that are not None, which stands for never."""
    return min((time for time in times if time is not None), default=None)
