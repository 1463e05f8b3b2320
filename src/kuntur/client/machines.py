"""Reaching a role on any machine of a pool."""

import os

from kuntur.client.access_point import AccessPoint
from kuntur.client.central_manager import CentralManager, is_own_pool, is_this_machine
from kuntur.client.connection import Connection
from kuntur.config import Config
from kuntur.config.addresses import pool_address
from kuntur.model.errors import Unreachable


def role_at(config: Config, role: str, name: str | None, pool: str | None) -> Connection:
    """A role that has no port is reached down the link that its machine dialled."""
    if role == "ap":
        return AccessPoint(config, name, pool).connection
    if role == "cm":
        return CentralManager(config, name if name and ":" in name else pool).connection
    return through_manager(config, role, name, pool) or Connection(config, role)


def through_manager(config: Config, role: str, name: str | None, pool: str | None) -> Connection | None:
    """None if the machine is this one, and its pool is ours to command directly."""
    host = (name or "localhost").rpartition("@")[2]
    is_ours = pool is None or is_own_pool(config, pool)
    if is_ours and is_this_machine(config, host):
        folder = config.text("DAEMON_SOCKET_DIR")
        if (
            not pool_address(config)
            or not os.path.exists(folder)
            or os.geteuid() in (0, os.stat(folder).st_uid)
        ):
            return None
    if is_ours and not pool_address(config):
        raise Unreachable(f"Can't find address for {name}: the pool has only this machine")
    machine = config.text("FULL_HOSTNAME") if is_this_machine(config, host) else host
    return CentralManager(config, pool).connection.through_to(machine, role)
