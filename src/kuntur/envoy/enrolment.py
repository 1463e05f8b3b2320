"""Getting a machine's certificate from a central manager, and the next one before it runs out."""

import re
import time
from contextlib import suppress
from typing import Any, NamedTuple

from cryptography import x509

from kuntur.client.connection import Connection
from kuntur.client.tls import Credential, credential_of
from kuntur.client.tokens import claims_of, tokens_in
from kuntur.config import Config
from kuntur.config.addresses import listening_address, public_address, split_address
from kuntur.identity.certificates import DER, fingerprint
from kuntur.identity.membership import Membership
from kuntur.model.errors import KunturError
from kuntur.model.identity import ROLE_LEVELS
from kuntur.model.service import SITE_TOKENS

ANSWER_S = 30


class Invitation(NamedTuple):
    address: str
    fingerprint: str
    token: str
    role: str

    @classmethod
    def parse(cls, text: str) -> "Invitation":
        # Mail and terminals break a long line.
        found = re.fullmatch(
            r"kuntur://([\w.:\[\]-]+:\d+)/([0-9a-f]{64})/([\w.-]+)", "".join(text.split()), re.ASCII
        )
        with suppress(ValueError):
            if found and (role := str(claims_of(found[3])[1].get("role"))) in ROLE_LEVELS:
                return cls(found[1], found[2], found[3], role)
        raise KunturError("That is not a whole invitation: copy all that `kuntur pool invite` printed")

    def accept(self, config: Config, machine: dict[str, Any] | None) -> dict[str, Any]:
        """The token goes only to a server that the authority with the fingerprint has certified."""
        shown = _manager(config, self.address, [Credential(None)]).call("GET", "/v1/authority")
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            authority = x509.load_pem_x509_certificate(shown["certificate"].encode())
            if fingerprint(authority) == self.fingerprint:
                body = {"invitation": self.token, "user": config.text("USERNAME"), "machine": machine}
                manager = _manager(config, self.address, [Credential(authority.public_bytes(DER))])
                return dict(manager.call("POST", "/v1/join", body, repeatable=False))
        raise KunturError(f"{self.address} is not the pool of the invitation: its certificate is another's")


def application(config: Config, membership: Membership, host: str | None = None) -> dict[str, Any]:
    """`host` is where its access point will be reached, if the configuration does not say so yet."""
    name = config.text("FULL_HOSTNAME")
    if host is None and listening_address(config, "ap"):
        host = split_address(public_address(config, "ap"))[0]
    return {"key": membership.public_key(), "name": name, "hosts": [name, host] if host else []}


def as_machine(config: Config, address: str, membership: Membership) -> Connection:
    own = Credential(membership.authority_file, "", membership.certificate_file, membership.key_file)
    return _manager(config, address, [own])


def certify(config: Config, address: str, membership: Membership) -> None:
    """Renew the certificate or, with none that is still good, get one for one of the site's tokens."""
    if membership.refresh() and time.time() < membership.certificate.not_valid_after_utc.timestamp():
        manager = as_machine(config, address, membership)
    else:
        held = []
        with suppress(FileNotFoundError):
            held = tokens_in(f"{config.text('IDENTITY_DIR')}/{SITE_TOKENS}")
        if not (usable := list(filter(None, map(credential_of, held)))):
            raise KunturError(
                f"This machine has no valid certificate from {address}: use `kuntur pool join`, or put a"
                f" token for machines in {config.text('SEC_TOKEN_SYSTEM_DIRECTORY')} and run condor_reconfig"
            )
        manager = _manager(config, address, usable)
    issued = manager.call("POST", "/v1/certificates", application(config, membership), repeatable=False)
    membership.install(issued["authority"], issued["certificate"])


def _manager(config: Config, address: str, credentials: list[Credential]) -> Connection:
    connection = Connection(config, "cm", address=address, credentials=credentials)
    connection.silence_max_s = ANSWER_S
    return connection
