"""What submission raises."""

from collections.abc import Iterable

from kuntur.config import ConfigError


class SubmitError(ConfigError):
    """A mistake in a submit description, or in a file that it names.

    The reader of lines and macros raises the base class, so callers catch that.
    """


def closest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that a word is most likely a slip for."""
    import difflib

    matches = difflib.get_close_matches(word.lower()[:100], list(candidates), 1, 0.75)
    return matches[0] if matches else None
