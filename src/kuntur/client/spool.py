"""Sending jobs' input to their access point's spool, and fetching their output from there."""

import os
import time

from kuntur.client.access_point import AccessPoint
from kuntur.client.selection import Selection
from kuntur.model.holds import HoldCode
from kuntur.model.ids import JobId
from kuntur.model.states import JobStatus
from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.listing import list_inputs
from kuntur.transfer.parcel import Packer, size_of
from kuntur.transfer.plan import Plan
from kuntur.transfer.staging import Staging, deliver
from kuntur.transfer.unpacking import Unpacker


def spool(access_point: AccessPoint, cluster: int) -> None:
    """Upload the input of those of a cluster's jobs that are held for it, which releases them."""
    waiting = f"JobStatus == {JobStatus.HELD} && HoldReasonCode == {HoldCode.SpoolingInput}"
    for ad in list(access_point.query(Selection(ids=[str(cluster)], constraint=waiting)).ads()):
        job, listing = JobId.of(ad), list_inputs(Plan(ad))
        skipped = (Fault(f"{name} is neither a file nor a folder") for name in listing.skipped)
        if fault := listing.fault or next(skipped, None):
            raise _failure(f"Cannot spool the input of job {job}", fault)
        path = f"/v1/spool/{job}/input?size={size_of(listing.sources)}"
        b"".join(access_point.connection.request("POST", path, Packer(listing.sources).chunks()))


def retrieve(access_point: AccessPoint, selection: Selection) -> int:
    """Put spooled jobs' output where it would have gone without spooling, and count those jobs."""
    spooled = [ad for ad in access_point.query(selection).ads() if Plan(ad).spooled]
    for ad in spooled:
        job, started = JobId.of(ad), int(time.time())
        ad["Iwd"] = ad.text("SUBMIT_Iwd")
        if fault := _fetch(access_point, job, Plan(ad)):
            raise _failure(f"Cannot fetch the output of job {job}", fault)
        if ad.integer("JobStatus") == JobStatus.COMPLETED:
            access_point.connection.call("POST", f"/v1/spool/{job}/retrieved?started={started}")
    return len(spooled)


def _fetch(access_point: AccessPoint, job: JobId, plan: Plan) -> Fault | None:
    staging = Staging(plan.destination, plan.iwd, os.urandom(6).hex())
    unpacker = Unpacker(staging, durable=True)
    try:
        unpacker.feed(access_point.connection.request("GET", f"/v1/spool/{job}/output", repeatable=True))
        undelivered = deliver(staging.moves)
    finally:
        unpacker.close()
        staging.drop_all()
    return (unpacker.ending and unpacker.ending.fault) or unpacker.fault or undelivered


def _failure(what: str, fault: Fault) -> TransferError:
    return TransferError(fault._replace(detail=f"{what}: {fault.detail}"))
