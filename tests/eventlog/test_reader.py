import os
import threading

import pytest
from support.sample_events import NOW, samples

from kuntur.eventlog import Style, events, render
from kuntur.eventlog.reader import EventLogReader
from kuntur.eventlog.rotation import rotate_event_log
from kuntur.eventlog.watch import FileWatch


def text(*procs, options=""):
    return "".join(render(events.held((1, proc), NOW, "why", 1), Style.parse(options)) for proc in procs)


def append(path, more):
    with open(path, "a") as file:
        file.write(more)


def procs(reader, timeout=0):
    return [event.proc for event in reader.events(timeout)]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return str(tmp_path / "log")


@pytest.fixture
def reader(log):
    with EventLogReader(log) as reader:
        yield reader


@pytest.mark.parametrize("options", ["", "JSON", "XML"])
def test_an_event_comes_only_once_it_is_whole(log, reader, options):
    for proc in range(2):
        *start, last = text(proc, options=options)
        for character in start:
            append(log, character)
            assert procs(reader) == []
        append(log, last)
        assert procs(reader) == [proc]


def test_formats_may_mix_and_other_text_is_passed_over(log, reader):
    append(log, "\ufeff" + text(0) + "notes {to <c> self}\n\n" + text(1, options="JSON"))
    append(log, '<?xml version="1.0"?>\n<classads>\n' + text(2, options="XML") + text(3))
    append(log, "099 (001.004.000) 2023-11-14 22:13:20 From the future\n...\n")
    append(log, "012 (001.005.000) 2023-13-45 22:13:20 Job was held.\n...\n" + text(6))
    assert procs(reader) == [0, 1, 2, 3, 6]


@pytest.mark.parametrize("options", ["", "JSON", "XML"])
def test_an_event_that_a_crash_tore_does_not_spoil_the_next(log, reader, options):
    torn, whole = text(0, options=options), text(1, options=options)
    for length in range(1, torn.rindex("\n", 0, -1)):
        append(log, torn[:length] + "\n" + whole)
        assert procs(reader) == [1], torn[:length]


def test_a_log_larger_than_one_read(log, reader):
    append(log, text(*range(9000)))
    assert procs(reader) == list(range(9000))


def test_reading_on_from_a_saved_offset(log, reader):
    append(log, "".join(render(event, Style()) for event in samples("é")))
    records = reader.read()
    with EventLogReader(log, records[9].end) as resumed:
        assert resumed.read() == records[10:]


@pytest.mark.parametrize("rewritten", [[7], [7, 8], [7, 8, 9]])
def test_a_truncated_log_is_read_from_the_top(log, reader, rewritten):
    append(log, text(0, 1))
    assert procs(reader) == [0, 1]
    os.truncate(log, 0)
    append(log, text(*rewritten))
    assert procs(reader) == rewritten


@pytest.mark.parametrize(
    ("kept", "turns", "names"), [(1, 1, ["log.old"]), (3, 3, ["log.1", "log.2", "log.3"])]
)
def test_rotation_loses_no_event(log, reader, kept, turns, names):
    for turn in range(turns):
        append(log, text(turn))
        rotate_event_log(log, kept)
    append(log, text(turns))
    assert procs(reader) == list(range(turns + 1))
    rotate_event_log(log, kept)
    assert sorted(os.listdir(os.path.dirname(log))) == names


def test_a_removed_log_is_followed_when_it_returns(log, reader):
    os.remove(log)
    assert procs(reader, 0.01) == []
    append(log, text(4))
    assert procs(reader) == [4]


def test_a_write_wakes_the_reader_without_polling(log, monkeypatch):
    monkeypatch.setattr(FileWatch, "POLL_SECONDS_MIN", 1000)
    monkeypatch.setattr(FileWatch, "POLL_SECONDS_MAX", 1000)
    with EventLogReader(log) as reader:
        for proc in range(2):
            threading.Timer(0.05, append, (log, text(proc))).start()
            assert [record.proc for record in reader.read(timeout=None)] == [proc]
            rotate_event_log(log, 1)
            append(log, "")


def test_polling_finds_what_inotify_misses(log, reader, monkeypatch):
    monkeypatch.setattr(FileWatch, "follow", lambda self, path: None)
    threading.Timer(0.05, append, (log, text(0))).start()
    assert [record.proc for record in reader.read(timeout=None)] == [0]
