"""The names of jobs and of the attempts to run them."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from kuntur.classad import Ad


class JobId(NamedTuple):
    cluster: int
    proc: int

    @classmethod
    def of(cls, ad: "Ad") -> "JobId":
        return cls(ad.integer("ClusterId"), ad.integer("ProcId"))

    def __str__(self) -> str:
        return f"{self.cluster}.{self.proc}"


class AttemptId(NamedTuple):
    """One try at running a job. The access point accepts only what carries a job's latest epoch."""

    cluster: int
    proc: int
    epoch: int

    @property
    def job(self) -> JobId:
        return JobId(self.cluster, self.proc)

    def __str__(self) -> str:
        return f"{self.cluster}.{self.proc}.{self.epoch}"


def parse_selector(text: str) -> tuple[int, int | None] | None:
    """Read `12` as (12, None) and `12.3` as (12, 3). Anything else, such as a user's name, gives None."""
    cluster, _, proc = text.partition(".")
    if not (text.isascii() and cluster.isdigit() and len(cluster) < 10 and len(proc) < 10):
        return None
    if not proc:
        return int(cluster), None
    return (int(cluster), int(proc)) if proc.isdigit() else None
