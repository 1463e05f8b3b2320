"""A role's standing among other machines. A personal pool has none, and loads no cryptography."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from kuntur.config import Config
from kuntur.config.addresses import flock_addresses, pool_address
from kuntur.model.errors import KunturError
from kuntur.model.identity import Identity
from kuntur.model.tls import role_name

if TYPE_CHECKING:
    from kuntur.identity.membership import Membership
    from kuntur.identity.recognition import Recognition

# The kernel's probes soon find a peer that is cut off. One that hangs is left to the far slower heartbeat,
# so that one that is only busy is not taken for dead.
_KEEPALIVE = ((socket.TCP_KEEPIDLE, 4), (socket.TCP_KEEPINTVL, 2))
LINK_SILENCE_S = 10
TRANSFER_SILENCE_S = 120
"""Longer, since it also counts time that the other end spends not reading, as when its disk is slow."""


class Network:
    def __init__(self) -> None:
        self.home: Membership
        self.guests: dict[str, Membership] = {}
        """By its central manager's address: each pool that this machine flocks to."""
        self.heartbeat_s = 0
        self._recognition: Recognition | None = None

    def prepare(self, config: Config) -> Callable[[], None]:
        """Check a new configuration. Calling the result takes it."""
        if not pool_address(config):
            if config.text("FLOCK_TO"):
                raise config.error("FLOCK_TO", "needs a pool that others can reach: see `kuntur pool init`")
            return lambda: None
        from kuntur.identity.membership import Membership, membership_folder
        from kuntur.identity.recognition import Recognition

        home = self.home if self._recognition else Membership(membership_folder(config))
        guests = {
            address: self.guests.get(address) or Membership(membership_folder(config, address))
            for address in flock_addresses(config)
        }
        # Only the access point has any business with the machines of other pools.
        recognition = Recognition(config, home, list(guests.values()) if config.subsystem == "SCHEDD" else [])
        heartbeat_s = max(1, config.integer("LINK_HEARTBEAT_INTERVAL"))

        def take() -> None:
            self.home, self.guests, self._recognition = home, guests, recognition
            self.heartbeat_s = heartbeat_s
            home.serving.sni_callback = self._choose_certificate

        return take

    def membership(self, address: str) -> Membership:
        """The one to dial an address with."""
        if not self._recognition:
            raise KunturError(f"{address} is on another machine, and this one is in no pool of several")
        return self.guests.get(address, self.home)

    async def identify(self, connection: ssl.SSLObject, bearer: str) -> Identity:
        assert self._recognition
        return await self._recognition.identify(connection, bearer)

    def revoked(self) -> frozenset[str]:
        pools = (self.home, *self.guests.values())
        return frozenset[str]().union(*(pool.revoked for pool in pools if pool.refresh()))

    def _choose_certificate(
        self, connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object
    ) -> None:
        for guest in self.guests.values():
            if guest.refresh() and name == role_name("ap", guest.pool):
                connection.context = guest.serving


_network = Network()


def current() -> Network:
    return _network


def give_up_after(connection: Any, silence_s: int) -> None:
    """Have the kernel end a TCP connection whose other end is cut off, which would otherwise never say so."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (*_KEEPALIVE, (socket.TCP_USER_TIMEOUT, silence_s * 1000)):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)
