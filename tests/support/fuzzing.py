"""Inputs for property tests that are nearly right, since those get furthest into a parser."""

from hypothesis import strategies as st

# Bytes that are not UTF-8 reach us as lone surrogates.
any_text = st.text(max_size=6) | st.binary(max_size=6).map(lambda data: data.decode(errors="surrogateescape"))
NUMBERS = ["0", "1", "-1", "007", "2.5", "1e400", "9" * 11, "9" * 30, "9" * 5000, "\u00b2", "\u0663"]


def soup(pieces, most=8, between=""):
    """Text that is mostly made of these pieces."""
    known = st.sampled_from(list(pieces))
    piece = st.one_of(known, known.map(str), known.map(str.upper), st.sampled_from(NUMBERS), any_text)
    return st.lists(piece, max_size=most).map(between.join)


@st.composite
def damaged(draw, originals, pieces=()):
    """Bytes of which up to three short stretches are replaced."""
    data = draw(originals)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        patch = draw(soup([*pieces, *'\n\r\t\0 "\\'], most=2))
        data = data[:start] + as_bytes(patch) + data[start + draw(st.integers(0, 12)) :]
    return data


def as_bytes(text):
    return text.encode(errors="surrogateescape")
