"""Receiving an attempt's output, its checkpoints, and its stdout and stderr as they are written."""

import os

from aiohttp import web

from kuntur.ap.files.checkpoints import delete_checkpoints, install_checkpoint, note_destination
from kuntur.ap.files.exchange import Caller, Exchange, number_in, reply
from kuntur.ap.files.spool import incoming_in, make_incoming
from kuntur.model.errors import Refused
from kuntur.model.transfers import Direction
from kuntur.net.tasks import background
from kuntur.transfer.faults import Fault, writing
from kuntur.transfer.folders import Folder, remove_tree
from kuntur.transfer.parcel import CHUNK_BYTES
from kuntur.transfer.requests import Sending, decode
from kuntur.transfer.staging import Staging, make_folders
from kuntur.transfer.streaming import receive
from kuntur.transfer.unpacking import Limit, Unpacker, sync_descriptor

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
            attempt, plan, lane = caller
            # The start of an output that is here already is noted with its end, so that they share a commit.
            limit = await self._begin(caller, size, quietly=request.content.is_eof())
            tag = f"{exchange.tag}-{attempt}"
            if not plan.spooled:
                return reply(
                    await self._stage(request, caller, Staging(plan.destination, plan.iwd, tag), limit)
                )
            folder = exchange.spool.folder(attempt.job, plan.ad)
            with exchange.spool.reserved(folder, size) as quota:
                staging = Staging(lambda name: f"{folder}/output/{name}", folder, tag)
                fault = await self._stage(request, caller, staging, _tighter(limit, quota))
                await exchange.spool.measure(lane, folder)
            return reply(fault)

    async def on_checkpoint(self, request: web.Request) -> web.Response:
        exchange, size = self._exchange, number_in(request, "size")
        with exchange.transfer(request) as caller:
            attempt, plan, lane = caller
            limit = await self._begin(caller, size)
            folder = exchange.spool.folder(attempt.job, plan.ad)
            incoming = incoming_in(folder)
            with exchange.spool.reserved(folder, size) as quota:
                unpacker = Unpacker(Folder(incoming), durable=True, limit=_tighter(limit, quota))
                try:
                    await lane.run(make_incoming, incoming)
                    await receive(lane, request.content, unpacker)
                    if unpacker.fault or (unpacker.ending and unpacker.ending.fault):
                        return reply(unpacker.fault)
                    if plan.checkpoint_url:
                        await lane.run(note_destination, folder, plan.ad)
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
            exchange.turns.finish(attempt, Direction.OUTPUT, unpacker.size)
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
            await self._exchange.caller(request).lane.run(_write_at, path, plan.iwd, offset, data, last)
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
        self, request: web.Request, caller: Caller, staging: Staging, limit: Limit | None
    ) -> Fault | None:
        """What did arrive is staged even after a fault, since stdout and stderr must still come back."""
        host, turns, (attempt, _, lane) = self._exchange.host, self._exchange.turns, caller
        unpacker = Unpacker(staging, durable=True, limit=limit)
        try:
            await receive(lane, request.content, unpacker)
            assert unpacker.ending
            await turns.begin(attempt, Direction.OUTPUT, None)
            if not (unpacker.fault or unpacker.ending.fault):
                turns.finish(attempt, Direction.OUTPUT, unpacker.size)
            await host.stage(attempt, staging.moves)
        except BaseException:
            lane.then(staging.drop_all)
            raise
        for note in unpacker.ending.notes[:NOTES_MAX]:
            await host.log(attempt, note)
        return unpacker.fault

    async def _prune(self, caller: Caller, folder: str) -> None:
        """Off the job's path, since deleting at a checkpoint_destination can be slow."""
        before = None
        while before != self._pruning[folder]:
            before = self._pruning[folder]
            await delete_checkpoints(caller.lane, folder, self._exchange.settings, before)
            await self._exchange.spool.measure(caller.lane, folder)
        del self._pruning[folder]


def _tighter(one: Limit | None, other: Limit | None) -> Limit | None:
    return min(filter(None, (one, other)), key=lambda limit: limit.size, default=None)


def _write_at(path: str, iwd: str, offset: int, data: bytes, last: bool) -> None:
    """Make the file end with `data`, so that repeating it changes nothing."""
    if not offset:
        make_folders(os.path.dirname(path), iwd)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o644), "wb") as file:
        if os.path.isfile(path):
            file.seek(offset)
            file.write(data)
            file.truncate()
        else:
            file.write(data)
        if last:
            file.flush()
            sync_descriptor(file.fileno())
