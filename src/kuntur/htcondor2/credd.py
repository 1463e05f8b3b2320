"""The OAuth tokens that an access point keeps for the caller's jobs."""

from collections.abc import Iterable
from typing import NamedTuple

from kuntur.classad2 import ClassAd
from kuntur.classad2.classes import unwrap_ad
from kuntur.client import AccessPoint
from kuntur.client.wallet import Wallet, name_of
from kuntur.htcondor2.enums import CredType
from kuntur.htcondor2.errors import HTCondorValueError, NotSupported, translated, unsupported
from kuntur.htcondor2.locations import address_in
from kuntur.htcondor2.settings import current


class CredCheck(NamedTuple):
    """True if every token asked for is there."""

    services: str
    error: str = ""
    url: str = ""

    @property
    def present(self) -> bool:
        return not self.error

    def __bool__(self) -> bool:
        return self.present

    def __str__(self) -> str:
        return self.error or self.services


class Credd:
    """The wallet at the access point that `location` describes, or else at this machine's."""

    def __init__(self, location: ClassAd | None = None) -> None:
        self._address = None if location is None else address_in(location)

    @translated()
    def add_user_service_cred(
        self,
        credtype: CredType,
        credential: bytes,
        service: str,
        handle: str | None = None,
        user: str | None = None,
        refresh: bool | None = None,
    ) -> None:
        if not isinstance(credential, bytes):
            raise TypeError("credential must be bytes")
        if refresh:
            raise NotSupported("A refresh token is not supported: store an access token")
        self._wallet(credtype, user).add(name_of(service, handle or ""), credential)

    @translated()
    def delete_user_service_cred(
        self, credtype: CredType, service: str, handle: str | None = None, user: str | None = None
    ) -> None:
        self._wallet(credtype, user).remove(name_of(service, handle or ""))

    @translated()
    def query_user_service_cred(
        self, credtype: CredType, service: str | None, handle: str | None = None, user: str | None = None
    ) -> str | None:
        """A line `NAME.use = TIME` for the token, or for each if no service is named; or else None."""
        wanted = name_of(service, handle or "") if service else None
        found = (each for each in self._wallet(credtype, user).list() if wanted in (None, each.name))
        return ClassAd({f"{each.name}.use": int(each.updated) for each in found}).printOld().lstrip() or None

    @translated()
    def check_user_service_creds(
        self, credtype: CredType, serviceAds: Iterable[ClassAd], user: str | None = None
    ) -> CredCheck:
        """Each ad has a Service, and perhaps a Handle."""
        pairs = [(ad.text("Service"), ad.text("Handle")) for ad in map(unwrap_ad, serviceAds)]
        stored = {each.name for each in self._wallet(credtype, user).list()}
        missing = [name for pair in pairs if (name := name_of(*pair)) not in stored]
        services = ",".join("*".join(filter(None, pair)) for pair in pairs)
        return CredCheck(services, f"You have stored no token for {', '.join(missing)}" if missing else "")

    add_password = delete_password = query_password = unsupported(
        "A password", "only Windows has use for one"
    )
    add_user_cred = delete_user_cred = query_user_cred = unsupported(
        "A Kerberos ticket or a password", "the wallet holds OAuth tokens"
    )
    get_oauth2_credential = unsupported("Reading a token back", "only jobs are given them")

    def _wallet(self, credtype: CredType, user: str | None) -> Wallet:
        config = current()
        if credtype != CredType.OAuth:
            raise HTCondorValueError("credtype must be CredType.OAuth")
        if user and user.partition("@")[0] != config.text("USERNAME"):
            raise NotSupported("Managing another user's tokens is not supported")
        return Wallet(AccessPoint(config, self._address))
