"""Writing a submit description whose values are somebody's text, and must stay as they are."""

from collections.abc import Iterable, Mapping

from kuntur.model.arguments import join_quoted
from kuntur.submit.description import literal
from kuntur.submit.errors import SubmitError


def inert(text: str) -> str:
    """Macro text in which neither submission nor a match finds anything to expand."""
    return literal(text.replace("$$(", "$$(DOLLARDOLLAR)("))


def in_double_quotes(text: str) -> str:
    """What `arguments` and `environment` put around the quoted syntax."""
    return '"' + text.replace('"', '""') + '"'


def arguments_text(words: Iterable[str]) -> str:
    return in_double_quotes(join_quoted(words))


def lines_of(commands: Mapping[str, str]) -> str:
    """Empty values are left out."""
    for name, value in commands.items():
        if "\n" in value or "\r" in value or value.endswith("\\"):
            raise SubmitError(f"the job's {name} cannot hold a line break, or end in a backslash")
    return "".join(f"{name} = {inert(value)}\n" for name, value in commands.items() if value)
