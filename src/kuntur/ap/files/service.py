"""What the queue asks of the code that moves its jobs' files."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from aiohttp import web

from kuntur.ap.files.checkpoints import delete_checkpoints, note_destination
from kuntur.ap.files.chirp import on_chirp
from kuntur.ap.files.exchange import Exchange
from kuntur.ap.files.host import Host
from kuntur.ap.files.inputs import Inputs
from kuntur.ap.files.outputs import Outputs
from kuntur.ap.files.spool import remove_incoming
from kuntur.ap.files.spooling import Spooling
from kuntur.classad import Scope, evaluate
from kuntur.config import Config
from kuntur.model.holds import HoldCode
from kuntur.model.identity import Level
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.transfers import Direction, Move
from kuntur.net.door import needing
from kuntur.net.tasks import background
from kuntur.protocol.claims import Failed
from kuntur.transfer import staging
from kuntur.transfer.faults import TransferError, explain
from kuntur.transfer.folders import remove_tree
from kuntur.transfer.requests import ATTEMPT_FILES

DELETIONS_MAX = 4
"""At once, since each may run a plugin."""


class JobFiles:
    def __init__(self, config: Config, host: Host) -> None:
        self._exchange = Exchange(config, host)
        self._inputs = Inputs(self._exchange)
        self._deleting = asyncio.Semaphore(DELETIONS_MAX)

    def routes(self) -> list[web.RouteDef]:
        inputs, outputs, spooling = self._inputs, Outputs(self._exchange), Spooling(self._exchange)
        return needing(
            Level.ADVERTISE_STARTD,
            web.post(ATTEMPT_FILES + "input", inputs.on_input),
            web.post(ATTEMPT_FILES + "output", outputs.on_output),
            web.post(ATTEMPT_FILES + "shared", inputs.on_shared),
            web.post(ATTEMPT_FILES + "restore", inputs.on_restore),
            web.post(ATTEMPT_FILES + "done", inputs.on_done),
            web.post(ATTEMPT_FILES + "keys", inputs.on_keys),
            web.post(ATTEMPT_FILES + "turn", outputs.on_turn),
            web.post(ATTEMPT_FILES + "checkpoint", outputs.on_checkpoint),
            web.post(ATTEMPT_FILES + "stream", outputs.on_stream),
            web.post(ATTEMPT_FILES + "chirp", self._on_chirp),
        ) + needing(
            Level.WRITE,
            web.post("/v1/spool/{job}/input", spooling.on_spool),
            web.get("/v1/spool/{job}/output", spooling.on_retrieve),
            web.post("/v1/spool/{job}/retrieved", spooling.on_retrieved),
        )

    def reconfigure(self, config: Config) -> None:
        self._exchange.reconfigure(config)

    async def deliver(self, moves: Sequence[Move]) -> Failed | None:
        """Rename staged outputs into place, and sync their folders. Safe to repeat after a crash."""
        fault = await self._exchange.agent.run(staging.deliver, moves) if moves else None
        if fault is None:
            return None
        reason = explain(Direction.OUTPUT, TransferError(fault, True), self._exchange.settings.name, "")
        return Failed(reason, HoldCode.TransferOutputError, fault.errno)

    async def discard(self, moves: Sequence[Move]) -> None:
        """Delete staged outputs."""
        if moves:
            await self._exchange.agent.run(staging.discard, moves)

    def abandon(self, attempt: AttemptId) -> None:
        """The attempt has ended: cancel its transfers, and give up its place in the transfer queue."""
        self._exchange.turns.abandon(attempt)
        self._inputs.abandon(attempt)

    def keeps_files(self, ad: Scope) -> bool:
        """Whether `forget` has anything to do."""
        return (
            ad.lookup("stageinfinish") is not None
            or ad.lookup("successcheckpointexitcode") is not None
            or ad.lookup("whentotransferoutput") == "ON_EXIT_OR_EVICT"
            or ad.lookup("checkpointnumber") is not None
        )

    async def forget(self, job: JobId, ad: Scope) -> None:
        """The job has left the queue: delete its spool and its stored checkpoints."""
        folder = self._exchange.spool.folder(job, ad)
        if isinstance(evaluate(ad, "CheckpointDestination"), str) and evaluate(ad, "NumJobStarts") != 0:
            self._exchange.turns.lane(job).then(note_destination, folder, ad)  # a torn checkpoint noted none
        await self._delete(job, folder)

    async def sweep(self, is_queued: Callable[[JobId], bool]) -> None:
        """Delete what a crash left in the spool, and count the rest. Call it before serving requests."""
        for job, folder in await self._exchange.agent.run(self._exchange.spool.folders):
            if is_queued(job):
                lane = self._exchange.turns.lane(job)
                lane.then(remove_incoming, folder)
                await self._exchange.spool.measure(lane, folder)
            else:
                background(self._delete(job, folder))

    def queue_position(self, attempt: AttemptId) -> int | None:
        """The attempt's place in the transfer queue, from 1; None if it is not waiting there."""
        return self._exchange.turns.position(attempt)

    async def _delete(self, job: JobId, folder: str) -> None:
        """If stored checkpoints cannot be deleted, the folder stays, and the next sweep tries again."""
        exchange = self._exchange
        lane = exchange.turns.lane(job)
        async with self._deleting:
            try:
                if await delete_checkpoints(lane, folder, exchange.settings):
                    await lane.run(remove_tree, folder)
            except OSError as error:
                logging.warning("Could not delete the spool of job %s: %s", job, error)
            await exchange.spool.measure(lane, folder)

    async def _on_chirp(self, request: web.Request) -> web.Response:
        return await on_chirp(self._exchange, request)
