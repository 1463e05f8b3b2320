from hypothesis import given
from hypothesis import strategies as st

from kuntur.transfer.chores.event_logs import missing

EVENT = b"001 (001.000.000) 2027-01-15 12:30:00 Job executing on host: <ep>\n...\n"
OTHER = b"004 (001.000.000) 2027-01-15 12:30:00 Job was evicted.\n...\n"


@given(st.lists(st.sampled_from([EVENT, OTHER, EVENT + OTHER]), min_size=1, max_size=6), st.data())
def test_wherever_a_write_was_cut_the_rest_completes_it(texts, data):
    before, whole = EVENT + OTHER, b"".join(texts)
    content = before + whole[: data.draw(st.integers(0, len(whole)))]
    assert content + b"".join(missing(content, len(before), texts)) == before + whole


def test_another_writers_events_are_passed_over():
    foreign = b"016 (001.000.000) 2027-01-15 12:30:00 POST Script terminated.\n...\n"
    assert missing(foreign + EVENT + foreign, 0, [EVENT, OTHER]) == [OTHER]


def test_another_writers_torn_line_is_ended_first():
    assert missing(b"016 (001.0zz", 0, [EVENT]) == [b"\n", EVENT]
