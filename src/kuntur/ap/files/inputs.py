"""Sending an attempt its input and its latest checkpoint."""

import errno
import hashlib
import os
import time
from typing import NamedTuple

from aiohttp import web

from kuntur.ap.files.checkpoints import checkpoint_folder
from kuntur.ap.files.exchange import Exchange, number_in, reply, send_parcel
from kuntur.model.holds import HoldCode
from kuntur.model.ids import AttemptId
from kuntur.model.transfers import Direction
from kuntur.transfer.faults import Fault, TransferError, fault_of, os_error
from kuntur.transfer.folders import tree_bytes
from kuntur.transfer.listing import list_folder, list_inputs
from kuntur.transfer.parcel import CHUNK_BYTES, Ending, Packer, Source, open_regular, size_of
from kuntur.transfer.plan import Plan
from kuntur.transfer.requests import MORE_HEADER, Wanted, decode
from kuntur.transfer.s3 import read_keys

SHARED_BYTES_MIN = 128 << 10
"""Smaller files cost less to send again than to look up."""


class Inventory(NamedTuple):
    sources: list[Source]
    skipped: list[str]
    checkpoint_bytes: int
    packer: Packer
    first: bytes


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
            try:
                found = await lane.run(_take_stock, plan, checkpoint, wanted.share)
            except TransferError as error:
                return _faulty(error.fault)
            size = size_of(found.sources)
            limit = settings.size_limit(plan.ad, Direction.INPUT, size)
            if limit and size > limit.size:
                return _faulty(limit.fault)
            if found.skipped:
                await exchange.host.log(
                    attempt, f"Input left out (not a file): {', '.join(found.skipped[:20])}"
                )
            cached = set(wanted.cached)
            size -= size_of([source for source in found.sources if source.entry.version in cached])
            urls = [item.source for item in plan.url_inputs]
            queues = settings.must_queue(size + found.checkpoint_bytes, urls)
            await exchange.turns.begin(
                attempt, Direction.INPUT, settings.queue_user(plan.ad) if queues else None
            )
            left_out = {source.entry.version: source for source in found.sources if source.entry.version}
            if left_out or urls or checkpoint:
                self._left_out[attempt] = left_out
                return await send_parcel(request, lane, found.packer, found.first, {MORE_HEADER: "1"})
            response = await send_parcel(request, lane, found.packer, found.first)
            if not found.packer.fault:
                exchange.turns.finish(attempt, Direction.INPUT, size)
            return response

    async def on_shared(self, request: web.Request) -> web.StreamResponse:
        """Ends with a passing fault unless the bytes sent are those of the version asked for."""
        with self._exchange.transfer(request) as (attempt, plan, lane):
            source = self._left_out.get(attempt, {}).get(request.query.get("version", ""))
            if source is None:
                return _faulty(Fault("the access point has restarted", errno.EAGAIN, passing=True))

            def recheck() -> Fault | None:
                if _version(source.path, plan.ad.text("Owner")) == source.entry.version:
                    return None
                return Fault(f"{source.path} changed while it was being sent", errno.ESTALE, passing=True)

            whole = Source(source.path, source.entry._replace(version=""))
            return await send_parcel(request, lane, Packer([whole], last_check=recheck))

    async def on_restore(self, request: web.Request) -> web.StreamResponse:
        with self._exchange.transfer(request) as (attempt, plan, lane):
            if not (checkpoint := self._checkpoint(attempt, plan)):
                return await send_parcel(request, lane, Packer([]))
            listing = await lane.run(list_folder, checkpoint)
            return await send_parcel(request, lane, Packer(listing.sources, Ending(listing.fault)))

    async def on_done(self, request: web.Request) -> web.Response:
        with self._exchange.transfer(request) as (attempt, _, _):
            self.abandon(attempt)
            self._exchange.turns.finish(attempt, Direction.INPUT, number_in(request, "size"))
            return reply()

    async def on_keys(self, request: web.Request) -> web.Response:
        plan = self._exchange.caller(request).plan
        try:
            return reply(value=await self._exchange.agent.run(read_keys, plan.ad))
        except TransferError as error:
            return reply(error.fault)

    def _checkpoint(self, attempt: AttemptId, plan: Plan) -> str:
        number = plan.ad.integer("CheckpointNumber", -1)
        return (
            checkpoint_folder(self._exchange.spool.folder(attempt.job, plan.ad), number)
            if number >= 0
            else ""
        )


def _faulty(fault: Fault) -> web.Response:
    return web.Response(body=Packer([], Ending(fault)).read())


def _take_stock(plan: Plan, checkpoint: str, share: bool) -> Inventory:
    """List the input, and read it at once if it is small. Blocks."""
    if not os.path.isdir(plan.iwd):
        fault = fault_of("entering the initial working directory", plan.iwd, os_error(errno.ENOENT))
        raise TransferError(fault._replace(hold_code=HoldCode.IwdError))
    listing = list_folder(plan.iwd) if plan.spooled else list_inputs(plan)
    if listing.fault:
        raise TransferError(listing.fault)
    programs, owner = plan.programs, plan.ad.text("Owner")
    sources = []
    for path, entry in listing.sources:
        if entry.name in programs:
            entry = entry._replace(mode=entry.mode | 0o755)
        if share and entry.size >= SHARED_BYTES_MIN:
            entry = entry._replace(version=_version(path, owner))
        sources.append(Source(path, entry))
    packer = Packer(sources)
    is_small = len(sources) < 1000 and sum(e.size for _, e in sources if not e.version) < CHUNK_BYTES // 4
    return Inventory(
        sources,
        listing.skipped,
        tree_bytes(checkpoint) if checkpoint else 0,
        packer,
        packer.read() if is_small else b"",
    )


def _version(path: str, owner: str) -> str:
    """Names a file's present content, for one user. Empty if a change might go unnoticed."""
    try:
        descriptor, status = open_regular(path)  # unlike stat, this makes NFS ask its server
    except OSError:
        return ""
    os.close(descriptor)
    # A file that changed within the last tick of its file system's clock could change again unseen.
    tick_ns = 20_000_000 if status.st_ctime_ns % 10**9 else 2 * 10**9
    if time.time_ns() - status.st_ctime_ns < tick_ns:
        return ""
    identity = owner, os.uname().nodename, status.st_dev, status.st_ino
    facts = ascii((*identity, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.blake2b(facts.encode(), digest_size=16).hexdigest()
