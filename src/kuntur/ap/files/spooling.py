"""Taking a spooled job's input from its submitter, and handing back its output."""

import os
import time

from aiohttp import web

from kuntur.ap.files.exchange import Exchange, number_in, reply, send_parcel
from kuntur.ap.files.spool import incoming_in, install, make_incoming
from kuntur.classad import Ad, Stored
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import JobId, parse_selector
from kuntur.model.states import JobStatus
from kuntur.net.serving import USER
from kuntur.transfer.faults import TransferError, writing
from kuntur.transfer.folders import Folder, remove_tree
from kuntur.transfer.listing import Listing, list_folder
from kuntur.transfer.parcel import Ending, Packer
from kuntur.transfer.plan import Plan
from kuntur.transfer.streaming import receive
from kuntur.transfer.unpacking import Unpacker

STAMP = "spooled"
"""An empty file, whose time tells a job's input from what it wrote beside it."""


class Spooling:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._arriving: set[JobId] = set()

    async def on_spool(self, request: web.Request) -> web.Response:
        job, ad = self._job(request)
        waits = (
            ad.integer("JobStatus") == JobStatus.HELD
            and ad.integer("HoldReasonCode") == HoldCode.SpoolingInput
        )
        if not waits or job in self._arriving:
            raise Refused(f"Job {job} is not waiting for its input to be spooled", 409)
        exchange, started = self._exchange, int(time.time())
        folder, lane = exchange.spool.folder(job, ad), exchange.turns.lane(job)
        incoming = incoming_in(folder)
        self._arriving.add(job)
        try:
            with exchange.spool.reserved(folder, size := number_in(request, "size")) as quota:
                if quota and size > quota.size:
                    raise TransferError(quota.fault)
                unpacker = Unpacker(Folder(incoming), durable=True, limit=quota)
                await lane.run(make_incoming, incoming)
                await receive(lane, request.content, unpacker)
                unpacker.check(here_is_access_point=True)
                await lane.run(_install_input, incoming, Plan(ad))
                await exchange.spool.measure(lane, folder)
            changes: dict[str, Stored | None] = {
                "Iwd": f"{folder}/input",
                "SUBMIT_Iwd": ad.text("Iwd"),
                "StageInStart": started,
                "StageInFinish": int(time.time()),
            }
            await exchange.host.spooled(job, changes)
        except TransferError as error:
            raise _refusal(job, error.fault.detail) from None
        except OSError as error:
            raise _refusal(job, writing(error.filename or folder, error).detail) from None
        finally:
            self._arriving.discard(job)
            lane.then(remove_tree, incoming)
        return reply()

    async def on_retrieve(self, request: web.Request) -> web.StreamResponse:
        job, ad = self._job(request)
        plan, lane = Plan(ad), self._exchange.turns.lane(job)
        if not plan.spooled:
            raise Refused(f"Job {job} was not spooled", 409)
        listing = await lane.run(_list_output, self._exchange.spool.folder(job, ad), plan)
        try:
            return await send_parcel(request, lane, Packer(listing.sources, Ending(listing.fault)))
        except ConnectionError:
            raise Refused("The connection has closed") from None

    async def on_retrieved(self, request: web.Request) -> web.Response:
        job, _ = self._job(request)
        changes = {"StageOutStart": number_in(request, "started"), "StageOutFinish": int(time.time())}
        await self._exchange.host.edit(job, changes)
        return reply()

    def _job(self, request: web.Request) -> tuple[JobId, Ad]:
        cluster, proc = parse_selector(request.match_info["job"]) or (0, None)
        if proc is None:
            raise Refused("A job is named CLUSTER.PROC", 404)
        job = JobId(cluster, proc)
        return job, self._exchange.host.job_ad(job, request[USER])


def _refusal(job: JobId, why: str) -> Refused:
    return Refused(
        f"Cannot spool the input of job {job}: {why.encode(errors='backslashreplace').decode()}", 409
    )


def _install_input(incoming: str, plan: Plan) -> None:
    for name in plan.programs:
        if os.path.isfile(path := f"{incoming}/{name}"):
            os.chmod(path, 0o755)
    Folder(os.path.dirname(incoming)).write(STAMP, b"")
    install(incoming, "input")


def _list_output(folder: str, plan: Plan) -> Listing:
    if not plan.runs_on_access_point:
        return list_folder(f"{folder}/output") if os.path.isdir(f"{folder}/output") else Listing(folder)
    # Such a job runs in its spooled input.
    listing = list_folder(f"{folder}/input")
    spooled_ns = os.stat(f"{folder}/{STAMP}").st_mtime_ns
    listing.keep(lambda source: os.stat(source.path).st_mtime_ns > spooled_ns)
    return listing
