"""The pool's own tokens and invitations, which its authority signs and any of its roles can check."""

import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from kuntur.identity.membership import Membership
from kuntur.model.errors import Refused
from kuntur.model.identity import Level

# As the audience, each keeps a credential from being used as the other.
TOKEN, INVITATION = "token", "invitation"
_SCOPE_PREFIX = "condor:/"


def sign(
    kind: str, claims: Mapping[str, Any], expires_at: float | None, key: ec.EllipticCurvePrivateKey, pool: str
) -> str:
    whole = {"aud": kind, "iat": int(time.time()), "jti": os.urandom(12).hex(), **claims}
    if expires_at is not None:
        whole["exp"] = int(expires_at)
    return jwt.encode(whole, key, "ES256", {"kid": pool})


def verify(kind: str, text: str, membership: Membership, expired_too: bool = False) -> dict[str, Any]:
    """Its claims, or Refused."""
    key = membership.authority.public_key()
    assert isinstance(key, ec.EllipticCurvePublicKey)
    try:
        claims: dict[str, Any] = jwt.decode(
            text, key, ["ES256"], {"verify_iat": False, "verify_exp": not expired_too}, audience=kind
        )
    except jwt.ExpiredSignatureError:
        raise Refused(f"The {kind} has expired", 401) from None
    except (jwt.PyJWTError, UnicodeError):
        raise Refused(f"The {kind} is damaged, or is not one of this pool's", 401) from None
    if not expired_too and not membership.revoked.isdisjoint(lineage(claims)):
        raise Refused(f"The {kind} has been revoked", 401)
    return claims


def lineage(claims: Mapping[str, Any]) -> tuple[str, ...]:
    return claims["jti"], *claims.get("from", ())


def scope_claim(levels: Iterable[Level]) -> str:
    return " ".join(f"{_SCOPE_PREFIX}{level}" for level in sorted(levels))


def levels_in(scope: str) -> frozenset[Level]:
    return frozenset(level for level in Level if f"{_SCOPE_PREFIX}{level}" in scope.split())
