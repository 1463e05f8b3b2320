"""What the pool's own certificates say, and how."""

import datetime
import hashlib
import ipaddress
import os
from collections.abc import Iterable
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kuntur.model.files import replace_file
from kuntur.model.identity import Level

AUTHORITY_LIFETIME_S = 30 * 365 * 86400
CLOCK_SKEW_S = 3600
PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER


class Holder(NamedTuple):
    """The machine that a certificate is for. All this stays the same when it is renewed."""

    name: str
    id: str
    levels: frozenset[Level]
    hosts: tuple[str, ...] = ()
    """The names and addresses that it serves under."""


def own_key(path: str) -> ec.EllipticCurvePrivateKey:
    """It is made when it is first needed, and never leaves the machine."""
    if not os.path.exists(path):
        form, plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        replace_file(path, ec.generate_private_key(ec.SECP256R1()).private_bytes(PEM, form, plain), 0o600)
    with open(path, "rb") as file:
        key = serialization.load_pem_private_key(file.read(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def public_text(key: ec.EllipticCurvePrivateKey) -> str:
    return key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def public_key(text: str) -> ec.EllipticCurvePublicKey:
    """Raises ValueError."""
    try:
        key = serialization.load_pem_public_key(text.encode())
    except UnsupportedAlgorithm:
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey) or not isinstance(key.curve, ec.SECP256R1):
        raise ValueError("a machine's key must be on the curve P-256")
    return key


def fingerprint(authority: x509.Certificate) -> str:
    return hashlib.sha256(authority.public_bytes(DER)).hexdigest()


def pool_id(authority: x509.Certificate) -> str:
    return fingerprint(authority)[:16]


def make_authority(key: ec.EllipticCurvePrivateKey, now: float) -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"Kuntur pool {os.urandom(8).hex()}")])
    usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)  # it only signs
    return (
        _builder(name, name, key.public_key(), now, AUTHORITY_LIFETIME_S)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
        .sign(key, hashes.SHA256())
    )


def certify(
    holder: Holder,
    key: ec.EllipticCurvePublicKey,
    authority: x509.Certificate,
    signer: ec.EllipticCurvePrivateKey,
    now: float,
    lifetime_s: float,
) -> x509.Certificate:
    subject = [
        x509.NameAttribute(NameOID.USER_ID, holder.name),  # a common name holds only 64 characters
        x509.NameAttribute(NameOID.COMMON_NAME, holder.id),
        *(x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, str(each)) for each in sorted(holder.levels)),
    ]
    purposes = [ExtendedKeyUsageOID.CLIENT_AUTH, *[ExtendedKeyUsageOID.SERVER_AUTH] * bool(holder.hosts)]
    builder = (
        _builder(x509.Name(subject), authority.subject, key, now, lifetime_s)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    )
    if holder.hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(_general_names(holder.hosts)), False)
    return builder.sign(signer, hashes.SHA256())


def holder_of(certificate: x509.Certificate, authority: x509.Certificate) -> Holder | None:
    """None unless that authority signed it. The issuer's name alone could be anyone's choice."""
    try:
        certificate.verify_directly_issued_by(authority)
    except (ValueError, TypeError, InvalidSignature):
        return None

    def values(kind: x509.ObjectIdentifier) -> list[str]:
        return [str(each.value) for each in certificate.subject.get_attributes_for_oid(kind)]

    names = (each.value for each in certificate.extensions)
    hosts = [
        str(host.value) for each in names if isinstance(each, x509.SubjectAlternativeName) for host in each
    ]
    levels = frozenset(
        Level[each] for each in values(NameOID.ORGANIZATIONAL_UNIT_NAME) if each in list(Level)
    )
    return Holder(values(NameOID.USER_ID)[0], values(NameOID.COMMON_NAME)[0], levels, tuple(hosts))


def renewal_time(certificate: x509.Certificate) -> float:
    issued_at = certificate.not_valid_before_utc.timestamp() + CLOCK_SKEW_S
    return issued_at + (certificate.not_valid_after_utc.timestamp() - issued_at) / 3


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePublicKey, now: float, lifetime_s: float
) -> x509.CertificateBuilder:
    begins, ends = (
        datetime.datetime.fromtimestamp(now + s, datetime.UTC) for s in (-CLOCK_SKEW_S, lifetime_s)
    )
    builder = x509.CertificateBuilder(issuer, subject, key, x509.random_serial_number(), begins, ends)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)


def _general_names(hosts: Iterable[str]) -> list[x509.GeneralName]:
    names: list[x509.GeneralName] = []
    for host in hosts:
        try:
            names.append(x509.IPAddress(ipaddress.ip_address(host)))
        except ValueError:
            names.append(x509.DNSName(host))
    return names
