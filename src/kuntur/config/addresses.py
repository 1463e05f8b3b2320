"""Which roles a machine runs, and where roles are. An address is the path of a socket, or HOST:PORT."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kuntur.model.errors import KunturError
from kuntur.model.roles import DAEMONS

if TYPE_CHECKING:
    from kuntur.config.config import Config

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_WILDCARDS = ("", "*", "0.0.0.0", "::")


def split_address(text: str) -> tuple[str, int | None]:
    """Takes HOST, HOST:PORT, [IPV6]:PORT, and HTCondor's <HOST:PORT?...>."""
    bare = text.strip("<>").partition("?")[0]
    host, colon, port = bare.rpartition(":")
    if not colon or (":" in host and not host.endswith("]")):
        host, port = bare, ""
    host = host.strip("[]")
    is_host = host.isascii() and host.translate(dict.fromkeys(b".:-_*", "0")).isalnum()
    if not is_host or (port and not (port.isascii() and port.isdigit() and int(port[:6]) < 65536)):
        raise KunturError(f"{text!r:.80} is not an address of the form HOST:PORT")
    return host, int(port) if port else None


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def with_port(text: str, default: int) -> str:
    if os.path.isabs(text):
        return text
    host, port = split_address(text)
    return join_address(host, port or default)


def pool_address(config: Config) -> str | None:
    """The central manager's HOST:PORT. None if the pool is this machine alone, with no TCP port."""
    named = config.words("COLLECTOR_HOST")
    if not named or os.path.isabs(named[0]):
        return None
    try:
        host, port = split_address(named[0])
    except KunturError as error:
        raise config.error("COLLECTOR_HOST", f"is wrong: {error}") from None
    if port == 0 or (port is None and host in _LOOPBACK):
        return None
    return join_address(host, port or config.integer("COLLECTOR_PORT"))


def is_shared(config: Config) -> bool:
    """Whether a master that root starts serves every user. Root can also have a personal pool."""
    return bool(config.text("CONDOR_IDS") or config.source == "system" or pool_address(config))


def flock_addresses(config: Config) -> list[str]:
    return [with_port(name, config.integer("COLLECTOR_PORT")) for name in config.words("FLOCK_TO")]


def roles_here(config: Config) -> frozenset[str]:
    """Every role runs by default, but not on a machine that only names a pool elsewhere."""
    if not config.is_set("DAEMON_LIST") and pool_address(config):
        return frozenset()
    return frozenset(DAEMONS[name] for name in map(str.upper, config.words("DAEMON_LIST")) if name in DAEMONS)


def socket_of(config: Config, role: str) -> str:
    return os.path.join(config.text("DAEMON_SOCKET_DIR"), role)


def central_manager_address(config: Config) -> str:
    if os.path.isabs(named := config.text("COLLECTOR_HOST")):
        return named
    remote = pool_address(config)
    return remote if remote and "cm" not in roles_here(config) else socket_of(config, "cm")


def listening_address(config: Config, role: str) -> tuple[str | None, int] | None:
    """The interface (None for all) and port at which a role serves other machines, if it does."""
    pool = pool_address(config)
    if not pool or role not in roles_here(config) - {"ep"}:
        return None
    interface = config.text("NETWORK_INTERFACE")
    port = config.integer("SCHEDD_PORT") if role == "ap" else split_address(pool)[1]
    return None if interface in _WILDCARDS else interface, port or 0


def public_address(config: Config, role: str) -> str:
    """Where others find one of this machine's roles."""
    listening = listening_address(config, role)
    if listening is None:
        return socket_of(config, role)
    host = config.text("TCP_FORWARDING_HOST") or listening[0] or config.text("FULL_HOSTNAME")
    return join_address(host, listening[1])


def direct_address(config: Config) -> str | None:
    """The one access point that this machine's slots are offered to, if they are not for the pool."""
    name = config.text("STARTD_DIRECT_ATTACH_SCHEDD_NAME").rpartition("@")[2]
    if name.lower() == config.text("FULL_HOSTNAME").lower():
        return socket_of(config, "ap")
    return with_port(name, config.integer("SCHEDD_PORT")) if name else None


def access_point_name(config: Config) -> str:
    host = config.text("FULL_HOSTNAME")
    name = config.text("SCHEDD_NAME") or host
    return name if name == host or "@" in name else f"{name}@{host}"


def home_of(config: Config) -> str:
    """Equal for the roles under one master, and for no others."""
    return f"{os.uname().nodename}:{config.text('LOCAL_DIR')}"
