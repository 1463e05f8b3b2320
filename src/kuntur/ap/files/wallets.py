"""The tokens that users keep at the access point, and handing them, with its proxy, to a running job.

They are files that only the access point can read, in a folder for each user. No route gives one to a user.
"""

import asyncio
import contextlib
import errno
import os
from collections.abc import Callable
from typing import Any

from aiohttp import web

from kuntur.ap.files.exchange import Exchange, reply
from kuntur.config import Config
from kuntur.model.credentials import (
    CREDENTIALS_MAX,
    SUFFIX,
    checked_content_size,
    checked_name,
    is_credential_name,
)
from kuntur.model.errors import Refused
from kuntur.model.files import replace_file, sync_folder
from kuntur.model.holds import HoldCode
from kuntur.net.serving import USER, answer
from kuntur.transfer.agents.base import Lane, Result
from kuntur.transfer.chores.inputs import read_proxy
from kuntur.transfer.chores.spool import make_private
from kuntur.transfer.faults import Fault, fault_of
from kuntur.transfer.listing import is_plain_name
from kuntur.transfer.plan import CREDENTIALS, base_name
from kuntur.transfer.requests import Credentials

BODY_PATIENCE_S = 30


class Wallets:
    def __init__(self, config: Config, exchange: Exchange) -> None:
        self._root = config.text("SEC_CREDENTIAL_DIRECTORY_OAUTH")
        self._exchange = exchange
        self._lane = Lane(exchange.agents.own)

    async def on_add(self, request: web.Request) -> web.Response:
        name, size = checked_name(request.match_info["name"]), checked_content_size(request.content_length)
        try:
            content = await asyncio.wait_for(request.content.readexactly(size), BODY_PATIENCE_S)
        except (TimeoutError, EOFError, ConnectionError):
            raise Refused("The credential did not arrive", 408) from None
        await self._run(_store, request[USER], name, content)
        return answer({})

    async def on_list(self, request: web.Request) -> web.Response:
        stored = await self._run(_listing, request[USER])
        return answer({"credentials": [{"name": name, "updated": at} for name, at in stored.items()]})

    async def on_remove(self, request: web.Request) -> web.Response:
        await self._run(_remove, request[USER], checked_name(request.match_info["name"]))
        return answer({})

    async def on_credentials(self, request: web.Request) -> web.Response:
        _, plan, lane = self._exchange.caller(request)
        found = Credentials({})
        for name in plan.tokens[:CREDENTIALS_MAX]:
            if content := await self._run(_read, plan.owner, name):
                found.files[f"{CREDENTIALS}/{name}{SUFFIX}"] = os.fsdecode(content)
            else:
                why = f"{plan.owner}'s wallet has no credential named {name:.200}: see kuntur wallet add"
                found.fault = Fault(why, errno.ENOENT, HoldCode.CorruptedCredential)
        if plan.proxy:
            name = base_name(plan.proxy)
            path = os.path.join(plan.iwd, name if plan.spooled else plan.proxy)
            try:
                found.files[name] = os.fsdecode(await lane.agent.run(read_proxy, path))
            except OSError as error:
                fault = fault_of("reading the x509userproxy", path, error)
                found.fault = fault._replace(hold_code=HoldCode.CorruptedCredential)
        return reply(value=found)

    async def _run(self, work: Callable[..., Result], user: str, *arguments: Any) -> Result:
        if "/" in user or not is_plain_name(user):
            raise Refused(f"{user} cannot have a wallet", 403)
        try:
            return await self._lane.run(work, os.path.join(self._root, user), *arguments)
        except OSError as error:
            raise Refused(
                f"The access point cannot use the wallet of {user}: {error.strerror}", 507
            ) from None


def _listing(folder: str) -> dict[str, int]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return {
        name.removesuffix(SUFFIX): int(os.path.getmtime(f"{folder}/{name}"))
        for name in names
        if name.endswith(SUFFIX)
    }


def _store(folder: str, name: str, content: bytes) -> None:
    if len(_listing(folder).keys() | {name}) > CREDENTIALS_MAX:
        raise Refused(f"A wallet holds at most {CREDENTIALS_MAX} credentials", 409)
    make_private(folder)
    replace_file(f"{folder}/{name}{SUFFIX}", content, 0o600)


def _remove(folder: str, name: str) -> None:
    try:
        os.unlink(f"{folder}/{name}{SUFFIX}")
    except FileNotFoundError:
        raise Refused(f"Your wallet has no credential named {name}", 404) from None
    sync_folder(folder)


def _read(folder: str, name: str) -> bytes:
    if is_credential_name(name):
        with contextlib.suppress(FileNotFoundError), open(f"{folder}/{name}{SUFFIX}", "rb") as file:
            return file.read()
    return b""
