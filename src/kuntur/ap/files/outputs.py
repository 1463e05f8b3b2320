"""Receiving an attempt's output, its checkpoints, and its stdout and stderr as they are written."""

from aiohttp import web

from kuntur.ap.files.checkpoints import delete_checkpoints, destination_note
from kuntur.ap.files.exchange import Caller, Exchange, number_in, reply
from kuntur.model.errors import Refused
from kuntur.model.transfers import Direction
from kuntur.net.tasks import background
from kuntur.transfer.agents.base import Kept
from kuntur.transfer.chores.outputs import drop_staged, feed_staging, into_staging, write_at
from kuntur.transfer.chores.parcels import feed, into_folder
from kuntur.transfer.chores.spool import install_checkpoint, make_incoming, write_destination
from kuntur.transfer.faults import Fault, writing
from kuntur.transfer.folders import remove_tree
from kuntur.transfer.parcel import CHUNK_BYTES
from kuntur.transfer.requests import Sending, decode
from kuntur.transfer.streaming import receive
from kuntur.transfer.unpacking import Limit

NOTES_MAX = 8


class Outputs:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._pruning: dict[str, int] = {}

    async def on_turn(self, request: web.Request) -> web.Response:
        settings = self._exchange.settings
        with self._exchange.transfer(request) as (attempt, plan, _):
            queues = settings.must_queue(None, decode(await request.read(), Sending).urls)
            user = settings.queue_user(plan.ad) if queues else None
            await self._exchange.turns.begin(attempt, Direction.OUTPUT, user)
            return reply()

    async def on_output(self, request: web.Request) -> web.Response:
        exchange, size = self._exchange, number_in(request, "size")
        with exchange.transfer(request) as caller:
            _, plan, lane = caller
            # The start of an output that is here already is noted with its end, so that they share a commit.
            limit = await self._begin(caller, size, quietly=request.content.is_eof())
            if not plan.spooled:
                return reply(await self._stage(request, caller, "", limit))
            folder = exchange.spool.folder(plan.spooled_as, plan.owner)
            with exchange.spool.reserved(folder, size) as quota:
                fault = await self._stage(request, caller, folder, _tighter(limit, quota))
                await exchange.spool.measure(lane, folder)
            return reply(fault)

    async def on_checkpoint(self, request: web.Request) -> web.Response:
        exchange, size = self._exchange, number_in(request, "size")
        with exchange.transfer(request) as caller:
            attempt, plan, lane = caller
            limit = await self._begin(caller, size)
            folder = exchange.spool.folder(attempt.job, plan.owner)
            incoming = exchange.spool.incoming_in(folder)
            with exchange.spool.reserved(folder, size) as quota:
                unpacker = Kept(into_folder, incoming, True, _tighter(limit, quota))
                try:
                    await lane.run(make_incoming, incoming)
                    unpacked = await receive(lane, request.content, unpacker, feed)
                    if unpacked.fault or unpacked.ending.fault:
                        return reply(unpacked.fault)
                    if plan.checkpoint_url:
                        await lane.run(write_destination, folder, destination_note(plan.ad))
                    number = await lane.run(
                        install_checkpoint, incoming, plan.ad.integer("CheckpointNumber", -1)
                    )
                except ConnectionError:
                    raise
                except OSError as error:
                    return reply(writing(error.filename or folder, error))
                finally:
                    lane.then(remove_tree, incoming)
                await exchange.host.checkpoint(attempt, number)
                await exchange.spool.measure(lane, folder)
            exchange.turns.finish(attempt, Direction.OUTPUT, unpacked.size)
            if folder not in self._pruning:
                background(self._prune(caller, folder))
            self._pruning[folder] = number
            return reply()

    async def on_stream(self, request: web.Request) -> web.Response:
        plan, name = self._exchange.caller(request).plan, request.query.get("name", "")
        if name not in plan.streamed or not 0 <= (request.content_length or 0) <= CHUNK_BYTES:
            raise Refused("The job does not stream that, or not so much at once")
        path, offset = plan.destination(name), number_in(request, "offset")
        data, last = await request.read(), "last" in request.query
        try:
            await self._exchange.caller(request).lane.run(write_at, path, plan.iwd, offset, data, last)
        except OSError as error:
            return reply(writing(path, error))
        return reply()

    async def _begin(self, caller: Caller, size: int, quietly: bool = False) -> Limit | None:
        settings = self._exchange.settings
        limit = settings.size_limit(caller.plan.ad, Direction.OUTPUT, size)
        queues = settings.must_queue(min(size, limit.size) if limit else size)
        user = settings.queue_user(caller.plan.ad) if queues else None
        if queues or not quietly:
            await self._exchange.turns.begin(caller.attempt, Direction.OUTPUT, user)
        return limit

    async def _stage(
        self, request: web.Request, caller: Caller, spool: str, limit: Limit | None
    ) -> Fault | None:
        """What did arrive is staged even after a fault, since stdout and stderr must still come back."""
        host, turns, (attempt, plan, lane) = self._exchange.host, self._exchange.turns, caller
        unpacker = Kept(into_staging, plan, spool, f"{self._exchange.tag}-{attempt}", limit)
        try:
            unpacked, moves = await receive(lane, request.content, unpacker, feed_staging)
            await turns.begin(attempt, Direction.OUTPUT, None)
            if not (unpacked.fault or unpacked.ending.fault):
                turns.finish(attempt, Direction.OUTPUT, unpacked.size)
            await host.stage(attempt, moves)
        except BaseException:
            lane.then(drop_staged, unpacker)
            raise
        for note in unpacked.ending.notes[:NOTES_MAX]:
            await host.log(attempt, note)
        return unpacked.fault

    async def _prune(self, caller: Caller, folder: str) -> None:
        """Off the job's path, since deleting at a checkpoint_destination can be slow."""
        before = None
        while before != self._pruning[folder]:
            before = self._pruning[folder]
            await delete_checkpoints(caller.lane, folder, self._exchange, before)
            await self._exchange.spool.measure(caller.lane, folder)
        del self._pruning[folder]


def _tighter(one: Limit | None, other: Limit | None) -> Limit | None:
    return min(filter(None, (one, other)), key=lambda limit: limit.size, default=None)
