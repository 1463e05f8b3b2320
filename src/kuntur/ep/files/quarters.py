"""Where each account's sandboxes are, and who touches them.

A pool of one user has its scratch folders directly in EXECUTE. In a shared pool each account has a folder
there that is its own, and a file agent. A slot's account is lent to one attempt at a time.
"""

import asyncio
import contextlib
import errno
import os
import pwd
import re
from collections.abc import Collection

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.ep.core.launch import Account
from kuntur.ep.files.accounts import AccountRules
from kuntur.ep.files.cache import FILE_PREFIX
from kuntur.ep.files.leftovers import Leftovers
from kuntur.model.service import service_uid
from kuntur.transfer.agents.base import FileAgent, Lane
from kuntur.transfer.agents.remote import RemoteAgent, Source, find_account
from kuntur.transfer.agents.threads import ThreadAgent
from kuntur.transfer.chores.scratch import clear_folder, is_folder
from kuntur.transfer.faults import os_error

HANDOVER_S = 10
"""How long a slot's next job waits for the sandbox of its last to go, before it takes a bare uid."""
FLUSH_S = 0.5
IMAGES = "images"
"""In an account's folder, in a shared pool."""


class Quarters:
    def __init__(self, agent: FileAgent, folder: str, cache: str | None) -> None:
        self.agent, self.folder, self.cache = agent, folder, cache
        self.leftovers = Leftovers(agent)
        self.user = ""
        """Whose job had this slot account last. This and the next two are only for those."""
        self.slot = ""
        self.vacant = asyncio.Event()
        self.vacant.set()


class Lodgings:
    def __init__(self, config: Config, execute: str, prefix: str, local: bool) -> None:
        self.run = os.urandom(4).hex()
        """In the name of all that this run of the execution point makes."""
        self.own = Quarters(ThreadAgent(), execute, config.text("INPUT_CACHE"))
        self._rules = AccountRules(config)
        self._source = (
            None if service_uid() is None else Source(config, "local-keeper" if local else "keeper")
        )
        self._execute, self._prefix, self._local = execute, prefix, local
        self._quarters: dict[tuple[int, bool], Quarters] = {}

    def reconfigure(self, config: Config, execute: str) -> None:
        self._rules = AccountRules(config)
        self.own.folder = execute
        if self._source:
            self._source.reconfigure(config)

    @property
    def is_shared(self) -> bool:
        return self._source is not None

    async def admit(self, job: Ad, slot: Ad) -> tuple[Account, Quarters]:
        """For a shared pool. Raises OSError, which is a PermissionError if the job is at fault."""
        if self._local or self._rules.runs_as_owner(job, slot):
            owner = await find_account(job.text("Owner"))
            quarters = self._of(owner.pw_uid, False)
            has_home = await quarters.agent.run(is_folder, owner.pw_dir)
            return Account(owner.pw_uid, False, owner.pw_dir if has_home else ""), quarters
        try:
            return await self._lend(job.text("User"), _short_name(slot))
        except PermissionError as error:
            raise os_error(errno.EUSERS, str(error.strerror)) from None

    def readmit(self, account: Account, job: Ad, slot: Ad) -> Quarters:
        quarters = self._of(account.uid, account.is_slots)
        quarters.user, quarters.slot = job.text("User"), _short_name(slot)
        quarters.vacant.clear()
        return quarters

    def clear(self, kept: Collection[str]) -> None:
        """Start to delete what an earlier run left, but for these scratch folders."""
        os.makedirs(self._execute, 0o755, exist_ok=True)
        for name in os.listdir(self._execute):
            path = f"{self._execute}/{name}"
            found = re.fullmatch(rf"{self._prefix}(user|slot)([0-9]+)", name)
            if not (found and self._source):
                if name.startswith(self._prefix) and path not in kept:
                    self.own.leftovers.add(path)
                continue
            try:
                os.rmdir(path)
            except OSError:
                quarters = self._of(int(found[2]), found[1] == "slot")
                Lane(quarters.agent).then(clear_folder, path, "", [*kept, f"{path}/{IMAGES}"], self.run)

    async def clear_cache(self) -> None:
        """Nothing in it is synced, so what an earlier run left may be torn."""
        with contextlib.suppress(OSError):
            await self.own.agent.run(clear_folder, self.own.cache, FILE_PREFIX, [], "")

    async def flush(self) -> None:
        await self.own.leftovers.flush()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_S):
                await asyncio.gather(*(each.leftovers.flush() for each in self._quarters.values()))

    async def _lend(self, user: str, slot: str) -> tuple[Account, Quarters]:
        uid = await self._vacant_uid(slot)
        quarters = self._of(uid, True)
        is_handed_over = quarters.user != user
        if is_handed_over:  # nothing that the last user's jobs have touched is used again
            assert isinstance(quarters.agent, RemoteAgent)
            quarters.leftovers.forget()
            quarters.agent.dismiss()
            del self._quarters[uid, True]
            quarters = self._of(uid, True)
        quarters.slot = slot
        quarters.vacant.clear()
        try:
            if is_handed_over:
                await quarters.agent.run(clear_folder, quarters.folder, "", [], "")
        except BaseException:
            quarters.vacant.set()
            raise
        quarters.user = user
        return Account(uid, True), quarters

    async def _vacant_uid(self, slot: str) -> int:
        if name := self._rules.named_for(slot):
            uid = (await find_account(name)).pw_uid
            if (last := self._of(uid, True)).slot == slot:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(last.vacant.wait(), HANDOVER_S)
            if self._is_vacant(uid):
                return uid
        for uid in self._rules.bare_uids(self._prefix + slot):
            if self._is_vacant(uid) and not await asyncio.to_thread(_has_name, uid) and self._is_vacant(uid):
                return uid
        raise os_error(errno.EUSERS, "Every uid of SLOT_UID_RANGE is in use")

    def _is_vacant(self, uid: int) -> bool:
        return (uid, True) not in self._quarters or self._quarters[uid, True].vacant.is_set()

    def _of(self, uid: int, is_slots: bool) -> Quarters:
        assert self._source
        if (uid, is_slots) not in self._quarters:
            folder = f"{self._execute}/{self._prefix}{'slot' if is_slots else 'user'}{uid}"
            cache = None if is_slots else f"{folder}/cache_{self.run}"
            self._quarters[uid, is_slots] = Quarters(RemoteAgent(self._source, uid, folder), folder, cache)
        return self._quarters[uid, is_slots]


def _short_name(slot: Ad) -> str:
    return slot.text("Name").partition("@")[0]


def _has_name(uid: int) -> bool:
    try:
        return bool(pwd.getpwuid(uid))
    except KeyError:
        return False
