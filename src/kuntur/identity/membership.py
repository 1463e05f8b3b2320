"""What a machine holds of one pool: the authority's certificate, its own, and what has been revoked."""

import os
import ssl
from collections.abc import Iterable

from cryptography import x509

from kuntur.config import Config
from kuntur.identity import certificates
from kuntur.model.files import replace_file


def membership_folder(config: Config, flock: str | None = None) -> str:
    """Of the machine's own pool, or of the one at an address that it flocks to."""
    return os.path.join(config.text("IDENTITY_DIR"), f"flock-{flock}" if flock else "home")


class Membership:
    """Another process may renew the files, so `refresh` before each use. The contexts last, and follow."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.authority_file, self.certificate_file, self.key_file, self._revoked_file = (
            os.path.join(folder, name) for name in ("ca.pem", "host.pem", "host.key", "revoked")
        )
        self.authority: x509.Certificate
        self.certificate: x509.Certificate
        self.pool = ""
        self.revoked: frozenset[str] = frozenset()
        self.dialling = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.serving.verify_mode = ssl.CERT_OPTIONAL
        self.serving.verify_flags |= ssl.VERIFY_ALLOW_PROXY_CERTS
        self.serving.num_tickets = 0  # a resumed session would not check the client's certificate again
        self.serving.minimum_version = self.dialling.minimum_version = ssl.TLSVersion.TLSv1_3
        self._seen: dict[str, tuple[int, int]] = {}

    def refresh(self) -> bool:
        """Whether the machine has joined the pool."""
        if self._has_changed(self.certificate_file):
            self.authority, self.certificate = _read(self.authority_file), _read(self.certificate_file)
            self.pool = certificates.pool_id(self.authority)
            for context in (self.dialling, self.serving):
                context.load_verify_locations(self.authority_file)
                context.load_cert_chain(self.certificate_file, self.key_file)
        if self._has_changed(self._revoked_file):
            with open(self._revoked_file) as file:
                self.revoked = frozenset(file.read().split())
        return bool(self.pool)

    @property
    def holder(self) -> certificates.Holder:
        holder = certificates.holder_of(self.certificate, self.authority)
        assert holder
        return holder

    def public_key(self) -> str:
        if not os.path.exists(self.folder):
            os.makedirs(self.folder)
            os.chmod(self.folder, 0o755)  # users' commands read the authority's certificate
        return certificates.public_text(certificates.own_key(self.key_file))

    def install(self, authority: str, certificate: str) -> None:
        replace_file(self.authority_file, authority.encode(), 0o644)
        replace_file(self.certificate_file, certificate.encode(), 0o644)
        self.refresh()

    def note_revoked(self, ids: Iterable[str]) -> None:
        """Nothing that was revoked ever comes back."""
        self.refresh()
        if not self.revoked.issuperset(ids := set(ids)):
            replace_file(self._revoked_file, "\n".join(sorted(self.revoked | ids)).encode(), 0o600)
            self.refresh()

    def _has_changed(self, path: str) -> bool:
        try:
            found = os.stat(path)
        except FileNotFoundError:
            return False
        before, self._seen[path] = self._seen.get(path), (found.st_ino, found.st_mtime_ns)
        return before != self._seen[path]


def _read(path: str) -> x509.Certificate:
    with open(path, "rb") as file:
        return x509.load_pem_x509_certificate(file.read())
