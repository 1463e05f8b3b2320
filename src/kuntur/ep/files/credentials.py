"""Keeping a job's tokens and proxy in its sandbox, as new as those at its access point."""

import asyncio
import contextlib
import errno

import msgspec

from kuntur.ep.files.site import Site
from kuntur.net.tasks import background
from kuntur.transfer.agents.base import CHORE_ERRORS
from kuntur.transfer.chores.filling import put_credentials
from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.plan import CREDENTIALS, Plan, base_name
from kuntur.transfer.requests import Credentials


def credential_variables(plan: Plan, scratch: str) -> dict[str, str]:
    variables = {"_CONDOR_CREDS": f"{scratch}/{CREDENTIALS}"} if plan.tokens else {}
    if plan.proxy:
        variables["X509_USER_PROXY"] = f"{scratch}/{base_name(plan.proxy)}"
    return variables


class Refresher:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._delivered: dict[str, str] = {}
        self._task: asyncio.Task[None] | None = None

    async def refresh(self) -> None:
        """Raises TransferError if one is missing, once the others are in place."""
        site = self._site
        try:
            found = msgspec.convert(
                await site.courier.insist(lambda: site.courier.call("credentials")), Credentials
            )
        except msgspec.ValidationError:
            raise TransferError(Fault("the credentials are malformed", errno.EPROTO), True) from None
        if changed := {name: text for name, text in found.files.items() if self._delivered.get(name) != text}:
            await site.lane.run(put_credentials, site.scratch, changed)
            self._delivered |= changed
        if found.fault:
            raise TransferError(found.fault, at_access_point=True)

    def follow(self) -> None:
        if self._site.settings.credential_refresh_s > 0:
            self._task = self._task or background(self._follow())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(self._site.settings.credential_refresh_s)
            with contextlib.suppress(*CHORE_ERRORS, ValueError):  # the job keeps what it has
                await self.refresh()
