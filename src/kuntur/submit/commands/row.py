"""The shape of the table of submit commands."""

from typing import NamedTuple

from kuntur.submit.kinds import Kind

# Attributes that do not double as their command's spelling: these are words that users pick for macros,
# or they mean something else as commands.
_NOT_SPELLINGS = frozenset(
    "In Out Err TransferInput TransferOutput ConcurrencyLimits AcctGroup Arguments MaxHosts".split()  # noqa: SIM905
)


class Command(NamedTuple):
    # Its name, then its other spellings, apart by spaces. <...> stands for a part that the user chooses.
    names: str
    kind: Kind
    attribute: str
    help: str
    # Whether the value goes straight into the attribute. If not, a function in `rules` reads it.
    is_direct: bool = True

    @property
    def name(self) -> str:
        return self.names.partition(" ")[0]

    @property
    def spellings(self) -> list[str]:
        """In lower case, and in order of precedence."""
        spellings = self.names.lower().split()
        if self.attribute and self.attribute not in _NOT_SPELLINGS:
            spellings.append(self.attribute.lower())
        return spellings


def ruled(names: str, kind: Kind, attribute: str, help: str) -> Command:
    return Command(names, kind, attribute, help, is_direct=False)


class Section(NamedTuple):
    title: str
    commands: tuple[Command, ...]
    # What the pool lacks to carry these out. Their ads are right, but a real submission is refused.
    lacks: str = ""
    # A job runs well without these, so a real submission only warns that they do nothing.
    is_ignored: bool = False
    # The JobUniverse outside which these mean nothing, or 0.
    universe: int = 0
