"""What the queue asks of the code that moves its jobs' files."""

import asyncio
import errno
import logging
import os
from collections import defaultdict
from collections.abc import Callable

from aiohttp import web

from kuntur.ap.agents import Agents
from kuntur.ap.files.checkpoints import delete_checkpoints, destination_note
from kuntur.ap.files.chirp import on_chirp
from kuntur.ap.files.exchange import Exchange
from kuntur.ap.files.host import Host
from kuntur.ap.files.inputs import Inputs
from kuntur.ap.files.outputs import Outputs
from kuntur.ap.files.spooling import Spooling
from kuntur.ap.files.wallets import Wallets
from kuntur.classad import Ad, Scope, evaluate
from kuntur.config import Config
from kuntur.model.holds import HoldCode
from kuntur.model.identity import Level
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.transfers import Direction, Move
from kuntur.net.door import needing
from kuntur.net.tasks import background
from kuntur.protocol.claims import Failed
from kuntur.transfer import staging
from kuntur.transfer.agents.base import CHORE_ERRORS, Lane
from kuntur.transfer.chores.freshness import is_up_to_date
from kuntur.transfer.chores.spool import jobs_in, remove_incoming, write_destination
from kuntur.transfer.chores.strays import drop_strays
from kuntur.transfer.faults import AgentLostError, Fault, TransferError, explain
from kuntur.transfer.folders import remove_tree
from kuntur.transfer.plan import Plan
from kuntur.transfer.requests import ATTEMPT_FILES

DELETIONS_MAX = 4
"""At once for one user, since each may run a plugin."""
AGENT_RETRY_S = 0.5


