"""The account that the roles of a shared pool run as."""

import functools
import os
import pwd

SERVICE_UID_VARIABLE = "KUNTUR_SERVICE_UID"
SERVICE_ACCOUNTS = ("kuntur", "condor")
SITE_TOKENS = "tokens"
"""In IDENTITY_DIR: the master's copy of SEC_TOKEN_SYSTEM_DIRECTORY, which only root may read."""


@functools.cache
def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:  # as in a container that is run under a bare number
        return str(uid)


def service_uid() -> int | None:
    """What the master told this role or keeper. None in a pool that runs as one user."""
    text = os.environ.get(SERVICE_UID_VARIABLE)
    return int(text) if text else None


def agents_socket(keeper_socket: str) -> str:
    """Where a keeper starts file agents."""
    return f"{keeper_socket}-agents"


def volumes_socket(keeper_socket: str) -> str:
    """Where a keeper that is root makes jobs' file systems."""
    return f"{keeper_socket}-disks"
