"""`kuntur NOUN VERB`. Each noun has a module of its own, which is imported only when it is used."""

import shutil
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption
from typer.main import get_command

from kuntur import __version__
from kuntur.cli.condor.command import guarded
from kuntur.cli.verbs import Commands

NOUNS = {
    "run": "run:app",
    "check": "check:check",
    "job": "job:app",
    "jobset": "jobset:app",
    "dag": "dag:app",
    "eventlog": "eventlog:app",
    "pool": "pool:app",
    "annex": "annex:app",
    "ce": "entry_point:app",
    "ap": "roles:ap",
    "cm": "roles:cm",
    "ep": "roles:ep",
    "server": "-pool:app",
    "wallet": "wallet:app",
    "credential": "-wallet:app",
    "simulate": "simulate:simulate",
    "metrics": "metrics:metrics",
    "dashboard": "dashboard:dashboard",
    "env": "env:env",
}
SUGGESTIONS_MAX = 5


class _Nouns(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        word = args[0]
        if word not in NOUNS and not ctx.resilient_parsing and (meant := self._commands_called(word)):
            ctx.fail(f"No such command {word!r}. Did you mean {' or '.join(meant)}?")
        return super().resolve_command(ctx, args)

    def _commands_called(self, word: str) -> list[str]:
        """What someone who left out the noun, the dashes or the `condor_` was after."""
        if word in ("help", "version"):
            return [f"`kuntur --{word}`"]
        meant = [
            f"`kuntur {name} {word}`"
            for name, noun in self.commands.items()
            if isinstance(noun, TyperGroup) and not noun.hidden and word in noun.commands
        ]
        return [f"`condor_{word}`"] * bool(shutil.which(f"condor_{word}")) + meant[:SUGGESTIONS_MAX]


_app = typer.Typer(
    cls=_Nouns,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"Kuntur {__version__}")
        raise typer.Exit


@_app.callback()
def kuntur(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """High-throughput computing that runs HTCondor's submit files."""


def _what_is_missing(error: typer.TyperException) -> str:
    """Typer only names a parameter that was left out."""
    left_out = error.param if isinstance(error, typer.BadParameter) and not error.message else None
    if isinstance(left_out, TyperOption) and left_out.help:
        return f" {left_out.help}" + f" Give it as {left_out.metavar}." * bool(left_out.metavar)
    return ""


def _answer() -> int:
    root = get_command(_app)
    assert isinstance(root, TyperGroup)
    root.commands = Commands(NOUNS)
    try:
        return int(root.main(standalone_mode=False) or 0)
    except typer.Abort:
        return 1
    except typer.TyperException as error:
        message = error.format_message() + _what_is_missing(error)
        print(message if message.startswith("Usage:") else f"Error: {message}", file=sys.stderr)
        return error.exit_code


def main() -> int:
    return guarded(_answer)
