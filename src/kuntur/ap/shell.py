"""The access point's process: it feeds the core its events, and carries out what it decides."""

import asyncio
import contextlib
import functools
import itertools
import logging
import os
from collections import Counter
from random import Random
from typing import Any

import aiohttp
from aiohttp import web

from kuntur.ap.agents import Agents
from kuntur.ap.api import Api
from kuntur.ap.committer import Committer
from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.batch import Batch
from kuntur.ap.core.demand import HOME
from kuntur.ap.core.job import Job
from kuntur.ap.event_logs import EventLogs
from kuntur.ap.file_host import FileHost
from kuntur.ap.files import JobFiles
from kuntur.ap.formats import QUEUE_FILE
from kuntur.ap.history import History
from kuntur.ap.history_feed import HistoryFeed
from kuntur.ap.history_files import HistoryFiles
from kuntur.ap.inherited import Inherited
from kuntur.ap.job_events import JobEvents
from kuntur.ap.mailer import Mailer
from kuntur.ap.metrics import measure
from kuntur.ap.overviews import Overviews
from kuntur.ap.settings import read_settings
from kuntur.ap.snapshots import Snapshots
from kuntur.ap.standing import Standings
from kuntur.ap.store import Chunk, Store
from kuntur.ap.tunnels import Tunnels
from kuntur.ap.user_records import UserRecords
from kuntur.config import Config
from kuntur.config.addresses import central_manager_address, flock_addresses, socket_of
from kuntur.model.identity import Level, annex_owner
from kuntur.model.ids import AttemptId
from kuntur.model.states import JobStatus
from kuntur.model.transfers import Move
from kuntur.net.link import Link, keep_dialling, link_route, session
from kuntur.net.metrics import metrics_route
from kuntur.net.tasks import background, now
from kuntur.protocol import claims, matching

ASK_FOR_LOCAL_EVERY_S = 0.5


