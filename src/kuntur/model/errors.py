"""Errors that are somebody's mistake or bad luck, and so get a clear line instead of a traceback."""


class KunturError(Exception):
    """The base of all such errors. Its text is a whole message for the user."""


class Refused(KunturError):
    """A role understood a request and said no. `status` is the HTTP status that carries it."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(KunturError):
    """A role did not answer, or stopped half way."""


def in_words(error: Exception) -> str:
    """For a user, so without an OSError's number."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
