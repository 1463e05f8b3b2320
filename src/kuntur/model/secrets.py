"""What a job's ad holds that is for its owner's eyes: its environment, and what signs its URLs."""

import re

from kuntur.classad import Ad, Stored

HIDDEN = frozenset(("environment", "env"))
_URL_TAIL = re.compile(r"""://([^\s,;"']*)""")


def without_secrets(ad: Ad) -> Ad:
    return Ad((name, bare(value)) for name, value in ad.items() if name.lower() not in HIDDEN)


def bare(value: Stored) -> Stored:
    """Without the passwords and query strings of its URLs."""
    return _URL_TAIL.sub(_bare_tail, value) if isinstance(value, str) and "://" in value else value


def _bare_tail(found: re.Match[str]) -> str:
    host, slash, path = found[1].partition("?")[0].partition("/")
    return f"://{host.rpartition('@')[2]}{slash}{path}"
