import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fuzzing import any_text, damaged, soup
from support.sample_events import samples

from kuntur.eventlog import Style, render
from kuntur.eventlog.codec import to_ad
from kuntur.eventlog.reader import EventLogReader
from kuntur.eventlog.records import split_records

FRAMING = ["\n...\n", "...", "\n}\n", "\n{\n", "</c>", "<c>", "\r", "\n", "005 (001.000.000) ", "\t", " - "]
styles = st.sampled_from(["", "UTC SUB_SECOND", "JSON", "XML UTC"]).map(Style.parse)
events = st.sampled_from(samples())
rendered = st.builds(render, events, styles).map(str.encode)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("events") / "log"


@given(soup(FRAMING) | any_text, styles, st.integers(0, len(samples()) - 1))
def test_whatever_a_user_says_an_event_stays_one_event(text, style, number):
    event = samples(text)[number]
    data = render(event, style).encode()
    [record], used = split_records(data)
    assert (used, record.event()[:4]) == (len(data), event[:4])


@given(damaged(rendered, [*FRAMING, "=", ":", "(", ")", "true", "{}", "[]", '"a"']), styles)
def test_a_damaged_event_is_refused_or_can_be_shown(data, style):
    for record in split_records(data)[0]:
        event = None
        with contextlib.suppress(ValueError):
            event = record.event()
        if event:
            assert to_ad(event)["EventTypeNumber"] == record.type
            assert len(split_records(render(event, style).encode(errors="surrogateescape"))[0]) == 1


@given(damaged(rendered, FRAMING), rendered)
def test_a_damaged_event_does_not_hide_the_next(before, whole):
    assert split_records(before + b"\n" + whole)[0][-1].text.encode() == whole


@given(st.lists(rendered, min_size=1, max_size=4), st.data())
def test_a_reader_sees_each_event_once_however_the_writes_fall(log, texts, data):
    content = b"".join(texts)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(content)), max_size=4)))
    seen = []
    with open(log, "wb", buffering=0) as writer, EventLogReader(str(log)) as reader:
        for start, end in zip([0, *cuts], [*cuts, len(content)], strict=True):
            writer.write(content[start:end])
            seen += reader.read()
    assert [record.text.encode() for record in seen] == texts
