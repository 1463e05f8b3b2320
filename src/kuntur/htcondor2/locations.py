"""From the ad that describes a daemon to a connection to its role."""

from kuntur.classad2 import ClassAd
from kuntur.classad2.classes import unwrap_ad
from kuntur.client import Connection
from kuntur.client.machines import role_at
from kuntur.config import Config
from kuntur.htcondor2.errors import HTCondorValueError, NotSupported

# An ad from another pool's collector carries this, since that pool's machines are reached through it.
POOL_ATTRIBUTE = "KunturPool"
_ROLES = {
    "scheduler": "ap",
    "submitter": "ap",
    "collector": "cm",
    "negotiator": "cm",
    "machine": "ep",
    "daemonmaster": "master",
}


class SecurityContext:
    """A token to present, in place of those that the user has."""

    def __init__(self, token: str | None = None) -> None:
        self.preferred_token = token


def address_in(location: ClassAd) -> str:
    if address := unwrap_ad(location, "location").text("MyAddress"):
        return address
    raise HTCondorValueError("location has no MyAddress: pass an ad from Collector.locate")


def role_of(location: ClassAd) -> str:
    if role := _ROLES.get(unwrap_ad(location, "location").text("MyType").lower()):
        return role
    raise HTCondorValueError("location is not a daemon's ad: pass one from Collector.locate")


def connect(config: Config, role: str, location: ClassAd | None) -> Connection:
    """With no location, to this machine's."""
    if location is None:
        return role_at(config, role, None, None)
    ad = unwrap_ad(location, "location")
    name = address_in(location) if role == "ap" else ad.text("Machine") or ad.text("Name")
    if not name:
        raise HTCondorValueError("location names no machine: pass an ad from Collector.locate")
    return role_at(config, role, name, ad.text(POOL_ATTRIBUTE) or None)


def secured(
    connection: Connection, role: str, config: Config, security: SecurityContext | None
) -> Connection:
    if not (security and (token := security.preferred_token)):
        return connection
    if role not in ("ap", "cm"):
        raise NotSupported("A SecurityContext is not supported for an execution point or a master")
    from kuntur.client.tls import Credential, credential_of

    credential = credential_of(token) or Credential(config.text("AUTH_SSL_CLIENT_CAFILE"), token)
    return Connection(config, role, address=connection.address, credentials=[credential])
