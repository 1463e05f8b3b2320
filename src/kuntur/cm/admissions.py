"""Letting machines and users into the pool, and out again. Nobody is granted more than the asker holds."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Iterable

from aiohttp import web

from kuntur.config import Config
from kuntur.config.addresses import pool_address, public_address, roles_here
from kuntur.identity import tokens
from kuntur.identity.authority import Authority
from kuntur.identity.certificates import Holder
from kuntur.identity.recognition import USER_NAME, machine_in
from kuntur.model.clock import earliest
from kuntur.model.errors import Refused
from kuntur.model.identity import (
    ANNEX_PREFIX,
    MACHINE_LEVELS,
    MACHINE_USER,
    ROLE_LEVELS,
    Identity,
    Level,
    implied,
    level_named,
)
from kuntur.model.service import SERVICE_ACCOUNTS, service_uid, user_name
from kuntur.net.door import needing
from kuntur.net.serving import AUDITED, IDENTITY, OBJECTIONS, USER, answer, read
from kuntur.protocol import admission

BODY_BYTES_MAX = 16 << 10
VOUCHED_S = 3600
INVITED_USER_S = 365 * 86400
RENEWAL_CHECK_MAX_S = 3600


class Admissions:
    def __init__(self, config: Config, announce: Callable[[Iterable[str]], None]) -> None:
        self._config, self._announce = config, announce
        self._authority = Authority(config)
        self._owner = user_name(os.geteuid())
        self._is_shared = service_uid() is not None
        announce(self._authority.home.revoked)

    def routes(self) -> list[web.RouteDef]:
        return [
            *needing(
                "nothing",
                web.get("/v1/authority", self._on_authority, allow_head=False),
                web.post("/v1/join", self._on_join),
            ),
            *needing(
                Level.READ,
                web.post("/v1/tokens", self._on_token),
                web.post("/v1/certificates", self._on_certificate),
            ),
            *needing(Level.WRITE, web.post("/v1/annexes", self._on_annex)),
            *needing(Level.VOUCH, web.post("/v1/vouchers", self._on_vouch)),
            *needing(
                Level.ADMINISTRATOR,
                web.post("/v1/invitations", self._on_invite),
                web.post("/v1/revocations", self._on_revoke),
            ),
        ]

    def reconfigure(self, config: Config) -> None:
        self._config = self._authority.config = config
        self._authority.certify_own_machine()

    async def keep_certified(self) -> None:
        while True:
            await asyncio.sleep(
                min(RENEWAL_CHECK_MAX_S, max(1, self._config.integer("HOST_CERTIFICATE_LIFETIME") / 10))
            )
            self._authority.certify_own_machine()

    async def _on_authority(self, _: web.Request) -> web.Response:
        return answer({"certificate": self._authority.text})

    async def _on_invite(self, request: web.Request) -> web.Response:
        invite, caller = await read(request, admission.Invite, BODY_BYTES_MAX), request[IDENTITY]
        request[AUDITED] = f"role {invite.role} {invite.user or ''}".strip()
        if invite.user is not None and invite.role != "user":
            raise Refused("--user goes with --role user")
        if invite.user is not None:
            self._check_user(invite.user)
        is_open = self._is_shared or invite.trust or self._config.boolean("TRUST_OTHER_USERS")
        if not is_open and invite.role not in ("ep", "ap") and invite.user != self._owner:
            raise Refused(
                f"This pool runs every job as {self._owner}, so whoever you invite can read and change all of"
                f" {self._owner}'s files. Say --trust to allow that, or make the pool as root",
                403,
            )
        only = None if is_open or invite.role == "ep" else self._owner
        claims = {"role": invite.role, "sub": invite.user, "only": only, "from": caller.ids}
        given = {name: value for name, value in claims.items() if value}
        expires_at = min(time.time() + invite.lifetime, caller.expires_at or math.inf)
        return answer({"invitation": self._authority.invitation(given, expires_at)})

    async def _on_join(self, request: web.Request) -> web.Response:
        join, authority = await read(request, admission.Join, BODY_BYTES_MAX), self._authority
        claims = tokens.verify(tokens.INVITATION, join.invitation, authority.home)
        role, config = claims["role"], self._config
        request[AUDITED] = f"invitation {claims['jti']} to the role {role}"
        if role != "user" and claims.get("only", join.user) != join.user:
            raise Refused(
                f"The invitation is for {claims['only']} alone, since it was made without --trust", 403
            )
        about = {
            "address": pool_address(config),
            "access_point": public_address(config, "ap") if "ap" in roles_here(config) else None,
            "uid_domain": config.text("UID_DOMAIN"),
            "filesystem_domain": config.text("FILESYSTEM_DOMAIN"),
            "owner": None if self._is_shared else self._owner,
        }
        if role == "user":
            user = self._check_user(claims.get("sub", join.user), chosen="sub" not in claims)
            authority.let_user_in(claims["jti"], user, chose_name="sub" not in claims)
            request[AUDITED] += f", used by {user}"
            lineage = {name: claims[name] for name in ("jti", "from") if name in claims}
            token = authority.token(
                self._named(user), ROLE_LEVELS[role], time.time() + INVITED_USER_S, **lineage
            )
            return answer(about | {"token": token, "user": user})
        if join.machine is None:
            raise Refused("The invitation is for a machine")
        request[AUDITED] += f", used by {join.machine.name}"
        return answer(about | self._enrol(join.machine, ROLE_LEVELS[role]))

    async def _on_certificate(self, request: web.Request) -> web.Response:
        """A machine renews its own, or gets its first with a token for machines."""
        enrol, identity = await read(request, admission.Enrol, BODY_BYTES_MAX), request[IDENTITY]
        request[AUDITED] = f"a certificate for {identity.machine or enrol.name}"
        if identity.machine:
            tls = request.get_extra_info("ssl_object")
            holder = machine_in(tls.getpeercert(binary_form=True), self._authority.certificate)
            assert holder
            certificate = self._authority.certify(holder, enrol.key)
            return answer({"authority": self._authority.text, "certificate": certificate})
        if not (levels := MACHINE_LEVELS - request[OBJECTIONS].keys()):
            raise Refused(f"{identity.name} may not be a machine of the pool", 403)
        return answer(self._enrol(enrol, levels | {Level.ADVERTISE_MASTER}))

    async def _on_annex(self, request: web.Request) -> web.Response:
        """It serves only to run the asker's jobs, and only while the asker has pilots that name it."""
        annex, owner = await read(request, admission.Annex, BODY_BYTES_MAX), request[USER]
        if not self._config.boolean("HPC_ANNEX_ENABLED"):
            raise Refused("This pool allows no annexes: its HPC_ANNEX_ENABLED is false", 403)
        if "@" in owner:
            raise Refused(f"{owner} is not of this pool's UID_DOMAIN, so cannot own jobs here", 403)
        holder = Holder(ANNEX_PREFIX + owner, os.urandom(12).hex(), frozenset([Level.ADVERTISE_STARTD]))
        request[AUDITED] = f"certificate {holder.id} for an annex of {owner}"
        certificate = self._authority.certify(holder, annex.key)
        return answer({"authority": self._authority.text, "certificate": certificate})

    async def _on_token(self, request: web.Request) -> web.Response:
        wanted, caller = await read(request, admission.TokenRequest, BODY_BYTES_MAX), request[IDENTITY]
        scopes = frozenset(map(level_named, wanted.scopes)) or None
        expires_at = time.time() + wanted.lifetime if wanted.lifetime else None
        if wanted.identity is not None:
            if Level.ADMINISTRATOR in request[OBJECTIONS]:
                raise Refused(
                    f"Only an administrator names a token's identity, and {caller.name} is none", 403
                )
            if not USER_NAME.fullmatch(wanted.identity):
                raise Refused(f"{wanted.identity!r:.80} is not an identity of the form USER@DOMAIN")
            if caller.scopes is not None and (beyond := sorted((scopes or set()) - implied(caller.scopes))):
                raise Refused(f"Your own credential is not for {beyond[0]}, so no token can be", 403)
            token = self._begotten(caller, self._named(wanted.identity), scopes, expires_at)
        else:
            if lacking := sorted((scopes or frozenset()) & request[OBJECTIONS].keys()):
                raise Refused(f"{caller.name} lacks the level {lacking[0]}, so no token can have it", 403)
            token = self._own_token(caller, scopes, expires_at)
        claims = tokens.verify(tokens.TOKEN, token, self._authority.home, expired_too=True)
        request[AUDITED] = f"token {claims['jti']} for {claims['sub']} {claims.get('scope', '')}".strip()
        return answer({"token": token})

    def _own_token(self, caller: Identity, scopes: frozenset[Level] | None, expires_at: float | None) -> str:
        if caller.machine and scopes != frozenset([Level.READ]):
            raise Refused("A machine can get a token only to READ", 403)
        if (longest_s := self._config.integer("SEC_ISSUED_TOKEN_EXPIRATION")) >= 0:
            expires_at = earliest(expires_at, time.time() + longest_s)
        return self._begotten(caller, caller.name, scopes, expires_at)

    def _begotten(
        self, caller: Identity, name: str, scopes: frozenset[Level] | None, expires_at: float | None
    ) -> str:
        """It is limited as the caller's credential is, and is revoked with it."""
        lineage = {"from": caller.ids} if caller.ids else {}
        expires_at = earliest(expires_at, caller.expires_at)
        return self._authority.token(name, scopes or caller.scopes, expires_at, **lineage)

    async def _on_vouch(self, request: web.Request) -> web.Response:
        user = self._check_user((await read(request, admission.Vouch, BODY_BYTES_MAX)).user)
        request[AUDITED] = f"vouched for {user}"
        more = {"from": request[IDENTITY].ids, "vouched": True}
        token = self._authority.token(self._named(user), [Level.WRITE], time.time() + VOUCHED_S, **more)
        return answer({"token": token})

    async def _on_revoke(self, request: web.Request) -> web.Response:
        revoked = self._authority.revoke((await read(request, admission.Revoke, BODY_BYTES_MAX)).what)
        request[AUDITED] = f"revoked {revoked}"
        self._announce(self._authority.home.revoked)
        return answer({"revoked": revoked})

    def _enrol(self, enrol: admission.Enrol, levels: Iterable[Level]) -> dict[str, str]:
        certificate = self._authority.admit(enrol.name, {*levels, Level.READ}, enrol.hosts, enrol.key)
        return {"authority": self._authority.text, "certificate": certificate}

    def _check_user(self, user: str, chosen: bool = False) -> str:
        """`chosen` is for a name that the user gave, and no administrator or machine."""
        if "@" in user or not USER_NAME.fullmatch(user):
            raise Refused(f"{user!r:.80} is not the name of a user")
        reserved = {"root", MACHINE_USER, *SERVICE_ACCOUNTS}
        if self._is_shared or chosen:
            reserved.add(self._owner)
        if chosen:
            reserved.update(name.partition("@")[0] for name in self._config.words("QUEUE_SUPER_USERS"))
        if user in reserved:
            raise Refused(f"{user} is one of the pool's own accounts, and cannot join as a user", 403)
        return user

    def _named(self, user: str) -> str:
        return user if "@" in user else f"{user}@{self._config.text('UID_DOMAIN')}"
