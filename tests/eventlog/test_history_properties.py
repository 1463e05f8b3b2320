import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fuzzing import any_text, damaged, soup

from kuntur.classad import Ad
from kuntur.eventlog.history import EpochFile, HistoryFile, history_files
from kuntur.eventlog.history_records import read_records

FRAMING = ["\n*** ", "***", "\n", "\n\n", "\r", " = ", '"', "\\", "*** EPOCH ", "\ufeff", "\x0c", "\x1c"]
ENTRY = b'ClusterId = 1\nCmd = "a"\nRank = x + 1\n*** Offset = 0 ClusterId = 1 ProcId = 0\n'
texts = soup(FRAMING, most=4) | any_text


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("history")


def emptied(folder):
    for file in folder.iterdir():
        file.unlink()
    return folder / "history"


def ads_in(path, forwards):
    return [record.ad() for record in read_records(history_files(str(path)), forwards)]


@given(
    st.lists(texts, min_size=1, max_size=4), st.sampled_from([HistoryFile, EpochFile]), st.integers(0, 400)
)
def test_no_text_in_an_ad_adds_or_hides_an_ad(folder, notes, kind, max_bytes):
    path = emptied(folder)
    for cluster, note in enumerate(notes):
        kind(str(path), max_bytes, 9).append([Ad({"Owner": note, "ClusterId": cluster, "Note": note})], 1e9)
    forwards = ads_in(path, forwards=True)
    assert [ad["ClusterId"] for ad in forwards] == list(range(len(notes)))
    assert ads_in(path, forwards=False) == forwards[::-1]
    # The long form has no escapes but for a quote.
    assert all(ad["Note"] == note for ad, note in zip(forwards, notes, strict=True) if note.isprintable())


@given(damaged(st.just(ENTRY * 3), FRAMING))
def test_a_damaged_file_reads_the_same_from_either_end(folder, content):
    path = emptied(folder)
    path.write_bytes(content)
    assert ads_in(path, forwards=False) == ads_in(path, forwards=True)[::-1]


@given(st.integers(0, 2 * len(ENTRY)))
def test_an_entry_that_a_crash_cut_short_does_not_spoil_the_next(folder, length):
    path = emptied(folder)
    path.write_bytes((ENTRY * 2)[:length])
    HistoryFile(str(path), 0, 1).append([Ad({"ClusterId": 2})], 1e9)
    assert ads_in(path, forwards=True)[length // len(ENTRY) :] == [Ad({"ClusterId": 2})]
