"""What a user may put in a job's ad, when it is submitted and later."""

import re
from collections.abc import Collection, Iterable, Mapping

from kuntur.ap.core.job import DERIVED, HELD, IDLE, Cluster, Job
from kuntur.ap.core.settings import Settings
from kuntur.classad import Context, Stored
from kuntur.grid.terms import Resource
from kuntur.model.errors import Refused
from kuntur.model.states import Universe
from kuntur.protocol.requests import Changes

UNIVERSES = frozenset(Universe)
ATTRIBUTES_MAX = 10_000
AD_CHARS_MAX = 8 << 20

# The access point alone sets these, whatever a submission says.
SET_BY_US = frozenset(
    [
        *DERIVED,
        "clusterid",
        "owner",
        "user",
        "osuser",
        "qdate",
        "accesspoint",
        "totalsubmitprocs",
        "servertime",
    ]
)
IMMUTABLE = SET_BY_US | {"jobuniverse", "mytype", "targettype"}

_NAME = re.compile(r"[A-Za-z_]\w{0,255}", re.ASCII)


def make_job(cluster: Cluster, proc: int, own: Changes, context: Context) -> Job:
    """A new job, not yet in the queue."""
    known = len(cluster.spellings)
    job = Job(cluster, proc, IDLE, own)
    if len(cluster.spellings) > known:
        check_names(own)
    status = job.own.get("jobstatus") or cluster.ad.lookup("jobstatus") or IDLE
    if not isinstance(status, int) or status not in (IDLE, HELD):
        raise Refused(f"A new job's JobStatus must be {IDLE:d} (idle) or {HELD:d} (held)")
    job.status = HELD if status == HELD else IDLE
    if not SET_BY_US.isdisjoint(job.own):
        job.own = {key: value for key, value in job.own.items() if key not in SET_BY_US}
    check_job(job, context)
    return job


def check_job(job: Job, context: Context) -> None:
    check_size(job, {})
    if "jobuniverse" in job.own:
        check_universe(job, context)


def size_of(attributes: Mapping[str, Stored | None]) -> int:
    return sum([len(name) + len(str(value)) for name, value in attributes.items()])


def check_size(job: Job, changes: Mapping[str, Stored | None]) -> None:
    """Refuse an ad that is too large, or would be after the changes. The cluster's values always count."""
    memo = job.cluster.memo
    if "size" not in memo:
        memo["size"] = len(job.cluster.ad), size_of(job.cluster.ad)
    own = job.own | {name.lower(): value for name, value in changes.items()} if changes else job.own
    count, chars = memo["size"]
    if count + len(own) > ATTRIBUTES_MAX or chars + size_of(own) > AD_CHARS_MAX:
        limits = f"{ATTRIBUTES_MAX:,} attributes and {AD_CHARS_MAX:,} characters"
        raise Refused(f"A job's ad may have at most {limits}", 413)


def check_universe(job: Job, context: Context) -> None:
    number = job.integer("JobUniverse", context)
    if number == Universe.GRID:
        Resource.parse(job.text("GridResource", context))
    if number not in UNIVERSES:
        name = {universe.value: universe.name.lower() for universe in Universe}.get(number, number)
        raise Refused(f"The {name} universe is not supported")


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if not _NAME.fullmatch(name):
            raise Refused(f"{name[:80]!r} is not the name of an attribute")


def check_edit(names: Collection[str], settings: Settings, by_superuser: bool = False) -> None:
    check_names(names)
    for name in names:
        if name.lower() in IMMUTABLE:
            hint = "; use condor_hold, condor_release or condor_rm" if name.lower() == "jobstatus" else ""
            raise Refused(f"{name} cannot be changed{hint}", 403)
        if name.lower() in settings.immutable_attrs | settings.secure_attrs:
            raise Refused(f"{name} cannot be changed: this access point makes it immutable", 403)
        if name.lower() in settings.protected_attrs and not by_superuser:
            raise Refused(f"{name} is protected: only one of the QUEUE_SUPER_USERS can change it", 403)
