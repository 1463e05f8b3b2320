"""The execution point's end of Chirp, joined straight to the access point's, in a scratch folder."""

import asyncio
import contextlib
import io
import re
import tempfile
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st
from support.fuzzing import as_bytes, soup

from kuntur.classad import Ad
from kuntur.ep.files.chirp import _read_words
from kuntur.ep.files.chirp_commands import PLAIN, Conversation
from kuntur.transfer.chirp import line_of
from kuntur.transfer.chores.chirp import ON_FILES, carry_out
from kuntur.transfer.requests import Chirp, decode

COMMANDS = [*PLAIN, *(name.removeprefix("_do_") for name in vars(Conversation) if name.startswith("_do_"))]
# None of them leads out of the folder.
WORDS = ["file", "file", "other", "3", "3", "0", "1", "2", "-1", "rwc", "wa", "x\udcff", "a\0", str(2**64)]
SETTINGS = SimpleNamespace(
    chirp_io=True, chirp_updates=True, chirp_delayed=True, delayed_max=1, delayed_patterns=["*"]
)
REQUESTS_MAX = 200


class Courier:
    def __init__(self, folder):
        self._folder, self._requests = folder, 0

    async def insist(self, attempt):
        return await attempt()

    async def exchange(self, _, body):
        self._requests += 1
        if self._requests > REQUESTS_MAX:  # a job may ask for 2**64 bytes, one at a time
            raise ConnectionError
        line, _, data = body.partition(b"\n")
        chirp = decode(line, Chirp)
        return carry_out(chirp, self._folder, data) if chirp.command in ON_FILES else b'{"value": "1"}\n'


class Writer(io.BytesIO):
    async def drain(self):
        pass


def reader_of(data):
    reader = asyncio.StreamReader()
    reader.feed_data(data)
    reader.feed_eof()
    return reader


@given(st.lists(st.lists(soup("\\ \t\r\na").filter(bool), max_size=3), max_size=3))
def test_words_cross_the_wire_unchanged(lines):
    async def received():
        reader = reader_of(b"".join(map(line_of, lines)))
        return [list(map(as_bytes, await _read_words(reader))) for _ in lines]

    assert asyncio.run(received()) == [list(map(as_bytes, words)) for words in lines]


@given(
    st.lists(st.tuples(st.sampled_from(COMMANDS), st.lists(st.sampled_from(WORDS), max_size=5)), max_size=5)
)
def test_every_command_is_answered_with_a_number(commands):
    async def converse(folder):
        site = SimpleNamespace(courier=Courier(folder), settings=SETTINGS, plan=SimpleNamespace(ad=Ad()))
        writer = Writer()
        conversation = Conversation(site, set(), reader_of(b"data" * 10), writer)
        for command, words in [("open", ["file", "rwc", "384"]), *commands]:
            before = writer.tell()
            await conversation.answer([command, *words])
            assert re.match(rb"-?\d+\n", writer.getvalue()[before:])

    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(EOFError, ConnectionError):
        asyncio.run(converse(folder))
