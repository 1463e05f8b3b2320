"""Tokens from other issuers: SciTokens, WLCG tokens and any JWT whose issuer publishes its keys."""

import asyncio
import json
import logging
import math
import shlex
import ssl
import subprocess
import time
from collections.abc import Iterator, Mapping
from typing import Any

import aiohttp
import jwt

from kuntur.config import Config
from kuntur.model.errors import Refused

ALGORITHMS = ["ES256", "ES384", "RS256", "RS384", "RS512"]
KEYS_FRESH_S, KEYS_USABLE_S, REFETCH_GAP_S = 600, 4 * 86400, 10
WAIT_S = 10
DOCUMENT_BYTES_MAX = 1 << 20
PLUGINS_AT_ONCE = 4
CLOCK_SKEW_S = 60


class Issuer:
    def __init__(self, url: str, authorities: ssl.SSLContext) -> None:
        self._url, self._authorities = url, authorities
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def verify(self, token: str, audiences: list[str]) -> dict[str, Any]:
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            options: Any = {"require": ["exp", "sub"], "verify_iat": False}
            claims: dict[str, Any] = jwt.decode(
                token, key, ALGORITHMS, options, audience=audiences, issuer=self._url, leeway=CLOCK_SKEW_S
            )
        except jwt.ExpiredSignatureError:
            raise Refused("The token has expired", 401) from None
        except jwt.PyJWTError as error:
            raise Refused(f"The token from {self._url} is not valid here: {error}", 401) from None
        return claims

    async def _key(self, name: str | None) -> jwt.PyJWK:
        if name not in self._keys or time.monotonic() > self._fetched_at + KEYS_FRESH_S:
            async with self._fetching:
                if time.monotonic() > self._tried_at + REFETCH_GAP_S:
                    await self._fetch()
                    self._tried_at = time.monotonic()
        if name not in self._keys or time.monotonic() > self._fetched_at + KEYS_USABLE_S:
            raise Refused(f"The key that signed the token cannot be had from {self._url}", 401)
        return self._keys[name]

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(WAIT_S), aiohttp.ClientSession() as http:
                found = await self._get(http, f"{self._url.rstrip('/')}/.well-known/openid-configuration")
                keys = jwt.PyJWKSet.from_dict(await self._get(http, found["jwks_uri"])).keys
        except (aiohttp.ClientError, OSError, ValueError, KeyError, TypeError, jwt.PyJWTError) as error:
            logging.warning("Cannot fetch the keys of %s: %r", self._url, error)
        else:
            self._keys, self._fetched_at = {key.key_id: key for key in keys}, time.monotonic()

    async def _get(self, http: aiohttp.ClientSession, url: str) -> dict[str, Any]:
        if not str(url).startswith("https://"):
            raise ValueError(f"{url} is not an https address")
        async with http.get(
            url, ssl=self._authorities, allow_redirects=False, raise_for_status=True
        ) as answer:
            try:
                await answer.content.readexactly(DOCUMENT_BYTES_MAX)
            except asyncio.IncompleteReadError as whole:
                return dict(json.loads(whole.partial))
        raise ValueError(f"{url} is too long")


class Plugins:
    """Programs that choose the user for a token, by HTCondor's interface: 0 accepts, and 1 passes."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._running = asyncio.Semaphore(PLUGINS_AT_ONCE)

    async def user_for(self, names: str, claims: Mapping[str, Any]) -> str | None:
        config = self._config
        for name in config.words("SEC_SCITOKENS_PLUGIN_NAMES") if names == "*" else names.split(","):
            command = config.text(f"SEC_SCITOKENS_PLUGIN_{name}_COMMAND")
            try:
                async with self._running:
                    status, printed = await asyncio.to_thread(_run, command, claims)
            except (OSError, ValueError, TypeError, IndexError, subprocess.TimeoutExpired) as error:
                logging.warning("The token plugin %s did not run to its end: %r", name, error)
                return None
            if status == 0:
                return config.text(f"SEC_SCITOKENS_PLUGIN_{name}_MAPPING") or next(
                    iter(printed.split()), None
                )
            if status != 1:
                logging.warning("The token plugin %s failed, with status %s", name, status)
                return None
        return None


def _run(command: str, claims: Mapping[str, Any]) -> tuple[int, str]:
    environment = {f"BEARER_TOKEN_0_{name}": value for name, value in _variables(claims)}
    done = subprocess.run(
        shlex.split(command),
        input=json.dumps(claims).encode(),
        stdout=subprocess.PIPE,
        env=environment | {"PATH": "/usr/bin:/bin"},
        timeout=WAIT_S,
    )
    return done.returncode, done.stdout.decode(errors="replace")


def _variables(claims: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    def listed(value: object) -> list[str]:
        return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]

    yield from (("ISSUER", claims["iss"]), ("SUBJECT", claims["sub"]))
    yield from (("AUDIENCE", each) for each in listed(claims.get("aud"))[:1])
    yield from ((f"SCOPE_{n}", each) for n, each in enumerate(str(claims.get("scope", "")).split()))
    yield from ((f"GROUP_{n}", each) for n, each in enumerate(listed(claims.get("wlcg.groups"))))
    for name, value in claims.items():
        if "=" not in name:
            yield from ((f"CLAIM_{name}_{n}", each) for n, each in enumerate(listed(value)))
