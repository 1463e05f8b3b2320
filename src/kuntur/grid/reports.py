"""How annexes and an entry point are doing, as data. It all comes from an access point's jobs."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from kuntur.classad import Ad, quote
from kuntur.client import AccessPoint, Selection
from kuntur.client.job_facts import id_of
from kuntur.model.states import JobStatus, Phase

PilotState = Literal[
    "dormant", "sending", "unavailable", "queued", "starting", "attached", "stopping", "failed"
]

_OF_PILOTS = (
    "AnnexName", "Owner", "ClusterId", "ProcId", "JobStatus", "Phase", "PhaseReason", "GridResource",
    "GridJobId", "GridResourceUnavailableTime", "AnnexAttachDate", "JobCurrentStartDate", "BatchRuntime",
    "Iwd", "Err",
)  # fmt: skip
_ROUTED = "RoutedToJobId =!= undefined"


class Pilot(NamedTuple):
    job: str
    resource: str
    state: PilotState
    reason: str
    running_jobs: int
    ends_at: int | None
    """When its lifetime is up, if it is running."""
    stderr: str
    """The path at which its own words arrive when it ends."""


class Annex(NamedTuple):
    name: str
    owner: str
    pilots: list[Pilot]


class Project(NamedTuple):
    name: str
    active: int
    idle: int
    finished: int
    core_hours: float
    """Of those that are active or finished."""


def annexes(access_point: AccessPoint, owners: Sequence[str] = (), name: str | None = None) -> list[Annex]:
    """One lasts for as long as it has a pilot in the queue."""
    named = "AnnexCredentialId =!= undefined" + (f" && AnnexName =?= {quote(name)}" if name else "")
    ads = list(access_point.query(Selection(owners=owners, constraint=named)).ads(_OF_PILOTS))
    on_pilots = Selection(owners=owners, constraint='regexp("@pilot[0-9.]+@", RemoteHost ?: "")')
    hosts = access_point.query(on_pilots).rows(["RemoteHost"]) if ads else ()
    running = Counter(job for (host,) in hosts for job in re.findall(r"@pilot([0-9.]+)@", str(host)))
    found: dict[tuple[str, str], list[Pilot]] = {}
    for ad in ads:
        found.setdefault((ad.text("AnnexName"), ad.text("Owner")), []).append(_pilot(ad, running))
    return [Annex(*key, pilots) for key, pilots in sorted(found.items())]


def projects(access_point: AccessPoint, now: float, since: float) -> list[Project]:
    """The jobs that an entry point has routed, which are mostly other pools' glide-ins, by ProjectName."""
    columns = ["ProjectName ?: Owner", "JobStatus", "RequestCpus", "RemoteWallClockTime", "ShadowBday"]
    queued = Selection(constraint=f"{_ROUTED} && (JobStatus < 3 || EnteredCurrentStatus >= {int(since)})")
    past = access_point.history(Selection(constraint=_ROUTED), until=f"EnteredCurrentStatus < {int(since)}")
    counts: dict[str, Counter[str]] = {}
    for query in (access_point.query(queued), past):
        for project, status, *numbers in query.rows(columns):
            cpus, earlier_s, began_at = (each if isinstance(each, int | float) else 0 for each in numbers)
            kind = {JobStatus.IDLE: "idle", JobStatus.RUNNING: "active", JobStatus.HELD: "held"}
            count = counts.setdefault(str(project), Counter())
            count[next((word for each, word in kind.items() if each == status), "finished")] += 1
            count["core_s"] += int(max(cpus, 1) * (earlier_s + (now - began_at if began_at else 0)))
    return [
        Project(name, count["active"], count["idle"], count["finished"], count["core_s"] / 3600)
        for name, count in sorted(counts.items())
    ]


def _pilot(ad: Ad, running: Counter[str]) -> Pilot:
    job, is_running = (
        id_of(ad),
        ad.integer("JobStatus") == JobStatus.RUNNING,
    )
    ends_at = ad.integer("JobCurrentStartDate") + ad.integer("BatchRuntime") if is_running else None
    stderr = f"{ad.text('Iwd')}/{ad.text('Err')}"
    return Pilot(
        job, ad.text("GridResource"), _state(ad), ad.text("PhaseReason"), running[job], ends_at, stderr
    )


def _state(ad: Ad) -> PilotState:
    status = ad.integer("JobStatus")
    if status == JobStatus.HELD:
        return "failed"
    if status in (JobStatus.REMOVED, JobStatus.COMPLETED):
        return "unavailable" if "GridResourceUnavailableTime" in ad else "stopping"
    if "AnnexAttachDate" in ad:
        return "attached"
    if status == JobStatus.RUNNING:
        return "starting"
    if ad.text("Phase") == Phase.SCHEDULED:
        return "dormant"
    if "GridResourceUnavailableTime" in ad:
        return "unavailable"
    return "queued" if "GridJobId" in ad and ad.text("Phase") == Phase.QUEUED_ELSEWHERE else "sending"
