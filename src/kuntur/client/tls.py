"""Reaching a role on another machine. A credential goes only to one that its own pool certified."""

import base64
import json
import os
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from kuntur.client.tokens import claims_of, saved_tokens, tokens_in
from kuntur.config import Config
from kuntur.config.addresses import split_address
from kuntur.model.errors import KunturError, Unreachable
from kuntur.model.tls import role_name

CONNECT_S = 10


class Credential(NamedTuple):
    authority: bytes | str | None
    """Its certificate as DER, or the path of one as PEM. None checks nothing, and so goes with no secret."""
    token: str = ""
    certificate_file: str = ""
    key_file: str = ""


def connect(address: str, role: str, credential: Credential) -> socket.socket:
    """Raises OSError, of which SSLCertVerificationError means that the role is of another pool."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    try:
        if credential.authority is None:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif isinstance(credential.authority, bytes):
            context.load_verify_locations(cadata=credential.authority)
        else:
            context.load_verify_locations(credential.authority)
        if credential.certificate_file:
            context.load_cert_chain(credential.certificate_file, credential.key_file or None)
    except OSError as error:
        files = [each for each in (credential.authority, *credential[2:]) if isinstance(each, str) and each]
        raise KunturError(f"Cannot use {' with '.join(files) or 'a token'}: {error.strerror}") from None
    host, port = split_address(address)
    plain = socket.create_connection((host, port or 0), CONNECT_S)
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return context.wrap_socket(plain, server_hostname=role_name(role))


def credential_of(token: str) -> Credential | None:
    """None unless it is a token of some Kuntur pool, which carries that pool's authority."""
    try:
        return Credential(base64.b64decode(claims_of(token)[1]["ca"]), token)
    except (ValueError, KeyError, TypeError):
        return None


def credentials(config: Config) -> Iterator[Credential]:
    """All that this user has, in the order in which to try them. Those that have expired come last."""
    environ, authority = config.environ, config.text("AUTH_SSL_CLIENT_CAFILE")
    named = environ.get("BEARER_TOKEN", "").split()
    if path := environ.get("BEARER_TOKEN_FILE") or config.text("SCITOKENS_FILE"):
        named += tokens_in(path)
    for token in named:
        yield credential_of(token) or Credential(authority, token)
    expired = []
    for credential in filter(None, map(credential_of, saved_tokens(config))):
        if claims_of(credential.token)[1].get("exp", float("inf")) > time.time():
            yield credential
        else:
            expired.append(credential)
    if certificate := config.text("AUTH_SSL_CLIENT_CERTFILE"):
        yield Credential(authority, "", certificate, config.text("AUTH_SSL_CLIENT_KEYFILE"))
    yield from _vouched(config)
    if (proxy := environ.get("X509_USER_PROXY")) and os.path.exists(authority):
        yield Credential(authority, "", proxy)
    yield from expired


def _vouched(config: Config) -> Iterator[Credential]:
    """On a machine of the pool, its envoy knows who we are from the kernel."""
    from kuntur.client.connection import Connection

    with suppress(Unreachable):
        pieces = Connection(config, "envoy", start=False).request("POST", "/v1/vouch")
        yield from filter(None, [credential_of(json.loads(b"".join(pieces))["token"])])
