"""One attempt's scratch folder."""

import contextlib
import errno
import logging
import os
from collections.abc import Callable
from functools import cached_property

import msgspec

from kuntur.classad import Ad
from kuntur.ep.core.launch import Account, Command, Launch
from kuntur.ep.core.meter import over_limit
from kuntur.ep.files import outputs
from kuntur.ep.files.cache import Shelf
from kuntur.ep.files.commons import Commons
from kuntur.ep.files.courier import Courier
from kuntur.ep.files.credentials import Refresher
from kuntur.ep.files.failures import SandboxError, ending, launcher_failing, transfer_failing
from kuntur.ep.files.inputs import Input
from kuntur.ep.files.launching import Launching
from kuntur.ep.files.plain import plain_launch
from kuntur.ep.files.quarters import IMAGES, Quarters
from kuntur.ep.files.site import Site
from kuntur.ep.files.streams import Streams
from kuntur.ep.files.urls import move_urls
from kuntur.ep.launchers.base import LaunchError, Recipe, Task
from kuntur.keeper.messages import Limits
from kuntur.model.holds import DISK_SUBCODE, HoldCode
from kuntur.model.ids import AttemptId
from kuntur.model.states import Phase
from kuntur.model.transfers import Direction
from kuntur.net.tasks import background
from kuntur.protocol.claims import Exited, Failed
from kuntur.transfer.agents.base import CHORE_ERRORS, FileAgent, Lane
from kuntur.transfer.chores.collecting import STDERR_END_BYTES, end_of_stderr
from kuntur.transfer.chores.scratch import make_scratch, remove_all
from kuntur.transfer.chores.tails import last_words_in
from kuntur.transfer.faults import TransferError, fault_of
from kuntur.transfer.folders import tree_bytes, used_bytes, write_file
from kuntur.transfer.plan import (
    CHIRP_CONFIG,
    JOB_AD,
    MACHINE_AD,
    WRAPPER_ERROR,
    Plan,
)
from kuntur.transfer.plugins import Errand


class State(msgspec.Struct, array_like=True, gc=False):
    scratch: bytes
    transfers: bool
    cookie: str
    snapshot: list[int]
    account: Account | None = None
    limits: Limits | None = None
    recipe: Recipe | None = None


