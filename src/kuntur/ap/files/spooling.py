"""Taking a spooled job's input from its submitter, and handing back its output."""

import time

from aiohttp import web

from kuntur.ap.files.exchange import Exchange, number_in, reply, send_parcel
from kuntur.classad import Ad, Stored
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import JobId, parse_selector
from kuntur.model.states import JobStatus
from kuntur.model.wording import as_utf8
from kuntur.net.serving import USER
from kuntur.transfer.agents.base import Kept
from kuntur.transfer.chores.parcels import feed, into_folder
from kuntur.transfer.chores.spool import install_input, make_incoming, pack_output
from kuntur.transfer.faults import TransferError, writing
from kuntur.transfer.folders import remove_tree
from kuntur.transfer.plan import Plan
from kuntur.transfer.streaming import Outgoing, receive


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
        plan = Plan(ad)
        folder, lane = exchange.spool.folder(job, plan.owner), exchange.turns.lane(job, plan.owner)
        incoming = exchange.spool.incoming_in(folder)
        self._arriving.add(job)
        try:
            with exchange.spool.reserved(folder, size := number_in(request, "size")) as quota:
                if quota and size > quota.size:
                    raise TransferError(quota.fault)
                await lane.run(make_incoming, incoming)
                unpacked = await receive(
                    lane, request.content, Kept(into_folder, incoming, True, quota), feed
                )
                unpacked.check(here_is_access_point=True)
                await lane.run(install_input, incoming, plan)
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
        plan = Plan(ad)
        if not plan.spooled:
            raise Refused(f"Job {job} was not spooled", 409)
        parcel = Outgoing(self._exchange.turns.lane(job, plan.owner))
        try:
            await parcel.fill(pack_output, self._exchange.spool.folder(job, plan.owner), plan)
        except OSError as error:
            raise Refused(f"Cannot fetch the output of job {job}: {error.strerror}", 409) from None
        try:
            return await send_parcel(request, parcel)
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
    return Refused(f"Cannot spool the input of job {job}: {as_utf8(why)}", 409)