class AccessPoint:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._store = store = Store(os.path.join(config.text("SPOOL"), QUEUE_FILE))
        self._agents = agents = Agents(config)
        with store.reporting_damage():
            self._core = core = AccessPointCore(read_settings(config), store.load(), now(), Random())
            self._committer = committer = Committer(core, store, self._carry_out)
            self._logs = EventLogs(config, store, committer, agents)
            self._history_files = HistoryFiles(config, store, committer)
        self._mailer = Mailer(config)
        self._files = JobFiles(config, FileHost(core, committer), agents)
        self._inherited = Inherited(core, self._files)
        self._links: dict[int, Link] = {}
        self._link_numbers = itertools.count(1)
        self._diallers: dict[str, asyncio.Task[None]] = {}
        self._asked_for_local_at = float("-inf")

    def routes(self) -> list[web.RouteDef]:
        api = Api(self._core, self._store, self._committer, self._logs)
        return [
            *api.routes(),
            *self._files.routes(),
            *Tunnels(self._core, self._links).routes(),
            *JobEvents(self._core, self._committer, History(self._store), self._agents).routes(),
            *Overviews(self._core, self._store).routes(),
            *UserRecords(self._committer).routes(),
            *Standings(self._core, self._files.queue_position).routes(),
            *Snapshots(self._store).routes(),
            *HistoryFeed(self._store).routes(),
            metrics_route("ap", lambda: measure(self._core, self._committer)),
            link_route(claims.CLAIMS_LINK, Level.ADVERTISE_STARTD, self._talk_to_machine),
            link_route(matching.DIRECT_LINK, Level.ADVERTISE_STARTD, self._talk_to_direct_machine),
        ]

    async def start(self) -> None:
        queue = self._core.queue
        logging.info("%d jobs in the queue", queue.jobs_by_owner.total())
        self._files.sweep(lambda job: queue.find(job) is not None)
        self._dial_managers()
        self._committer.wake()

    def reconfigure(self, config: Config) -> None:
        settings = read_settings(config)
        parts = (self._logs, self._history_files, self._mailer, self._files)
        try:
            for part in parts:
                part.reconfigure(config)
        except Exception:
            for part in parts:
                part.reconfigure(self._config)
            raise
        self._config = config
        self._committer.core().reconfigure(settings)
        self._dial_managers()

    def status(self) -> dict[str, Any]:
        queue, totals = self._core.queue, Counter[str]()
        for cluster in queue.clusters.values():
            totals.update({status.name.lower(): cluster.counts[status] for status in JobStatus})
        return {
            "name": queue.settings.name,
            "address": queue.settings.address,
            "totals": {status.name.lower(): totals[status.name.lower()] for status in JobStatus},
            "trouble": self._committer.trouble,
            "extended_submit_commands": queue.settings.submit_commands,
            "extended_submit_help": queue.settings.submit_help,
        }

    async def stop(self, fast: bool) -> None:
        """Running jobs carry on: their execution points come back to the next access point."""
        if await self._committer.committed_unless_troubled():
            await self._logs.close()

    def _is_welcome(self, link: Link, is_for_matches: bool) -> bool:
        """An annex's link is only if it comes from one of its pilots."""
        if not (link.identity and link.identity.ids and annex_owner(link.peer)):
            return True
        annexes = self._committer.core().delegation.annexes
        pilot = annexes.pilot_of(link.peer, link.identity.ids[0])
        if pilot and is_for_matches:
            annexes.attached(pilot)
        return pilot is not None

    async def _talk_to_machine(self, link: Link) -> None:
        if not self._is_welcome(link, is_for_matches=False):
            return
        number = next(self._link_numbers)
        self._links[number] = link
        async for messages in link.batches(claims.FromExecutionPoint):
            attempts = self._committer.core().attempts
            for message in messages:
                if link.is_remote and isinstance(message, claims.Attach):
                    message.home = ""  # whatever it says, it is not under our master
                attempts.receive(number, link.peer, message)
        del self._links[number]
        self._committer.core().attempts.unlink(number)

    def _dial_managers(self) -> None:
        home, name = central_manager_address(self._config), self._core.queue.settings.name
        wanted = {address: address for address in flock_addresses(self._config)} | {home: HOME}
        for address in self._diallers.keys() - wanted.keys():
            self._diallers.pop(address).cancel()
        for address in wanted.keys() - self._diallers.keys():
            talk = functools.partial(self._talk_to_manager, wanted[address], address != home)
            self._diallers[address] = background(
                keep_dialling(address, "cm", matching.DEMAND_LINK, name, talk)
            )

    async def _talk_to_direct_machine(self, link: Link) -> None:
        if self._is_welcome(link, is_for_matches=True):
            await self._talk_to_manager(f"direct {next(self._link_numbers)} {link.peer}", False, link)

    async def _talk_to_manager(self, manager: str, is_flock: bool, link: Link) -> None:
        number = next(self._link_numbers)
        self._links[number] = link
        self._committer.core().demand.set_link(number, manager, is_flock)
        try:
            async for messages in link.batches(matching.ToAccessPoint):
                demand = self._committer.core().demand
                for message in messages:
                    demand.receive(message, manager)
        finally:
            del self._links[number]
            self._committer.core().demand.set_link(None, manager)

    def _carry_out(self, batch: Batch, events: list[Chunk]) -> None:
        for number, message in batch.sends:
            if link := self._links.get(number):
                link.send(message)
        self._logs.append(events)
        for attempt in batch.ended:
            self._files.abandon(attempt)
            self._inherited.ended(attempt)
        for attempt, moves in batch.deliveries:
            background(self._deliver(attempt, moves))
        for job in batch.datings:
            background(self._date(job))
        for owner, moves in batch.discards:
            self._files.discard(owner, moves)
        for job in batch.departed:
            if self._files.keeps_files(job):
                background(self._files.forget(job.id, job))
        for errand in batch.errands:
            from kuntur.ap import grid_errands  # which most pools never need

            background(grid_errands.run(errand, self._agents, self._committer))
        if batch.writes.records:
            self._history_files.wake()
        for mail in batch.mails:
            self._mailer.send(mail)
        if batch.wants_local_machine and now().steady > self._asked_for_local_at + ASK_FOR_LOCAL_EVERY_S:
            self._asked_for_local_at = now().steady
            background(self._ask_for_local_machine())

    async def _deliver(self, attempt: AttemptId, moves: list[Move]) -> None:
        found = self._core.queue.find(attempt.job)
        failure = await self._files.deliver(found.cluster.owner, moves) if found else None
        self._committer.core().outcomes.delivered(attempt, failure)

    async def _date(self, job: Job) -> None:
        is_up_to_date = await self._files.is_up_to_date(job.to_ad())
        self._committer.core().outcomes.dated(job, is_up_to_date)

    async def _ask_for_local_machine(self) -> None:
        with contextlib.suppress(aiohttp.ClientError):  # the core asks again for as long as it needs one
            async with session(socket_of(self._config, "master")) as http:
                await http.post("/v1/local")