class Sandbox:
    """The coroutines may be cancelled, wait for an access point that is away, and raise only SandboxError."""

    launch: Launch
    """There once prepared or adopted."""
    _launching: Launching | None = None
    _limits: Limits | None = None

    def __init__(
        self,
        commons: Commons,
        attempt: AttemptId,
        job: Ad,
        slot: Ad,
        address: str,
        secret: str,
        state: State | None = None,
    ) -> None:
        self._commons, self._attempt, self._slot = commons, attempt, slot
        self._address, self._secret = address, secret
        self._plan = Plan(job)
        self._streams: Streams | None = None
        self._refresher: Refresher | None = None
        self.is_removed = False
        self._account = state.account if state else None
        self.scratch = os.fsdecode(state.scratch) if state else ""
        """Empty until the job has an account."""
        self.transfers = (
            state.transfers if state else self._plan.is_needed(commons.settings.file_system_domain)
        )
        """Whether files cross at all. If not, all but `prepare` return at once."""
        self._cookie = state.cookie if state else os.urandom(16).hex()
        self._snapshot = state.snapshot if state else []
        if state:
            lodgings = commons.lodgings
            self._move_in(lodgings.readmit(state.account, job, slot) if state.account else lodgings.own)
            self._limits = state.limits
            if state.recipe:
                self._launching = Launching(commons.launchers, self._task(lambda _: None), state.recipe)
            self._set_going()
            if self._plan.tokens or self._plan.proxy:
                self._refresher = Refresher(self._site)
                self._refresher.follow()
            if self._wants_chirp_port:
                background(self._readvertise_chirp())

    async def prepare(self, announce: Callable[[Phase], None]) -> Launch:
        """Make the scratch folder, and fill it with the ads, the input and the latest checkpoint."""
        printer, lodgings = self._commons.printer, self._commons.lodgings
        self._move_in(await self._find_account() if lodgings.is_shared else lodgings.own)
        if not self._commons.local:
            self._limits = self._commons.settings.limits.for_job(self._plan.ad, self._slot)
        launchers, launcher = self._commons.launchers, None
        if need := launchers.need_of(self._plan.ad, self._slot):
            with launcher_failing(self._slot):
                launcher = await launchers.offering(need)
        has_credentials = self._plan.tokens or self._plan.proxy
        files = {JOB_AD: printer.job(self._plan.ad), MACHINE_AD: printer.slot(self._slot)}
        try:
            if self._has_volume:
                uid = self._account.uid if self._account else 0
                await self._commons.volumes.make(self.scratch, self._slot.integer("Disk"), uid)
            if self._wants_chirp_port:
                files[CHIRP_CONFIG] = await self._commons.chirp.configuration(self._cookie)
            if has_credentials or not self.transfers:
                await self._make_from_spare(files)
        except CHORE_ERRORS as error:
            raise self._cannot_make(error) from None
        if has_credentials:
            with self._failing(Direction.INPUT, HoldCode.CorruptedCredential):
                await self._take_credentials()
        if self.transfers:
            with self._failing(Direction.INPUT, HoldCode.TransferInputError):
                self._snapshot = await Input(self._site, files).receive()
            if self._plan.streamed:
                self._streams = Streams(self._site)
                with self._failing(Direction.OUTPUT, HoldCode.UnableToOpenOutputStream):
                    await self._streams.open()
        if launcher:
            with launcher_failing(self._slot):
                self._launching = await Launching.prepare(launchers, launcher, self._task(announce))
            if self._limits and self._limits.memory_mb:
                self._limits.memory_mb += launcher.overhead_mb
        self._set_going()
        return self.launch

    @property
    def has_work_at_exit(self) -> bool:
        """If not, `send_output` and `send_eviction` need not be called."""
        has_wrapper = self._commons.settings.has_wrapper
        return self.transfers or self._launching is not None or self._has_volume or has_wrapper

    def beside(self, plain: Command, pid: int, has_terminal: bool) -> Command:
        """What runs a program in the job's container, given the job's first process. Raises LaunchError."""
        launching = self._launching
        return launching.launcher.beside(launching.recipe, plain, pid, has_terminal) if launching else plain

    @property
    def agent(self) -> FileAgent:
        """It acts as the job's user."""
        return self._lane.agent

    def state(self) -> bytes:
        """What `Sandboxes.adopt` needs. It does not change after `prepare`."""
        scratch, recipe = os.fsencode(self.scratch), self._launching.recipe if self._launching else None
        return msgspec.msgpack.encode(
            State(scratch, self.transfers, self._cookie, self._snapshot, self._account, self._limits, recipe)
        )

    async def send_checkpoint(self) -> None:
        """The program has left with its checkpoint_exit_code. Afterwards, start it again and append."""
        if self.transfers:
            with self._failing(Direction.OUTPUT, HoldCode.FailedToCheckpoint):
                await outputs.send_checkpoint(self._site, self._snapshot, self._plan.checkpoint_files)

    async def send_output(self, exited: Exited) -> None:
        """The program has ended by itself. Safe to repeat."""
        if exited.code and self._commons.settings.has_wrapper:
            await self._check_wrapper()
        if self._has_volume and (used_kb := await self.disk_kb()) > (given_kb := self._slot.integer("Disk")):
            with launcher_failing(self._slot):
                reason = over_limit(self._plan.ad, "Disk", given_kb, used_kb)
                raise LaunchError(reason, HoldCode.JobOutOfResources, DISK_SUBCODE)
        if self._launching:
            with launcher_failing(self._slot):
                await self._launching.conclude(exited)
        if not self.transfers:
            return
        succeeded = exited.code == self._plan.ad.integer("JobSuccessExitCode")
        try:
            with self._failing(Direction.OUTPUT, HoldCode.TransferOutputError):
                try:
                    if self._streams:
                        await self._streams.finish()
                except TransferError:
                    await outputs.send_output(self._site, self._snapshot, succeeded)
                    raise
                await outputs.send_output(self._site, self._snapshot, succeeded)
        except SandboxError as error:
            failed = error.failed
            reason = failed.reason
            if not succeeded and failed.hold_subcode == errno.ENOENT:
                with contextlib.suppress(*CHORE_ERRORS):
                    reason = (
                        ending(exited, await self._lane.run(end_of_stderr, self._plan, self.scratch)) + reason
                    )
            raise SandboxError(Failed(reason, failed.hold_code, failed.hold_subcode, exited)) from None

    async def _check_wrapper(self) -> None:
        """A wrapper that could not run the job says so in a file. That is the machine's fault."""
        with contextlib.suppress(*CHORE_ERRORS):
            path = f"{self.scratch}/{WRAPPER_ERROR}"
            if (why := await self._lane.run(last_words_in, path, STDERR_END_BYTES)) is not None:
                raise SandboxError(Failed(f"The job wrapper of {self._slot.text('Name')} failed: {why}"))

    async def send_eviction(self, will_rerun: bool, wants_output: bool = False) -> None:
        """The program was stopped. Keeps what ON_EXIT_OR_EVICT asks for, and ends the streams."""
        if self._streams:
            with contextlib.suppress(*CHORE_ERRORS):
                await self._streams.finish()
        if self.transfers and wants_output:
            with self._failing(Direction.OUTPUT, HoldCode.TransferOutputError):
                await outputs.send_output(self._site, self._snapshot, succeeded=True)
        if self.transfers and will_rerun and self._plan.when == "ON_EXIT_OR_EVICT":
            wanted = self._plan.checkpoint_files
            if self._launching:
                with launcher_failing(self._slot):
                    wanted = await self._launching.launcher.saved(self._launching.task)
            with self._failing(Direction.OUTPUT, HoldCode.TransferOutputError):
                await outputs.send_checkpoint(self._site, self._snapshot, wanted)

    async def disk_kb(self) -> int:
        """Walks the scratch folder, unless that has a file system of its own. 0 if it cannot."""
        try:
            measure = used_bytes if self._has_volume else tree_bytes
            return -(-max(0, await self._lane.agent.run(measure, self.scratch)) // 1024)
        except CHORE_ERRORS:
            return 0

    def remove(self) -> None:
        """Stop all that the sandbox does, and delete it soon. Safe at any time, and more than once."""
        was_removed, self.is_removed = self.is_removed, True
        if was_removed or not self.scratch:
            return
        self._quarters.vacant.set()
        if self._refresher:
            self._refresher.stop()
        self._commons.chirp.dismiss(self._cookie)
        if self._streams:
            self._streams.stop()
        if self._launching:
            self._commons.tidy(self._launching.tidy())
        if self._has_volume:
            self._commons.tidy(self._commons.volumes.remove(self.scratch))
        elif self._lane.idle:
            self._quarters.leftovers.add(self.scratch, None if self.has_work_at_exit else self._plan.owner)
        else:
            self._lane.then(remove_all, [self.scratch])

    @cached_property
    def _site(self) -> Site:
        commons = self._commons
        courier = Courier(commons.session(self._address), self._attempt, self._secret, self._lane)
        cache = self._quarters.cache
        shelf = Shelf(self._plan.owner, cache, self._quarters.agent) if cache else None
        return Site(
            self._attempt,
            self._plan,
            self.scratch,
            self._lane,
            courier,
            commons.settings,
            commons.cache,
            shelf,
        )

    def _task(self, announce: Callable[[Phase], None]) -> Task:
        site, commons = self._site, self._commons
        cache = f"{self._quarters.folder}/{IMAGES}" if self._account else commons.settings.image_cache

        async def download(url: str, path: str) -> None:
            await move_urls(site, "download", [Errand(url, path)])

        return Task(site, self._slot, self._plan_launch(), self.transfers, cache, announce, download)

    @property
    def _has_volume(self) -> bool:
        return self._commons.volumes.holds(self.scratch)

    @property
    def _wants_chirp_port(self) -> bool:
        ad = self._plan.ad
        return self._commons.settings.chirp and any(
            ad.lookup(key) is not None and ad.boolean(key) for key in ("wantioproxy", "wantremoteupdates")
        )

    async def _find_account(self) -> Quarters:
        try:
            self._account, quarters = await self._commons.lodgings.admit(self._plan.ad, self._slot)
        except CHORE_ERRORS as error:
            why = getattr(error, "strerror", None) or error
            reason = f"{self._slot.text('Name')} cannot run a job for {self._plan.ad.text('User')}: {why}"
            hold_code = HoldCode.FailedToCreateProcess if isinstance(error, PermissionError) else None
            raise SandboxError(Failed(reason, hold_code, getattr(error, "errno", 0))) from None
        return quarters

    def _move_in(self, quarters: Quarters) -> None:
        self._quarters, self._lane = quarters, Lane(quarters.agent)
        self.scratch = self.scratch or self._commons.new_scratch(quarters, self._attempt)

    async def _make_from_spare(self, files: dict[str, bytes]) -> None:
        spare = self._quarters.leftovers.take_spare(self._plan.owner)
        try:
            if await self._lane.run(make_scratch, self.scratch, files, spare):
                spare = None
        finally:
            if spare:
                self._lane.then(remove_all, [spare])

    async def _take_credentials(self) -> None:
        self._refresher = Refresher(self._site)
        try:
            await self._refresher.refresh()
        except TransferError as error:
            hold_code = None if error.fault.passing else HoldCode.CorruptedCredential
            raise SandboxError(
                Failed(f"The job lacks a credential: {error}", hold_code, error.fault.errno)
            ) from None
        self._refresher.follow()

    def _cannot_make(self, error: Exception) -> SandboxError:
        """The machine's fault, so the job is not held."""
        cause = error if isinstance(error, OSError) else OSError(str(error))
        fault = fault_of("Cannot make the scratch folder", self.scratch, cause)
        return SandboxError(Failed(fault.detail, None, fault.errno))

    def _set_going(self) -> None:
        launch = self._plan_launch()
        self.launch = self._launching.applied_to(launch) if self._launching else launch
        if self.is_removed:
            return
        if self._commons.settings.chirp:
            self._commons.chirp.admit(self._cookie, lambda: self._site)
        if self.transfers and self._plan.streamed:
            self._streams = self._streams or Streams(self._site)
            self._streams.follow()

    async def _readvertise_chirp(self) -> None:
        try:
            configuration = await self._commons.chirp.configuration(self._cookie)
            await self._lane.run(write_file, self.scratch, CHIRP_CONFIG, configuration, 0o600)
        except CHORE_ERRORS as error:
            logging.warning("Attempt %s has lost Chirp: %s", self._attempt, error)

    def _plan_launch(self) -> Launch:
        return plain_launch(
            self._commons, self._plan, self.scratch, self.transfers, self._cookie, self._account, self._limits
        )

    def _failing(self, direction: Direction, code: HoldCode) -> contextlib.AbstractContextManager[None]:
        return transfer_failing(self._plan.ad, self._slot, self.scratch, direction, code)