class JobFiles:
    def __init__(self, config: Config, host: Host, agents: Agents) -> None:
        self._exchange = Exchange(config, host, agents)
        self._inputs = Inputs(self._exchange)
        self._wallets = Wallets(config, self._exchange)
        self._deleting = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(DELETIONS_MAX))
        self._dating = defaultdict[str, asyncio.Lock](asyncio.Lock)

    def routes(self) -> list[web.RouteDef]:
        inputs, outputs, spooling = self._inputs, Outputs(self._exchange), Spooling(self._exchange)
        verbs = {
            "input": inputs.on_input,
            "output": outputs.on_output,
            "shared": inputs.on_shared,
            "restore": inputs.on_restore,
            "done": inputs.on_done,
            "keys": inputs.on_keys,
            "credentials": self._wallets.on_credentials,
            "turn": outputs.on_turn,
            "checkpoint": outputs.on_checkpoint,
            "stream": outputs.on_stream,
            "chirp": self._on_chirp,
        }
        return [
            *needing(
                Level.ADVERTISE_STARTD, *(web.post(ATTEMPT_FILES + verb, on) for verb, on in verbs.items())
            ),
            *needing(Level.READ, web.get("/v1/wallet", self._wallets.on_list)),
            *needing(
                Level.WRITE,
                web.put("/v1/wallet/{name}", self._wallets.on_add),
                web.delete("/v1/wallet/{name}", self._wallets.on_remove),
                web.post("/v1/spool/{job}/input", spooling.on_spool),
                web.get("/v1/spool/{job}/output", spooling.on_retrieve),
                web.post("/v1/spool/{job}/retrieved", spooling.on_retrieved),
            ),
        ]

    def reconfigure(self, config: Config) -> None:
        self._exchange.reconfigure(config)

    async def deliver(self, owner: str, moves: list[Move]) -> Failed | None:
        """Rename staged outputs into place, and sync their folders. Safe to repeat after a crash."""
        fault = None
        while moves:
            try:
                fault = await self._exchange.agents.of(owner).run(staging.deliver, moves)
            except AgentLostError:
                await asyncio.sleep(AGENT_RETRY_S)
                continue
            except CHORE_ERRORS as error:
                fault = Fault(str(error), errno.EIO)
            break
        if fault is None:
            return None
        reason = explain(Direction.OUTPUT, TransferError(fault, True), self._exchange.settings.name, "")
        return Failed(reason, HoldCode.TransferOutputError, fault.errno)

    def discard(self, owner: str, moves: list[Move]) -> None:
        """Delete staged outputs, soon."""
        Lane(self._exchange.agents.of(owner)).then(staging.discard, moves)

    def discard_unlisted(self, attempt: AttemptId, ad: Ad) -> None:
        """Delete, soon, whatever an attempt has staged. What is in the spool goes with its job."""
        plan, exchange = Plan(ad), self._exchange
        if not (plan.spooled or plan.runs_on_access_point):
            Lane(exchange.agents.of(plan.owner)).then(drop_strays, plan, f"{exchange.tag}-{attempt}")

    async def is_up_to_date(self, ad: Ad) -> bool:
        """Whether a job's outputs are newer than its inputs. A spooled job's are not here to be dated."""
        plan = Plan(ad)
        try:
            async with self._dating[plan.owner]:
                return not plan.spooled and await self._exchange.agents.of(plan.owner).run(
                    is_up_to_date, plan
                )
        except CHORE_ERRORS:
            return False

    def abandon(self, attempt: AttemptId) -> None:
        """The attempt has ended: cancel its transfers, and give up its place in the transfer queue."""
        self._exchange.turns.abandon(attempt)
        self._inputs.abandon(attempt)

    def queue_position(self, attempt: AttemptId) -> int | None:
        return self._exchange.turns.position(attempt)

    def keeps_files(self, ad: Scope) -> bool:
        """Whether `forget` has anything to do."""
        return (
            ad.lookup("stageinfinish") is not None
            or ad.lookup("successcheckpointexitcode") is not None
            or ad.lookup("whentotransferoutput") == "ON_EXIT_OR_EVICT"
            or ad.lookup("checkpointnumber") is not None
            or ad.lookup("remotespooldir") is not None
        )

    async def forget(self, job: JobId, ad: Scope) -> None:
        """The job has left the queue: delete its spool and its stored checkpoints."""
        owner = str(evaluate(ad, "Owner"))
        if isinstance(evaluate(ad, "CheckpointDestination"), str) and evaluate(ad, "NumJobStarts") != 0:
            folder, lane = self._exchange.spool.folder(job, owner), self._exchange.turns.lane(job, owner)
            lane.then(write_destination, folder, destination_note(ad))  # a torn checkpoint noted none
        await self._delete(job, owner)

    def sweep(self, is_queued: Callable[[JobId], bool]) -> None:
        """Start to delete what a crash left in the spool, and to count the rest."""
        root = self._exchange.agents.spool
        for owner in os.listdir(root) if os.path.isdir(root) else ():
            background(self._sweep(owner, is_queued))

    async def _sweep(self, owner: str, is_queued: Callable[[JobId], bool]) -> None:
        exchange = self._exchange
        try:
            jobs = await exchange.agents.of(owner).run(jobs_in, exchange.agents.spool_of(owner))
        except CHORE_ERRORS as error:
            logging.warning("Could not look into the spool of %s: %r", owner, str(error))
            return
        for job in jobs:
            if is_queued(job):
                folder, lane = exchange.spool.folder(job, owner), exchange.turns.lane(job, owner)
                lane.then(remove_incoming, folder, exchange.spool.incoming)
                await exchange.spool.measure(lane, folder)
            else:
                background(self._delete(job, owner))

    async def _delete(self, job: JobId, owner: str) -> None:
        """If stored checkpoints cannot be deleted, the folder stays, and the next sweep tries again."""
        exchange = self._exchange
        folder, lane = exchange.spool.folder(job, owner), exchange.turns.lane(job, owner)
        async with self._deleting[owner]:
            try:
                if await delete_checkpoints(lane, folder, exchange):
                    await lane.run(remove_tree, folder)
            except CHORE_ERRORS as error:
                logging.warning("Could not delete the spool of job %s: %r", job, str(error))
            await exchange.spool.measure(lane, folder)

    async def _on_chirp(self, request: web.Request) -> web.Response:
        return await on_chirp(self._exchange, request)
