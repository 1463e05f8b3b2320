"""The names and sizes of the credentials that users keep at an access point."""

import re

from kuntur.model.errors import Refused

CREDENTIAL_BYTES_MAX = 256 << 10
CREDENTIALS_MAX = 100
"""In one user's wallet."""
SUFFIX = ".use"


def is_credential_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,199}", name))


def checked_name(name: str) -> str:
    if not is_credential_name(name):
        raise Refused(
            f"{name[:80]!r} cannot name a credential: use up to 200 letters, digits and _ . -, "
            "starting with a letter or digit"
        )
    return name


def checked_content_size(size: int | None) -> int:
    if not size:
        raise Refused("The credential is empty")
    if size > CREDENTIAL_BYTES_MAX:
        raise Refused(f"A credential may have at most {CREDENTIAL_BYTES_MAX >> 10} KB", 413)
    return size
