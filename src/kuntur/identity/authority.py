"""The pool's certificate authority, which the central manager keeps."""

import base64
import itertools
import logging
import os
import re
import time
from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from kuntur.config import Config
from kuntur.config.addresses import pool_address, public_address, split_address
from kuntur.identity import certificates, tokens
from kuntur.identity.certificates import DER, PEM, Holder
from kuntur.identity.membership import Membership, membership_folder
from kuntur.model.errors import KunturError, Refused
from kuntur.model.files import replace_file
from kuntur.model.formats import refuse_if_newer
from kuntur.model.identity import MACHINE_LEVELS, Level
from kuntur.model.tls import ROLE_DOMAIN, role_name

_HOST = re.compile(r"[a-z0-9_:][a-z0-9_.:-]{0,199}")
_REGISTER_FORMAT = 1


class _Member(msgspec.Struct):
    id: str
    key: str
    levels: frozenset[Level] = frozenset()


class _Versioned(msgspec.Struct):
    format: int = _REGISTER_FORMAT


class _Register(_Versioned):
    machines: dict[str, _Member] = {}
    users: set[str] = set()
    """Those whom an invitation has let in."""
    spent: set[str] = set()
    """Invitations that serve once, and have."""


class Authority:
    """It comes into being at the central manager's first start."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.home = Membership(membership_folder(config))
        folder = os.path.join(config.text("IDENTITY_DIR"), "authority")
        key_file, self._register_file = os.path.join(folder, "ca.key"), os.path.join(folder, "register.json")
        if self.home.refresh() and not os.path.exists(key_file):
            raise KunturError(f"This machine joined a pool whose central manager is elsewhere: no {key_file}")
        os.makedirs(folder, 0o700, exist_ok=True)
        self._key = certificates.own_key(key_file)
        self.certificate = (
            self.home.authority if self.home.pool else certificates.make_authority(self._key, time.time())
        )
        self._register = _read_register(self._register_file)
        self.certify_own_machine()

    @property
    def text(self) -> str:
        return self.certificate.public_bytes(PEM).decode()

    def certify_own_machine(self) -> None:
        """If its certificate is missing, due for renewal, or for other names. A renewal may be put off."""
        config, name = self.config, self.config.text("FULL_HOSTNAME").lower()
        addresses = filter(None, (pool_address(config), public_address(config, "cm")))
        levels = MACHINE_LEVELS | {Level.READ}
        hosts = (role_name("cm"), role_name("cm", self._pool), *self._served(levels, map(_host, addresses)))
        holder = Holder(name, "manager", levels, hosts)
        home = self.home
        if (
            not home.pool
            or home.holder != holder
            or time.time() > certificates.renewal_time(home.certificate)
        ):
            try:
                home.install(self.text, self.certify(holder, home.public_key()))
            except OSError as error:
                complaint = f"Cannot store this machine's certificate in {home.folder}: {error.strerror}"
                if not home.pool or home.holder != holder:
                    raise KunturError(complaint) from None
                logging.warning("%s. The old one stays in use", complaint)

    def admit(self, wanted_name: str, levels: Collection[Level], hosts: Iterable[str], key: str) -> str:
        """A machine's certificate. If another has the name, it gets a number. Joining again adds levels."""
        if not _HOST.fullmatch(wanted_name := wanted_name.lower()):
            raise Refused(f"{wanted_name!r:.80} is not the name of a machine")
        first, dot, rest = wanted_name.partition(".")
        names = itertools.chain([wanted_name], (f"{first}-{n}{dot}{rest}" for n in itertools.count(2)))
        taken = self._register.machines
        name = next(
            each
            for each in names
            if each != self.home.holder.name and (each not in taken or taken[each].key == key)
        )
        member = taken.get(name) or _Member(os.urandom(12).hex(), key)
        levels = member.levels.union(levels)
        certificate = self.certify(Holder(name, member.id, levels, self._served(levels, hosts)), key)
        taken[name] = _Member(member.id, key, levels)
        self._save()
        return certificate

    def certify(self, holder: Holder, key: str) -> str:
        try:
            public = certificates.public_key(key)
        except ValueError:
            raise Refused("The machine's key must be a P-256 public key, as PEM") from None
        lifetime_s = max(3, self.config.integer("HOST_CERTIFICATE_LIFETIME"))
        made = certificates.certify(holder, public, self.certificate, self._key, time.time(), lifetime_s)
        return made.public_bytes(PEM).decode()

    def token(
        self, identity: str, scopes: Collection[Level] | None, expires_at: float | None, **more: Any
    ) -> str:
        """It carries the authority's certificate, so its holder needs nothing else to know the pool by."""
        claims = {"iss": pool_address(self.config), "sub": identity, **more}
        if scopes is not None:
            claims["scope"] = tokens.scope_claim(scopes)
        claims["ca"] = base64.b64encode(self.certificate.public_bytes(DER)).decode()
        return tokens.sign(tokens.TOKEN, claims, expires_at, self._key, self._pool)

    def invitation(self, claims: dict[str, Any], expires_at: float) -> str:
        token = tokens.sign(tokens.INVITATION, claims, expires_at, self._key, self._pool)
        return f"kuntur://{pool_address(self.config)}/{certificates.fingerprint(self.certificate)}/{token}"

    def let_user_in(self, invitation_id: str, user: str, chose_name: bool) -> None:
        if invitation_id in self._register.spent:
            raise Refused("The invitation has been used: a user's serves once", 401)
        if chose_name and user in self._register.users:
            raise Refused(f"{user} has joined before: ask for an invitation with --user {user}", 403)
        self._register.spent.add(invitation_id)
        self._register.users.add(user)
        self._save()

    def revoke(self, what: str) -> str:
        """A token, an invitation, a token's id or a machine's name. Returns which it was, in words."""
        machines, name = self._register.machines, what.lower()
        if name in machines:
            revoked, described = machines[name].id, f"the machine {name}"
        elif re.fullmatch("[0-9a-f]{24}", what):
            revoked, described = what, f"the token {what}"
        elif "/" in what or what.startswith("eyJ"):
            kind = tokens.INVITATION if "/" in what else tokens.TOKEN
            try:
                revoked = tokens.verify(kind, what.rpartition("/")[2], self.home, expired_too=True)["jti"]
            except Refused as refusal:
                raise Refused(str(refusal)) from None  # it is not the caller's own credential that is wrong
            described = f"the {kind} {revoked}"
        else:
            raise Refused(f"{what:.60} is not a token, an invitation, or a machine that has joined", 404)
        self.home.note_revoked([revoked])
        self._register.machines = {name: each for name, each in machines.items() if each.id != revoked}
        self._save()
        return described

    @property
    def _pool(self) -> str:
        return certificates.pool_id(self.certificate)

    def _served(self, levels: Collection[Level], hosts: Iterable[str]) -> tuple[str, ...]:
        if Level.ADVERTISE_SCHEDD not in levels:
            return ()
        if Level.VOUCH not in levels:
            return (role_name("ap", self._pool),)
        named = sorted({host.lower() for host in hosts})
        for host in named:
            if not _HOST.fullmatch(host) or ROLE_DOMAIN in host:
                raise Refused(f"{host!r:.80} is not the name of a machine")
        return role_name("ap"), role_name("ap", self._pool), *named

    def _save(self) -> None:
        replace_file(self._register_file, msgspec.json.encode(self._register), 0o600)


def _read_register(path: str) -> _Register:
    try:
        with open(path, "rb") as file:
            text = file.read()
        refuse_if_newer(path, msgspec.json.decode(text, type=_Versioned).format, _REGISTER_FORMAT)
        return msgspec.json.decode(text, type=_Register)
    except FileNotFoundError:
        return _Register()
    except (msgspec.DecodeError, UnicodeError) as error:
        raise KunturError(f"{path}, the list of those who have joined, is damaged: {error}") from None


def _host(address: str) -> str:
    return split_address(address)[0]
