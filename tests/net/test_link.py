import asyncio
from collections import Counter

import aiohttp
import msgspec

from kuntur.net.link import Link, Turnstile
from kuntur.protocol import matching


class BriefSocket:
    """Its one frame and its end have both arrived already."""

    def __init__(self):
        self._frames = [
            aiohttp.WSMessage(aiohttp.WSMsgType.CLOSED, None, None),
            aiohttp.WSMessage(aiohttp.WSMsgType.BINARY, msgspec.msgpack.encode([matching.Slots({})]), None),
        ]

    def get_extra_info(self, name):
        return None

    async def receive(self):
        return self._frames.pop()


def test_links_that_open_and_drop_together_let_other_work_in_between():
    turn, events = 0, Counter()

    async def converse(link):
        async for _ in link.batches(matching.Slots):
            events[turn] += 1
        events[turn] += 1

    async def crowd():
        nonlocal turn
        turnstile = Turnstile()
        all_done = asyncio.gather(*(converse(Link(BriefSocket(), "ep", None, turnstile)) for _ in range(50)))
        while not all_done.done():
            turn += 1
            await asyncio.sleep(0)
        await all_done

    asyncio.run(crowd())
    assert list(events.values()) == [1] * 100
