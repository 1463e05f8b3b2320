"""Commands for roles, and questions about their configuration."""

from collections.abc import Iterator, MutableMapping
from typing import NamedTuple

from kuntur.classad2 import ClassAd
from kuntur.client.master import How, Master
from kuntur.htcondor2.enums import DaemonCommand
from kuntur.htcondor2.errors import HTCondorIOError, HTCondorValueError, NotSupported, translated, unsupported
from kuntur.htcondor2.locations import SecurityContext, connect, role_of, secured
from kuntur.htcondor2.settings import current
from kuntur.model.identity import level_named
from kuntur.model.roles import DAEMONS
from kuntur.model.version import CONDOR_VERSION


class _Order(NamedTuple):
    verb: str
    whom: str  # "target" (the one named), "all" (of the machine), or "itself" (the one that the ad describes)
    how: How = "graceful"


_ORDERS = {
    DaemonCommand.DaemonOn: _Order("on", "target"),
    DaemonCommand.DaemonOff: _Order("off", "target"),
    DaemonCommand.DaemonOffFast: _Order("off", "target", "fast"),
    DaemonCommand.DaemonOffPeaceful: _Order("off", "target", "peaceful"),
    DaemonCommand.DaemonsOn: _Order("on", "all"),
    DaemonCommand.DaemonsOff: _Order("off", "all"),
    DaemonCommand.DaemonsOffFast: _Order("off", "all", "fast"),
    DaemonCommand.DaemonsOffPeaceful: _Order("off", "all", "peaceful"),
    DaemonCommand.OffFast: _Order("off", "itself", "fast"),
    DaemonCommand.OffForce: _Order("off", "itself", "force-graceful"),
    DaemonCommand.OffGraceful: _Order("off", "itself"),
    DaemonCommand.OffPeaceful: _Order("off", "itself", "peaceful"),
    DaemonCommand.Reconfig: _Order("reconfigure", "itself"),
    DaemonCommand.Restart: _Order("restart", "all"),
    DaemonCommand.RestartPeaceful: _Order("restart", "all", "peaceful"),
}


@translated()
def send_command(ad: ClassAd, dc: DaemonCommand, target: str | None = None) -> None:
    """As condor_on, condor_off, condor_restart and condor_reconfig. `target` is a name such as SCHEDD."""
    if (order := _ORDERS.get(DaemonCommand(dc))) is None:
        raise NotSupported(f"{DaemonCommand(dc).name} is not supported: send OffPeaceful or OffForce")
    role = role_of(ad) if order.whom == "itself" else None
    if (
        order.whom == "target"
        and (role := (DAEMONS | {"MASTER": "master"}).get((target or "").upper())) is None
    ):
        raise HTCondorValueError(f"target must be one of MASTER, {', '.join(DAEMONS)}")
    config = current()
    master = Master(config, connect(config, "master", ad))
    if order.verb == "on":
        master.turn_on(role)
    elif order.verb == "off":
        master.turn_off(role, order.how)
    elif order.verb == "restart":
        master.restart(role, order.how)
    else:
        master.reconfigure(None if role == "master" else role)


@translated()
def ping(
    location: str | ClassAd, authz: str | None = None, security: SecurityContext | None = None
) -> ClassAd:
    """Who a role takes the caller for. Raises if the caller lacks the level `authz`, READ by default."""
    if isinstance(location, str):
        location = ClassAd({"MyType": "Scheduler", "MyAddress": location})
    config, level = current(), level_named((authz or "READ").upper())
    role = role_of(location)
    found = secured(connect(config, role, location), role, config, security).call("GET", "/v1/ping")
    if objection := found["objections"].get(level):
        raise HTCondorIOError(f"{found['identity']} is not allowed {level}: {objection}")
    is_encrypted = "NO" if found["method"] == "FS" else "YES"
    return ClassAd(
        {
            "AuthorizationSucceeded": True,
            "Authentication": "YES",
            "AuthMethods": found["method"],
            "Encryption": is_encrypted,
            "Integrity": is_encrypted,
            "MyRemoteUserName": found["identity"],
            "RemoteVersion": CONDOR_VERSION,
        }
    )


class RemoteParam(MutableMapping[str, str]):
    """The settings that a role is running with. It lists those that were set, and can look up any."""

    def __init__(self, location: ClassAd) -> None:
        self._location, self._role = location, role_of(location)
        self.refresh()

    def refresh(self) -> None:
        """List the names again. Values are always asked for afresh."""
        self._names = [name for name, value in self._ask("").items() if value is not None]

    def __getitem__(self, name: str) -> str:
        from urllib.parse import urlencode

        if (value := self._ask("?" + urlencode({"name": name})).get(name)) is None:
            raise KeyError(name)
        return value

    __setitem__ = __delitem__ = unsupported(
        "Changing a role's settings from outside", "edit its configuration and run condor_reconfig"
    )

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    @translated()
    def _ask(self, query: str) -> dict[str, str | None]:
        return dict(connect(current(), self._role, self._location).call("GET", f"/v1/config{query}"))


send_alive = unsupported("send_alive", "the master runs only Kuntur's own roles")
set_ready_state = unsupported("set_ready_state", "the master runs only Kuntur's own roles")
