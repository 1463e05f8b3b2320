"""Asking this machine's master about its roles, and having it start and stop them."""

import time
from contextlib import suppress
from typing import Any, Literal

from kuntur.client.connection import Connection
from kuntur.config import Config
from kuntur.config.addresses import direct_address
from kuntur.model.errors import Unreachable

How = Literal["peaceful", "graceful", "force-graceful", "fast"]
Status = dict[str, Any]

_AD_TYPES = {"ep": "Machine", "ap": "Scheduler"}
_ADVERTISING_SECONDS_MAX = 10  # an execution point may have no slots, and a role may report elsewhere


class Master:
    """A `role` is "ap", "cm", "ep" or "master", or None for every role. Nothing here starts a master."""

    def __init__(self, config: Config, connection: Connection | None = None) -> None:
        """`connection` leads to another machine's master, of which only commands may be asked."""
        self.connection = connection or Connection(config, "master", start=False)
        self._config = config
        self._settled_at: float | None = None

    def status(self) -> Status | None:
        """None if no master answers. `roles` lists the living processes, and `down` why others are not."""
        try:
            status: Status = self.connection.call("GET", "/v1/status")
        except Unreachable:
            return None
        return status

    def is_ready(self) -> bool:
        """Whether every role that can run answers, and the central manager has heard from them."""
        status = self.status()
        if not status or not status["settled"]:
            return False
        self._settled_at = self._settled_at or time.monotonic()
        running = {role["name"] for role in status["roles"] if role["state"] == "running"}
        if (
            "cm" not in running
            or direct_address(self._config)
            or time.monotonic() > self._settled_at + _ADVERTISING_SECONDS_MAX
        ):
            return True
        manager = Connection(self._config, "cm", start=False)
        queries = [{"types": [kind], "limit": 1} for role, kind in _AD_TYPES.items() if role in running]
        try:
            return all(list(manager.items("/v1/ads/query", query)) for query in queries)
        except Unreachable:
            return False

    def retry(self) -> None:
        """Have it try again now to start whatever could not."""
        self.connection.call("POST", "/v1/retry")

    def replace(self) -> None:
        """Have it restart itself and its roles, from the Kuntur and the settings of now. Jobs run on."""
        with suppress(Unreachable):  # it may be gone before it answers
            self.connection.call("POST", "/v1/replace", repeatable=False)

    def turn_on(self, role: str | None) -> None:
        self.connection.call("POST", "/v1/on", {"role": role})

    def turn_off(self, role: str | None, how: How) -> None:
        """Returns once the stop has begun. Turning the master off ends the whole pool."""
        self.connection.call("POST", "/v1/off", {"role": role, "how": how}, repeatable=False)

    def restart(self, role: str | None, how: How) -> None:
        self.connection.call("POST", "/v1/restart", {"role": role, "how": how}, repeatable=False)

    def reconfigure(self, role: str | None) -> None:
        """Returns once the roles have taken the new configuration, or raises why they refused it."""
        self.connection.call("POST", "/v1/reconfig", {"role": role})
