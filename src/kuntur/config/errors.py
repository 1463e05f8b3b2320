"""Where a statement was written, and what was wrong with it."""

from typing import NamedTuple

from kuntur.model.errors import KunturError


class Origin(NamedTuple):
    source: str
    line: int = 0  # 0 for a source without lines, such as the environment

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}" if self.line else self.source


class ConfigError(KunturError):
    """A mistake in a configuration, a submit description or a transform."""

    def __init__(self, message: str, origin: Origin | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.origin = origin

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}" if self.origin else self.message

    def locate(self, origin: Origin | None) -> None:
        """Blame a place, unless a more exact one is known."""
        self.origin = self.origin or origin


def excerpt(text: str) -> str:
    """Some text of the user's for a message: quoted, short, and with invisible characters spelled out."""
    return repr(text if len(text) <= 70 else text[:67] + "...")
