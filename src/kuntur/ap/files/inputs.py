"""Sending an attempt its input and its latest checkpoint."""

import errno

from aiohttp import web

from kuntur.ap.files.exchange import Exchange, number_in, reply, send_parcel
from kuntur.model.ids import AttemptId
from kuntur.model.transfers import Direction
from kuntur.transfer.chores.inputs import pack_version, take_stock
from kuntur.transfer.chores.parcels import pack_folder
from kuntur.transfer.chores.spool import checkpoint_folder
from kuntur.transfer.faults import Fault, TransferError, reading
from kuntur.transfer.parcel import Ending, Packer, Source, size_of
from kuntur.transfer.plan import Plan
from kuntur.transfer.requests import MORE_HEADER, Wanted, decode
from kuntur.transfer.s3 import read_keys
from kuntur.transfer.streaming import Outgoing


class Inputs:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._left_out: dict[AttemptId, dict[str, Source]] = {}

    def abandon(self, attempt: AttemptId) -> None:
        self._left_out.pop(attempt, None)

    async def on_input(self, request: web.Request) -> web.StreamResponse:
        exchange, settings = self._exchange, self._exchange.settings
        with exchange.transfer(request) as (attempt, plan, lane):
            wanted = decode(await request.read(), Wanted)
            checkpoint = self._checkpoint(attempt, plan)
            parcel = Outgoing(lane)
            try:
                found = await parcel.fill(take_stock, plan, checkpoint, wanted.share)
            except ConnectionError:
                raise
            except OSError as error:
                return _faulty(reading(plan.iwd, error))
            except TransferError as error:
                return _faulty(error.fault)
            size = found.size
            limit = settings.size_limit(plan.ad, Direction.INPUT, size)
            if limit and size > limit.size:
                return _faulty(limit.fault)
            if found.skipped:
                await exchange.host.log(attempt, f"Input left out (not a file): {', '.join(found.skipped)}")
            cached = set(wanted.cached)
            size -= size_of([source for source in found.left_out if source.entry.version in cached])
            urls = [item.source for item in plan.url_inputs]
            queues = settings.must_queue(size + found.checkpoint_bytes, urls)
            await exchange.turns.begin(
                attempt, Direction.INPUT, settings.queue_user(plan.ad) if queues else None
            )
            left_out = {source.entry.version: source for source in found.left_out}
            if left_out or urls or checkpoint:
                self._left_out[attempt] = left_out
                return await send_parcel(request, parcel, {MORE_HEADER: "1"})
            response = await send_parcel(request, parcel)
            if not parcel.piece.fault:
                exchange.turns.finish(attempt, Direction.INPUT, size)
            return response

    async def on_shared(self, request: web.Request) -> web.StreamResponse:
        with self._exchange.transfer(request) as (attempt, plan, lane):
            source = self._left_out.get(attempt, {}).get(request.query.get("version", ""))
            if source is None:
                return _faulty(Fault("the access point has restarted", errno.EAGAIN, passing=True))

            parcel = Outgoing(lane)
            await parcel.fill(pack_version, source, plan.owner)
            return await send_parcel(request, parcel)

    async def on_restore(self, request: web.Request) -> web.StreamResponse:
        with self._exchange.transfer(request) as (attempt, plan, lane):
            if not (checkpoint := self._checkpoint(attempt, plan)):
                return web.Response(body=Packer([]).read())
            parcel = Outgoing(lane)
            await parcel.fill(pack_folder, checkpoint)
            return await send_parcel(request, parcel)

    async def on_done(self, request: web.Request) -> web.Response:
        with self._exchange.transfer(request) as (attempt, _, _):
            self.abandon(attempt)
            self._exchange.turns.finish(attempt, Direction.INPUT, number_in(request, "size"))
            return reply()

    async def on_keys(self, request: web.Request) -> web.Response:
        _, plan, lane = self._exchange.caller(request)
        try:
            return reply(value=await lane.agent.run(read_keys, plan.ad))
        except TransferError as error:
            return reply(error.fault)
        except OSError as error:
            return reply(reading(plan.iwd, error))

    def _checkpoint(self, attempt: AttemptId, plan: Plan) -> str:
        number = plan.ad.integer("CheckpointNumber", -1)
        return (
            checkpoint_folder(self._exchange.spool.folder(attempt.job, plan.owner), number)
            if number >= 0
            else ""
        )


def _faulty(fault: Fault) -> web.Response:
    return web.Response(body=Packer([], Ending(fault)).read())
