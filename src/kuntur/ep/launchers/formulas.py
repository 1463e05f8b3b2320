"""Reading the settings that launchers share the form of."""

import shlex

from kuntur.classad import Ad, Expr, ParseError, parse, truth
from kuntur.config import Config


def words_of(config: Config, name: str) -> list[str]:
    """A command line, with a shell's quoting."""
    try:
        return shlex.split(config.text(name))
    except ValueError as error:
        raise config.error(name, f"is not a command line: {error}") from None


class Formula:
    """An expression over the slot (MY) and the job (TARGET). Options and paths may stand without quotes."""

    def __init__(self, config: Config, name: str) -> None:
        self._text = config.text(name)
        self._expression: Expr | None = None
        if self._text and not self._text.startswith(("-", "/")):
            try:
                self._expression = parse(self._text, old=True)
            except ParseError as error:
                if '"' in self._text or "(" in self._text:
                    raise config.error(name, f"is not a ClassAd expression: {error}") from None

    def text(self, slot: Ad, job: Ad) -> str:
        value = self._text if self._expression is None else self._expression.evaluate(slot, job)
        return value if isinstance(value, str) else ""


def holds(condition: Expr | None, slot: Ad, job: Ad) -> bool:
    return condition is not None and truth(condition.evaluate(slot, job)) is True
