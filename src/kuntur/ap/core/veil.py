"""What of a job is kept from all but its owner and the queue's superusers."""

from typing import NamedTuple

from kuntur.ap.core.job import Job
from kuntur.classad import Ad, Stored
from kuntur.model.secrets import HIDDEN, bare, without_secrets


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
        return None if key in HIDDEN or (value := super().lookup(key)) is None else bare(value)

    def to_ad(self) -> Ad:
        return without_secrets(super().to_ad())
