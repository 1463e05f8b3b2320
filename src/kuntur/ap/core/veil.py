"""What of a job is kept from all but its owner and the queue's superusers."""

import re
from typing import NamedTuple

from kuntur.ap.core.job import Job
from kuntur.classad import Ad, Stored

_HIDDEN = frozenset(("environment", "env"))
_URL_TAIL = re.compile(r"""://([^\s,;"']*)""")


class Viewer(NamedTuple):
    user: str
    is_superuser: bool

    def sees(self, job: Job) -> Job:
        """Evaluate the viewer's expressions on this too, or a constraint could spell a secret out."""
        return job if self.is_superuser or job.cluster.owner == self.user else _Veiled(job)


class _Veiled(Job):
    """The job without its environment, and without the passwords and signatures in its URLs."""

    __slots__ = ()

    def __init__(self, job: Job) -> None:
        for name in Job.__slots__:
            setattr(self, name, getattr(job, name))

    def lookup(self, key: str, /) -> Stored | None:
        return None if key in _HIDDEN or (value := super().lookup(key)) is None else _bare(value)

    def to_ad(self) -> Ad:
        whole = super().to_ad()
        return Ad((name, _bare(value)) for name, value in whole.items() if name.lower() not in _HIDDEN)


def _bare(value: Stored) -> Stored:
    return _URL_TAIL.sub(_bare_tail, value) if isinstance(value, str) and "://" in value else value


def _bare_tail(found: re.Match[str]) -> str:
    host, slash, path = found[1].partition("?")[0].partition("/")
    return f"://{host.rpartition('@')[2]}{slash}{path}"
