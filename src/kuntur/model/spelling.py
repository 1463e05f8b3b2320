"""Guessing what a misspelled name was meant to be."""

from collections.abc import Iterable


def closest(word: str, candidates: Iterable[str], likeness: float = 0.75) -> str | None:
    """The candidate, of some in lower case, that a word is most likely a slip for."""
    import difflib

    matches = difflib.get_close_matches(word.lower()[:100], list(candidates), 1, likeness)
    return matches[0] if matches else None
