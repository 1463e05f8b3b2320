"""Tasks in another Kuntur access point, which takes them as spooled jobs. Everything here blocks."""

import contextlib
from collections.abc import Iterator

from kuntur.classad import Ad, quote
from kuntur.client import AccessPoint, Selection
from kuntur.config import load
from kuntur.grid.adapter import refusal
from kuntur.grid.cargo import inputs_of
from kuntur.grid.copies import copy_of
from kuntur.grid.terms import NO_ACCESS, Orders, Resource, Sighting, Trouble, TroubleError
from kuntur.model.errors import KunturError, Refused
from kuntur.model.holds import HoldCode
from kuntur.model.states import Action, JobStatus, Universe
from kuntur.transfer.faults import Fault
from kuntur.transfer.parcel import Packer, size_of
from kuntur.transfer.plan import Plan
from kuntur.transfer.staging import Staging
from kuntur.transfer.unpacking import Unpacker

_REMOTE = "remote_"
_OF_THIS_END = ("gridresource", "stagein", "submit_", "batchsetup", "sshauthsock", "kunturtag")
_AGAINST_THE_JOB = (400, 409, 413, 422)
_READ = (
    "KunturTag", "ClusterId", "JobStatus", "PhaseReason", "RemoteHost", "NumJobStarts", "HoldReasonCode",
    "ExitCode", "ExitSignal", "RemoteUserCpu", "RemoteSysCpu",
)  # fmt: skip


class OtherAccessPoint:
    def __init__(self, resource: Resource) -> None:
        self._resource = resource

    def submit(self, tag: str, plan: Plan) -> str:
        sources = inputs_of(plan)
        with self._reached(may_refuse=True) as there:
            cluster = there.submit(there.reserve_cluster(), _their_ad(plan.ad, tag), [{}], None, tag).cluster
            if _sighting(self._ad(there, tag)).state == "unsent":
                path = f"/v1/spool/{cluster}.0/input?size={size_of(sources)}"
                b"".join(there.connection.request("POST", path, Packer(sources).chunks()))
        return f"{cluster}.0"

    def survey(self, prefix: str, orders: Orders) -> dict[str, Sighting]:
        with self._reached() as there:
            ours = f"User =?= {quote(there.connection.call('GET', '/v1/ping')['identity'])}"
            if ended := [*orders.warn, *orders.kill, *orders.forget]:
                named = f"{ours} && stringListMember(KunturTag, {quote(','.join(ended))})"
                there.edit(Selection(constraint=named), {"LeaveJobInQueue": False})
                unfinished = Selection(constraint=f"{named} && JobStatus != {JobStatus.COMPLETED:d}")
                there.act(Action.REMOVE, unfinished, "the job that it ran for has stopped")
            tagged = f"{ours} && substr(KunturTag, 0, {len(prefix)}) =?= {quote(prefix)}"
            ads = there.query(Selection(constraint=tagged)).ads(_READ)
            return {ad.text("KunturTag"): _sighting(ad) for ad in ads}

    def collect(self, tag: str, plan: Plan, staging: Staging) -> Fault | None:
        with self._reached() as there, contextlib.closing(Unpacker(staging, durable=True)) as unpacker:
            path = f"/v1/spool/{self._ad(there, tag).integer('ClusterId')}.0/output"
            unpacker.feed(there.connection.request("GET", path, repeatable=True))
        return (unpacker.ending and unpacker.ending.fault) or unpacker.fault

    def _ad(self, there: AccessPoint, tag: str) -> Ad:
        for ad in there.query(Selection(owners=[there.user()], constraint=f"KunturTag =?= {quote(tag)}")).ads(
            _READ
        ):
            return ad
        raise refusal(f"its job has been removed from {self._resource.address}")

    @contextlib.contextmanager
    def _reached(self, may_refuse: bool = False) -> Iterator[AccessPoint]:
        try:
            yield AccessPoint(load(), self._resource.address, self._resource.pool)
        except Refused as error:
            if may_refuse and error.status in _AGAINST_THE_JOB:
                raise refusal(str(error)) from None
            is_locked_out = error.status in (401, 403)
            raise TroubleError(
                Trouble(str(error), NO_ACCESS) if is_locked_out else Trouble(str(error))
            ) from None
        except KunturError as error:
            raise TroubleError(Trouble(str(error))) from None


def _their_ad(job: Ad, tag: str) -> Ad:
    kept = [item for item in job.items() if not item[0].lower().startswith((*_OF_THIS_END, _REMOTE))]
    ad = copy_of(kept)
    ad["JobUniverse"] = int(Universe.VANILLA)
    ad.update(
        (name[len(_REMOTE) :], value) for name, value in job.items() if name.lower().startswith(_REMOTE)
    )
    ad.update(
        LeaveJobInQueue=True,
        KunturTag=tag,
        SubmitterGlobalJobId=job.text("GlobalJobId"),
        JobStatus=int(JobStatus.HELD),
    )
    ad.update(HoldReason="Spooling input data files", HoldReasonCode=int(HoldCode.SpoolingInput))
    return ad


def _sighting(ad: Ad) -> Sighting:
    job, status, words = f"{ad.integer('ClusterId')}.0", ad.integer("JobStatus"), ad.text("PhaseReason")
    if status == JobStatus.HELD and ad.integer("HoldReasonCode") == HoldCode.SpoolingInput:
        return Sighting("unsent", job)
    if status == JobStatus.COMPLETED:
        signal = ad.integer("ExitSignal") or None
        cpu_s = float(ad.integer("RemoteUserCpu")), float(ad.integer("RemoteSysCpu"))
        return Sighting("exited", job, "", None if signal else ad.integer("ExitCode"), signal, cpu_s)
    if status == JobStatus.REMOVED and ad.text("RemoteHost"):
        return Sighting("running", job, ad.text("RemoteHost"))
    if status in (JobStatus.HELD, JobStatus.REMOVED):
        return Sighting("failed", job, f"{JobStatus(status).name.lower()}: {words}")
    if status == JobStatus.IDLE or not ad.integer("NumJobStarts"):
        return Sighting("queued", job, words)
    return Sighting("running", job, ad.text("RemoteHost"))
