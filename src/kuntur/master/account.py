"""The service account, which the roles of a shared pool run as."""

import os
import pwd
import re
from contextlib import suppress
from typing import NamedTuple

from kuntur.config import Config
from kuntur.config.addresses import is_shared
from kuntur.model.errors import KunturError
from kuntur.model.service import SERVICE_ACCOUNTS


class Account(NamedTuple):
    uid: int
    gid: int

    def become(self) -> None:
        os.setgroups([])
        os.setgid(self.gid)
        os.setuid(self.uid)
        os.umask(0o077)
        os.environ["HOME"] = "/nonexistent"


def service_account(config: Config) -> Account | None:
    """None unless this process is the master of a shared pool."""
    if os.geteuid() != 0 or not is_shared(config):
        return None
    if account := find_account(config):
        return account
    raise KunturError(
        "A shared pool needs an account for its roles: make one named kuntur, or set CONDOR_IDS"
    )


def find_account(config: Config) -> Account | None:
    if ids := config.environ.get("CONDOR_IDS") or config.text("CONDOR_IDS"):
        found = re.fullmatch(r"([1-9][0-9]{0,8})\.([1-9][0-9]{0,8})", ids)
        if not found:
            raise config.error("CONDOR_IDS", "must be UID.GID, and neither of them 0")
        return Account(int(found[1]), int(found[2]))
    for name in SERVICE_ACCOUNTS:
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            if entry.pw_uid and entry.pw_gid:
                return Account(entry.pw_uid, entry.pw_gid)
    return None
