"""Failures as HTCondor's classad2 reports them."""

_last = [""]


class ClassAdException(Exception):
    """Text is not a ClassAd, or a Python object cannot become one."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        _last[0] = str(self)


class UnreadableAd(ClassAdException, SyntaxError, ValueError):
    """Programs catch any of these, since HTCondor raises now one and now another."""


def lastError() -> str:
    """The message of the latest ClassAdException."""
    return _last[0]
