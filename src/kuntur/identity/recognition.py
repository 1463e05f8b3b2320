"""Telling who is at the other end of a TLS connection."""

import functools
import re
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any

import jwt
from cryptography import x509

from kuntur.classad import Ad, Context, truth
from kuntur.config import Config
from kuntur.identity import tokens
from kuntur.identity.certificates import Holder, holder_of
from kuntur.identity.issuers import Issuer, Plugins
from kuntur.identity.membership import Membership
from kuntur.model.errors import Refused
from kuntur.model.identity import ANNEX_PREFIX, MACHINE_USER, Identity, Level, implied
from kuntur.transform.usermaps import load_map_file

USER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.$-]{0,63}(@[A-Za-z0-9_.:-]{1,200})?")
ISSUERS_MAX = 64
# With a comma an issuer could pass for another's subject, and with an @ for another host.
_ISSUER = re.compile(r"https://[\w.:/~\[\]-]{1,300}", re.ASCII)
_PROXY_EXTENSION = x509.ObjectIdentifier("1.3.6.1.5.5.7.1.14")
_INHERITS_ALL = bytes.fromhex("06082b06010505071501")  # the policy id-ppl-inheritAll, as DER
_GRID_NAMES = {x509.NameOID.EMAIL_ADDRESS: "emailAddress", x509.NameOID.SERIAL_NUMBER: "serialNumber"}
_WLCG_SCOPES = {"compute.read": Level.READ} | dict.fromkeys(
    ("compute.create", "compute.modify", "compute.cancel"), Level.WRITE
)


