"""Giving up root, in a child of a shared pool's keeper. Whatever its role asks, it acts only as a user."""

import errno
import os
import pwd
import re
import socket
from contextlib import suppress

from kuntur.model.service import service_uid
from kuntur.model.sockets import peer_uid

_FIRST_USER_BY_DEFAULT = 1000
_NOBODIES = (65534, 65535)
_UID_END = 1 << 31


def is_system_account(uid: int) -> bool:
    first = _FIRST_USER_BY_DEFAULT
    with suppress(OSError), open("/etc/login.defs", "rb") as file:
        if found := re.search(rb"(?m)^\s*UID_MIN\s+([0-9]+)", file.read()):
            first = int(found[1])
    return not max(first, 1) <= uid < _UID_END or uid in (*_NOBODIES, service_uid())


def check(uid: int | None) -> int:
    if uid is None or service_uid() is None or is_system_account(uid):
        raise OSError(errno.EPERM, "Nothing is done as root or a system account")
    return uid


def become(uid: int | None) -> None:
    """Take on a user's ids and groups for good. A bare number has a group of its own, and no other."""
    uid = check(uid)
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        gid, groups = uid, []
    else:
        gid, groups = account.pw_gid, os.getgrouplist(account.pw_name, account.pw_gid)
    os.setgroups(groups)
    os.setresgid(gid, gid, gid)
    os.setresuid(uid, uid, uid)


def admit_role(path: str) -> None:
    """Let the role connect to a socket that root has made."""
    if (uid := service_uid()) is not None:
        os.chown(path, uid, -1, follow_symlinks=False)


def is_role(connection: socket.socket) -> bool:
    return peer_uid(connection) in (0, os.geteuid(), service_uid())
