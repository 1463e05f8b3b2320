"""Failures as HTCondor's classad2 reports them."""

_last = [""]


class ClassAdException(Exception):
    """Text is not a ClassAd, or a Python object cannot become one."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        _last[0] = str(self)


class UnreadableAd(ClassAdException, ValueError):
    """Programs catch either, since HTCondor raises now one and now the other."""


def lastError() -> str:
    """The message of the latest ClassAdException."""
    return _last[0]
