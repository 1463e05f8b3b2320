"""One attempt's requests to its access point."""

import contextlib
import errno
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import aiohttp

from kuntur.model.errors import Refused
from kuntur.model.ids import AttemptId
from kuntur.net.tasks import Backoff, now
from kuntur.transfer.agents.base import Kept, Lane
from kuntur.transfer.chores.parcels import Packed
from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.requests import ATTEMPT_FILES, MORE_HEADER, SECRET_HEADER, Answer, decode
from kuntur.transfer.streaming import Outgoing, receive
from kuntur.transfer.unpacking import Unpacker

RETRY_FIRST_S, RETRY_MAX_S = 0.01, 2.0
REFUSED_MAX_S = 60
"""An access point that has just restarted may refuse a claim until it has heard of it again."""

Result = TypeVar("Result")


class Courier:
    """Its requests raise what `insist` takes as a reason to try again, or else TransferError."""

    def __init__(self, session: aiohttp.ClientSession, attempt: AttemptId, secret: str, lane: Lane) -> None:
        self._session, self._lane = session, lane
        self._path = ATTEMPT_FILES.format(attempt=attempt)
        self._headers = {SECRET_HEADER: secret}

    async def insist(self, request: Callable[[], Awaitable[Result]]) -> Result:
        """Repeat something for as long as the access point is away."""
        backoff, refused_at = Backoff(RETRY_FIRST_S, RETRY_MAX_S), None
        while True:
            try:
                return await request()
            except (aiohttp.ClientError, ConnectionError):
                refused_at = None
            except Refused as refusal:
                refused_at = refused_at or now().steady
                if now().steady - refused_at > REFUSED_MAX_S:
                    raise TransferError(Fault(str(refusal), errno.EACCES, passing=True), True) from None
            await backoff.pause()

    async def call(self, verb: str, body: Any = b"", query: Mapping[str, str | int] | None = None) -> Any:
        return value_of(await self.exchange(verb, body, query))

    async def exchange(self, verb: str, body: Any, query: Mapping[str, str | int] | None = None) -> bytes:
        async with self._post(verb, body, query) as response:
            await _check(response)
            return await response.read()

    async def fetch(
        self,
        verb: str,
        unpacker: Kept[Unpacker],
        feed: Callable[[Unpacker, list[bytes]], Result | None],
        body: bytes = b"",
        query: Mapping[str, str] | None = None,
    ) -> tuple[Result, bool]:
        """Receive a parcel. Also returns whether the access point expects more requests."""
        async with self._post(verb, body, query) as response:
            await _check(response)
            return await receive(
                self._lane, response.content, unpacker, feed
            ), MORE_HEADER in response.headers

    async def send(self, verb: str, chore: Callable[..., Packed], *arguments: Any) -> None:
        """Send the parcel that a chore fills."""
        parcel = Outgoing(self._lane)
        size, first = await parcel.fill(chore, *arguments)
        try:
            await self.call(verb, first.data if first.is_last else parcel.chunks(), {"size": max(0, size)})
        finally:
            parcel.close()
        if parcel.piece.fault:
            raise TransferError(parcel.piece.fault)

    def _post(
        self, verb: str, body: Any, query: Mapping[str, str | int] | None
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        return self._session.post(self._path + verb, data=body, params=query, headers=self._headers)


def value_of(text: bytes) -> Any:
    answer = decode(text, Answer)
    if answer.fault:
        raise TransferError(answer.fault, at_access_point=True)
    return answer.value


async def _check(response: aiohttp.ClientResponse) -> None:
    if response.status != 200:
        raise Refused(f"the access point answered {response.status}: {(await response.text())[:300]}")