class Recognition:
    """Raises ConfigError. `guests` are the pools that this machine flocks to."""

    def __init__(self, config: Config, home: Membership, guests: Sequence[Membership]) -> None:
        self._home, self._guests = home, guests
        self._takes_annexes = config.subsystem == "SCHEDD"
        self._domain = config.text("UID_DOMAIN")
        self._maps = load_map_file(config, "CERTIFICATE_MAPFILE")
        self._revocation = config.expression("SEC_TOKEN_REVOCATION_EXPR")
        self._audiences = config.words("SCITOKENS_SERVER_AUDIENCE")
        self._plugins = Plugins(config)
        self._issuers: dict[str, Issuer] = {}
        self._issuers_authorities = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if "scitokens" in self._maps:
            if not self._audiences:
                raise config.error("CERTIFICATE_MAPFILE", "maps SCITOKENS, so set SCITOKENS_SERVER_AUDIENCE")
            self._issuers_authorities.load_default_certs()
            _trust_others(config, self._issuers_authorities)
        _trust_others(config, home.serving)

    async def identify(self, connection: ssl.SSLObject, bearer: str) -> Identity:
        """By the token if there is one, and otherwise by the certificate. Raises Refused."""
        self._home.refresh()
        if bearer:
            return await self._by_token(bearer)
        if presented := connection.getpeercert(binary_form=True):
            return self._as_machine(presented) or self._by_subject(connection)
        raise Refused("This needs a token or a certificate: see `kuntur pool invite`", 401)

    def _as_machine(self, presented: bytes) -> Identity | None:
        for membership in (self._home, *self._guests):
            if membership.refresh() and (holder := machine_in(presented, membership.authority)):
                if holder.id in membership.revoked:
                    raise Refused(f"The machine {holder.name} has been revoked", 401)
                identity = Identity(f"{MACHINE_USER}@{holder.name}", "HOST", holder.levels, (holder.id,))
                if holder.name.startswith(ANNEX_PREFIX):
                    if not self._takes_annexes or membership is not self._home:
                        raise Refused(
                            "An annex's certificate serves only at its own pool's access points", 401
                        )
                    return identity._replace(name=f"{MACHINE_USER}@annex", guest_of=holder.name)
                if membership is self._home:
                    return identity
                return identity._replace(
                    scopes=holder.levels & {Level.ADVERTISE_STARTD}, guest_of=membership.pool
                )
        return None

    def _by_subject(self, connection: Any) -> Identity:
        """A grid proxy stands for the certificate that it was made from."""
        chain = [  # Python 3.13 made this method public
            x509.load_pem_x509_certificate(each.public_bytes().encode())
            for each in connection._sslobj.get_verified_chain()
        ]
        for certificate in chain:
            if any(
                holder_of(certificate, each.authority) for each in (self._home, *self._guests) if each.pool
            ):
                raise Refused("A machine's certificate cannot be delegated", 401)
        policies = (it.value for each in chain for it in each.extensions if it.oid == _PROXY_EXTENSION)
        if not all(_INHERITS_ALL in policy.public_bytes() for policy in policies):
            raise Refused("The proxy was not given all of its owner's rights", 401)
        own = next(each for each in chain if all(it.oid != _PROXY_EXTENSION for it in each.extensions))
        subject = "".join(
            f"/{_GRID_NAMES.get(part.oid, part.rfc4514_attribute_name)}={part.value!s}"
            for part in own.subject
        )
        expires_at = min(each.not_valid_after_utc.timestamp() for each in chain)
        return Identity(self._named(self._mapped("ssl", subject), subject), "SSL", expires_at=expires_at)

    async def _by_token(self, token: str) -> Identity:
        try:
            said = jwt.decode(token, options={"verify_signature": False})
        except (jwt.PyJWTError, UnicodeError, RecursionError):
            raise Refused("The token is damaged", 401) from None
        if str(said.get("iss")).startswith("https://"):
            return await self._by_foreign_token(token, str(said["iss"]), f"{said['iss']},{said.get('sub')}")
        claims = tokens.verify(tokens.TOKEN, token, self._home)
        self._check_revocation(claims)
        scopes = tokens.levels_in(claims["scope"]) if "scope" in claims else None
        # A login node's word for a user is as good as the user's being there, however soon it runs out.
        expires_at = None if claims.get("vouched") else claims.get("exp")
        return Identity(claims["sub"], "IDTOKENS", scopes, tokens.lineage(claims), expires_at)

    async def _by_foreign_token(self, token: str, url: str, subject: str) -> Identity:
        """Only an issuer that the map names is ever asked for its keys."""
        user = self._mapped("scitokens", subject) if _ISSUER.fullmatch(url) else None
        if user is None:
            raise _unmapped(subject)
        known = self._issuers.pop(url, None)  # so that the least recently used comes first
        issuer = self._issuers[url] = known or Issuer(url, self._issuers_authorities)
        if len(self._issuers) > ISSUERS_MAX:
            del self._issuers[next(iter(self._issuers))]
        claims = await issuer.verify(token, self._audiences)
        self._check_revocation(claims)
        scope = str(claims.get("scope", ""))
        if user.startswith("PLUGIN:"):
            user = await self._plugins.user_for(user.removeprefix("PLUGIN:"), claims)
        scopes = tokens.levels_in(scope) | {
            _WLCG_SCOPES[each] for each in scope.split() if each in _WLCG_SCOPES
        }
        limit = implied(scopes) if "scope" in claims else None
        return Identity(self._named(user, subject), "SCITOKENS", limit, (), float(claims["exp"]))

    def _check_revocation(self, claims: Mapping[str, Any]) -> None:
        if self._revocation:
            ad = Ad({name: value for name, value in claims.items() if isinstance(value, str | int)})
            if truth(self._revocation.evaluate(ad, None, Context(time.time()))):
                raise Refused("The token has been revoked", 401)

    def _mapped(self, method: str, subject: str) -> str | None:
        return self._maps[method](subject) if method in self._maps and subject.isprintable() else None

    def _named(self, user: str | None, subject: str) -> str:
        if not user or not USER_NAME.fullmatch(user):
            raise _unmapped(subject)
        return user if "@" in user else f"{user}@{self._domain}"


@functools.lru_cache(maxsize=4096)
def machine_in(presented: bytes, authority: x509.Certificate) -> Holder | None:
    try:
        return holder_of(x509.load_der_x509_certificate(presented), authority)
    except ValueError:
        return None


def _unmapped(subject: str) -> Refused:
    return Refused(f"{subject!r:.300} is not mapped to a user by CERTIFICATE_MAPFILE", 401)


def _trust_others(config: Config, context: ssl.SSLContext) -> None:
    for setting, argument in (("AUTH_SSL_SERVER_CAFILE", "cafile"), ("AUTH_SSL_SERVER_CADIR", "capath")):
        if path := config.text(setting):
            try:
                context.load_verify_locations(**{argument: path})
            except OSError as error:
                raise config.error(setting, f"cannot be read: {error.strerror}") from None
